// The player's rounds, each with its replay and its receipt.

import { element, patch, text } from "./dom.js";
import { checkRound, verdictOf } from "./fairness.js";
import { Failure, get, getText } from "./gateway.js";
import { openSheet } from "./sheet.js";
import { dateAndTime, learnDecimals, money, say, signedMoney } from "./words.js";

const PAGE_ROUNDS = 20;
const KEEP_FILE_MS = 60_000; // For the browser to finish saving it.
const RECEIPT_TROUBLES = { 404: "history.no_receipts", 409: "history.not_signed_yet" };

export function showHistory() {
  const holder = openSheet("history", say("bar.history"));
  const notes = new Map(); // What went wrong, by the round's id.
  let [rounds, cursor, status] = [[], null, ""];

  async function loadMore() {
    const query = new URLSearchParams({ limit: PAGE_ROUNDS, ...(cursor && { cursor }) });
    status = say("history.loading");
    draw();
    const failure = await failureOf(async () => {
      const page = await get(`rounds?${query}`);
      learnDecimals(page);
      const named = page.rounds.map((round) => ({ ...round, game: page.games[round.table] }));
      [rounds, cursor] = [[...rounds, ...named], page.next_cursor];
      for (const { round_id } of page.rounds) checkRound(round_id).then(draw);
    });
    status = failure ? say("history.unreachable") : rounds.length ? "" : say("history.empty");
    draw();
  }

  const action = (round, label, work, troubles = {}) => {
    async function onclick() {
      const failure = await failureOf(() => work(round, holder));
      notes.set(round.round_id, failure && say(troubles[failure.status] ?? "history.unreachable"));
      draw();
    }
    return element("button.button", { onclick }, say(label));
  };

  const drawRow = (round) =>
    element(
      "li",
      { "data-round": round.round_id },
      drawSummary(round),
      text(
        "div.actions",
        action(round, "history.replay", showReplay),
        action(round, "history.receipt", saveReceipt, RECEIPT_TROUBLES),
      ),
      element("p.note", { role: "status" }, notes.get(round.round_id)),
    );

  function draw() {
    const disabled = status === say("history.loading");
    patch(
      holder,
      text("ol", rounds.map(drawRow)),
      element("p.note", { role: "status" }, status),
      cursor && element("button.button", { onclick: loadMore, disabled }, say("history.more")),
    );
  }

  loadMore();
}

function drawSummary({ round_id, round, game, time, outcome, staked, payout, currency }) {
  const amounts = { staked: money(staked, currency), payout: money(payout, currency) };
  const standing = verdictOf(round_id)?.standing;
  return [
    text(
      "div",
      text("b", say("history.round", { number: round })),
      standing && element("span.mark", { "data-standing": standing }, say(`history.${standing}`)),
      text("small", game && text("span.name", game), dateAndTime(time)),
    ),
    text(
      "div.sums",
      text("b", outcome === "void" ? say("outcome.void") : signedMoney(payout - staked, currency)),
      text("small", say("result.detail", amounts)),
    ),
  ];
}

const pathOf = (round, part) => `rounds/${encodeURIComponent(round.round_id)}/${part}`;

async function showReplay(round, history) {
  const page = await getText(pathOf(round, "page"));
  if (!history.checkVisibility()) return; // The player has gone back to the game.
  const title = say("history.replay_title", { number: round.round });
  const frame = element("iframe", { src: "replay.html", title });
  // The frame is sandboxed, so it has no origin that could be named here.
  frame.addEventListener("load", () => frame.contentWindow.postMessage(page, "*"), { once: true });
  const savePage = () => save(`round-${round.round}.html`, page);
  const actions = text(
    "div.actions",
    element("button.button", { onclick: showHistory }, say("history.back")),
    element("button.button", { onclick: savePage }, say("history.save_page")),
  );
  openSheet("replay", title, frame, actions);
}

async function saveReceipt(round) {
  save(`round-${round.round}.tlog-proof`, await getText(pathOf(round, "receipt")));
}

function save(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
}

async function failureOf(work) {
  try {
    await work();
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}
