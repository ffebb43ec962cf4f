// The games that the session can play.

import { byId, element, patch, text } from "./dom.js";
import { limitsText } from "./felt.js";
import { cardFace } from "./page-cards.js";
import { facts } from "./sheet.js";
import { percent, say } from "./words.js";

const PICTURES = { single: ["AS", "KH"], live: ["QD", "AC", "JS"] };

export function drawLobby(games, enter) {
  patch(
    byId("lobby"),
    text("h2", say(games.length ? "lobby.title" : "lobby.empty")),
    text(
      "ul",
      games.map((game) => drawGame(game, enter)),
    ),
  );
}

function drawGame(game, enter) {
  const { game: name, mode, status, paused } = game;
  const why = paused ? "refusal.paused" : status !== "open" && `status.${status}`;
  const label = say("lobby.play_named", { game: say(`game.${mode}`), name });
  const cards = PICTURES[mode].map((card) => cardFace(card, ""));
  return element(
    "li.game",
    { "data-game": name, "data-mode": mode },
    element("div.picture", { "aria-hidden": "true" }, cards),
    text("h3", say(`game.${mode}`), " ", text("small", name)),
    text("p", say(`lobby.about_${mode}`, { fewest: game.fewest_boxes, boxes: game.boxes.length })),
    facts(
      [say("felt.limits"), limitsText(game)],
      [say(`lobby.return_${mode}`), percent(game.return_percent)],
    ),
    why && text("p.closed", say(why)),
    element(
      "button.button",
      { "data-main": true, "aria-label": label, onclick: () => enter(name) },
      say("lobby.play"),
    ),
  );
}
