// What the monitor has read, for all its models together.

import { el, empty, facts, heading, show } from "./dom.js";
import { ago, count, duration, percent } from "./format.js";

export function showFlow({ monitor: { health, label_topic }, nowMs }) {
  const joined = [
    ["Predictions labelled", `${percent(health.labelled_ratio)} of ${count(health.predictions_total)}`],
    ["Waiting for a label", count(health.pending_predictions)],
    ["Expired without one", count(health.expired_predictions_total)],
    ["Labels waiting", count(health.pending_labels)],
    ["Labels never matched", count(health.unmatched_labels_total)],
    ["Mean label delay", duration(health.mean_label_delay_seconds)],
  ];
  show("flow", heading("Label flow", "all versions"), el("dl", { class: "listed" }, facts([
    ...(label_topic ? joined : [["Labels arrive", "with their predictions"]]),
    ["Last label", ago(1000 * health.last_label_timestamp_seconds, nowMs)],
    ["Records read", count(health.events_total)],
    ["Records behind Kafka", count(health.lag_records)],
  ])));
}

export function showRejections({ monitor: { rejections }, nowMs }) {
  show("rejections",
    heading("Rejected events", rejections.length ? "by reason, and where the last ones are" : "none"),
    rejections.map(({ reason, total, last }) => el("div", { class: "reason" },
      el("h3", {}, el("code", {}, reason), " ", el("b", {}, count(total))),
      last.length ? el("ul", {}, last.map((one) => place(one, nowMs))) : empty("None since the daemon started."))));
}

function place({ topic, partition, offset, field, cause, events, seen_ms }, nowMs) {
  return el("li", {},
    el("span", {},
      el("code", {}, `${topic} partition ${partition} offset ${offset}`),
      events > 1 && el("small", {}, ` and ${count(events - 1)} more`)),
    el("span", {}, field && [el("code", {}, field), ": "], cause),
    el("small", {}, ago(seen_ms, nowMs)));
}
