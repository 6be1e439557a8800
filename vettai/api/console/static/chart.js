// Throughput and latency, as two bar charts over the same periods.

import { card, duration, grouped, h, moment, quiet, svg } from "./parts.js";

const SPANS = ["10m", "1h", "24h", "7d"];
const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [390, 150, 44, 6, 130];

export function paceCard({ chart, stepSeconds }, span) {
  const link = (each) => h("a", { href: `#/overview/${each}`, "aria-current": each === span }, each);
  const paid = chart.reduce((sum, point) => sum + point.paid, 0);
  const seconds = chart.reduce((sum, point) => sum + point.paid * point.meanSeconds, 0);
  const slowest = Math.max(...chart.map((point) => point.slowestSeconds));
  const throughput = figure(
    [h("b", {}, `${grouped(paid)} paid`), quiet(` · a bar for each ${duration(stepSeconds)}`)],
    bars(chart, { paid: "good" }, (count) => grouped(Math.round(count))),
  );
  const latency = figure(
    paid
      ? [h("b", {}, `${duration(seconds / paid)} to final`), quiet(` on average · slowest ${duration(slowest)}`)]
      : quiet("Time from request to final"),
    bars(chart, { slowestSeconds: "busy faint", meanSeconds: "busy" }, duration),
  );
  const aside = h("div", { class: "spans" }, SPANS.map(link));
  return card(
    { title: "Throughput and latency", aside, size: "major" },
    h("div", { class: "charts" }, throughput, latency),
  );
}

const figure = (caption, picture) => h("figure", {}, h("figcaption", {}, caption), picture);

// `series` maps a field of the points to its class. Later series are drawn in front.
function bars(points, series, label) {
  const top = roundUp(Math.max(...points.flatMap((point) => Object.keys(series).map((field) => point[field]))));
  const y = (value) => BOTTOM - (value / top) * (BOTTOM - TOP);
  const step = (WIDTH - LEFT) / points.length;
  const rule = (value) => [
    svg("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 7, y: y(value) + 3.5, "text-anchor": "end" }, value ? label(value) : "0"),
  ];
  const bar =
    (point, index) =>
    ([field, style]) => {
      const height = Math.max(BOTTOM - y(point[field]), 1);
      const shape = { class: style, x: LEFT + index * step, y: BOTTOM - height, width: step - 1.2, height, rx: 1 };
      return svg("rect", shape, svg("title", {}, `${moment(point.at)} UTC: ${label(point[field])}`));
    };
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" },
    [0, top / 2, top].map(rule),
    points.map((point, index) => point.paid > 0 && Object.entries(series).map(bar(point, index))),
    svg("text", { x: LEFT, y: HEIGHT - 4 }, `${moment(points[0].at).slice(5, 16)} UTC`),
    svg("text", { x: WIDTH, y: HEIGHT - 4, "text-anchor": "end" }, "now"),
  );
}

// To a number whose half is whole too.
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * [2, 4, 6, 8, 10].find((factor) => unit * factor >= value);
}
