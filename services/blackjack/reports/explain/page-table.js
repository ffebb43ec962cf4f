// Draws the table as it stood after each step. Text from the record goes in only as text.
"use strict";

const STEP_MS = 900;
const SUIT_SIGNS = { C: "♣", D: "♦", H: "♥", S: "♠" };
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const items = [...byId("steps").children];
const lastStep = items.length - 1;
const handsWithCards = new Set(data.steps.flatMap((step) => Object.keys(step.hands ?? {})));
let shown = lastStep;
let timer = null;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const rankOf = (card) => card[0].replace("T", "10");
const suitOf = (card) => SUIT_SIGNS[card[1]] + "\ufe0e"; // The mark keeps phones from an emoji.

function drawCard(card) {
  const corner = element("b", "", rankOf(card));
  corner.dataset.suit = suitOf(card);
  const colour = "DH".includes(card[1]) ? "card red" : "card";
  const face = element("div", colour, corner, element("i", "", suitOf(card)));
  face.dataset.card = card;
  face.setAttribute("role", "img");
  face.setAttribute("aria-label", rankOf(card) + SUIT_SIGNS[card[1]]);
  return face;
}

function tableAfter(index) {
  const table = { hands: {}, chips: {}, paid: {}, asked: [] };
  for (const name of handsWithCards) {
    if (!/[ab]$/.test(name)) table.hands[name] = { cards: [] };
  }
  for (const { hands, ...rest } of data.steps.slice(0, index + 1)) {
    Object.assign(table.hands, hands);
    Object.assign(table, { hand: null }, rest);
  }
  for (const name of ["dealer", ...Object.keys(table.chips)]) {
    if (table.hands[name] === undefined && !name.endsWith("b")) table.hands[name] = { cards: [] };
  }
  return table;
}

function drawHand(table, name, hasFreshCard) {
  const { cards, score } = table.hands[name];
  const faces = cards.map(drawCard);
  if (hasFreshCard && table.hand === name) faces.at(-1)?.classList.add("fresh");
  const label = element("div", "name", name === "dealer" ? "Dealer" : `Hand ${name}`);
  if (score) {
    const mood = score.endsWith("bust") ? " bust" : score === "blackjack" ? " natural" : "";
    label.append(element("span", `score${mood}`, score));
  }
  const hand = element("div", "hand", label, element("div", "cards", ...faces));
  hand.dataset.hand = name;
  hand.classList.toggle("in-play", table.hand === name);
  hand.classList.toggle("asked", table.asked.includes(name));
  if (name !== "dealer") hand.append(drawMoney(table.chips[name], table.paid[name]));
  return hand;
}

function drawMoney(staked, paid) {
  const money = element("div", "money");
  if (staked) money.append(element("span", "chip", staked));
  if (paid) money.append(element("span", "paid", `pays ${paid}`));
  return money;
}

function show(index) {
  const before = shown;
  shown = Math.max(0, Math.min(lastStep, index));
  const table = tableAfter(shown);
  const hasFreshCard = shown === before + 1 && "hands" in data.steps[shown];
  const names = Object.keys(table.hands).filter((name) => table.hands[name] && name !== "dealer");
  byId("dealer").replaceChildren(drawHand(table, "dealer", hasFreshCard));
  byId("hands").replaceChildren(...names.sort().map((name) => drawHand(table, name, hasFreshCard)));

  const item = items[shown];
  items[before].removeAttribute("aria-current");
  item.setAttribute("aria-current", "step");
  byId("steps").scrollTop = item.offsetTop - (byId("steps").clientHeight - item.offsetHeight) / 2;
  byId("caption").textContent = item.querySelector(".text").textContent;
  byId("count").textContent = `${shown + 1} / ${items.length}`;
  byId("slider").value = shown;
  byId("first").disabled = byId("back").disabled = shown === 0;
  byId("last").disabled = byId("next").disabled = shown === lastStep;
  if (shown === lastStep) pause();
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = shown === lastStep ? "Replay" : "Play";
}

function play() {
  if (shown === lastStep) show(0);
  timer = setInterval(() => show(shown + 1), STEP_MS);
  byId("play").textContent = "Pause";
}

function goTo(index) {
  show(index);
  pause();
}

if (items.length) {
  byId("slider").max = lastStep;
  byId("slider").oninput = (event) => goTo(Number(event.target.value));
  byId("first").onclick = () => goTo(0);
  byId("back").onclick = () => goTo(shown - 1);
  byId("next").onclick = () => goTo(shown + 1);
  byId("last").onclick = () => goTo(lastStep);
  byId("play").onclick = () => (timer ? pause() : play());
  items.forEach((item, index) => (item.onclick = () => goTo(index)));
  document.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move && !event.altKey && !event.target.matches("input, textarea")) goTo(shown + move);
  };
  show(lastStep);
  // The last table is the fullest. Keeping its height keeps the buttons under the finger.
  byId("felt").style.minHeight = `${byId("felt").offsetHeight}px`;
}
