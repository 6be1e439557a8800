// The first page: what needs a person, the money, the queues and the actors.

import { walletActions } from "./actions.js";
import { paceCard } from "./chart.js";
import {
  card,
  code,
  duration,
  grouped,
  h,
  link,
  moment,
  note,
  pill,
  quiet,
  rough,
  statusPill,
  table,
} from "./parts.js";

const YEAR_DAYS = 365;

export function overviewPage({ status, overview, span, admin }) {
  return [
    tiles(status.payouts),
    status.alerts.length > 0 && alertsCard(status.alerts),
    paceCard(overview, span),
    queuesCard(overview.queues),
    card(
      { title: "Balances and runway", size: "major" },
      status.wallets.map((each) => wallet(each, overview.funds, admin)),
    ),
    actorsCard(status.actors),
  ];
}

function tiles(counts) {
  const tile = (name, list, count, tone = "") =>
    h("div", {}, h("dt", {}, link(name, "list", list)), h("dd", { class: count ? tone : "quiet" }, grouped(count)));
  return h(
    "dl",
    { class: "card tiles" },
    tile("Paid", "paid", counts.paid),
    tile("Sending", "sending", counts.sending),
    tile("Queued", "queued", counts.queued),
    tile("Held", "held", counts.held, "warn"),
    tile("In review", "review", counts.needsReview, "warn"),
    tile("Failed", "failed", counts.failed),
    tile("Cancelled", "cancelled", counts.cancelled),
  );
}

function alertsCard(alerts) {
  const columns = [
    ["Kind", (alert) => pill("warn", alert.kind)],
    ["About", (alert) => alert.subject, "prose"],
    ["What", (alert) => alert.message, "prose"],
    ["Since (UTC)", (alert) => moment(alert.since), "number"],
  ];
  return card({ title: "Alerts", aside: quiet("The runbook has an entry for each kind") }, table(alerts, columns));
}

function queuesCard(queues) {
  const columns = [
    ["Status", (queue) => statusPill(queue.status)],
    ["Payouts", (queue) => grouped(queue.payouts), "number"],
    ["Amount", (queue) => [rough(queue.amount), " ", quiet(queue.asset)], "number"],
    ["Oldest", (queue) => duration(queue.oldestSeconds), "number"],
  ];
  return card(
    { title: "Queues", size: "minor" },
    queues.length ? table(queues, columns) : note("Nothing waits to be paid."),
  );
}

function wallet(state, funds, admin) {
  const condition = state.paused
    ? pill("bad", "paused")
    : state.ready
      ? pill("good", "ready")
      : pill("warn", "waiting");
  const columns = [
    ["Asset", (fund) => [fund.asset, fund.purpose === "fees" && quiet(" for fees")]],
    ["Balance", (fund) => rough(fund.balance), "number"],
    ["Owed", (fund) => rough(fund.owed), "number"],
    ["Spent in 24 h", (fund) => rough(fund.spent), "number"],
    ["Runway", (fund) => runway(fund.runwayDays), "number"],
  ];
  return h(
    "div",
    { class: "wallet", role: "group", "aria-label": state.name },
    h(
      "div",
      { class: "row" },
      h("b", {}, state.name),
      condition,
      quiet(`${state.network} · `, code(state.account ?? state.address)),
      h("div", { class: "end" }, admin && walletActions(state)),
    ),
    h("p", { class: "warn prose" }, state.reason),
    table(
      funds.filter((fund) => fund.wallet === state.name),
      columns,
    ),
  );
}

function runway(days) {
  if (days === null) return quiet("nothing spent");
  if (days === 0) return pill("bad", "short");
  if (days > YEAR_DAYS) return "over a year";
  return days < 3 ? pill(days < 1 ? "bad" : "warn", duration(days * 86_400)) : duration(days * 86_400);
}

// Actors are named `job` or `job:subject`. Those with a job in common share a branch.
function actorsCard(actors) {
  const branch = ([job, members]) =>
    members[0].name === job
      ? members.map(leaf)
      : h("li", {}, h("div", { class: "row quiet" }, job), h("ul", { class: "tree" }, members.map(leaf)));
  const branches = [...Map.groupBy(actors, (actor) => actor.name.split(":")[0])].map(branch);
  const aside = quiet("in the process that answers");
  return card({ title: "Actors", aside, size: "minor" }, h("ul", { class: "tree" }, branches));
}

function leaf(actor) {
  const running = actor.state === "running";
  const remarks = [
    !running && actor.state,
    actor.mailbox > 0 && `${actor.mailbox} in mailbox`,
    `${actor.restarts} restart${actor.restarts === 1 ? "" : "s"}`,
  ];
  return h(
    "li",
    { "aria-label": actor.name },
    h(
      "div",
      { class: "row" },
      h("span", { class: `dot ${running ? "good" : "bad"}`, title: actor.state }),
      actor.name.split(":").at(-1),
      h("span", { class: `end ${actor.restarts ? "warn" : "quiet"}` }, remarks.filter(Boolean).join(" · ")),
    ),
    h("p", { class: "quiet" }, code(actor.lastError)),
  );
}
