// The rules, limits and return of the table that the player is at.

import { element, text } from "./dom.js";
import { limitsText } from "./felt.js";
import { facts, openSheet } from "./sheet.js";
import { money, number, percent, say } from "./words.js";

const TOPICS = {
  single: ["aim", "payouts", "play_single", "double", "split", "insurance"],
  live: ["aim", "payouts", "play_live", "double", "split", "declining", "insurance", "surrender"],
};

export function showRules({ game, screen: { rules } }) {
  const { mode, currency, max_round_stake } = game;
  const values = {
    fewest: game.fewest_boxes,
    boxes: game.boxes.length,
    percent: percent(game.return_percent),
    declining: number(game.declining_percent ?? 0),
  };
  const topic = (name, key = "text") => [
    text("h3", say(`rules.${name}.title`)),
    text("p", say(`rules.${name}.${key}`, values)),
  ];
  openSheet(
    "rules",
    say("bar.rules"),
    facts(
      [say("rules.stake"), limitsText(game)],
      max_round_stake && [say("rules.round_stake"), money(max_round_stake, currency)],
      [say("rules.decks"), number(rules.decks)],
      [say("rules.return.title"), values.percent],
      rules.bet_ms && [say("rules.bet_time"), duration(rules.bet_ms)],
      [say("rules.decision_time"), duration(rules.decision_ms)],
      rules.min_round_ms && [say("rules.pace"), duration(rules.min_round_ms)],
    ),
    TOPICS[mode].map((name) => topic(name)),
    topic("return", mode),
    topic("absence", mode === "live" ? mode : (rules.on_silence ?? "stand")),
    topic("void"),
    game.chart && drawChart(game.chart),
  );
}

function duration(ms) {
  const [count, unit] = ms % 60_000 ? [ms / 1000, "second"] : [ms / 60_000, "minute"];
  return number(count, { style: "unit", unit, unitDisplay: "long" });
}

function drawChart(chart) {
  const values = Object.keys(Object.values(chart)[0]);
  const face = (value) => value.replace("T", "10");
  const letter = (move) => say(`rules.chart.${move}`);
  const drawRow = ([hand, moves]) => {
    const [kind, value] = hand.split(" ");
    const cell = (move) =>
      element("td", { "data-move": move, title: say(`option.${move}`) }, letter(move));
    return text(
      "tr",
      element("th", { scope: "row" }, say(`rules.chart.${kind}`, { value: face(value) })),
      values.map((each) => cell(moves[each])),
    );
  };
  return [
    text("h3", say("rules.chart.title")),
    text("p", say("rules.chart.text")),
    text(
      "table.chart",
      text(
        "tr",
        text("td"),
        values.map((value) => element("th", { scope: "col" }, face(value))),
      ),
      Object.entries(chart).map(drawRow),
    ),
  ];
}
