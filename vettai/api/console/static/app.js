// Signing in, choosing the page by the address's fragment, and keeping it fresh.

import { get, keyring } from "./api.js";
import { overviewPage } from "./overview.js";
import { listPage, payoutPage, reviewPage, searchPage } from "./payouts.js";

const REFRESH_MILLISECONDS = 2000;
const PAGES = new Map([
  ["overview", overviewPage],
  ["review", reviewPage],
  ["list", listPage],
  ["search", searchPage],
  ["payout", payoutPage],
]);

const element = (id) => document.getElementById(id);
const main = document.querySelector("main");
let timer;
let latest = 0;

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  if (!keyring.has()) return showDoor("");
  // A slow answer must not paint over the page that was asked for after it.
  const outcome = await load().catch((error) => error);
  if (turn !== latest) return;
  if (outcome.status === 401) return showDoor(outcome.message);
  const failed = outcome instanceof Error;
  if (!failed) show(outcome);
  element("door").hidden = true;
  element("console").hidden = false;
  element("problem").textContent = failed ? `Could not read this page afresh: ${outcome.message}.` : "";
  main.classList.toggle("stale", failed);
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MILLISECONDS);
}

async function load() {
  const [, asked, subject = "", cursor] = location.hash.split("/").map(decodeURIComponent);
  const name = PAGES.has(asked) ? asked : "overview";
  const span = (asked === "overview" && subject) || "1h";
  const [status, overview] = await Promise.all([get("status"), get("overview", { span })]);
  const admin = overview.key.scope === "admin";
  const cards = await PAGES.get(name)({ status, overview, span, subject, cursor, admin });
  return { name, counts: status.payouts, key: overview.key, cards: cards.filter(Boolean) };
}

function show({ name, counts, key, cards }) {
  element("who").textContent = `${key.name} · ${key.scope}`;
  element("waiting").hidden = counts.needsReview + counts.held === 0;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}`;
  if (cards.length !== main.children.length) main.replaceChildren(...cards);
  // A card that has not changed is left alone, and so keeps the focus and whatever text is selected in it.
  cards.forEach((card, index) => {
    if (!card.isEqualNode(main.children[index])) main.children[index].replaceWith(card);
  });
}

function showDoor(problem) {
  keyring.forget();
  main.replaceChildren();
  document.querySelector("dialog").close();
  element("done").textContent = "";
  element("console").hidden = true;
  element("door").hidden = false;
  element("door-problem").textContent = problem;
  element("door").elements.key.focus();
}

element("door").addEventListener("submit", (event) => {
  event.preventDefault();
  keyring.keep(event.target.elements.key.value.trim());
  event.target.reset();
  refresh();
});
element("leave").addEventListener("click", () => {
  keyring.forget();
  refresh();
});
element("search").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = `#/search/${encodeURIComponent(event.target.elements.q.value.toWellFormed())}`;
});
addEventListener("hashchange", () => {
  element("done").textContent = "";
  main.replaceChildren();
  refresh();
});
document.addEventListener("acted", (event) => {
  element("done").textContent = event.detail;
  refresh();
});
document.addEventListener("visibilitychange", refresh);
refresh();
