// The player's language, and amounts and times as their locale writes them.

import { fetchFile } from "./gateway.js";

let words, locale;
const decimals = new Map(); // By currency, as the gateway has stated them.
const formats = new Map(); // Each is kept, since making one is slow.

// `tag` is the session's, such as "it-IT". Without one, the browser's own is used.
export async function loadWords(tag) {
  locale = [tag, tag?.split("-")[0], navigator.language, "en"].find(isLocale);
  words = await fetchFile(`languages/${locale.split("-")[0].toLowerCase()}.json`);
  document.documentElement.lang = words.language;
  for (const node of document.querySelectorAll("[data-say]")) {
    node.textContent = say(node.dataset.say);
  }
}

function isLocale(tag) {
  try {
    return Boolean(tag) && Intl.NumberFormat.supportedLocalesOf(tag).length > 0;
  } catch {
    return false;
  }
}

const lookUp = (key) => key.split(".").reduce((part, name) => part?.[name], words);
export const canSay = (key) => typeof lookUp(key) === "string";

// A later release may offer something that has no words here. It is then shown by its own name.
export const say = (key, values = {}) =>
  (lookUp(key) ?? key.split(".").at(-1)).replace(/\{(\w+)\}/g, (_, name) => values[name]);

export const listed = (items) => new Intl.ListFormat(words.language).format(items);

export function learnDecimals(answer) {
  for (const [currency, places] of Object.entries(answer.decimals)) decimals.set(currency, places);
}

export function number(value, options = {}) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat(locale, options));
  return formats.get(key).format(value);
}

// The amount is passed on as decimal text, so no float ever holds it.
export function money(minorUnits, currency, options = {}) {
  const places = decimals.get(currency) ?? null;
  if (places === null) return say("minor_units", { amount: number(minorUnits, options), currency });
  const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
  return number(`${minorUnits}e-${places}`, { style: "currency", currency, ...digits, ...options });
}

export const signedMoney = (minorUnits, currency) =>
  money(minorUnits, currency, { signDisplay: "exceptZero" });

export const shortMoney = (minorUnits, currency) =>
  money(minorUnits, currency, { trailingZeroDisplay: "stripIfInteger" });

export const chipFigure = (minorUnits, currency) =>
  number(`${minorUnits}e-${decimals.get(currency) ?? 0}`, {
    notation: "compact",
    maximumSignificantDigits: 6,
  });

export const percent = (value) =>
  number(value / 100, { style: "percent", maximumFractionDigits: 2 });

export const dateAndTime = (time) =>
  new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "medium" });

export function clockFace(seconds) {
  const two = (part) => String(Math.floor(part) % 60).padStart(2, "0");
  const hours = Math.floor(seconds / 3600);
  return `${hours ? `${hours}:${two(seconds / 60)}` : Math.floor(seconds / 60)}:${two(seconds)}`;
}

export const cardName = (card) =>
  say("card", { rank: say(`rank.${card[0]}`), suit: say(`suit.${card[1]}`) });

export const handName = (name) =>
  name === "dealer" ? say("felt.dealer") : say("felt.hand", { name });

export function scoreText({ total, soft, isBlackjack }) {
  if (isBlackjack) return say("score.blackjack");
  return say(total > 21 ? "score.bust" : soft && total < 21 ? "score.soft" : "score.hard", {
    total,
  });
}
