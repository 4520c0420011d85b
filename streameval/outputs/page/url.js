// The reader's choices live in the address, so that a view can be reloaded or sent to someone.

const WRITE_DELAY_MS = 150; // browsers limit how often the address may change, and a drag would pass that

const choices = new URLSearchParams(location.search);
let timer;

export const remembered = (name) => choices.get(name);

/** A null value forgets the choice. */
export function remember(values) {
  for (const [name, value] of Object.entries(values)) {
    if (value == null) choices.delete(name);
    else choices.set(name, value);
  }
  clearTimeout(timer);
  timer = setTimeout(() => location.search === `?${choices}` || history.replaceState(null, "", `?${choices}`), WRITE_DELAY_MS);
}
