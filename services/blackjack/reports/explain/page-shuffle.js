// Recomputes the round's cards from its seeds, with the browser's own SHA-256 and HMAC.

const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const fromHex = (text) => Uint8Array.from(text.match(/../g), (pair) => parseInt(pair, 16));
const sha256 = async (bytes) => new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));

const utf8 = (text) => new TextEncoder().encode(text);
const joined = (parts) => Uint8Array.from(parts.flatMap((part) => [...part]));
const EMPTY_SEED = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"; // Its SHA-256.

// Another bettor's seed is here only as its hash. One who had no bet is given the mix itself.
async function mixOf(table) {
  const { mix, before, after } = data.shuffle;
  if (!table.bets.size) return fromHex(mix);
  const own = await Promise.all(
    [...table.bets.values()].map((bet) => sha256(utf8(bet.client_seed))),
  );
  return sha256(joined([...before.map(fromHex), ...own, ...after.map(fromHex)]));
}

async function* randomWords(seed, mix) {
  const hmac = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", seed, hmac, false, ["sign"]);
  const message = new Uint8Array([...mix, 0, 0, 0, 0]);
  for (let block = 0; ; block++) {
    new DataView(message.buffer).setUint32(mix.length, block);
    const words = new DataView(await crypto.subtle.sign("HMAC", key, message));
    for (let offset = 0; offset < 32; offset += 4) yield words.getUint32(offset);
  }
}

async function shuffled(seed, mix, decks, count) {
  const shoe = Array.from(
    { length: 52 * decks },
    (_, index) => "A23456789TJQK"[index % 13] + "CDHS"[Math.floor(index / 13) % 4],
  );
  const words = randomWords(seed, mix);
  for (let top = 0; top < count; top++) {
    const left = shoe.length - top;
    let word;
    do word = (await words.next()).value;
    while (word >= 2 ** 32 - (2 ** 32 % left));
    const chosen = top + (word % left);
    [shoe[top], shoe[chosen]] = [shoe[chosen], shoe[top]];
  }
  return shoe.slice(0, count);
}

const dealtIn = (facts) => facts.filter((fact) => fact.type === "card_dealt");

async function checkShuffle(typed, facts, table) {
  if (!/^[0-9a-f]{64}$/i.test(typed)) {
    return { faults: [say("fault.seed_form")], draw: () => drawResult("", "", [], []) };
  }
  const [seed, mix, dealt] = [fromHex(typed), await mixOf(table), dealtIn(facts)];
  const hash = toHex(await sha256(seed));
  const cards = await shuffled(seed, mix, data.shuffle.decks, dealt.length);
  let faults = dealt.flatMap(({ hand, card }, index) =>
    card === cards[index]
      ? []
      : sayOfHand("fault.card", hand, { card: cardName(card), due: cardName(cards[index]) }),
  );
  if (faults.length > dealt.length / 2) faults = [say("fault.cards")];
  if (hash !== data.shuffle.commitment) faults.unshift(say("fault.commitment"));
  return { faults, draw: () => drawResult(hash, toHex(mix), cards, dealt) };
}

function drawResult(hash, mix, cards, dealt) {
  const wrong = cards.filter((card, index) => card !== dealt[index].card).length;
  const agreed = cards.length ? "shuffle.all_match" : "shuffle.none_dealt";
  const result = !hash ? "shuffle.without_seed" : wrong ? "shuffle.some_differ" : agreed;
  const isKept = hash === data.shuffle.commitment;
  fill("seed-hash", hash);
  fill("mix", mix);
  fill(
    "computed",
    cards.map((card, index) => drawComputed(card, dealt[index])),
  );
  mark("commitment-check", isKept, say(isKept ? "shuffle.matches" : "shuffle.differs"));
  mark("cards-check", hash && !wrong, say(result, { wrong, cards: cards.length }));
}

function drawComputed(card, dealt) {
  const where = sayOfHand("shuffle.dealt_to", dealt.hand);
  const caption = element(
    "figcaption",
    "",
    card === dealt.card ? where : say("shuffle.was", { card: cardName(dealt.card) }),
  );
  return element("figure", card === dealt.card ? "" : "wrong", drawCard(card), caption);
}

function drawShuffle(facts, table) {
  const { commitment, seed, decks, before = [], after = [], lacks_client_seed } = data.shuffle ?? {};
  const [bets, others] = [[...table.bets.values()], [...before, ...after]];
  const isClientSeeded =
    bets.some((bet) => bet.client_seed) || others.some((hash) => hash !== EMPTY_SEED);
  byId("no-client-seed").hidden = bets.length ? isClientSeeded || !dealtIn(facts).length : !lacks_client_seed;
  if (!seed) {
    const lacks = commitment ? "shuffle.no_seed" : "shuffle.no_start";
    fill("shuffle-lead", sayInParts(lacks, { commitment: element("code", "", commitment) }));
    byId("proof").hidden = true;
    return;
  }
  byId("seed").value = seed;
  fill("commitment", commitment);
  fill("decks", String(decks));
  fill("client-seeds", bets.flatMap(drawClientSeed), others.length && drawOthers(before, after));
  fill("mix-limit", mixLimit(bets, others));
}

function drawClientSeed({ player, client_seed }) {
  const whose = isYou(player)
    ? say("shuffle.your_seed")
    : sayInParts("shuffle.seed_of", { player: named(player) });
  const seed = element("code", isYou(player) ? "own" : "", printable(client_seed));
  return entry(whose, client_seed ? seed : say("shuffle.none_given"));
}

function drawOthers(before, after) {
  const [place, seeds] = [before.length + 1, before.length + after.length + 1];
  const summary = element("summary", "", say("shuffle.your_place", { place, seeds }));
  const hashes = element("code", "hashes", [...before, say("shuffle.yours"), ...after].join("\n"));
  return entry(say("shuffle.other_seeds"), element("details", "", summary, hashes));
}

function mixLimit(bets, others) {
  if (!bets.length) return say("shuffle.mix_as_given");
  return others.length ? say("shuffle.mix_has_yours") : "";
}
