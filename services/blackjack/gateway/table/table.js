// One game's table. It follows the stream, shows its events one by one, and sends the player's play.
// Every connection begins from a fresh screen, so a reload, a lost network and a restarted gateway
// all recover in the same way.

import { account, serverNow, settleAccount } from "./account.js";
import { Bettors } from "./bettors.js";
import { announce, commentOn, notify, refusalText, summaryOf } from "./commentary.js";
import {
  checkEndedRounds,
  checkRound,
  forgetCancelled,
  markAccepted,
  noteIfUnpledged,
  pledgeFor,
} from "./fairness.js";
import { Failure, backOff, get, mayPass, post, sleep, stream } from "./gateway.js";
import { memory, remember } from "./launch.js";
import { Round } from "./round.js";
import { Slip } from "./slip.js";
import { learnDecimals } from "./words.js";

const CARD_MS = 340;
const MOVE_MS = 300; // After a move that the player did not make.
const OTHERS_RESULT_MS = 2500; // For a round that the player only watched.
const ANSWER_MS_MIN = 7000; // Cards are shown at once rather than leave less time than this to answer.
const BACKLOG_MAX = 120; // A longer queue is from a tab that slept, and is shown at once.
const ECHO_MS_MAX = 3000; // If an event that is due is not on the stream by then, it may be dead.
const SLOW_MS = 1500; // After this, the player is told that their play has no answer yet.
const STEADY_MS = 5000; // A connection that lasted this long resets the backoff.

export class Table {
  game = null; // As /games gives it.
  screen = null; // Only its status and rules are used. The rounds come from events.
  slip = null;
  round = null;
  last = null;
  isOnline = true;
  #queue = [];
  #connection = null;
  #seqs = { received: 0, shown: 0, awaited: 0 };
  #cleared = null; // The id of an ended round that has left the felt.
  #sentAt = null; // While a play waits for its answer.
  #doubted = null; // The last deadline that passed with no event.
  #isDealing = false;
  #isStale = false;
  #hasLeft = false;

  constructor(name, draw) {
    Object.assign(this, { name, draw, path: `games/${encodeURIComponent(name)}` });
    this.bettors = new Bettors(this);
  }

  // An ended round stays on the felt until the player clears it, or the next one is dealt.
  get shown() {
    const hasBegun = this.round?.stakes || this.round?.dealt.length;
    return this.last && this.last.id !== this.#cleared && !hasBegun ? this.last : this.round;
  }

  get isBusy() {
    const isBehind = this.#seqs.shown < this.#seqs.awaited || !this.isOnline;
    // A bet's pledge needs the rules in force, so no bet is made while they are being loaded.
    return this.#sentAt !== null || isBehind || (this.#isStale && this.takesBet);
  }

  get isSlow() {
    if (this.#sentAt !== null) return performance.now() - this.#sentAt > SLOW_MS;
    // After an outage a window gets its time again, so its question stays on the screen.
    return this.#isOverdue && !this.round.asked.length;
  }

  get #isOverdue() {
    const isWaiting = this.screen.status !== "halted" && !this.#queue.length;
    return isWaiting && serverNow() > this.round?.window?.deadline + ECHO_MS_MAX;
  }

  get takesBet() {
    const { round, screen } = this;
    return screen.status === "open" && Boolean(round) && !round.stakes && !round.dealt.length;
  }

  get hasResultToShow() {
    return this.#queue.some((event) => event.type === "player_settled");
  }

  get lastStakes() {
    return memory.stakes?.[this.name];
  }

  // Runs until the player leaves. It throws if the gateway has no such game.
  async follow() {
    for (let tries = 0; !this.#hasLeft; tries++) {
      const [connection, began] = [(this.#connection = new AbortController()), Date.now()];
      try {
        await this.#load();
        const path = `${this.path}/stream?after=${this.screen.seq}`;
        for await (const event of stream(path, connection)) this.#receive(event);
      } catch (error) {
        if (!mayPass(error)) throw error;
      }
      if (Date.now() - began > STEADY_MS) tries = 0;
      if (connection.signal.reason === "wanted") continue;
      this.isOnline = false;
      this.draw();
      await backOff(tries);
    }
  }

  // A stream can die without closing. The next window may be over before its silence shows that.
  tick() {
    if (this.#isOverdue && this.#doubted !== this.round.window.deadline) {
      this.#doubted = this.round.window.deadline;
      this.reconnect();
    }
    this.bettors.countIfDue();
  }

  reconnect() {
    this.#connection.abort("wanted");
  }

  leave() {
    [this.#hasLeft, this.#queue] = [true, []];
    this.reconnect();
  }

  clearFelt() {
    this.#cleared = this.last?.id;
    this.draw();
  }

  async bet(stakes) {
    const { round, game, screen } = this;
    if (this.isBusy) return;
    const { seed } = pledgeFor(round, game, screen.rules.decks);
    const failure = await this.#send("bets", { stakes, client_seed: seed });
    if (!failure) markAccepted(round.id, this.#seqs.awaited);
  }

  cancel() {
    if (!this.isBusy) this.#send("cancel", {});
  }

  async answer(hands, action) {
    const { round } = this;
    const { window } = round.window;
    if (this.isBusy) return;
    for (const hand of hands) {
      if (await this.#send("actions", { round_id: round.id, window, hand, action })) return;
    }
  }

  // Returns the failure, if there is one.
  async #send(route, fields) {
    this.#sentAt = performance.now();
    const slow = setTimeout(() => settleAccount(this), SLOW_MS); // The stake may be taken by now.
    notify("");
    this.draw();
    try {
      const { seq } = await post(`${this.path}/${route}`, { round_id: this.round?.id, ...fields });
      this.#seqs.awaited = seq;
      setTimeout(() => this.#seqs.received < seq && this.reconnect(), ECHO_MS_MAX);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      notify(refusalText(error));
      this.#refreshWhenDealt();
      return error;
    } finally {
      clearTimeout(slow);
      this.#sentAt = null;
      this.draw();
    }
  }

  async #load() {
    const screen = await get(`${this.path}?events=true`);
    const game = (await get("games")).games.find((each) => each.game === this.name);
    if (!game) throw new Failure(404);
    if (this.#hasLeft) return;
    learnDecimals(screen);
    const isNews = screen.seq !== this.#seqs.shown;
    Object.assign(this, { screen, game, round: null, last: null, isOnline: true });
    this.slip = new Slip(game, this.slip);
    this.#seqs = { received: screen.seq, shown: screen.seq, awaited: 0 };
    [this.#queue, this.#isStale] = [[], false];
    screen.events.forEach((event) => this.#apply(event));
    const { last } = this;
    if (last && last.ended.time < account.began && !last.absences.length) this.#cleared = last.id;
    if (last?.stakes && last.ended.time >= account.began) noteIfUnpledged(last);
    checkEndedRounds(this).then(this.draw);
    if (isNews) announce(summaryOf(this));
    settleAccount(this);
    this.draw();
  }

  #receive(event) {
    this.#seqs.received = event.seq;
    this.#queue.push(event);
    if (!this.#isDealing) this.#deal();
  }

  async #deal() {
    this.#isDealing = true;
    await sleep(0); // The rest of the command's events arrive first.
    for (let event; (event = this.#queue.shift());) {
      this.#show(event);
      const pause = this.#pauseAfter(event);
      if (pause && !this.#mustHurry()) await sleep(pause);
    }
    this.#isDealing = false;
    if (this.#isStale) this.reconnect();
  }

  #show(event) {
    this.#apply(event);
    this.#seqs.shown = event.seq;
    const { type } = event;
    const round = type === "round_ended" ? this.last : this.round;
    if (type === "bet_placed") this.slip.clear();
    if (type.startsWith("bet_")) this.bettors.countSoon();
    const hasEndedMine = type === "round_ended" && round?.stakes;
    if (hasEndedMine) {
      noteIfUnpledged(round);
      checkRound(round.id, round.dealt).then(this.draw);
    }
    if (hasEndedMine || type.startsWith("bet_") || event.amount) settleAccount(this);
    this.#isStale ||= type.startsWith("table_") || type === "rules_changed";
    this.#isStale ||= type === "round_ended" && Boolean(this.screen.next_rules);
    if (round) announce(commentOn(event, round));
    this.draw();
  }

  #apply(event) {
    const { round, last } = this;
    round?.take(event);
    if (event.type === "round_opened") {
      this.round = new Round(event, this.screen.currency);
      if (last && !last.stakes) this.#cleared = last.id;
    } else if (event.type === "round_ended") {
      [this.round, this.last] = [null, round];
    } else if (event.type === "bet_cancelled") {
      forgetCancelled(event);
    } else if (event.type === "bet_placed") {
      this.#cleared = last?.id ?? this.#cleared;
      if (round.currency !== account.currency) return;
      remember({ stakes: { ...memory.stakes, [this.name]: event.stakes } });
    }
  }

  #pauseAfter({ type, by }) {
    if (type === "card_dealt") return CARD_MS;
    if (type === "hand_moved" && by !== "player") return MOVE_MS;
    const wasWatched = type === "round_ended" && this.last?.dealt.length && !this.last.stakes;
    return wasWatched ? OTHERS_RESULT_MS : 0;
  }

  #mustHurry() {
    const isClose = ({ deadline = Infinity }) => deadline - serverNow() < ANSWER_MS_MIN;
    return document.hidden || this.#queue.length > BACKLOG_MAX || this.#queue.some(isClose);
  }

  // A refusal may mean that the page is out of date, and money may be on its way back.
  #refreshWhenDealt() {
    if (this.#isDealing) this.#isStale = true;
    else this.reconnect();
  }
}
