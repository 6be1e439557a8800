// The pieces that pages are made of. A string only ever becomes a text node or an attribute's value.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const quiet = (...text) => h("span", { class: "quiet" }, text);
export const note = (text) => h("p", { class: "quiet" }, text);
export const code = (text) => text && h("code", {}, text);
export const pill = (tone, text) => h("span", { class: `pill ${tone}` }, text);
export const link = (text, ...path) => h("a", { href: `#/${path.map(encodeURIComponent).join("/")}` }, text);

const TONES = { held: "warn", queued: "quiet", sending: "busy", paid: "good", failed: "bad", cancelled: "quiet" };
export const statusPill = (status) => pill(TONES[status], status);

export function card({ title, aside, size = "" }, ...content) {
  const heading = h("div", { class: "row" }, h("h2", {}, title), h("div", { class: "end" }, aside));
  return h("section", { class: `card ${size}`, "aria-label": title }, heading, content);
}

// A column is its heading, a function from an item to its cell, and perhaps a class.
export function table(items, columns) {
  const row = (item) =>
    h(
      "tr",
      {},
      columns.map(([, cell, style = ""]) => h("td", { class: style }, cell(item))),
    );
  const headings = columns.map(([heading, , style = ""]) => h("th", { class: style }, heading));
  return h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, items.map(row)));
}

export function facts(entries) {
  const known = Object.entries(entries).filter(([, value]) => value);
  return h(
    "dl",
    { class: "facts" },
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

// Amounts stay strings: a JavaScript number would round them.
export const grouped = (decimal) => String(decimal).replace(/\d+/, (whole) => BigInt(whole).toLocaleString("en"));

export function rough(decimal) {
  const shown = decimal.replace(/(\.\d{6})\d+$/, "$1…");
  return h("span", { title: decimal }, grouped(shown));
}

export function duration(seconds) {
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.round(seconds / 3600)} h`;
  return `${grouped(Math.round(seconds / 86_400))} days`;
}

// In UTC, as the logs are.
export const moment = (at) => new Date(at).toISOString().slice(0, 19).replace("T", " ");
