// Draws the felt: the dealer's hand, each box with its hands and chips, and the result.

import { account } from "./account.js";
import { announce, notify, resultOf } from "./commentary.js";
import { byId, element, patch, text } from "./dom.js";
import { cardFace } from "./page-cards.js";
import { sumOf } from "./round.js";
import { cardName, handName, money, number, say, scoreText, shortMoney } from "./words.js";

const FANNED_HANDS_MAX = 6; // With more, a hand's cards overlap downwards, as they do on a phone.
const SHORT_AMOUNT_CHARS_MAX = 7; // A longer amount is written smaller on a phone.

// Long hands and splits may need more room than the felt has. All on it is then drawn smaller.
const fitting = new ResizeObserver(() => {
  const [felt, layout] = [byId("felt"), byId("layout")];
  const shares = [felt.clientHeight / layout.offsetHeight, felt.clientWidth / layout.offsetWidth];
  layout.style.scale = Math.min(1, ...shares) || 1;
});
for (const id of ["felt", "layout"]) fitting.observe(byId(id));

export function drawFelt(table) {
  const { game, shown: round } = table;
  const hands = [...(round?.hands.values() ?? [])].sort((a, b) => a.name.localeCompare(b.name));
  const handsOf = (box) => hands.filter(({ name }) => name[0] === box);
  const result = round?.ended && round.settled && resultOf(round);
  // A hand is counted before its first card comes, so that cards keep their size during the deal.
  const inUse = game.boxes.filter((box) => !isIdle(table, box));
  const count = inUse.reduce((sum, box) => sum + (handsOf(box).length || 1), 0);
  byId("felt").style.setProperty("--hands", count);
  byId("felt").toggleAttribute("data-crowded", count > FANNED_HANDS_MAX);
  byId("felt").toggleAttribute("data-dealt", hands.length > 0);
  byId("felt").dataset.mode = game.mode;
  byId("felt").dataset.result = result?.kind ?? "";
  patch(byId("plaque"), text("b", say("felt.limits")), limitsText(game));
  const bettors = table.bettors.count;
  patch(byId("bettors"), bettors && [text("b", say("felt.bettors")), number(bettors)]);
  patch(
    byId("dealer"),
    drawHand(round, round?.hands.get("dealer") ?? { name: "dealer", cards: [] }),
  );
  patch(byId("result"), result && text("p.result", text("strong", result.title), result.detail));
  patch(
    byId("seats"),
    game.boxes.map((box) => drawSeat(table, box, handsOf(box))),
  );
}

export const limitsText = ({ min_stake, max_stake, currency }) =>
  `${shortMoney(min_stake, currency)} – ${shortMoney(max_stake, currency)}`;

const isIdle = ({ game, shown }, box) =>
  game.mode === "single" && Boolean(shown?.stakes) && !shown.stakes[box];

function drawSeat(table, box, hands) {
  const round = table.shown;
  const columns = hands.length ? hands : [{ name: box, cards: [] }];
  return element(
    "div.seat",
    { "data-idle": isIdle(table, box) },
    columns.map((hand) =>
      element(
        "div.place",
        { "data-key": hand.name, "data-place": hand.name },
        drawHand(round, hand),
        table.takesBet && !round.ended ? drawOpenBox(table, box) : drawBox(table, hand.name),
      ),
    ),
  );
}

function drawHand(round, hand) {
  const { name, cards, total } = hand;
  const marks = {
    role: "group",
    "aria-label": handName(name),
    "data-hand": name,
    "data-asked": round?.asked[0] === name,
    "data-in-play": round?.inPlay === name && !round.window,
  };
  const mood = { "data-bust": total > 21, "data-natural": hand.isBlackjack };
  const wasAbsent = round?.absences.some((absence) => absence.hand === name);
  return element(
    "div.hand",
    marks,
    element(
      "div.cards",
      { "data-key": round?.id },
      cards.map((card) => cardFace(card, cardName(card))),
    ),
    total && element("span.score", mood, cards.length > 1 ? scoreText(hand) : String(total)),
    wasAbsent && text("span.absent", say("absence.mark")),
  );
}

function drawOpenBox(table, box) {
  const { slip, game } = table;
  const label = () =>
    say("felt.box", { box, amount: money(slip.stakes[box] ?? 0, account.currency) });
  function addChip() {
    const limit = money(game.max_stake, account.currency);
    notify(slip.addChip(box) ? "" : say("betting.at_limit", { limit }));
    announce(label());
    table.draw();
  }
  const stake = slip.stakes[box];
  const attributes = { "aria-label": label(), disabled: table.isBusy, onclick: addChip };
  return text(
    "div.wagers",
    element("button.box", attributes, stake ? drawPile(slip, stake) : box),
    stake && drawAmount(stake, account.currency),
    text("div.lines"),
  );
}

function drawBox({ shown: round, slip }, name) {
  // Insurance stays with the first half of a split hand, and so does a second stake until the split.
  const placeOf = (hand) =>
    [hand, `${hand}a`, hand[0]].find((each) => round.hands.has(each)) ?? hand;
  const all = round?.ended ? (round.settled?.lines ?? []) : (round?.wagers ?? []);
  const here = all.filter(({ hand }) => placeOf(hand) === name);
  const stakes = here.filter(({ kind }) => kind !== "insurance");
  const insurance = here.find(({ kind }) => kind === "insurance");
  const stake = sumOf(stakes, "stake");
  const pile = stake && drawPile(slip, stake);
  return text(
    "div.wagers",
    element(
      "div.box",
      { "data-outcome": stakes[0]?.outcome, "data-name": pile && name },
      pile || name,
    ),
    stake && drawAmount(stake, round.currency),
    text(
      "div.lines",
      stakes[0]?.outcome && drawOutcome(stakes, round.currency),
      insurance && drawInsurance(insurance, round.currency),
    ),
  );
}

// The pile has the colour of the greatest chip that fits in it.
function drawPile({ chips }, stake) {
  const colour = String(
    Math.max(
      0,
      chips.findLastIndex((chip) => chip <= stake),
    ),
  );
  return element("span.chip.pile", { "data-colour": colour, "data-key": String(stake) });
}

function drawAmount(stake, currency) {
  const amount = shortMoney(stake, currency);
  return element("span.amount", { "data-long": amount.length > SHORT_AMOUNT_CHARS_MAX }, amount);
}

function drawOutcome(lines, currency) {
  const [{ outcome }, payout] = [lines[0], sumOf(lines, "payout")];
  return element(
    "p.outcome",
    { "data-outcome": outcome },
    text("b", say(`outcome.${outcome}`)),
    payout && shortMoney(payout, currency),
  );
}

function drawInsurance({ stake, outcome, payout }, currency) {
  const key = outcome ? (payout ? "felt.insurance_paid" : "felt.insurance_lost") : "felt.insured";
  return text("p.insured", say(key, { amount: shortMoney(payout || stake, currency) }));
}
