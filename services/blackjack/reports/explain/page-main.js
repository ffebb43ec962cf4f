// Draws the page from its data, checks that same data, and puts the result in the banner.

const FAULTS_SHOWN_MAX = 8; // The first few explain the rest.

// `says` and each fault are a text, or a list of parts.
function showStanding(standing, says, faults = []) {
  // The audit that made the page words a fault as the browser does, and it is listed once.
  const items = faults.map((fault) => element("li", "", fault));
  const distinct = new Map(items.map((item) => [item.textContent, item]));
  const shown = [...distinct.values()].slice(0, FAULTS_SHOWN_MAX);
  const [name, list] = [say(`standing.${standing}`), shown.length && element("ul", "", shown)];
  byId("standing").className = `standing ${standing}`;
  fill("standing", element("strong", "", name), element("span", "", says), list);
  fill("running", `${document.title} · ${name}`);
  document.body.dataset.standing = standing;
}

function mark(id, holds, text) {
  byId(id).className = `check ${holds ? "holds" : "fails"}`;
  byId(id).textContent = text;
}

function drawHeader(played, table) {
  const title = { round: String(data.round), table: printable(data.table) };
  const settled = table.settlements.get(data.player);
  const facts = [
    data.player !== null && [say("header.player"), named(data.player)],
    [say(table.outcome ? "header.ended" : "header.last_event"), data.time],
    [say("header.outcome"), capital(nameOf("header.end", table.outcome ?? "open"))],
    [say("header.round_id"), element("code", "", printable(data.round_id))],
  ];
  const kind = ["Blackjack", data.mode && nameOf("header.mode", data.mode), say("header.record")];
  const heading = sayInParts("header.title", { ...title, table: named(data.table) });
  heading[2] = element("span", "", heading[2]); // The words between the round and the table.
  document.title = say("header.title", title);
  fill("eyebrow", kind.filter(Boolean).join(" · "));
  fill("title", heading);
  fill(
    "facts",
    facts.filter(Boolean).map((fact) => element("div", "", entry(...fact))),
  );
  if (data.player === null) return;
  const [result, detail] = isStranger(played) ? [say("result.no_such_id")] : resultOf(table, settled);
  const owed = played.some((fact) => fact.is_owed) && say("result.owed");
  const details = [detail, silenceText(played, table), owed].filter(Boolean).join(" ");
  fill("result", element("strong", "", result), element("span", "", details));
  byId("result").hidden = false;
}

function silenceText(facts, table) {
  const { length } = facts.filter((fact) => fact.type === "hand_moved" && fact.by === "expiry");
  if (!length || !table.bets.has(data.player)) return "";
  return say(chartPlaysOnSilence() ? "result.silent_chart" : "result.silent", { count: length });
}

// A mistyped id looks just like a player who had no bet.
const isStranger = (facts) => data.player !== null && !facts.some((fact) => isYou(fact.player));

function resultOf(table, settled) {
  if (!settled && table.bets.has(data.player)) return [say("result.in_play")];
  if (!settled) return [say("result.no_bet")];
  const { staked, payout, currency } = settled;
  const amount = money(Math.abs(payout - staked), currency);
  const even = table.isVoid ? "void" : "even";
  const result = payout === staked ? even : payout > staked ? "won" : "lost";
  const totals = { staked: money(staked, currency), paid: money(payout, currency) };
  return [say(`result.${result}`, { amount }), say("result.totals", totals)];
}

const entry = (term, ...value) => [element("dt", "", term), element("dd", "", ...value)];

function drawSteps(facts) {
  const [table, refused] = [new Table(facts), []];
  const items = data.steps.map(({ seq, time, by, fact, text, aside }) => {
    if (fact) table.take(fact);
    const isChecked = fact && fact.type in SENTENCES;
    const words = () =>
      element(
        "span",
        isChecked ? "text" : "text told",
        isChecked ? SENTENCES[fact.type](fact, table) : told(text),
        aside && element("small", "", " (", told(aside), ")"),
      );
    const title = say("step.seq", { seq: String(seq) });
    const when = () => Object.assign(element("time", "", time), { title });
    const mover = fact?.by ?? by;
    const who = element("span", `by ${mover}`, nameOf("by", mover));
    if (fact?.type === "refused") refused.push(element("li", "", when(), words()));
    return element("li", "", element("button", "", when(), who, words()));
  });
  fill("steps", items);
  fill("refused", refused);
  byId("not-played").hidden = !refused.length;
  return table;
}

function drawPayout({ player, currency, staked, payout, lines }, table) {
  const net = payout - staked;
  const bold = (amount) => ({ amount: element("b", "", money(amount, currency)) });
  const total = element(
    "div",
    "total",
    element("h3", "", named(player)),
    element("p", "", sayInParts("payout.staked", bold(staked))),
    element("p", "", sayInParts("payout.paid", bold(payout))),
    element(
      "p",
      `net ${net > 0 ? "gain" : net < 0 ? "loss" : ""}`,
      (net > 0 ? "+" : "") + money(net, currency),
    ),
  );
  const rows = lines.map((line) =>
    element(
      "li",
      "",
      element(
        "p",
        "",
        capital(say("payout.wager", { wager: nameOf("wager", line.kind), hand: line.hand })),
        element("small", "", named(line.ref)),
      ),
      element("p", "", element("span", `outcome ${line.outcome}`, nameOf("outcome", line.outcome))),
      element("p", "", whyText(line, table)),
      element("p", "working", workingText(line, table, currency)),
    ),
  );
  return element("article", "panel payout", total, element("ul", "lines", rows));
}

// The banner says "Verified" only if the browser's own check passes, and the audit that made the
// page passed too.
async function judge(facts, table) {
  const { audit, shuffle } = data;
  const typed = byId("seed").value;
  const checks = [{ faults: knowsTheRules() ? table.faults : [] }];
  if (data.rules && !knowsTheRules()) checks.push({ gap: say("standing.unknown_rule") });
  if (!crypto.subtle) checks.push({ gap: say("standing.insecure") });
  if (crypto.subtle && shuffle?.seed) checks.push(await checkShuffle(typed.trim(), facts, table));
  if (crypto.subtle && data.receipt) {
    checks.push(await checkReceipt(facts, table).catch(damagedReceipt));
    checks.push(await checkWitnesses().catch(damagedWitnesses));
  }
  if (typed !== byId("seed").value) return; // A newer run will answer.
  if (audit.standing !== "verified") checks.push({ gap: told(audit.says) });
  else if (!(table.outcome && shuffle?.seed && data.rules))
    checks.push({ gap: say("standing.incomplete") });
  if (isStranger(facts))
    checks.push({ gap: say("standing.no_such_id", { player: printable(data.player) }) });
  checks.forEach((check) => check.draw?.());
  const faults = checks.flatMap((check) => check.faults ?? []);
  const gaps = checks.flatMap(({ gap }) => (gap ? [gap, " "].flat() : []));
  const found = audit.faults.map((fault) => told(fault));
  if (faults.length) showStanding("faulty", say("standing.found"), [...faults, ...found]);
  else if (audit.standing === "faulty") showStanding("faulty", told(audit.says), found);
  else if (gaps.length) showStanding("unproved", gaps);
  else showStanding("verified", verifiedText(table));
}

function verifiedText(table) {
  const checked = say(table.settlements.size ? "standing.checked_all" : "standing.checked_play");
  return data.receipt ? `${checked} ${say("standing.signed")}` : checked;
}

async function orDamaged(work) {
  try {
    await work();
  } catch (error) {
    console.warn(error);
    showStanding("faulty", say("standing.damaged"));
  }
}

async function start() {
  data = JSON.parse(byId("data").textContent);
  const facts = data.steps.flatMap((step) => step.fact ?? []);
  const table = drawSteps(facts);
  drawHeader(facts, table);
  fill(
    "payouts",
    [...table.settlements.values()].map((settled) => drawPayout(settled, table)),
  );
  byId("money").hidden = !table.settlements.size;
  drawShuffle(facts, table);
  if (data.receipt) drawReceipt();
  startReplay(facts);
  byId("seed").oninput = () => orDamaged(() => judge(facts, table));
  await judge(facts, table);
}

orDamaged(start);
