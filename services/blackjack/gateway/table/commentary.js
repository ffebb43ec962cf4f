// The game in sentences: for the dock, for notices, and for a screen reader.

import { byId, text } from "./dom.js";
import { mayPass } from "./gateway.js";
import { shareOf } from "./round.js";
import { totalOf } from "./slip.js";
import { canSay, cardName, handName, listed, money, say, scoreText } from "./words.js";

const LINES_MAX = 40;

export function announce(sentence) {
  const log = byId("commentary");
  if (sentence) log.append(text("p", sentence));
  if (log.children.length > LINES_MAX) log.firstChild.remove();
}

// A notice stays until the player's next move, or until they tap it.
export function notify(sentence) {
  byId("notice").textContent = sentence;
}

export function refusalText(failure) {
  if (mayPass(failure)) return say("trouble.no_answer");
  const key = `refusal.${failure.reason}`;
  return say(canSay(key) ? key : "trouble.refused");
}

export function commentOn(event, round) {
  const hand = event.hand && handName(event.hand);
  switch (event.type) {
    case "bet_placed":
      return say("told.bet", { amount: money(totalOf(event.stakes), round.currency) });
    case "bet_cancelled":
      return say("told.cancelled");
    case "card_dealt":
      const score = scoreText(round.hand(event.hand));
      return say("told.card", { hand, card: cardName(event.card), score });
    case "hand_moved":
      const key = event.by === "expiry" ? "told.move_for_you" : "told.move";
      return say(key, { hand, move: say(`option.${event.move}`) });
    case "window_opened":
    case "action_taken":
      return round.asked.length ? questionText(round) : "";
    case "round_ended":
      return round.settled ? outcomeText(round) : "";
  }
}

// What a player who has just come back needs to hear.
export function summaryOf({ shown: round }) {
  if (!round?.dealt.length) return "";
  const hands = [...round.hands.values()].map(
    ({ name, cards }) => `${handName(name)}: ${listed(cards.map(cardName))}.`,
  );
  const state = round.settled ? outcomeText(round) : round.asked.length ? questionText(round) : "";
  return [...hands, state].join(" ");
}

export function questionText(round) {
  const [name] = round.asked;
  const { kind, hands } = round.window;
  const price = money(shareOf(round.stakeOn(name), hands[name].price ?? 0), round.currency);
  const dealer = say(`rank.${round.hand("dealer").cards[0][0]}`);
  return say(`question.${kind}`, { name, score: scoreText(round.hand(name)), dealer, price });
}

// Only a round that returns more than its stakes is called a win.
export function resultOf({ settled: { staked, payout, currency }, ended }) {
  const amounts = { staked: money(staked, currency), payout: money(payout, currency) };
  const played = payout > staked ? "won" : payout < staked ? "lost" : "even";
  const kind = ended.outcome === "void" ? "void" : played;
  const title = say(`result.${kind}`, { amount: money(Math.abs(payout - staked), currency) });
  return { kind, title, detail: say("result.detail", amounts) };
}

export function absenceText({ absences }) {
  if (!absences.length) return "";
  const hands = [...new Set(absences.map(({ hand }) => hand))].map((name) => {
    const moves = absences.filter(({ hand }) => hand === name);
    return `${handName(name)}: ${moves.map(({ what }) => say(`absence.${what}`)).join(", ")}.`;
  });
  return [say("absence.lead"), ...hands].join(" ");
}

function outcomeText(round) {
  const { title, detail } = resultOf(round);
  const lines = round.settled.lines.map(({ hand, kind, outcome, payout }) =>
    say("told.line", {
      hand: handName(hand),
      wager: say(`wager.${kind}`),
      outcome: say(`outcome.${outcome}`),
      amount: money(payout, round.currency),
    }),
  );
  return [`${title}.`, `${detail}.`, ...lines, absenceText(round)].join(" ");
}
