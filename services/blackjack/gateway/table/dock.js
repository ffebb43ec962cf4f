// Draws the dock under the felt: what the table is waiting for, and the buttons that answer it.

import { account, serverNow } from "./account.js";
import { absenceText, notify, questionText } from "./commentary.js";
import { byId, element, patch, text } from "./dom.js";
import { shareOf } from "./round.js";
import { totalOf } from "./slip.js";
import { canSay, chipFigure, clockFace, money, say } from "./words.js";

const URGENT_SECONDS = 5;
const SHORT_FIGURE_CHARS_MAX = 3; // A longer one is written smaller, to fit on its chip.

export function drawDock(table) {
  const { prompt, hint, chips, buttons = [] } = contentOf(table);
  const absence = table.shown && absenceText(table.shown);
  const trouble = !table.isOnline ? "trouble.reconnecting" : table.isSlow && "trouble.slow";
  patch(
    byId("dock"),
    text("div.asking", text("p.prompt", trouble ? say(trouble) : prompt), drawCountdown(table)),
    text("div.hints", absence && text("p.absence", absence), hint && text("p.hint", hint)),
    text("div.controls", text("div.rack", chips), text("div.buttons", buttons)),
  );
  byId("dock").dataset.online = table.isOnline;
}

function contentOf(table) {
  const { round, shown, screen } = table;
  if (screen.status === "halted") return { prompt: say("status.halted") };
  if (round?.asked.length) return question(table);
  if (round?.stakes && !round.dealt.length && round.window) return standingBet(table);
  if (round?.stakes) return { prompt: say(round.window ? "wait.others" : "wait.dealing") };
  if (screen.status !== "open") return { prompt: say(`status.${screen.status}`) };
  if (!table.takesBet) return { prompt: say(shown?.stakes ? "wait.dealing" : "wait.next_round") };
  return shown.ended ? afterRound(table) : betting(table);
}

// The second click of a double click is ignored, since another button may have taken this place.
function button(key, label, act, { amount, isMain, isOff, repeats } = {}) {
  const onclick = (event) => (repeats || event.detail < 2) && act();
  const attributes = { "data-key": key, "data-main": isMain, disabled: isOff, onclick };
  return element("button.button", attributes, label, amount && [" ", text("small", amount)]);
}

function betButton(table, label, stakes, isOff) {
  const amount = totalOf(stakes) && money(totalOf(stakes), account.currency);
  isOff ||= table.isBusy || secondsToWait(table) > 0;
  return button("bet", label, () => table.bet(stakes), { amount, isMain: true, isOff });
}

// `notBefore` counts from when the last bet was queued. If that bet then waited, it was dealt later.
function secondsToWait({ round, last, screen: { rules } }) {
  const afterDeal = last && rules.min_round_ms ? last.betTime + rules.min_round_ms : 0;
  return Math.ceil((Math.max(round.notBefore, afterDeal) - serverNow()) / 1000);
}

function bettingPrompt(table, key) {
  const seconds = secondsToWait(table);
  return seconds > 0 ? say("betting.paced", { seconds }) : say(key);
}

function betting(table) {
  const { slip, game, lastStakes, isBusy } = table;
  const change = (work) => () => {
    work();
    notify("");
    table.draw();
  };
  const edit = (key, work, isOff) =>
    button(key, say(`betting.${key}`), change(work), { isOff: isOff || isBusy, repeats: true });
  const chip = (value, colour) => {
    const figure = chipFigure(value, account.currency);
    const attributes = {
      "data-colour": String(colour),
      "data-long": figure.length > SHORT_FIGURE_CHARS_MAX,
      "aria-label": say("betting.chip", { amount: money(value, account.currency) }),
      "aria-pressed": String(value === slip.chip),
      onclick: change(() => (slip.chip = value)),
    };
    return element("button.chip", attributes, figure);
  };
  return {
    prompt: bettingPrompt(table, "betting.prompt"),
    hint: say(`betting.hint_${game.mode}`, { fewest: game.fewest_boxes }),
    chips: slip.chips.map(chip),
    buttons: [
      edit("undo", () => slip.undo(), !slip.total),
      lastStakes && !slip.total
        ? edit("last", () => slip.set(lastStakes))
        : edit("clear", () => slip.clear(), !slip.total),
      betButton(table, say(`betting.bet_${game.mode}`), slip.stakes, !slip.hasEnoughBoxes),
    ],
  };
}

function afterRound(table) {
  const { lastStakes, isBusy } = table;
  return {
    prompt: bettingPrompt(table, "betting.round_over"),
    buttons: [
      button("new", say("betting.new"), () => table.clearFelt(), { isOff: isBusy }),
      lastStakes && betButton(table, say("betting.again"), lastStakes),
    ],
  };
}

const standingBet = (table) => ({
  prompt: say("wait.bet_stands"),
  hint: say("betting.hint_live"),
  buttons: [button("cancel", say("betting.cancel"), () => table.cancel(), { isOff: table.isBusy })],
});

// A window may ask about several hands. They are put to the player one at a time.
function question(table) {
  const { round, game, isBusy: isOff } = table;
  const { asked, window, currency } = round;
  const [hand] = asked;
  const { options, price } = window.hands[hand];
  const answer = (option, label, hands, amount) => {
    const key = `${option} ${window.window} ${hands}`;
    return button(key, label, () => table.answer(hands, option), { amount, isOff });
  };
  const buttons = options.map((option) => {
    const share = option === "surrender" ? price : game.costs[option];
    const amount = share !== undefined && money(shareOf(round.stakeOn(hand), share), currency);
    return answer(option, say(`option.${option}`), [hand], amount);
  });
  if (asked.length > 1 && options.includes("decline")) {
    buttons.push(answer("decline", say("option.decline_all"), asked));
  }
  const hint = canSay(`advice.${window.kind}`) && say(`advice.${window.kind}`);
  return { prompt: questionText(round), hint, buttons };
}

function drawCountdown({ round, screen }) {
  if (!round?.window || screen.status === "halted") return null;
  const { deadline, ms } = round.window;
  const left = Math.min(ms, Math.max(0, deadline - serverNow()));
  const seconds = Math.ceil(left / 1000);
  return element(
    "div.countdown",
    {
      role: "timer",
      "aria-label": say("wait.time_left"),
      "data-urgent": seconds <= URGENT_SECONDS,
    },
    element("progress", { max: ms, value: String(Math.round(left)), "aria-hidden": "true" }),
    clockFace(seconds),
  );
}
