import { el, empty, heading, show } from "./dom.js";
import { count } from "./format.js";

const OUTCOMES = [["caught", "missed"], ["false alarms", "rightly passed"]];

const shade = Math.sqrt; // mistakes are small shares of their row, and would all look alike

export function showConfusion({ monitor, detail }) {
  const pairs = detail.figures.window_pairs;
  show("confusion",
    heading("Confusion", `${count(pairs)} pairs${monitor.weighted ? ", as sums of weights" : ""}`),
    pairs && detail.confusion ? matrix(detail) : empty(pairs ? "Too many classes for a matrix." : "No pairs in this window."));
}

function matrix({ confusion: { classes, rows }, positive }) {
  const hasPositive = positive != null;
  const order = [...classes.keys()];
  if (hasPositive && classes[0] !== positive) order.reverse();
  const name = (at, scope, side) =>
    el("th", { scope, title: classes[at] }, hasPositive && el("small", {}, side, " "), classes[at]);
  const line = (actual, row) => {
    const support = rows[actual].reduce((sum, amount) => sum + amount) || 1;
    return el("tr", {}, name(actual, "row", "actual"), order.map((predicted, column) => {
      const amount = rows[actual][predicted];
      return el("td", { class: row === column ? "right" : "wrong", style: { "--share": shade(amount / support) } },
        el("b", amount ? {} : { class: "zero" }, count(amount)),
        hasPositive && el("small", {}, OUTCOMES[row][column]));
    }));
  };
  const kind = hasPositive ? "matrix binary" : "matrix many";
  const corner = el("th", {}, !hasPositive && el("small", {}, "actual ↓ predicted →"));
  return el("div", { class: "scroll" }, el("table", { class: kind, style: { "--classes": classes.length } },
    el("thead", {}, el("tr", {}, corner, order.map((at) => name(at, "col", "predicted")))),
    el("tbody", {}, order.map(line))));
}
