export const TITLES = { recall: "Recall", precision: "Precision", f1: "F1", accuracy: "Accuracy" };

const UNDEFINED = "–";
const UNITS = [["d", 86400], ["h", 3600], ["min", 60]];

const defined = (format) => (value) => (value == null ? UNDEFINED : format(value));

export const percent = defined((share) => {
  // Rounding must not turn a few mistakes into none, or a few hits into none.
  if (share > 0.9995 && share < 1) return ">99.9%";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
});

export const decimal = defined((value) => value.toFixed(3));

export const count = defined((value) =>
  value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 2 : 0 }));

export const score = defined((value) =>
  value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 20, useGrouping: false }));

export const duration = defined((seconds) => {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.round(seconds / size)}\u00a0${unit}`;
});

export function ago(timeMs, nowMs) {
  if (!timeMs) return "never";
  return nowMs - timeMs < 1000 ? "just now" : `${duration((nowMs - timeMs) / 1000)} ago`;
}

/** Exactly, as a setting would be spelt. */
export function span(ms) {
  const [unit, size] = [...UNITS, ["s", 1]].find(([, size]) => ms % (1000 * size) === 0) ?? ["ms", 0.001];
  return `${Math.round(ms / 1000 / size)}${unit === "min" ? "m" : unit}`;
}

export const windowName = (window) => (/^\d+$/.test(window) ? `${count(Number(window))} pairs` : window);

export const modelName = ({ model, version }) =>
  [model, version && `version ${version}`].filter(Boolean).join(" · ") || "unnamed model";
