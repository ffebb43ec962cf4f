// Recomputes the round's cards from its seeds, with the browser's own SHA-256 and HMAC.

const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const fromHex = (text) => Uint8Array.from(text.match(/../g), (pair) => parseInt(pair, 16));
const sha256 = async (bytes) => new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));

async function mixOf(stirs) {
  const joined = new Uint8Array(32 * stirs.length);
  for (const [place, { digest, text }] of stirs.entries()) {
    joined.set(digest ? fromHex(digest) : await sha256(new TextEncoder().encode(text)), 32 * place);
  }
  return sha256(joined);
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

async function shuffle(seed, mix, decks, count) {
  const shoe = Array.from(
    { length: 52 * decks },
    (_, place) => "A23456789TJQK"[place % 13] + "CDHS"[Math.floor(place / 13) % 4],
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

function mark(id, holds, text) {
  byId(id).className = `check ${holds ? "holds" : "fails"}`;
  byId(id).textContent = text;
}

function drawComputed(card, place) {
  const [hand, dealt] = data.dealt[place];
  const where = hand === "dealer" ? "dealer" : `hand ${hand}`;
  const words = card === dealt ? where : `was ${rankOf(dealt)}${suitOf(dealt)}`;
  const caption = element("figcaption", "", words);
  return element("figure", card === dealt ? "" : "wrong", drawCard(card), caption);
}

function giveUp(why) {
  for (const id of ["commitment-check", "cards-check"]) mark(id, false, why);
  byId("seed-hash").textContent = "";
  byId("computed").replaceChildren();
}

async function prove() {
  const typed = byId("seed").value;
  if (!crypto.subtle) return giveUp("save this page, and open the file");
  if (!/^[0-9a-f]{64}$/i.test(typed.trim())) return giveUp("a seed is 64 hex digits");
  const { commitment, decks, stirs } = data.proof;
  const seed = fromHex(typed.trim());
  const hash = toHex(await sha256(seed));
  const mix = await mixOf(stirs);
  const cards = await shuffle(seed, mix, decks, data.dealt.length);
  if (typed !== byId("seed").value) return; // A newer run will answer.
  const wrong = cards.filter((card, place) => card !== data.dealt[place][1]).length;
  const agreed = cards.length ? `all ${cards.length} match` : "none were dealt";
  byId("seed-hash").textContent = hash;
  byId("mix").textContent = toHex(mix);
  byId("computed").replaceChildren(...cards.map(drawComputed));
  mark("commitment-check", hash === commitment, hash === commitment ? "matches" : "does not match");
  mark("cards-check", !wrong, wrong ? `${wrong} of ${cards.length} differ` : agreed);
}

if (data.proof) {
  byId("seed").oninput = prove;
  prove();
}
