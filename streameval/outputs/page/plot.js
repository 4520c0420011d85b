// Marks stretch with their box while labels are HTML, so text keeps its size on any screen.
// Places run from 0 to 1, rightwards and upwards.

import { el, svg } from "./dom.js";

const place = ([x, y]) => `${(100 * x).toFixed(2)},${(100 - 100 * y).toFixed(2)}`;
const offset = (share) => `${(100 * share).toFixed(2)}%`;

export const line = (points, kind = "line") => svg("polyline", { class: kind, points: points.map(place).join(" ") });

export const area = (points) =>
  points.length > 0 && line([[points[0][0], 0], ...points, [points.at(-1)[0], 0]], "area");

export const dot = ([x, y], kind = "") =>
  el("i", { class: `dot ${kind}`, style: { left: offset(x), bottom: offset(y) } });

export const band = (from, to, attributes) =>
  svg("rect", { x: 100 * from, width: 100 * (to - from), y: 0, height: 100, class: attributes.class },
    svg("title", {}, attributes.title));

/** A tick is a place and its label. */
export function plot({ label, xTicks, yTicks, marks, dots }) {
  const grid = yTicks.map(([y]) => line([[0, y], [1, y]], "grid"));
  return el("div", { class: "plot" },
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, grid, marks),
    xTicks.map(([x, text]) => el("span", { class: "x", style: { left: offset(x) } }, text)),
    yTicks.map(([y, text]) => el("span", { class: "y", style: { bottom: offset(y) } }, text)),
    dots);
}
