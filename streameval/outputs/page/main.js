// Fetches the summary and one detail every two seconds, and hands them to each panel.

import { showConfusion } from "./confusion.js";
import { show } from "./dom.js";
import { showFigures } from "./figures.js";
import { showFlow, showRejections } from "./intake.js";
import { showFailure, showNotices } from "./notices.js";
import { choose, onPick, showPickers } from "./pickers.js";
import { showScope } from "./scope.js";
import { showThreshold } from "./threshold.js";
import { showClasses, showSlices } from "./worst.js";

const EVERY_MS = 2000;
const TIMEOUT_MS = 10_000;
const MONITOR_PANELS = [showNotices, showFlow, showRejections];
const MODEL_PANELS = [showFigures, showScope, showThreshold, showConfusion, showClasses, showSlices];

let timer;
let latest = 0;

async function get(path) {
  const response = await fetch(`api/v1/${path}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

async function load() {
  const summary = await get("summary");
  const choice = choose(summary.monitors);
  const { monitor, model, window } = choice;
  const query = model && { monitor: monitor.name, model: model.model, version: model.version, window };
  const detail = query && (await get(`detail?${new URLSearchParams(query)}`));
  return { summary, choice, monitor, detail, nowMs: summary.now_ms };
}

function render(view) {
  const main = document.querySelector("main");
  main.hidden = false;
  main.className = view.detail ? view.monitor.task : "no-model";
  document.title = `${view.detail?.drops?.length ? "Dropped · " : ""}${view.monitor.name} · streameval`;
  show("version", `streameval ${view.summary.version}`);
  showPickers(view.summary.monitors, view.choice);
  for (const panel of [...MONITOR_PANELS, ...(view.detail ? MODEL_PANELS : [])]) panel(view);
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const draw = await load().then((view) => () => render(view), (error) => () => showFailure(error));
  if (turn !== latest) return; // a later choice has overtaken this one
  if (!document.hidden) timer = setTimeout(refresh, EVERY_MS);
  draw();
}

onPick(refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
