// How many players have a bet at a live table. The stream leaves their bets out, so this asks.

import { get, mayPass } from "./gateway.js";

const PAUSE_MS = 2000;
const PAUSE_MS_EACH = 50; // So all of a table's bettors together ask at most 20 times in a second.

export class Bettors {
  #table;
  #latest = {};
  #due = 0;

  constructor(table) {
    this.#table = table;
  }

  // A round's first bet opens this window, and the deal closes it.
  get #isOpen() {
    return this.#table.round?.window?.kind === "bets";
  }

  get count() {
    return this.#isOpen && this.#latest.id === this.#table.round.id ? this.#latest.count : 0;
  }

  countSoon() {
    this.#due = 0;
  }

  async countIfDue() {
    const { name, round, isOnline, draw } = this.#table;
    if (!this.#isOpen || !isOnline || document.hidden || performance.now() < this.#due) return;
    this.#due = Infinity;
    try {
      const { games } = await get("games");
      this.#latest = { id: round.id, count: games.find(({ game }) => game === name)?.bettors };
    } catch (error) {
      if (!mayPass(error)) throw error;
    }
    const pause = PAUSE_MS + PAUSE_MS_EACH * (this.#latest.count ?? 0);
    this.#due &&= performance.now() + pause; // It is 0 if the player has bet meanwhile.
    draw();
  }
}
