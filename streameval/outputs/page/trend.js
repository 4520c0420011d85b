// One figure over time. The axis is logarithmic in age, as the daemon's history is.

import { el, empty } from "./dom.js";
import { ago, percent } from "./format.js";
import { area, band, dot, line, plot } from "./plot.js";

const AGES = [["now", 0], ["1m", 6e4], ["10m", 6e5], ["1h", 36e5], ["1d", 864e5], ["7d", 6048e5]];
const MIN_TICK_GAP = 0.16;

const stretch = (ageMs) => Math.log1p(Math.max(0, ageMs) / 10_000);

export function trendChart(name, trend, nowMs, drop, axisName) {
  const points = trend.filter((point) => point[name] != null);
  if (!points.length) return empty("Too few pairs to draw a course.");
  const reach = stretch(Math.max(60_000, nowMs - trend[0].start_ms));
  const x = (timeMs) => Math.max(0, 1 - stretch(nowMs - timeMs) / reach);
  // The top is always 100% and the range at least 20 points, so that noise looks like noise.
  const floor = Math.max(0, Math.floor(5 * Math.min(...points.map((point) => point[name])) - 0.1) / 5);
  const y = (point) => (point[name] - floor) / (1 - floor);
  const [first, last] = [points[0], points.at(-1)];
  const path = [
    [x(first.start_ms), y(first)],
    ...points.map((point) => [(x(point.start_ms) + x(point.end_ms)) / 2, y(point)]),
    [x(last.end_ms), y(last)],
  ];
  const biased = (point) => point.provisional.includes(name);
  const sound = [first, ...points, last].map((point) => !biased(point));
  const tip = (point) => `${percent(point[name])}, ${ago(point.start_ms, nowMs)} to ${ago(point.end_ms, nowMs)}${
    biased(point) ? ", provisional" : ""}`;
  const chart = plot({
    label: `The recent course of measured ${name}`,
    xTicks: AGES.filter(([, ageMs]) => stretch(ageMs) <= reach)
      .map(([text, ageMs]) => [x(nowMs - ageMs), text])
      .filter(([at], index, all) => !index || all[index - 1][0] - at > MIN_TICK_GAP),
    yTicks: [[0, `${Math.round(100 * floor)}`], [1, "100"]],
    marks: [
      drop && band(x(drop.began_ms), 1, { class: "since-drop" }),
      stretches(path, sound).map((one) => (one.sound ? [area(one.path), line(one.path)] : line(one.path, "faded"))),
      points.map((point) => band(x(point.start_ms), x(point.end_ms), { class: "tip", title: tip(point) })),
    ],
    dots: !biased(last) && dot(path.at(-1)),
  });
  return [chart, axisName && el("small", { class: "legend" }, axisName, points.some(biased) && " Dotted: provisional.")];
}

/** Splits a path into runs of steps that are alike. A step is sound if both its ends are. */
function stretches(path, sound) {
  const found = [];
  for (let at = 1; at < path.length; at++) {
    const both = sound[at - 1] && sound[at];
    if (found.at(-1)?.sound !== both) found.push({ sound: both, path: [path[at - 1]] });
    found.at(-1).path.push(path[at]);
  }
  return found;
}
