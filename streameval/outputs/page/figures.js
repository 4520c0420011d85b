import { trendChart } from "./trend.js";
import { el, show } from "./dom.js";
import { percent, span, TITLES } from "./format.js";

const WITHHELD = { label_delay: "withheld for delay", selective_labels: "withheld for selective labels" };

export function showFigures(view) {
  show("figures", Object.keys(TITLES).map((name) => card(name, view)));
}

function card(name, { monitor, detail, nowMs }) {
  const drop = detail.drops?.find((one) => one.rate === name);
  const judged = !detail.drops_unjudged.length && detail.figures.window_pairs > 0;
  const watched = drop || judged && ["recall", "precision"].includes(name);
  // A drop is dated by its predictions, so its start has a place only on an axis of their times.
  const marked = ["event", "prediction"].includes(monitor.pair_time) && drop?.class === detail.positive && drop;
  return el("section", { id: name, class: drop ? "figure dropped" : "figure" },
    el("h2", {}, TITLES[name], watched && el("span", { class: "badge" }, drop ? "Dropped" : "No drop")),
    monitor.label_topic
      ? el("div", { class: "sides" }, measured(name, detail), estimated(name, monitor, detail))
      : el("p", {}, measurement(name, detail)),
    !detail.withheld && trendChart(name, detail.course, nowMs, marked, axisName(monitor)));
}

const axisName = ({ pair_time, label_wait_ms }) => ({
  later: "Measured, by label time.",
  prediction: "Measured, by prediction time.",
  wait: pair_time === "wait" && `Measured, ${span(label_wait_ms)} after predicting.`,
})[pair_time];

const interval = (figures, name) => `${percent(figures[`${name}_lower`])} to ${percent(figures[`${name}_upper`])}`;

function measurement(name, detail) {
  const { [name]: value, [`${name}_lower`]: lower } = detail.figures;
  let note = lower == null ? "macro average" : interval(detail.figures, name);
  if (value == null) note = whyUndefined(name, detail);
  return [el("strong", {}, percent(value)), el("small", lower == null ? {} : { title: "95% interval" }, note)];
}

function measured(name, detail) {
  const provisional = detail.figures[name] != null && detail.figure_provisional.includes(name);
  return el("p", { class: "measured" }, el("span", { class: "kind" }, "Measured"), measurement(name, detail),
    provisional && el("span", { class: "provisional" }, "provisional"));
}

function estimated(name, monitor, detail) {
  const key = `estimated_${name}`;
  const value = detail.figures[key];
  return el("p", { class: "estimated" },
    el("span", { class: "kind" }, "Estimated"),
    el("em", {}, value == null ? percent(value) : `≈${percent(value)}`),
    value == null
      ? el("small", {}, whyNoEstimate(name, detail))
      : el("small", { title: "95% interval" }, interval(detail.figures, key)));
}

function whyUndefined(name, detail) {
  if (detail.withheld) return "withheld";
  const cause = detail.figure_withheld.find((one) => one.figures.includes(name))?.cause;
  if (cause) return WITHHELD[cause] ?? "withheld";
  if (!detail.figures.window_pairs) return "no pairs";
  return { precision: "nothing was flagged", accuracy: "every weight is 0" }[name] ?? "no positive labels";
}

function whyNoEstimate(name, { withheld, positive, estimates_waiting, figures }) {
  if (withheld) return "withheld";
  if (positive == null && name !== "accuracy") return "only for accuracy";
  if (figures.window_predictions == null) return "only in time windows";
  if (!figures.window_predictions) return "no predictions";
  return estimates_waiting ? "waiting for the slowest labels" : "too little to go by";
}
