// Starts the page, moves between the lobby and a table, and keeps the bars up to date.

import { account, loadAccount, serverNow, settleAccount } from "./account.js";
import { notify } from "./commentary.js";
import { drawDock } from "./dock.js";
import { byId, patch, text } from "./dom.js";
import { pledgeToShow } from "./fairness.js";
import { drawFelt } from "./felt.js";
import { Failure, get, patiently, sessionEnded } from "./gateway.js";
import { gameInAddress, memory, putGameInAddress, remember, token } from "./launch.js";
import { drawLobby } from "./lobby.js";
import { sumOf } from "./round.js";
import { closeSheet } from "./sheet.js";
import { showFairness } from "./sheet-fairness.js";
import { showHistory } from "./sheet-history.js";
import { showRules } from "./sheet-rules.js";
import { Table } from "./table.js";
import { clockFace, loadWords, money, say, signedMoney } from "./words.js";

const TICK_MS = 200;

let table = null;
let ticker = null;

function show(view) {
  if (document.body.dataset.view !== "ended") document.body.dataset.view = view;
}

async function showLobby() {
  table?.leave();
  table = null;
  putGameInAddress(null);
  show("loading");
  const { games } = await patiently(() => get("games"));
  drawLobby(games, enter);
  show("lobby");
  draw();
  settleAccount(null);
}

async function enter(name) {
  const entered = (table = new Table(name, draw));
  putGameInAddress(name);
  notify("");
  show("loading");
  try {
    await entered.follow();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    await showLobby();
    notify(say("trouble.no_game"));
  }
}

function draw() {
  const game = table?.game;
  const standing = pledgeToShow()?.verdict.standing;
  patch(byId("title"), say(`game.${game?.mode ?? "single"}`));
  patch(byId("subtitle"), game?.game);
  byId("open-fairness").dataset.standing = standing ?? "";
  patch(byId("waiting"), table && !table.isOnline && say("trouble.reconnecting"));
  if (game) {
    show("table");
    // A round with the player's money in it is finished before another game is played.
    byId("leave").disabled = Boolean(table.round?.stakes) && table.screen.status !== "halted";
    drawFelt(table);
  }
  tick();
}

function tick() {
  if (table?.game) {
    table.tick();
    drawDock(table);
    keepFocus();
  }
  const { balance, net, began, currency } = account;
  const round = table?.round;
  const staked = round?.stakes
    ? money(sumOf(round.wagers, "stake"), round.currency)
    : money(table?.slip?.total ?? 0, currency);
  patch(byId("balance"), balance === null ? say("meters.unknown") : money(balance, currency));
  patch(byId("stake"), staked);
  patch(byId("net"), signedMoney(net, currency));
  patch(byId("elapsed"), clockFace(Math.max(0, serverNow() - began) / 1000));
}

// When the focused button goes, the dock takes the focus, so that Tab reaches the next buttons.
// No button takes it, since a key that was meant for the last question could then spend money.
function keepFocus() {
  const focused = document.activeElement;
  const isLost = focused === document.body || focused.disabled;
  if (isLost && document.hasFocus()) byId("dock").focus({ preventScroll: true });
}

async function showEnd(why) {
  clearInterval(ticker);
  table?.leave();
  closeSheet();
  notify("");
  await loadWords(memory.language);
  show("ended");
  patch(byId("curtain"), text("h2", say(`end.${why}.title`)), text("p", say(`end.${why}.text`)));
}

function listen() {
  byId("leave").onclick = showLobby;
  byId("open-rules").onclick = () => showRules(table);
  byId("open-history").onclick = showHistory;
  byId("open-fairness").onclick = () => showFairness(table);
  byId("close-sheet").onclick = closeSheet;
  byId("notice").onclick = () => notify("");
  // A key that is held down would play by itself.
  addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
  );
  // While a phone sleeps, its connections die and its clock for pages may stand still.
  const wake = () => !document.hidden && (table ? table.reconnect() : settleAccount(null));
  for (const type of ["online", "offline", "visibilitychange"]) addEventListener(type, wake);
  // The player may be back from making a deposit.
  addEventListener("focus", () => settleAccount(table));
}

async function start() {
  sessionEnded.then(() => showEnd("session"));
  await loadAccount();
  remember({ language: account.language });
  await loadWords(account.language);
  listen();
  ticker = setInterval(tick, TICK_MS);
  const game = Object.values(account.in_play)[0] ?? gameInAddress();
  await (game ? enter(game) : showLobby());
}

if (token) start();
else showEnd("no_token");
