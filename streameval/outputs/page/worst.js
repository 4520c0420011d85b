// The worst slices and classes, in the daemon's order.

import { byId, caveat, el, empty, heading, show, table } from "./dom.js";
import { count, percent } from "./format.js";

const SHOWN = 10;
const CLEARLY_WORSE = 0.02; // than the whole, even at the upper end of the row's interval

export function showSlices({ monitor, detail }) {
  const [ranked, title] = detail.positive != null ? ["f1", "F1"] : ["accuracy", "Accuracy"];
  const rows = detail.slices.worst.map((one) => ({
    ...one,
    name: [el("small", {}, one.slice), " ", one.value],
    size: one.window_pairs,
    ranked: one[ranked],
  }));
  show("slices",
    heading("Worst slices", scope(detail.slices)),
    monitor.slices.length
      ? ranking(["Slice", "Pairs", title], rows, detail, detail.figures[ranked])
      : empty("No slices are configured. Name fields under slices to see whether one region or channel is failing."));
}

export function showClasses({ detail }) {
  const rows = detail.classes.worst.map((one) => ({
    ...one,
    name: one.class,
    size: one.true_positives + one.false_negatives,
    recall: one.class_recall,
    precision: one.class_precision,
    ranked: one.class_f1,
  }));
  byId("classes").hidden = detail.positive != null;
  show("classes",
    heading("Worst classes", scope(detail.classes)),
    ranking(["Class", "Labels", "F1"], rows, detail, detail.figures.f1));
}

const scope = ({ total, worst }) =>
  worst.length > 0 && `${total > SHOWN ? `${SHOWN} of ${count(total)}, ` : ""}ranked with allowance for size`;

function ranking([name, size, ranked], rows, detail, whole) {
  if (detail.withheld) return empty(`Withheld: ${detail.withheld}.`);
  if (!rows.length) return empty(`No pair in this window has a ${name.toLowerCase()}.`);
  const unfair = detail.figure_provisional.length > 0 && caveat();
  return [unfair, table("ranking", [name, size, "Recall", "Precision", ranked], rows.slice(0, SHOWN).map((row) =>
    el("tr", { class: row.at_best != null && row.at_best < whole - CLEARLY_WORSE ? "poor" : "" },
      el("th", { scope: "row" }, row.name),
      [count(row.size), percent(row.recall), percent(row.precision)].map((text) => el("td", {}, text)),
      el("td", {}, el("span", { class: "bar", style: { "--share": row.ranked ?? 0 } }), el("b", {}, percent(row.ranked))))))];
}
