// The round in words. Text from the record goes into the page only as text.

const SUIT_SIGNS = { C: "♣", D: "♦", H: "♥", S: "♠" };
const HAND_WAGERS = ["bet", "double", "split"]; // These win or lose with their hand.
const LIST_FORMAT = new Intl.ListFormat("en-GB");
const PLURALS = new Intl.PluralRules(LANGUAGE);
const NUMBER_FORMATS = {}; // Each is kept, since making one is slow.
const MOVES = { hit: "hits", stand: "stands", double: "doubles", split: "splits" };
const MOVERS = {
  player: "as the player chose",
  chart: "as the house chart requires",
  expiry: "since no answer came in time. The house made this move for the player",
  rule: "as every 21 does",
};
const SILENT_CHART = "by the chart, since a turn expired. The house made this move for the player";

const byId = (id) => document.getElementById(id);
let data; // The round. All that is shown, and all that is checked, comes from it.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  return filled(made, children);
}

// Appends one child at a time, since a flooded round has more steps than a call can have arguments.
function filled(parent, children) {
  parent.replaceChildren();
  for (const child of children.flat()) if (child) parent.append(child);
  return parent;
}

const fill = (id, ...children) => filled(byId(id), children);

// Control characters and direction marks are spelt out, as in the terminal.
const printable = (text) =>
  String(text).replace(/(?! )[\p{C}\p{Z}]/gu, (character) => {
    const hex = character.codePointAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex.padStart(4, "0")}` : `\\x${hex.padStart(2, "0")}`;
  });

// Returns the sentence of that key in WORDS, with each {name} in it replaced by its value. It comes
// as a list of parts, so that a value can be an element.
function sayInParts(key, values = {}) {
  const plural = "count" in values && WORDS[`${key}.${PLURALS.select(values.count)}`];
  const text = WORDS[key] ?? (plural || WORDS[`${key}.other`]);
  const shown = (value) => (typeof value === "number" ? grouped(value) : value);
  return text.split(/\{(\w+)\}/).map((part, index) => (index % 2 ? shown(values[part]) : part));
}

const say = (key, values) => sayInParts(key, values).join("");
const sayOfHand = (key, hand, values) =>
  say(`${key}.${hand === "dealer" ? "dealer" : "hand"}`, { hand, ...values });

// `decimal` may be a string, which is exact at any size.
const figure = (decimal, places = 0, style = "decimal") =>
  Number.isFinite(Number(decimal)) ? numberFormat(places, style).format(decimal) : "?";

function numberFormat(places, style) {
  const options = { style, minimumFractionDigits: places, numberingSystem: "latn" };
  return (NUMBER_FORMATS[`${style} ${places}`] ??= new Intl.NumberFormat([LOCALE, "en"], options));
}

const named = (text) => element("bdi", "", printable(text));
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const grouped = (whole) => figure(whole);
const rankOf = (card) => card[0].replace("T", "10");
const isCard = (card) => /^[A2-9TJQK][CDHS]$/.test(card);
const cardName = (card) => (isCard(card) ? rankOf(card) + SUIT_SIGNS[card[1]] : "an unknown card");
const moveText = (move) => MOVES[move] ?? "makes an unknown move";
const handName = (name) => (name === "dealer" ? "The dealer" : `Hand ${name}`);
const listed = (items) => LIST_FORMAT.format(items);

// The space does not break, so that a figure keeps its currency.
function money(minorUnits, currency) {
  if (!Number.isInteger(minorUnits)) return "an unknown amount";
  const [unit, decimals] = CURRENCIES[currency];
  return `${figure(`${minorUnits}e-${decimals}`, decimals)}\u00a0${printable(unit)}`;
}

function scoreText(hand) {
  if (!data.shuffle || !hand.cards.length) return "cards that are not all in the record";
  if (!hand.cards.every(isCard)) return "an unknown total";
  if (hand.isBlackjack) return "blackjack";
  if (hand.total > 21) return `${hand.total}, bust`;
  return hand.isSoft && hand.total < 21 ? `soft ${hand.total}` : String(hand.total);
}

const isYou = (player) => player === data.player;
const does = (player, you, other) => (isYou(player) ? `You ${you}` : `${player} ${other}`);

function stakesText({ player, stakes }, table) {
  const currency = table.currencies.get(player);
  return listed(Object.entries(stakes).map(([hand, n]) => `${money(n, currency)} on hand ${hand}`));
}

// Each function takes a fact, and the table as it was just after that fact.
const SENTENCES = {
  bet_placed: (fact, table) => `${does(fact.player, "bet", "bets")} ${stakesText(fact, table)}.`,
  bet_cancelled: (fact, table) =>
    `${does(fact.player, "take", "takes")} back ${stakesText(fact, table)}.`,
  action_taken({ player, action, hand, amount }, table) {
    const adding = amount ? `, adding ${money(amount, table.currencies.get(player))}` : "";
    return `${does(player, "answer", "answers")} “${action}” for hand ${hand}${adding}.`;
  },
  hand_moved({ hand, move, by }, table) {
    const on = move === "split" ? "" : ` on ${scoreText(table.hand(hand))}`;
    const why = by === "expiry" && chartPlaysOnSilence() ? SILENT_CHART : MOVERS[by];
    return `Hand ${hand} ${moveText(move)}${on}, ${why ?? "for an unknown reason"}.`;
  },
  card_dealt: ({ hand, card }, table) =>
    `${handName(hand)} gets ${cardName(card)}, and has ${scoreText(table.hand(hand))}.`,
  player_settled: ({ player, staked, payout, currency }) =>
    `${does(player, "staked", "staked")} ${money(staked, currency)}, and ` +
    `${isYou(player) ? "are" : "is"} paid ${money(payout, currency)}.`,
  refused({ player, ask, hand, amount, currency, id, why, is_owed }) {
    const what =
      (hand ? ` for hand ${hand}` : "") + (amount ? ` with ${money(amount, currency)}` : "");
    const owed = is_owed ? " Money taken for it is due back." : "";
    return `${isYou(player) ? "Your" : `${player}'s`} “${ask}”${what} (command ${id}) ${why}.${owed}`;
  },
};

// A figure's own space is the one unprintable character that stays.
const sentence = (fact, table) =>
  SENTENCES[fact.type](fact, table).split("\u00a0").map(printable).join("\u00a0");

function whyText(line, table) {
  const [hand, dealer] = [
    table.hands.get(line.hand) ?? new Hand(line.hand),
    scoreText(table.hand("dealer")),
  ];
  if (line.outcome === "void") return "The round is void, so the stake comes back.";
  if (line.outcome === "surrender") return "Sold back at the price offered.";
  if (line.kind === "insurance")
    return `It pays 2:1 on a dealer's blackjack. The dealer has ${dealer}.`;
  if (!HAND_WAGERS.includes(line.kind)) return "This page can't explain this kind of wager.";
  if (hand.total > 21) return `${hand.total} is bust.`;
  const pays = { blackjack: ": pays 3:2", win: ": pays 1:1" }[line.outcome] ?? "";
  return `${capital(scoreText(hand))} against the dealer's ${dealer}${pays}.`;
}

function workingText(line, table, currency) {
  const rate = table.rateOf(line);
  const [stake, paid] = [money(line.stake, currency), money(line.payout, currency)];
  if (rate === undefined || paidAt(line.stake, rate) !== line.payout)
    return `${stake} pays ${paid}`;
  const times = line.outcome === "surrender" ? `${(rate / 100).toFixed(2)}%` : rate / WHOLE_STAKE;
  const rounded = (line.stake * rate) % WHOLE_STAKE ? ", rounded down" : "";
  return `${stake} ×\u00a0${times} =\u00a0${paid}${rounded}`;
}
