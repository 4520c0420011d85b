// Which predictions a window's figures describe, and what is known of them without any label.

import { byId, el, facts, show } from "./dom.js";
import { count, decimal, percent, span, TITLES, windowName } from "./format.js";

const SHOWN_CLASSES = 3;

const isCount = (window) => /^\d+$/.test(window);

export function showScope(view) {
  const joined = view.monitor.label_topic != null;
  const known = unlabelled(view.detail, joined);
  byId("scope").hidden = !joined && !known.length;
  show("scope",
    joined && el("p", { class: "measured" }, el("span", { class: "kind" }, "Measured"), measuredScope(view),
      view.detail.figure_provisional.some((name) => name in TITLES) && " Missing labels may bias what is marked provisional."),
    joined && el("p", { class: "estimated" }, el("span", { class: "kind" }, "Estimated"), estimatedScope(view)),
    known.length > 0 && el("dl", { class: "inline" }, facts(known)));
}

function measuredScope({ monitor, choice: { window } }) {
  const [last, wait] = [`the last ${windowName(window)}`, span(monitor.label_wait_ms)];
  if (isCount(window)) {
    const size = count(Number(window));
    return {
      later: `The last ${size} predictions to get their label, whenever they were made.`,
      prediction: `The newest ${size} predictions that have a label so far.`,
      wait: `The last ${size} predictions to end their wait of ${wait}. No label by then means the default.`,
    }[monitor.pair_time];
  }
  return {
    later: `Predictions that got their label in ${last}. They were made up to ${wait} before that.`,
    prediction: `Predictions made in ${last}, but only those that have a label so far.`,
    wait: `Predictions made in the ${window} that ended ${wait} ago. No label by now means the default.`,
  }[monitor.pair_time];
}

function estimatedScope({ choice: { window }, detail: { figures } }) {
  if (isCount(window)) return "Choose a time window for estimates.";
  const maturity = figures.window_maturity;
  return [
    `All predictions made in the last ${window}, as they should score once their labels are in.`,
    maturity != null && el("span", { id: "maturity" },
      el("span", { class: "bar", style: { "--share": maturity } }), `${percent(maturity)} of those labels are in`),
  ];
}

function unlabelled({ figures, predicted_share, positive }, joined) {
  const commonest = Object.entries(predicted_share).sort(([, one], [, other]) => other - one).slice(0, SHOWN_CLASSES);
  const shares = commonest.map(([name, share]) => [name === positive ? "Flag rate" : `Predicted ${name}`, percent(share)]);
  if (!joined) return shares;
  return [
    figures.window_predictions > 0 && ["Predictions made", count(figures.window_predictions)],
    ...shares,
    figures.score_shift != null && ["Score shift (PSI)", decimal(figures.score_shift)],
  ].filter(Boolean);
}
