// Draws one card. The gateway's table imports this file, so it must need no other.

// The variation selector keeps phones from drawing a suit as an emoji.
const CARD_SUITS = { C: "♣\ufe0e", D: "♦\ufe0e", H: "♥\ufe0e", S: "♠\ufe0e" };

// `name` is what a screen reader says. The card "?" has no suit.
export function cardFace(card, name) {
  const [face, corner, pip] = ["div", "b", "i"].map((tag) => document.createElement(tag));
  corner.textContent = card[0].replace("T", "10");
  corner.dataset.suit = pip.textContent = CARD_SUITS[card[1]] ?? "";
  face.className = "DH".includes(card[1]) ? "card red" : "card";
  face.dataset.card = card;
  face.setAttribute("role", "img");
  face.setAttribute("aria-label", name);
  face.append(corner, pip);
  return face;
}
