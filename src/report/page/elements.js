// The files of this folder are joined into one script, in the order of cmake/embed.cmake. They make
// text only as text nodes, and the page's policy refuses any attempt to parse it as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A menu whose `selectedIndex` tells which of `names` is chosen. */
function menu(label, names, chosen = 0) {
  const options = names.map((name) => html("option", {}, name));
  const node = html("select", { "aria-label": label }, ...options);
  node.selectedIndex = chosen;
  return node;
}

function numberText(number, digits = 6) {
  const size = Math.abs(number);
  const rounded = Number(number.toPrecision(digits));
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}

function settingText(value) {
  return typeof value === "number" && !Number.isInteger(value) ? numberText(value) : String(value);
}

const collator = new Intl.Collator("en", { numeric: true });

/** Numbers by size, and then text. */
function compareValues(a, b) {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return typeof a === "number" ? a - b : collator.compare(a, b);
}

function distinct(values) {
  return [...new Set(values)].filter((value) => value !== null).sort(compareValues);
}

/** Shows a title and pairs of a name and a value beside the pointer. */
function showTip(event, title, pairs) {
  const tip = document.getElementById("tip");
  const line = ([name, value]) => html("p", {}, html("i", {}, name), html("span", {}, value));
  tip.replaceChildren(html("h3", {}, title), ...pairs.map(line));
  tip.hidden = false;
  const beside = (at, size, room) => Math.max(0, at + size + 30 > room ? at - size - 14 : at + 14);
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
}

function hideTip() {
  document.getElementById("tip").hidden = true;
}
