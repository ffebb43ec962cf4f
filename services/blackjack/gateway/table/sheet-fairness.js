// Shows what the browser checked, and the commitment of the round that is open.

import { element, text } from "./dom.js";
import { pledgeToShow } from "./fairness.js";
import { cardFace } from "./page-cards.js";
import { facts, openSheet } from "./sheet.js";
import { cardName, say } from "./words.js";

export function showFairness(table) {
  const [pledge, open] = [pledgeToShow(), table?.round];
  openSheet(
    "fairness",
    say("bar.fairness"),
    pledge ? drawVerdict(pledge) : text("p.standing", say("fairness.none_yet")),
    open && [
      text("h3", say("fairness.open_round", open)),
      facts([say("fairness.commitment"), text("code", open.commitment)]),
    ],
    text("h3", say("fairness.how_title")),
    text("p", say("fairness.how")),
    text("p", say("fairness.limit")),
  );
}

function drawVerdict(pledge) {
  const { standing, why, checks, seed, cards, dealt } = pledge.verdict;
  const step = (name, ...working) =>
    element(
      "li",
      { "data-check": name, "data-standing": checks[name] ? "holds" : "fails" },
      text("b", say(`fairness.${name}_${checks[name] ? "holds" : "fails"}`)),
      working,
    );
  const code = (key, value) => [say(`fairness.${key}`), text("code", value)];
  const row = (some) =>
    text(
      "div.row",
      some.map((card) => cardFace(card, cardName(card))),
    );
  return [
    element(
      "p.standing",
      { "data-standing": standing },
      text("b", say(`fairness.${standing}`, pledge)),
      why && say(`fairness.${why}`),
    ),
    checks &&
      text(
        "ol.checks",
        step("commitment", facts(code("commitment_kept", pledge.commitment), code("seed", seed))),
        step("mix", facts(code("own_seed", pledge.seed))),
        step(
          "cards",
          facts(
            [say("fairness.computed"), row(cards)],
            !checks.cards && [say("fairness.dealt"), row(dealt)],
          ),
        ),
      ),
  ];
}
