// The rules of the game: the table as each fact leaves it, and each fact that the rules don't give.

const WHOLE_STAKE = 10_000; // In basis points.
const RETURNS = { blackjack: 25_000, win: 20_000, push: 10_000, lose: 0, void: 10_000 };
const INSURANCE_WINS = 30_000;
const DEALER_STANDS_FROM = 17;
const WAGER_KINDS = { double: "double", split: "split", insure: "insurance" };
// The optional rules that change play, each with the values that this file follows.
const KNOWN_RULES = new Map([["on_silence", ["chart", "stand"]]]);

const knowsTheRules = () =>
  Boolean(data.rules) &&
  Object.entries(data.rules).every(([name, value]) => KNOWN_RULES.get(name)?.includes(value));
const chartPlaysOnSilence = () => data.rules?.on_silence === "chart";
const valueOf = (card) => "A23456789".indexOf(card[0]) + 1 || 10;
const paidAt = (stake, rate) => Math.floor((stake * rate) / WHOLE_STAKE);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

class Hand {
  constructor(name, cards = []) {
    Object.assign(this, { name, cards, isDoubled: false });
  }
  get hardTotal() {
    return sum(this.cards.map(valueOf));
  }
  get isSoft() {
    return this.hardTotal <= 11 && this.cards.some((card) => card[0] === "A");
  }
  get total() {
    return this.hardTotal + 10 * this.isSoft;
  }
  get isFirstTwo() {
    return this.cards.length === 2 && !/[ab]$/.test(this.name);
  }
  get isBlackjack() {
    return this.isFirstTwo && this.total === 21;
  }
  get isPair() {
    return this.isFirstTwo && valueOf(this.cards[0]) === valueOf(this.cards[1]);
  }

  may(move) {
    if (move === "double") return this.isFirstTwo && this.hardTotal >= 8 && this.hardTotal <= 11;
    return move === "split" ? this.isPair : move === "hit" || move === "stand";
  }

  chartMove(dealerCard, kind = this.isPair ? "pair" : this.isFirstTwo ? "first" : "later") {
    return CHART[`${kind} ${this.isSoft ? "soft" : "hard"} ${this.total}`]?.[
      valueOf(dealerCard) - 1
    ];
  }

  // Silence adds no money, so the chart reads the hand as one that can neither double nor split.
  silentMove(dealerCard) {
    return chartPlaysOnSilence() ? this.chartMove(dealerCard, "later") : "stand";
  }

  outcomeAgainst(dealer) {
    if (this.total > 21) return "lose";
    if (dealer.isBlackjack) return this.isBlackjack ? "push" : "lose";
    if (this.isBlackjack) return "blackjack";
    if (dealer.total > 21 || this.total > dealer.total) return "win";
    return this.total === dealer.total ? "push" : "lose";
  }
}

// The table takes any facts, since a round must be drawn even if it is forged.
class Table {
  hands = new Map();
  bets = new Map(); // By player, in the order of the mix.
  wagers = new Map(); // By player.
  sold = new Map(); // By player: the hands that they surrendered.
  settlements = new Map();
  currencies = new Map();
  prices = {};
  offers = {}; // The open window's, by hand.
  inPlay = null;
  outcome = null;
  faults = [];
  #toPlay = [];
  #owedACard = [];
  #chosen = null;
  #missedATurn = false;

  constructor(facts) {
    const dealt = facts.filter((fact) => fact.type === "card_dealt").map((fact) => fact.hand);
    const firsts = [...new Set(dealt.slice(0, dealt.indexOf("dealer")))].sort();
    this.boxes = data.mode === "live" ? ["1", "2", "3"] : firsts;
    this.isVoid = facts.some((fact) => fact.outcome === "void");
    for (const name of ["dealer", ...this.boxes]) this.hand(name);
    if (dealt.length) this.#toPlay = [...this.boxes];
    if (dealt.length) this.#owedACard = [...this.boxes, "dealer", ...this.boxes];
  }

  hand(name) {
    if (!this.hands.has(name)) this.hands.set(name, new Hand(name));
    return this.hands.get(name);
  }

  take(fact) {
    this.inPlay = fact.type === "refused" ? null : fact.hand;
    if (this.outcome && fact.type !== "refused") this.#fault("after_end");
    if (fact.type !== "refused") this[fact.type](fact);
  }

  #fault(key, values) {
    this.faults.push(say(`fault.${key}`, values));
  }

  rateOf({ kind, hand, outcome }) {
    if (outcome === "surrender") return this.prices[hand];
    return kind === "insurance" && outcome === "win" ? INSURANCE_WINS : RETURNS[outcome];
  }

  bet_placed(bet) {
    const wagers = Object.entries(bet.stakes).map(([hand, stake]) => ({
      ref: bet.bet,
      kind: "bet",
      hand,
      stake,
    }));
    const hands = Object.keys(bet.stakes);
    if (this.hand("dealer").cards.length) this.#fault("late_bet");
    if (data.mode === "single" && this.boxes.length && String(hands) !== String(this.boxes)) {
      this.#fault("other_hands", { hands: listed(hands) });
    }
    this.bets.set(bet.player, bet);
    this.wagers.set(bet.player, wagers);
    this.currencies.set(bet.player, bet.currency);
  }

  bet_cancelled({ player, stakes }) {
    if (JSON.stringify(stakes) !== JSON.stringify(this.bets.get(player)?.stakes)) {
      this.#fault("cancel");
    }
    this.bets.delete(player);
    this.wagers.delete(player);
  }

  window_opened({ hands }) {
    if (this.#chartHasTakenOver) this.#fault("asked_again");
    [this.offers, this.#chosen] = [hands, null];
    for (const [name, { price }] of Object.entries(hands))
      if (price !== undefined) this.prices[name] = price;
  }

  // A reader who sees no bet sees no answers either, and learns of silence from the next move.
  window_closed() {
    const isTurn = Object.values(this.offers).some(({ options }) => options.includes("stand"));
    if (isTurn && this.bets.size && !this.#chosen) this.#missedATurn = true;
    this.offers = {};
  }

  get #chartHasTakenOver() {
    return this.#missedATurn && chartPlaysOnSilence();
  }

  action_taken({ player, hand, action, ref, amount }) {
    const [wagers, kind] = [this.wagers.get(player) ?? [], WAGER_KINDS[action]];
    const first = wagers.find((each) => each.hand === hand && ["bet", "split"].includes(each.kind));
    const due = kind && first && Math.floor(first.stake / (kind === "insurance" ? 2 : 1));
    if (!first || !this.offers[hand]?.options.includes(action) || (amount ?? undefined) !== due) {
      this.#fault("answer", { action: nameOf("ask", action), hand });
    }
    if (kind) wagers.push({ ref, kind, hand: kind === "split" ? hand + "b" : hand, stake: amount });
    if (action === "surrender") this.sold.set(player, [...(this.sold.get(player) ?? []), hand]);
    this.#chosen = action;
  }

  hand_moved({ hand: name, move, by }) {
    const hand = this.hand(name);
    if (this.#owedACard.length || name !== this.#toPlay[0] || !this.#allows(hand, move, by)) {
      this.faults.push(say(keyFor("fault.move", move), { hand: name, score: scoreText(hand) }));
    }
    [this.offers, this.#chosen] = [{}, null];
    if (by === "expiry") this.#missedATurn = true;
    if (move === "split") return this.#split(hand);
    if (move !== "hit") this.#toPlay.shift();
    if (move !== "stand") this.#owedACard.push(name);
    hand.isDoubled = move === "double";
  }

  #allows(hand, move, by) {
    if (hand.total === 21 || by === "rule")
      return hand.total === 21 && by === "rule" && move === "stand";
    if (data.mode && (data.mode === "live") !== (by === "chart")) return false;
    const dealerCard = this.hand("dealer").cards[0] ?? "";
    if (by === "chart") return move === hand.chartMove(dealerCard);
    if (by === "expiry") return move === hand.silentMove(dealerCard) && !this.#chosen;
    if (this.#chartHasTakenOver) return false;
    return hand.may(move) && (!this.bets.size || move === this.#chosen);
  }

  #split({ name, cards }) {
    const halves = [name + "a", name + "b"];
    this.hands.delete(name);
    halves.forEach((half, index) =>
      this.hands.set(half, new Hand(half, cards.slice(index, index + 1))),
    );
    this.#toPlay.splice(0, 1, ...halves);
    this.#owedACard.push(...halves);
    for (const wager of [...this.wagers.values()].flat()) {
      if (wager.kind === "bet" && wager.hand === name) wager.hand = halves[0];
    }
  }

  card_dealt({ hand: name, card }) {
    const hand = this.hand(name);
    const due = this.#owedACard.shift() ?? (!this.#toPlay.length && this.#dealerDraws && "dealer");
    if (name !== due)
      this.faults.push(sayOfHand("fault.turn", name, { card: cardName(card) }));
    hand.cards.push(card);
    this.offers = {};
    if (hand.total > 21 && name === this.#toPlay[0]) this.#toPlay.shift();
  }

  get #dealerDraws() {
    return this.hand("dealer").total < DEALER_STANDS_FROM;
  }

  player_settled(settled) {
    const { player, currency, lines } = settled;
    const due = (this.wagers.get(player) ?? []).map((wager) => this.#lineFor(player, wager));
    const wagersIn = (all) =>
      JSON.stringify(all.map(({ ref, kind, hand, stake }) => [ref, kind, hand, stake]));
    const shown = (amount) => money(amount, currency);
    this.settlements.set(player, settled);
    if (wagersIn(due) !== wagersIn(lines) || currency !== this.currencies.get(player)) {
      const stakes = (all) =>
        listed(all.map((each) => stakeText(each.stake, currency, each.hand))) || say("fault.nothing");
      return this.#fault("stakes", { paid_for: stakes(lines), staked: stakes(due) });
    }
    for (const [index, { kind, hand, outcome, payout }] of lines.entries()) {
      const [right, wager] = [due[index], nameOf("wager", kind)];
      if (payout !== right.payout) {
        this.#fault("payout", { wager, hand, paid: shown(payout), due: shown(right.payout) });
      } else if (outcome !== right.outcome) {
        const [called, is] = [nameOf("outcome", outcome), nameOf("outcome", right.outcome)];
        this.#fault("outcome", { wager, hand, called, is });
      }
    }
    for (const [total, part] of [
      ["staked", "stake"],
      ["payout", "payout"],
    ]) {
      const added = sum(lines.map((line) => line[part]));
      if (settled[total] !== added)
        this.#fault("total", { total: shown(settled[total]), added: shown(added) });
    }
  }

  #lineFor(player, wager) {
    const [hand, dealer] = [this.hands.get(wager.hand), this.hand("dealer")];
    let outcome;
    if (this.isVoid) outcome = "void";
    else if (wager.kind === "insurance") outcome = dealer.isBlackjack ? "win" : "lose";
    else if (this.sold.get(player)?.includes(wager.hand)) outcome = "surrender";
    else if (hand && (wager.kind !== "double" || hand.isDoubled))
      outcome = hand.outcomeAgainst(dealer);
    return {
      ...wager,
      outcome,
      payout: paidAt(wager.stake, this.rateOf({ ...wager, outcome }) ?? 0),
    };
  }

  round_ended({ outcome }) {
    [this.outcome, this.offers] = [outcome, {}];
    if (!this.isVoid && (this.#toPlay.length || this.#owedACard.length || this.#dealerDraws)) {
      this.#fault("unfinished");
    }
    if ([...this.bets.keys()].some((player) => !this.settlements.has(player))) {
      this.#fault("unsettled");
    }
  }
}

function tableAfter(facts, count = facts.length) {
  const table = new Table(facts);
  for (const fact of facts.slice(0, count)) table.take(fact);
  return table;
}
