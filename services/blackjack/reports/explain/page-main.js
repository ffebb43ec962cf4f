// Draws the page from its data, checks that same data, and puts the result in the banner.

const FAULTS_SHOWN_MAX = 8; // The first few explain the rest.
const STANDINGS = {
  verified: "Verified",
  unproved: "Not fully proved",
  faulty: "Not verified",
};
const OWED = "Money taken for a refused or late command is due back: see “Refused, or too late”.";

function showStanding(standing, says, faults = []) {
  // The audit that made the page words a fault as the browser does, except for no-break spaces.
  const distinct = new Set(faults.map((fault) => fault.replaceAll("\u00a0", " ")));
  const shown = [...distinct].slice(0, FAULTS_SHOWN_MAX);
  const list =
    shown.length &&
    element(
      "ul",
      "",
      shown.map((fault) => element("li", "", fault)),
    );
  byId("standing").className = `standing ${standing}`;
  fill("standing", element("strong", "", STANDINGS[standing]), element("span", "", says), list);
  fill("running", `${document.title} · ${STANDINGS[standing]}`);
  document.body.dataset.standing = standing;
}

function mark(id, holds, text) {
  byId(id).className = `check ${holds ? "holds" : "fails"}`;
  byId(id).textContent = text;
}

function drawHeader(played, table) {
  const title = `Round ${data.round} at ${printable(data.table)}`;
  const settled = table.settlements.get(data.player);
  const facts = [
    data.player !== null && ["Prepared for", named(data.player)],
    [table.outcome ? "Ended" : "Last event", data.time],
    ["Outcome", capital(table.outcome ?? "still open")],
    ["Round id", element("code", "", printable(data.round_id))],
  ];
  document.title = title;
  fill(
    "eyebrow",
    ["Blackjack", data.mode && `${data.mode} game`, "record of play"].filter(Boolean).join(" · "),
  );
  fill("title", `Round ${data.round} `, element("span", "", "at"), " ", named(data.table));
  fill(
    "facts",
    facts.filter(Boolean).map((fact) => element("div", "", entry(...fact))),
  );
  if (data.player === null) return;
  const [result, detail] = isStranger(played)
    ? ["No bet was found for this player id"]
    : resultOf(table, settled);
  const owed = played.some((fact) => fact.is_owed) && OWED;
  const details = [detail, silenceText(played, table), owed].filter(Boolean).join(" ");
  fill("result", element("strong", "", result), element("span", "", details));
  byId("result").hidden = false;
}

function silenceText(facts, table) {
  const { length } = facts.filter((fact) => fact.type === "hand_moved" && fact.by === "expiry");
  if (!length || !table.bets.has(data.player)) return "";
  const moves = `${length} ${length === 1 ? "move" : "moves"}`;
  const how = chartPlaysOnSilence() ? ", by the chart" : "";
  return `Your time ran out, so the house made ${moves} for you${how}.`;
}

// A mistyped id looks just like a player who had no bet.
const isStranger = (facts) => data.player !== null && !facts.some((fact) => isYou(fact.player));

function resultOf(table, settled) {
  if (!settled && table.bets.has(data.player)) return ["Your bet is still in play", ""];
  if (!settled) return ["You had no bet in this round", ""];
  const { staked, payout, currency } = settled;
  const net = money(Math.abs(payout - staked), currency);
  const detail = `You staked ${money(staked, currency)}, and were paid ${money(payout, currency)}.`;
  if (payout !== staked) return [`You ${payout > staked ? "won" : "lost"} ${net}`, detail];
  return [table.isVoid ? "The round was called off" : "You broke even", detail];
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
        isChecked ? sentence(fact, table) : text,
        aside && element("small", "", ` (${aside})`),
      );
    const when = () => Object.assign(element("time", "", time), { title: `seq ${seq}` });
    const mover = fact?.by ?? by;
    if (fact?.type === "refused") refused.push(element("li", "", when(), words()));
    return element(
      "li",
      "",
      element("button", "", when(), element("span", `by ${mover}`, mover), words()),
    );
  });
  fill("steps", items);
  fill("refused", refused);
  byId("not-played").hidden = !refused.length;
  return table;
}

function drawPayout({ player, currency, staked, payout, lines }, table) {
  const net = payout - staked;
  const total = element(
    "div",
    "total",
    element("h3", "", named(player)),
    element("p", "", "Staked ", element("b", "", money(staked, currency))),
    element("p", "", "Paid ", element("b", "", money(payout, currency))),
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
        `${capital(line.kind)} on hand ${line.hand}`,
        element("small", "", named(line.ref)),
      ),
      element("p", "", element("span", `outcome ${line.outcome}`, line.outcome)),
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
  if (data.rules && !knowsTheRules())
    checks.push({ gap: "This table has a rule that the page can't check the play against." });
  if (!crypto.subtle)
    checks.push({ gap: "A browser checks this page only over https, or as a saved file." });
  if (crypto.subtle && shuffle?.seed) checks.push(await checkShuffle(typed.trim(), facts, table));
  if (crypto.subtle && data.receipt)
    checks.push(await checkReceipt(facts, table).catch(damagedReceipt));
  if (typed !== byId("seed").value) return; // A newer run will answer.
  if (audit.standing !== "verified") checks.push({ gap: audit.says });
  else if (!(table.outcome && shuffle?.seed && data.rules))
    checks.push({ gap: "The round's end, its seed or its rules are missing." });
  if (isStranger(facts))
    checks.push({
      gap: `This round has no bet by “${printable(data.player)}”, so no payout was checked. If you expected one, check the player id.`,
    });
  checks.forEach((check) => check.draw?.());
  const faults = checks.flatMap((check) => check.faults ?? []);
  const gap = checks.flatMap((check) => check.gap || []).join(" ");
  if (faults.length)
    showStanding("faulty", "Your browser found this:", [...faults, ...audit.faults]);
  else if (audit.standing === "faulty") showStanding("faulty", audit.says, audit.faults);
  else if (gap) showStanding("unproved", gap);
  else showStanding("verified", verifiedText(table));
}

function verifiedText(table) {
  const checked = ["the shuffle", "the play", table.settlements.size && "the payout"];
  const signed = data.receipt
    ? " The house has signed them, if the key below is its published one."
    : "";
  return `Your browser has just checked ${listed(checked.filter(Boolean))}.${signed}`;
}

async function orDamaged(work) {
  try {
    await work();
  } catch (error) {
    console.warn(error);
    showStanding("faulty", "This page is damaged, or was edited. Ask for a new copy.");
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
