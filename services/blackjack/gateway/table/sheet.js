// The one dialog, which shows the rules, the history, a replay or the fairness check.

import { byId, element, text } from "./dom.js";

// Returns the element that holds the content. It leaves the page when another sheet opens.
export function openSheet(kind, title, ...content) {
  const [sheet, holder] = [byId("sheet"), element(`div.${kind}`, {}, content)];
  sheet.dataset.kind = kind;
  byId("sheet-title").textContent = title;
  byId("sheet-body").replaceChildren(holder);
  if (sheet.open) byId("close-sheet").focus();
  else sheet.showModal();
  byId("sheet-body").scrollTop = 0;
  return holder;
}

export const closeSheet = () => byId("sheet").close();

export const facts = (...pairs) =>
  text(
    "dl.facts",
    pairs.filter(Boolean).map(([term, value]) => text("div", text("dt", term), text("dd", value))),
  );
