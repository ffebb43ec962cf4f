// The session: its money, and the gateway's clock.

import { backOff, get, patiently } from "./gateway.js";
import { learnDecimals } from "./words.js";

export const account = {}; // The latest answer of /session.
let [clockOffset, latestRun] = [0, 0];

// It is late by the time that the answer took to come, so a bet is never sent too soon.
export const serverNow = () => performance.now() + clockOffset;

export async function loadAccount(mayShow = () => true) {
  const answer = await patiently(() => get("session"));
  clockOffset = answer.now - performance.now();
  learnDecimals(answer);
  if (mayShow()) Object.assign(account, answer);
}

// Asks until the wallet has all that it is due. While cards are still to be shown, the balance
// would give their result away, so an answer is used only if the table is not dealing.
export async function settleAccount(table) {
  const run = ++latestRun;
  for (let tries = 0; run === latestRun; tries++) {
    await loadAccount(() => run === latestRun && !table?.hasResultToShow);
    // The ledger may be behind the stream, and still hold a bet that was settled or cancelled.
    const staked = table?.round?.stakes && table.round.id;
    const isSettling = Object.keys(account.in_play).some((id) => id !== staked);
    if (!(isSettling || account.is_owed || account.balance === null)) return;
    await backOff(tries - 1);
  }
}
