// The round in words, which come from WORDS: see languages/en.toml.
// Text from the record goes into the page only as text.

const SUIT_SIGNS = { C: "♣", D: "♦", H: "♥", S: "♠" };
const HAND_WAGERS = ["bet", "double", "split"]; // These win or lose with their hand.
const NUMBER_FORMATS = {}; // Each is kept, since making one is slow.
const NOT_REJECTED = ["repeated", "late", "ignored"]; // Any other `why` is a rejection's reason.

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

// Returns the key's sentence, with each {name} in it replaced by that value. It comes as a list of
// parts, so that a value can be an element. A value named `count` chooses a form: one or other.
function sayInParts(key, values = {}) {
  const form = "count" in values ? (values.count === 1 ? ".one" : ".other") : "";
  const shown = (value) => (typeof value === "number" ? grouped(value) : value);
  const pieces = WORDS[key + form].split(/\{(\w+)\}/);
  return pieces.map((piece, index) => (index % 2 ? shown(values[piece]) : piece));
}

const say = (key, values) => sayInParts(key, values).join("");
const sayOfHand = (key, hand, values) =>
  say(`${key}.${hand === "dealer" ? "dealer" : "hand"}`, { hand: printable(hand), ...values });
// A forged page can have any code, so a section may have a sentence for an unknown one.
const keyFor = (section, code) => `${section}.${`${section}.${code}` in WORDS ? code : "unknown"}`;
const nameOf = (section, code) => WORDS[`${section}.${code}`] ?? printable(code).replaceAll("_", " ");

// The page's maker has worded some sentences, but left their figures for the reader's locale.
function told(text = "") {
  return [text].flat().map((part) => {
    if (typeof part === "string") return part;
    if (typeof part === "number") return grouped(part);
    if ("currency" in part) return money(part.amount, part.currency);
    if ("basis_points" in part) return percent(part.basis_points);
    return Object.assign(element("span", "", printable(part.english)), { lang: "en" });
  });
}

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
const percent = (basisPoints) => figure(`${basisPoints}e-4`, 2, "percent");
const rankOf = (card) => card[0].replace("T", "10");
const isCard = (card) => /^[A2-9TJQK][CDHS]$/.test(card);
const cardName = (card) => (isCard(card) ? rankOf(card) + SUIT_SIGNS[card[1]] : say("unknown.card"));
const listed = (items) =>
  items.length < 2
    ? items.join("")
    : say("list.and", { most: items.slice(0, -1).join(", "), last: items.at(-1) });

// The space does not break, so that a figure keeps its currency.
function money(minorUnits, currency) {
  if (!Number.isInteger(minorUnits)) return say("unknown.amount");
  const [unit, decimals] = CURRENCIES[currency];
  return `${figure(`${minorUnits}e-${decimals}`, decimals)}\u00a0${printable(unit)}`;
}

function scoreText({ cards, total, isBlackjack, isSoft }) {
  if (!data.shuffle || !cards.length) return say("unknown.cards");
  if (!cards.every(isCard)) return say("unknown.total");
  if (isBlackjack) return say("score.blackjack");
  if (total > 21) return say("score.bust", { total });
  return isSoft && total < 21 ? say("score.soft", { total }) : String(total);
}

const isYou = (player) => player === data.player;
const sayOfPlayer = (key, player, values) =>
  say(`${key}.${isYou(player) ? "you" : "other"}`, { player: printable(player), ...values });
const stakeText = (amount, currency, hand) =>
  say("step.stake", { amount: money(amount, currency), hand: printable(hand) });

function stakesText(key, { player, stakes }, table) {
  const currency = table.currencies.get(player);
  const each = Object.entries(stakes).map(([hand, amount]) => stakeText(amount, currency, hand));
  return sayOfPlayer(key, player, { stakes: listed(each) });
}

// Each function takes a fact, and the table as it was just after that fact.
const SENTENCES = {
  bet_placed: (fact, table) => stakesText("step.bet", fact, table),
  bet_cancelled: (fact, table) => stakesText("step.cancel", fact, table),
  action_taken: ({ player, action, hand, amount }, table) =>
    sayOfPlayer(amount ? "step.paid_answer" : "step.answer", player, {
      action: nameOf("ask", action),
      hand: printable(hand),
      amount: amount && money(amount, table.currencies.get(player)),
    }),
  hand_moved: ({ hand, move, by }, table) =>
    say(keyFor("move", move), {
      hand: printable(hand),
      score: scoreText(table.hand(hand)),
      why: say(keyFor("mover", by === "expiry" && chartPlaysOnSilence() ? "silent_chart" : by)),
    }),
  card_dealt: ({ hand, card }, table) =>
    sayOfHand("step.card", hand, { card: cardName(card), score: scoreText(table.hand(hand)) }),
  player_settled: ({ player, staked, payout, currency }) =>
    sayOfPlayer("step.settled", player, {
      staked: money(staked, currency),
      paid: money(payout, currency),
    }),
  refused({ player, ask, hand, amount, currency, id, why, is_owed }) {
    const form = (hand ? "hand" : "plain") + (amount ? "_amount" : "");
    const command = say(`command.${isYou(player) ? "you" : "other"}.${form}`, {
      player: printable(player),
      ask: nameOf("ask", ask),
      hand: printable(hand),
      amount: amount && money(amount, currency),
      id: printable(id),
    });
    const key = `refusal.${NOT_REJECTED.includes(why) ? why : "rejected"}`;
    const said = say(key, { command, reason: nameOf("reason", why) });
    return is_owed ? `${said} ${say("refusal.owed")}` : said;
  },
};

function whyText(line, table) {
  const hand = table.hands.get(line.hand) ?? new Hand(line.hand);
  const dealer = scoreText(table.hand("dealer"));
  if (line.outcome === "void") return say("payout.void");
  if (line.outcome === "surrender") return say("payout.surrender");
  if (line.kind === "insurance") return say("payout.insurance", { dealer });
  if (!HAND_WAGERS.includes(line.kind)) return say("payout.unknown");
  if (hand.total > 21) return say("payout.bust", { total: hand.total });
  const form = ["blackjack", "win"].includes(line.outcome) ? line.outcome : "no_win";
  return capital(say(`payout.${form}`, { score: scoreText(hand), dealer }));
}

function workingText(line, table, currency) {
  const rate = table.rateOf(line);
  const [stake, paid] = [money(line.stake, currency), money(line.payout, currency)];
  if (rate === undefined || paidAt(line.stake, rate) !== line.payout)
    return say("payout.no_working", { stake, paid });
  const times = line.outcome === "surrender" ? percent(rate) : figure(rate / WHOLE_STAKE);
  const working = `${stake} ×\u00a0${times} =\u00a0${paid}`;
  return (line.stake * rate) % WHOLE_STAKE ? say("payout.rounded", { working }) : working;
}
