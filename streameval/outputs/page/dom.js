// Names come from events, so strings only ever enter the page as text nodes.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(node, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.append(...present(children));
  return node;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Changes only the nodes that differ, so that focus, scrolling and selected text survive an update. */
export function show(id, ...children) {
  patch(byId(id), [...el("div", {}, children).childNodes]);
}

function patch(parent, wanted) {
  const existing = [...parent.childNodes];
  wanted.forEach((node, at) => {
    const old = existing[at];
    if (!old) parent.append(node);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patch(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
  for (const old of existing.slice(wanted.length)) old.remove();
}

export const heading = (title, note) => el("h2", {}, title, " ", note && el("small", {}, note));

export const empty = (...why) => el("p", { class: "empty" }, why);

export const caveat = () => el("p", { class: "caveat" },
  el("span", { class: "provisional" }, "provisional"), " These come from the labels so far, which may be no fair sample.");

export const facts = (pairs) =>
  pairs.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)));

export function table(kind, headings, rows) {
  const head = el("thead", {}, el("tr", {}, headings.map((one) => el("th", { scope: "col" }, one))));
  return el("div", { class: "scroll" }, el("table", { class: kind }, head, el("tbody", {}, rows)));
}
