// Works out a round's cards from its seeds, with the browser's own SHA-256 and HMAC.
// The gateway's table imports this file, so it must need no other.

export const toHex = (bytes) =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
export const fromHex = (text) => Uint8Array.from(text.match(/../g), (pair) => parseInt(pair, 16));
export const sha256 = async (bytes) => new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
export const utf8 = (text) => new TextEncoder().encode(text);
export const joined = (parts) => Uint8Array.from(parts.flatMap((part) => [...part]));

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

export async function shuffled(seed, mix, decks, count) {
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
