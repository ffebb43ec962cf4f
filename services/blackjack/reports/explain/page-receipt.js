// The receipt: its signature, its two paths, and whether it signs the very round that is drawn.
// The formats are in docs/signed-log-format.md.

const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const toBase64 = (bytes) => btoa(String.fromCharCode(...bytes));
const RECEIPT =
  /^c2sp\.org\/tlog-proof@v1\nextra (\S+)\nindex (\d+)\n((?:\S+\n)*)\n((\S+)\n(\d+)\n(\S+)\n)\n((?:— \S+ \S+\n)+)$/;

function readReceipt(text) {
  const [, extra, index, path, signed, origin, size, root, signatures] = RECEIPT.exec(text);
  const [entry, slip, slipIndex, ...slipPath] = new TextDecoder("utf-8", { fatal: true })
    .decode(fromBase64(extra))
    .split("\n");
  const lines = (part) => part.split("\n").slice(0, -1);
  return {
    entry,
    slip,
    slipIndex,
    slipPath,
    index,
    path: lines(path),
    signed,
    origin,
    size,
    root,
    signatures: lines(signatures)
      .map((line) => line.split(" "))
      .map(([, name, text]) => ({ name, text })),
  };
}

// A key is NAME+ID+BASE64. `isWhole` is false if its id is not that of the rest.
async function readKey(key) {
  const [, name, id, encoded] = /^([^+]+)\+([0-9a-f]{8})\+(\S+)$/.exec(key);
  const bytes = fromBase64(encoded);
  const isWhole = toHex(await sha256(joined([utf8(`${name}\n`), bytes]))).startsWith(id);
  return { name, id, bytes, isWhole };
}

// Whether a signature line claims to be by this key. Its first eight characters hold the key's id.
const isBy = (key, { name, text }) =>
  name === key.name &&
  /^[A-Za-z0-9+/]{8}/.test(text) &&
  toHex(fromBase64(text.slice(0, 8))).startsWith(key.id);

// Returns null if this browser has no Ed25519.
async function verifies(key, signature, message) {
  try {
    const verifier = await crypto.subtle.importKey("raw", key.bytes.slice(1), "Ed25519", false, [
      "verify",
    ]);
    return key.isWhole && (await crypto.subtle.verify("Ed25519", verifier, signature, utf8(message)));
  } catch (error) {
    if (error.name === "NotSupportedError") return null;
    throw error;
  }
}

async function isSignedBy(key, { signed, origin, signatures }) {
  const own = signatures.find((line) => isBy(key, line));
  if (key.name !== origin || !key.isWhole || !own) return false;
  return verifies(key, fromBase64(own.text).slice(4), signed);
}

// RFC 6962: from the leaf up, a node with no sibling is passed on as it is.
// A path of the wrong length is damaged, which accuses nobody.
async function leadsTo(root, leaf, index, size, path) {
  const misfit = new Error("The path does not fit its tree.");
  let [hash, left] = [await sha256(joined([[0], utf8(leaf)])), path.map(fromBase64)];
  if (BigInt(index) >= BigInt(size)) throw misfit;
  for (let at = BigInt(index), last = BigInt(size) - 1n; last > 0n; at /= 2n, last /= 2n) {
    if (at === last && at % 2n === 0n) continue;
    if (!left.length) throw misfit;
    hash = await sha256(joined(at % 2n ? [[1], left.shift(), hash] : [[1], hash, left.shift()]));
  }
  if (left.length) throw misfit;
  return toBase64(hash) === root;
}

// Lists what differs between the page and the receipt. The shuffle and the rules are checked
// on the page's facts, so where nothing differs they hold for the receipt's too.
function differences(entry, slip, facts, table, mix) {
  const of = (type) => facts.filter((fact) => fact.type === type);
  const { commitment, seed, decks } = data.shuffle;
  const bet = (id, { currency, stakes, client_seed }) => [id, currency, stakes, client_seed];
  const action = ({ hand, action, ref, amount }) => [hand, action, ref, amount];
  const paid = ({ currency, staked, payout, lines }) => [currency, staked, payout, lines];
  const refusals = (slip.refusals ?? []).map(
    ({ id, type, hand = "", amount, stakes = {}, currency }) => [
      id,
      type,
      hand,
      amount ?? sum(Object.values(stakes)),
      currency,
    ],
  );
  const rejected = of("refused")
    .filter((fact) => fact.is_rejected)
    .map(({ id, ask, hand, amount, currency }) => [
      id,
      ask,
      hand,
      amount,
      ask === "place_bet" ? currency : undefined,
    ]);
  const players = new Set([data.player, ...facts.flatMap((fact) => fact.player ?? [])]);
  const pairs = {
    round: [
      [data.table, data.round, data.round_id, data.mode, table.outcome],
      [entry.table, entry.round, entry.round_id, entry.mode, entry.outcome],
    ],
    rules: [data.rules, entry.rules ?? {}],
    player: [[...players], [slip.player]],
    seeds: [
      [commitment, seed, seed && decks, mix],
      [entry.commitment, entry.seed, entry.seed && entry.decks, entry.mix],
    ],
    cards: [dealtIn(facts).map(({ hand, card }) => [hand, card]), entry.cards],
    moves: [of("hand_moved").map(({ hand, move, by }) => [hand, move, by]), entry.moves],
    offers: [table.prices, entry.prices],
    bet: [
      of("bet_placed").map((each) => bet(each.bet, each)),
      (slip.bets ?? []).map((each) => bet(each.id, each)),
    ],
    cancelled: [
      of("bet_cancelled").length,
      (slip.bets ?? []).filter((each) => each.cancelled).length,
    ],
    answers: [of("action_taken").map(action), (slip.actions ?? []).map(action)],
    refusals: [rejected.slice(0, SLIP_LIST_MAX), refusals],
    payout: [of("player_settled").map(paid), slip.settlement ? [paid(slip.settlement)] : []],
  };
  // Both sides were written with their keys sorted.
  return Object.keys(pairs)
    .filter((what) => JSON.stringify(pairs[what][0]) !== JSON.stringify(pairs[what][1]))
    .map((what) => say(`receipt.part.${what}`));
}

async function checkReceipt(facts, table) {
  const receipt = readReceipt(data.receipt.text);
  const [entry, slip] = [JSON.parse(receipt.entry), JSON.parse(receipt.slip)];
  const isSigned = await isSignedBy(await readKey(data.receipt.key), receipt);
  const isLogged = await leadsTo(
    receipt.root,
    receipt.entry,
    receipt.index,
    receipt.size,
    receipt.path,
  );
  const isInRound = await leadsTo(
    entry.slips_root,
    receipt.slip,
    receipt.slipIndex,
    entry.slips,
    receipt.slipPath,
  );
  const differing = differences(entry, slip, facts, table, toHex(await mixOf(table)));
  const results = {
    "signature-check": isSigned === false && say("receipt.not_signed"),
    "entry-check": !isLogged && say("receipt.not_logged"),
    "slip-check": !isInRound && say("receipt.not_in_round"),
    "same-check": differing.length && say("receipt.differs", { parts: listed(differing) }),
  };
  function draw() {
    for (const [id, fault] of Object.entries(results))
      mark(id, !fault, say(fault ? "receipt.no" : "receipt.yes"));
    if (isSigned === null) markUnchecked("signature-check");
    const place = { index: grouped(receipt.index), size: grouped(receipt.size) };
    fill("entry-index", say("receipt.place", place));
  }
  const gap = isSigned === null && say("receipt.old_browser");
  return { faults: Object.values(results).filter(Boolean), gap, draw };
}

const markUnchecked = (id) => (fill(id, say("receipt.unchecked")).className = "check unproved");

function damagedReceipt(error) {
  console.warn(error);
  const checks = ["signature-check", "entry-check", "slip-check", "same-check"];
  return {
    faults: [say("receipt.damaged")],
    draw: () => checks.forEach(markUnchecked),
  };
}

function drawReceipt() {
  const { text, key } = data.receipt;
  fill("log-key", printable(key));
  fill("receipt-text", text);
  byId("save").href = `data:text/plain;charset=utf-8,${encodeURIComponent(text)}`;
  byId("save").download = `round-${data.round}.tlog-proof`;
  byId("receipt").hidden = false;
}
