// The witnesses' cosignatures on the receipt's checkpoint: C2SP's tlog-cosignature.

const COSIGNATURE_BYTES = 76; // The key's id, the time in eight bytes, and the signature.
const SECONDS_MAX = 253_402_300_799n; // The end of the year 9999.
const UNCHECKED_SHOWN_MAX = 16; // Anybody can add lines to a checkpoint.
const CLOCKS_APART_MS = 60_000; // Two clocks that are kept in time differ by far less.

// Returns the result, which is cosigned, early, missing, false or old_browser, and the earliest time.
// An early cosignature is true, but is dated before the round ended.
async function cosignatureBy(key, { entry, signed, signatures }) {
  const times = [];
  for (const { text } of signatures.filter((line) => isBy(key, line))) {
    const bytes = fromBase64(text);
    if (bytes.length !== COSIGNATURE_BYTES) throw new Error("A cosignature has the wrong length.");
    const seconds = new DataView(bytes.buffer).getBigUint64(4);
    const holds = await verifies(key, bytes.slice(12), `cosignature/v1\ntime ${seconds}\n${signed}`);
    if (holds === null) return { result: "old_browser" };
    if (!holds || !seconds || seconds > SECONDS_MAX) return { result: "false" };
    times.push(Number(seconds));
  }
  if (!times.length) return { result: "missing" };
  const earliest = 1000 * Math.min(...times);
  const time = new Date(earliest).toISOString();
  const result = earliest < JSON.parse(entry).time - CLOCKS_APART_MS ? "early" : "cosigned";
  return { result, time: `${time.slice(0, 10)} ${time.slice(11, 19)} UTC` };
}

// A missing cosignature accuses nobody, since the witness may have been down. A false one does.
async function checkWitnesses() {
  const receipt = readReceipt(data.receipt.text);
  const [known, found] = [[await readKey(data.receipt.key)], []];
  for (const text of data.receipt.witness_keys) {
    const key = await readKey(text);
    const { result, time } = await cosignatureBy(key, receipt);
    const says = () => sayInParts(`witness.${result}`, { witness: named(key.name), time });
    known.push(key);
    found.push({ text, result, says });
  }
  const others = receipt.signatures.filter((line) => !known.some((key) => isBy(key, line)));
  const unchecked = [...new Set(others.map(({ name }) => name))].slice(0, UNCHECKED_SHOWN_MAX);
  const those = (...results) => found.filter(({ result }) => results.includes(result));

  function draw() {
    const keyOf = (text) => element("p", "", element("code", "own", printable(text)));
    const items = [
      ...found.map(({ text, says }) => [element("p", "", says()), keyOf(text)]),
      ...unchecked.map((name) => sayInParts("witness.unchecked", { witness: named(name) })),
    ];
    fill(
      "witness-list",
      items.map((parts) => element("li", "", parts)),
    );
    byId("witnesses").hidden = !items.length;
    if (!items.length) return;
    if (those("false", "missing").length) mark("witnesses-check", false, say("receipt.no"));
    else if (those("cosigned", "early").length) mark("witnesses-check", true, say("receipt.yes"));
    else markUnchecked("witnesses-check");
  }

  const gaps = those("missing", "old_browser").flatMap(({ says }) => [" ", ...says()]);
  const faults = those("false").map(({ says }) => says());
  return { faults, gap: gaps.length > 0 && gaps.slice(1), draw };
}

function damagedWitnesses(error) {
  console.warn(error);
  return { faults: [say("receipt.damaged")] };
}
