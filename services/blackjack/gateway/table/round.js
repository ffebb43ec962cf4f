// One round as its events tell it, for the player whose stream they came from.

const WHOLE_STAKE = 10_000n; // In basis points.

// BigInt keeps the product exact, and rounds down as the table does.
export const shareOf = (stake, basisPoints) =>
  Number((BigInt(stake) * BigInt(basisPoints)) / WHOLE_STAKE);

export const sumOf = (items, field) => items.reduce((sum, item) => sum + item[field], 0);

export class Round {
  hands = new Map(); // By name, the dealer's too.
  dealt = []; // Every card, in order.
  inPlay = null; // The name of the hand that last moved or drew.
  window = null;
  stakes = null; // The player's first stakes, if they have a bet.
  betTime = 0;
  wagers = [];
  absences = []; // What was decided for the player when their time ran out.
  settled = null;
  ended = null;

  constructor(opened, currency) {
    this.id = opened.round_id;
    this.number = opened.round;
    this.commitment = opened.commitment;
    this.notBefore = opened.not_before ?? 0;
    this.currency = currency;
    this.tableCurrency = currency;
  }

  take(event) {
    EFFECTS[event.type]?.(this, event);
  }

  hand(name) {
    if (!this.hands.has(name)) this.hands.set(name, { name, cards: [] });
    return this.hands.get(name);
  }

  // Doubles, splits, insurance and surrender go by this stake.
  stakeOn(name) {
    const isFirst = ({ hand, kind }) => hand === name && (kind === "bet" || kind === "split");
    return sumOf(this.wagers.filter(isFirst), "stake");
  }

  // The hands that the open window still asks this player about, from left to right.
  get asked() {
    const names = Object.keys(this.window?.hands ?? {}).sort();
    return names.filter((name) => this.stakeOn(name) && !this.window.answered.has(name));
  }
}

const EFFECTS = {
  bet_placed(round, { stakes, currency, time }) {
    [round.stakes, round.betTime] = [stakes, time];
    round.currency = currency ?? round.tableCurrency;
    round.wagers = Object.entries(stakes).map(([hand, stake]) => ({ kind: "bet", hand, stake }));
  },
  bet_cancelled(round) {
    [round.stakes, round.wagers] = [null, []];
  },
  window_opened(round, event) {
    round.window = { ...event, ms: event.deadline - event.time, answered: new Set() };
  },
  table_resumed({ window }, { time }) {
    if (window) window.deadline = time + window.ms;
  },
  action_taken(round, { hand, action, amount, ref }) {
    round.window.answered.add(hand);
    if (!ref) return;
    const kind = action === "insure" ? "insurance" : action;
    round.wagers.push({ kind, hand: action === "split" ? `${hand}b` : hand, stake: amount });
  },
  window_closed(round, { by }) {
    const { kind } = round.window;
    if (by === "expiry" && kind !== "turn") {
      round.absences.push(...round.asked.map((hand) => ({ hand, what: `no_${kind}` })));
    }
    round.window = null;
  },
  hand_moved(round, { hand, move, by }) {
    round.inPlay = hand;
    if (by === "expiry") round.absences.push({ hand, what: move });
    if (move === "split") split(round, hand);
  },
  card_dealt(round, { hand: name, card, total, soft }) {
    const hand = round.hand(name);
    hand.cards.push(card);
    const isBlackjack = total === 21 && hand.cards.length === 2 && !hand.isHalf;
    Object.assign(hand, { total, soft, isBlackjack });
    round.dealt.push(card);
    round.inPlay = name;
  },
  player_settled(round, event) {
    round.settled = event;
  },
  round_ended(round, event) {
    [round.ended, round.window, round.inPlay] = [event, null, null];
  },
};

// A half has no total until its second card comes.
function split(round, name) {
  round.hand(name).cards.forEach((card, index) => {
    Object.assign(round.hand(name + "ab"[index]), { cards: [card], isHalf: true });
  });
  round.hands.delete(name);
  for (const wager of round.wagers) {
    if (wager.hand === name && wager.kind === "bet") wager.hand = `${name}a`;
  }
}
