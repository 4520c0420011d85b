import { byId, el, show } from "./dom.js";
import { modelName, windowName } from "./format.js";
import { remember, remembered } from "./url.js";

const SERVING_MS = 60_000;

const keyOf = ({ model, version }) => JSON.stringify({ model, version });

/** What the address asks for, or a default where that does not exist. */
export function choose(monitors) {
  const monitor = monitors.find(({ name }) => name === remembered("monitor")) ?? monitors[0];
  const { models, windows } = monitor;
  const asked = models.find((one) => one.model === remembered("model") && one.version === remembered("version"));
  const newestMs = Math.max(...models.map((one) => one.last_pair_ms));
  const model = asked ?? models.find((one) => one.last_pair_ms >= newestMs - SERVING_MS);
  const window = windows.includes(remembered("window")) ? remembered("window") : monitor.alert_window;
  remember({ monitor: monitor.name, window });
  // While refilling, the version asked for may be yet to come.
  if (model && !monitor.refilling) remember({ model: model.model, version: model.version });
  return { monitor, model, window };
}

export function showPickers(monitors, { monitor, model, window }) {
  byId("pickers").hidden = false;
  show("monitor", monitors.map(({ name }) => el("option", { value: name }, name)));
  show("model", monitor.models.map((one) => el("option", { value: keyOf(one) }, modelName(one))));
  show("windows", monitor.windows.map((value) =>
    el("label", {}, el("input", { type: "radio", name: "window", value }), windowName(value))));
  select("monitor", monitor.name);
  select("model", model ? keyOf(model) : "");
  byId("model").hidden = !model;
  for (const radio of byId("windows").querySelectorAll("input")) radio.checked = radio.value === window;
}

function select(id, value) {
  if (byId(id).value !== value) byId(id).value = value; // setting it disturbs an open list
}

export function onPick(refresh) {
  const pick = (values) => {
    remember(values);
    refresh();
  };
  byId("monitor").addEventListener("change", ({ target }) =>
    pick({ monitor: target.value, model: null, version: null, threshold: null }));
  byId("model").addEventListener("change", ({ target }) => pick(JSON.parse(target.value)));
  byId("windows").addEventListener("change", ({ target }) => pick({ window: target.value }));
}
