// The precision-recall curve and its slider. The slider is never rebuilt, so it keeps focus and a drag.

import { byId, caveat, el, empty, facts, show } from "./dom.js";
import { count, decimal, percent, score } from "./format.js";
import { area, dot, line, plot } from "./plot.js";
import { remember, remembered } from "./url.js";

const TICKS = [0, 0.25, 0.5, 0.75, 1].map((at) => [at, `${100 * at}`]);
const RANKING = {
  roc_auc: "ROC AUC",
  average_precision: "Average precision",
  log_loss: "Log loss",
  brier_score: "Brier score",
  calibration_error: "Calibration error",
};

const slider = byId("slider");
let view;

slider.addEventListener("input", () => choose(view.detail.curve[slider.valueAsNumber].threshold));
byId("to-configured").addEventListener("click", () => choose(null));
byId("to-best").addEventListener("click", () => choose(view.detail.figures.best_f1_threshold));

function choose(threshold) {
  remember({ threshold });
  showThreshold(view);
}

export function showThreshold(latest) {
  const { monitor, detail } = (view = latest);
  const { curve, figures } = detail;
  byId("threshold").hidden = monitor.threshold == null;
  byId("chooser").hidden = !curve;
  show("no-curve", !curve && empty(whyNoCurve(detail)));
  show("curve-caveat", curve && detail.figure_provisional.includes("scores") && caveat());
  if (!curve) return;

  const wanted = Number.parseFloat(remembered("threshold"));
  const chosen = nearest(curve, Number.isFinite(wanted) ? wanted : monitor.threshold);
  const configured = nearest(curve, monitor.threshold);
  slider.max = curve.length - 1;
  slider.value = curve.indexOf(chosen);
  slider.setAttribute("aria-valuetext", score(chosen.threshold));
  byId("to-best").hidden = figures.best_f1_threshold == null;
  show("chosen", score(chosen.threshold));
  show("to-configured", el("i", { class: "ring" }), `Configured ${score(monitor.threshold)}`);
  show("to-best", `Best F1 ${score(figures.best_f1_threshold)}`);
  show("curve", chart(curve, chosen, configured));
  show("outcome", outcome(chosen, configured));
  show("ranking", facts(Object.entries(RANKING)
    .filter(([name]) => name in figures)
    .map(([name, title]) => [title, decimal(figures[name])])));
}

function whyNoCurve(detail) {
  const cause = detail.withheld ?? detail.scores_withheld;
  if (cause) return `Withheld: ${cause}.`;
  if (!detail.figures.window_pairs) return "No pairs in this window.";
  return "These events have no scores. Name their field in fields.score to choose a threshold here.";
}

function nearest(curve, threshold) {
  const distance = (point) => Math.abs(point.threshold - threshold);
  return curve.reduce((best, point) => (distance(point) < distance(best) ? point : best));
}

function chart(curve, chosen, configured) {
  const drawable = (point) => point.recall != null && point.precision != null;
  const place = (point) => [point.recall, point.precision];
  // In steps, since a straight line between two thresholds would promise precision that neither has.
  const path = curve.filter(drawable).reverse()
    .flatMap((point, at, all) => [[all[at - 1]?.recall ?? 0, point.precision], place(point)]);
  return [
    el("span", { class: "axis" }, "Precision, %"),
    plot({
      label: "Precision against recall",
      xTicks: TICKS,
      yTicks: TICKS,
      marks: [
        area(path),
        line(path),
        drawable(chosen) && line([[0, chosen.precision], place(chosen), [chosen.recall, 0]], "guide"),
      ],
      dots: [drawable(configured) && dot(place(configured), "ring"), drawable(chosen) && dot(place(chosen))],
    }),
    el("span", { class: "axis across" }, "Recall, %"),
  ];
}

function outcome(chosen, configured) {
  const largest = Math.max(chosen.true_positives + chosen.false_negatives, chosen.false_positives) || 1;
  const row = (title, name, kind) => {
    const change = chosen[name] - configured[name];
    return el("div", { class: `outcome ${kind}` },
      el("span", {}, title),
      el("span", { class: "bar", style: { "--share": chosen[name] / largest } }),
      el("b", { id: kind }, count(chosen[name])),
      el("small", { title: `against ${score(configured.threshold)}` },
        change !== 0 && `${change > 0 ? "+" : "−"}${count(Math.abs(change))}`));
  };
  const ratios = [["Recall", chosen.recall], ["Precision", chosen.precision], ["F1", chosen.f1]];
  return [
    row("Caught", "true_positives", "caught"),
    row("Missed", "false_negatives", "missed"),
    row("False alarms", "false_positives", "false-alarms"),
    el("dl", { class: "inline large" }, facts(ratios.map(([name, value]) => [name, percent(value)]))),
  ];
}
