// Checks a round against what this browser knew before it bet.
//
// A pledge is kept for each bet: the house's commitment, and a seed that the browser made after it
// saw that commitment. A receipt can't prove that order, but the browser knows it.

import { notify } from "./commentary.js";
import { Failure, get, patiently, randomHex } from "./gateway.js";
import { memory, remember } from "./launch.js";
import { fromHex, joined, sha256, shuffled, toHex, utf8 } from "./page-shoe.js";
import { say } from "./words.js";

const PLEDGES_MAX = 100;
const FETCH_MS_MAX = 30_000;

const pledges = () => memory.pledges ?? [];
const pledgeOf = (id) => pledges().find((pledge) => pledge.id === id);
const keep = (pledge) => remember({ pledges: [...pledges(), pledge].slice(-PLEDGES_MAX) });
export const verdictOf = (id) => pledgeOf(id)?.verdict;

function forgetPledge(id) {
  remember({ pledges: pledges().filter((pledge) => pledge.id !== id) });
}

// A round keeps its first seed, since a bet that got no answer may still have been placed.
export function pledgeFor({ id, number, commitment }, { game, mode }, decks) {
  if (!pledgeOf(id)) keep({ id, number, commitment, game, mode, decks, seed: randomHex() });
  return pledgeOf(id);
}

export function markAccepted(id, seq) {
  Object.assign(pledgeOf(id) ?? {}, { acceptedSeq: seq });
  remember({});
}

// A reload shows a cancellation again, and the pledge may by then be that of a later bet.
export function forgetCancelled({ round_id, seq }) {
  if (pledgeOf(round_id)?.acceptedSeq < seq) forgetPledge(round_id);
}

// Without this, an earlier round's verdict would seem to be that of a round which another tab bet on.
export function noteIfUnpledged({ id, number }) {
  if (!pledgeOf(id)) keep({ id, number, verdict: unknown("other_tab") });
}

// The latest round that failed its check, or else the latest that was checked.
export function pledgeToShow() {
  const checked = pledges().filter(({ verdict }) => verdict);
  return checked.findLast(({ verdict }) => verdict.standing === "fails") ?? checked.at(-1);
}

// Rounds may have ended while the page was away.
export async function checkEndedRounds({ name, round, last }) {
  for (const { id } of pledges().filter(({ game, id }) => game === name && id !== round?.id)) {
    await checkRound(id, id === last?.id ? last.dealt : undefined);
  }
}

// `seen` is the cards that the stream showed, if this page was there to see them.
export async function checkRound(id, seen) {
  const pledge = pledgeOf(id);
  if (!pledge?.seed || pledge.verdict?.checks) return;
  pledge.verdict = await verdictOn(pledge, seen);
  remember({});
  if (pledge.verdict?.standing === "fails") notify(say("fairness.alarm", pledge));
}

const unknown = (why) => ({ standing: "unknown", why });

async function verdictOn(pledge, seen) {
  if (!crypto.subtle) return unknown("needs_https");
  let round;
  try {
    round = await patiently(() => endedRound(pledge.id), FETCH_MS_MAX);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const wasNeverPlaced = error.status === 404 && !pledge.acceptedSeq;
    return wasNeverPlaced ? forgetPledge(pledge.id) : unknown("unreachable");
  }
  if (!round.shuffle) return unknown("no_seed");
  return compare(pledge, round.shuffle, seen ?? round.shuffle.cards);
}

// The replica that answers may be a moment behind the one that streamed the round's end.
async function endedRound(id) {
  const round = await get(`rounds/${encodeURIComponent(id)}`);
  if (!round.outcome) throw new Failure(202);
  return round;
}

async function compare(pledge, shuffle, dealt) {
  const hashOf = async (words) => toHex(await sha256(utf8(words)));
  const [seed, hashes] = [fromHex(shuffle.seed), shuffle.client_seed_hashes ?? []];
  // The gateway hashes the browser's seed for the table, and the table hashes that for the mix.
  const own = await hashOf(await hashOf(pledge.seed));
  if (!hashes.includes(own) && !pledge.acceptedSeq) return unknown("other_tab");
  const mix = await sha256(joined(hashes.map(fromHex)));
  const cards = await shuffled(seed, mix, pledge.decks, dealt.length);
  const checks = {
    commitment: toHex(await sha256(seed)) === pledge.commitment,
    // At a player's own table, any further seed would let the house choose the cards.
    mix: hashes.includes(own) && (pledge.mode === "live" || hashes.length === 1),
    cards: cards.every((card, index) => card === dealt[index]),
  };
  const standing = Object.values(checks).every(Boolean) ? "holds" : "fails";
  return { standing, checks, seed: shuffle.seed, cards, dealt };
}
