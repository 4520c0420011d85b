import { trendChart } from "./trend.js";
import { el, show } from "./dom.js";
import { percent } from "./format.js";

const TITLES = { recall: "Recall", precision: "Precision", f1: "F1", accuracy: "Accuracy" };

export function showFigures(view) {
  show("figures", Object.keys(TITLES).map((name) => card(name, view)));
}

function card(name, { detail, nowMs }) {
  const { [name]: value, [`${name}_lower`]: lower, [`${name}_upper`]: upper } = detail.figures;
  const drop = detail.drops?.find((one) => one.rate === name);
  const judged = !detail.drops_unjudged.length && detail.figures.window_pairs > 0;
  const watched = drop || judged && ["recall", "precision"].includes(name);
  let note = lower == null ? "macro average" : `${percent(lower)} to ${percent(upper)}`;
  if (value == null) note = whyUndefined(name, detail);
  return el("section", { id: name, class: drop ? "figure dropped" : "figure" },
    el("h2", {}, TITLES[name], watched && el("span", { class: "badge" }, drop ? "Dropped" : "No drop")),
    el("p", {},
      el("strong", {}, percent(value)),
      el("small", lower == null ? {} : { title: "95% interval" }, note)),
    !detail.withheld && trendChart(name, detail.course, nowMs, drop?.class === detail.positive && drop));
}

function whyUndefined(name, detail) {
  if (detail.withheld) return "withheld";
  if (!detail.figures.window_pairs) return "no pairs";
  return { precision: "nothing was flagged", accuracy: "every weight is 0" }[name] ?? "no positive labels";
}
