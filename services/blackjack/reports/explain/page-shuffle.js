// Checks the round's cards against its seeds, and shows the working.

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
