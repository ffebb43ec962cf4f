// Makes and updates elements. Text goes into the page only as text.

export const byId = (id) => document.getElementById(id);

// `tag` may end in classes, as in "p.hint". An attribute or a child that is falsy is left out.
export function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  if (classes.length) made.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "onclick") made.onclick = value;
    else if (value) made.setAttribute(key, value === true ? "" : value);
  }
  made.append(...present(children));
  return made;
}

export const text = (tag, ...children) => element(tag, {}, ...children);

// Gives `parent` these children, but keeps each element that is still the same thing. So the focus
// stays where it is, and only a new card is animated. `data-key` tells things of one kind apart.
export function patch(parent, ...children) {
  const wanted = present(children).map((child) =>
    child instanceof Node ? child : new Text(child),
  );
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (isSameThing(old, node)) update(old, node);
    else old.replaceWith(node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const present = (children) => children.flat(Infinity).filter(Boolean);

const isSameThing = (old, node) =>
  old.nodeName === node.nodeName && old.dataset?.key === node.dataset?.key;

function update(old, node) {
  if (old instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  old.onclick = node.onclick;
  patch(old, [...node.childNodes]);
}
