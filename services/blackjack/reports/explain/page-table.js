// Draws the table as it stood after each step.

const STEP_MS = 900;
const RETURNED = ["surrender", "push", "void"]; // Neither won nor lost.

const drawCard = (card) => cardFace(isCard(card) ? card : "?", cardName(card));

function drawHand(table, hand, hasFreshCard) {
  const { name, cards } = hand;
  const faces = cards.map(drawCard);
  if (hasFreshCard && table.inPlay === name) faces.at(-1)?.classList.add("fresh");
  const mood = hand.total > 21 ? " bust" : hand.isBlackjack ? " natural" : "";
  const score = data.shuffle && cards.length && element("span", `score${mood}`, scoreText(hand));
  const label = element("div", "name", sayOfHand("felt", name), score);
  const drawn = element("div", "hand", label, element("div", "cards", faces));
  drawn.dataset.hand = name;
  drawn.classList.toggle("in-play", table.inPlay === name);
  drawn.classList.toggle("asked", name in table.offers);
  if (name !== "dealer") drawn.append(drawMoney(table, name));
  return drawn;
}

// Insurance stays with the first half of a split hand, and so does a second stake until the split.
function drawMoney(table, name) {
  const shownOn = (hand) => [hand, hand + "a", hand[0]].find((each) => table.hands.has(each));
  // Money is added up only if it has one currency, and one reason for coming back.
  const totals = (byPlayer, isInsurance, part) => {
    const sums = new Map();
    for (const [player, lines] of byPlayer) {
      const currency = table.currencies.get(player) ?? table.settlements.get(player).currency;
      for (const line of lines) {
        if (shownOn(line.hand) !== name || (line.kind === "insurance") !== isInsurance) continue;
        const why = RETURNED.includes(line.outcome) && say(`felt.returned.${line.outcome}`);
        const key = `${why} ${currency}`;
        sums.set(key, { why, currency, amount: (sums.get(key)?.amount ?? 0) + line[part] });
      }
    }
    return [...sums.values()].map((each) => ({ ...each, text: money(each.amount, each.currency) }));
  };
  const drawPaid = ({ why, amount, text }) =>
    [why, say(why ? "felt.back" : amount ? "felt.pays" : "felt.lost", { amount: text })]
      .filter(Boolean)
      .map((words) => element("span", "paid", words));
  const paid = [...table.settlements].map(([player, { lines }]) => [player, lines]);
  return element(
    "div",
    "money",
    totals(table.wagers, false, "stake").map(({ text }) => element("span", "chip", text)),
    totals(paid, false, "payout").flatMap(drawPaid),
    totals(table.wagers, true, "stake").map(({ text }) =>
      element("span", "insured", say("felt.insurance", { amount: text })),
    ),
    totals(paid, true, "payout").flatMap(drawPaid),
  );
}

function startReplay(facts) {
  const items = [...byId("steps").children];
  const last = items.length - 1;
  let [shown, timer] = [last, null];

  function show(index) {
    const before = shown;
    shown = Math.max(0, Math.min(last, index));
    const table = tableAfter(
      facts,
      data.steps.slice(0, shown + 1).filter((step) => step.fact).length,
    );
    const hasFreshCard = shown === before + 1 && data.steps[shown].fact?.type === "card_dealt";
    const draw = (name) => drawHand(table, table.hand(name), hasFreshCard);
    fill("dealer", draw("dealer"));
    fill(
      "hands",
      [...table.hands.keys()]
        .filter((name) => name !== "dealer")
        .sort()
        .map(draw),
    );
    items[before].removeAttribute("aria-current");
    items[shown].setAttribute("aria-current", "step");
    fill("caption", items[shown].querySelector(".text").textContent);
    fill("count", `${grouped(shown + 1)} / ${grouped(items.length)}`);
    byId("slider").value = shown;
    byId("first").disabled = byId("back").disabled = shown === 0;
    byId("last").disabled = byId("next").disabled = shown === last;
    if (shown === last) pause();
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    fill("play", say(shown === last ? "replay.again" : "replay.play"));
  }

  function play() {
    if (shown === last) show(0);
    timer = setInterval(() => show(shown + 1), STEP_MS);
    fill("play", say("replay.pause"));
  }

  function goTo(index) {
    show(index);
    pause();
  }

  if (!items.length) return;
  byId("slider").max = last;
  byId("slider").oninput = (event) => goTo(Number(event.target.value));
  byId("first").onclick = () => goTo(0);
  byId("back").onclick = () => goTo(shown - 1);
  byId("next").onclick = () => goTo(shown + 1);
  byId("last").onclick = () => goTo(last);
  byId("play").onclick = () => (timer ? pause() : play());
  items.forEach(
    (item, index) =>
      (item.onclick = () => {
        goTo(index);
        byId("felt").scrollIntoView({ block: "nearest" });
      }),
  );
  document.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move && !event.altKey && !event.target.matches("input, textarea")) goTo(shown + move);
  };
  show(last);
  // The last table is the fullest. Keeping its height keeps the buttons under the finger.
  byId("felt").style.minHeight = `${byId("felt").offsetHeight}px`;
}
