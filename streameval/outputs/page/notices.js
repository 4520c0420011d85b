// What the reader must know before trusting the figures, and why there are none.

import { byId, el, show } from "./dom.js";
import { ago, count, percent, span, TITLES, windowName } from "./format.js";

const SHOWN_DROPS = 3;
const SHOWN_OUTCOMES = 3;
const MAX_PAST_WAIT = 0.05;
const OUTCOMES = { true_positive: "hits", false_negative: "misses", false_positive: "false alarms" };

const listed = (words) => new Intl.ListFormat("en").format(words);

const notice = (kind, title, text) => el("p", { class: `notice ${kind}` }, el("b", {}, title), " ", text);

function setState(kind, text) {
  byId("state").className = kind;
  show("state", text);
}

export function showNotices(view) {
  const { problem, refilling, health } = view.monitor;
  if (problem) setState("bad", health.kafka_up ? "Not reading" : "Kafka away");
  else if (refilling) setState("warn", "Refilling");
  else setState("good", "Live");
  document.body.classList.remove("stale");
  show("notices", problem && notice("bad", "Kafka is not being read.", problem), drops(view),
    unjudged(view), gap(view), view.detail && !view.detail.withheld && [late(view), pastWait(view)]);
}

export function showFailure(error) {
  setState("bad", "Unreachable");
  document.body.classList.add("stale");
  show("notices", notice("bad", "The daemon is not answering.",
    `Any figures below are out of date. Trying again (${error.message}).`));
}

function drops({ monitor, detail, nowMs }) {
  const all = detail?.drops ?? [];
  const whose = (drop) => (drop.class === detail.positive ? "" : ` of ${drop.class}`);
  const others = all.slice(SHOWN_DROPS).map((drop) => drop.rate + whose(drop));
  // With a join the new level allows for labels to come, so it is an estimate.
  const since = (drop) => (monitor.label_topic
    ? [`an estimated ${percent(drop.since)}, in predictions made since around ${ago(drop.began_ms, nowMs)}. `,
      `Flagged ${ago(drop.flagged_ms, nowMs)}.`,
      drop.provisional && " Both levels are provisional: the slowest labels have not been seen yet."]
    : `${percent(drop.since)}, starting around ${ago(drop.began_ms, nowMs)}.`);
  return [
    all.slice(0, SHOWN_DROPS).map((drop) => notice("bad",
      `${drop.rate === "recall" ? "Recall" : "Precision"}${whose(drop)} has dropped`,
      [`from ${percent(drop.before)} to `, since(drop)])),
    others.length > 0 && notice("bad", "Also dropped:", `${others.join(", ")}.`),
  ];
}

function unjudged({ monitor, detail }) {
  return !monitor.refilling && detail?.drops_unjudged.length > 0 && notice("bad", "A new drop would not be seen.",
    `This version's new pairs are kept from drop detection: ${detail.drops_unjudged.join(", ").replaceAll("_", " ")}.`);
}

function late({ monitor, detail }) {
  const named = (figures) => listed(figures.map((name) => (name === "f1" ? TITLES.f1 : name)));
  return [
    detail.figure_withheld.filter(({ figures }) => figures.every((name) => name in TITLES))
      .map(({ figures, message }) => notice("warn",
        `Measured ${named(figures)} ${figures.length > 1 ? "are" : "is"} withheld:`, `${message}.`)),
    detail.estimates_waiting && notice("", "Estimates are waiting for the slowest labels.",
      `They begin once the delays are known, at the latest after one wait of ${span(monitor.label_wait_ms)}.`),
  ];
}

function pastWait({ monitor, detail }) {
  const whose = (one) => (one.class === detail.positive ? "" : ` of ${one.class}`);
  const lost = detail.labels_past_wait.filter(({ share }) => share > MAX_PAST_WAIT).slice(0, SHOWN_OUTCOMES)
    .map((one) => `${percent(one.share)} of the labels for ${OUTCOMES[one.outcome]}${whose(one)}`);
  return lost.length > 0 && notice("warn", `The wait of ${span(monitor.label_wait_ms)} is too short.`,
    `It loses at least ${listed(lost)}, which biases measured and estimated figures alike. Raise labels.wait.`);
}

function gap({ monitor, choice, detail, nowMs }) {
  const { events_total, lag_records } = monitor.health;
  if (monitor.refilling) {
    return !monitor.problem && notice("warn", "Refilling from Kafka.",
      `Ratios are withheld until that is done, with ${count(lag_records)} records to go.`);
  }
  if (!detail) {
    return notice("", "No pairs yet.", events_total
      ? `${count(events_total)} records were read, but all were rejected, filtered out, too old or unmatched.`
      : `Nothing recent has arrived on ${monitor.topic}.`);
  }
  if (detail.withheld) {
    return detail.figure_withheld.filter((one) => one.figures.includes("recall"))
      .map((one) => notice("warn", "Ratios are withheld:", `${one.message}.`));
  }
  const { window_pairs, window_coverage } = detail.figures;
  if (!window_pairs) {
    const lastMs = choice.model.last_pair_ms;
    return notice("", `No pairs in the last ${windowName(choice.window)}.`,
      lastMs ? `This version's last was ${ago(lastMs, nowMs)}.` : "No label has matched this version's predictions.");
  }
  return window_coverage != null && window_coverage < 0.95 &&
    notice("", "This window is incomplete.", `The events read cover ${percent(window_coverage)} of its length.`);
}
