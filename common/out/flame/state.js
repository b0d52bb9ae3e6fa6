// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// All that decides the view. It lives in the address, so that Back, Forward and a link restore it.
import { medium } from "./dom.js";

const INITIAL = {
  zoom: "", // the functions from the root to the frame, joined by dots
  search: "",
  process: "",
  thread: "",
  time: "", // the first and last cells, joined by a dash
  focus: "", // the function that is the graph's root
  selected: "", // the function whose callers and callees are listed
  sort: "",
  icicle: "",
  reversed: "",
  heavy: "",
  nonative: "",
  baseline: "",
  folded: "",
};

/** @typedef {typeof INITIAL} State */

export const state = { ...INITIAL };
const STATE_KEYS = /** @type {(keyof State)[]} */ (Object.keys(INITIAL));

/** @type {() => void} */
let stateListener = () => {};
let lastGesture = "";

/** @type {() => void} */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const key of STATE_KEYS) state[key] = given.get(key) ?? "";
  lastGesture = "";
  stateListener();
}

/** @type {(listener: () => void) => void} */
export function followState(listener) {
  stateListener = listener;
  addEventListener("popstate", readAddress);
  readAddress();
}

/**
 * Changes the view, but not yet the address.
 * @type {(changes: Partial<State>) => void}
 */
export function preview(changes) {
  Object.assign(state, changes);
  stateListener();
}

/**
 * Changes in a row that name the same gesture, such as typing, make one step of history.
 * @type {(changes: Partial<State>, gesture?: string) => void}
 */
export function update(changes, gesture = "") {
  preview(changes);
  const hash = String(new URLSearchParams(STATE_KEYS.filter((key) => state[key]).map((key) => [key, state[key]])));
  // A page within another has no address of its own.
  if (medium.embedded || hash === location.hash.slice(1)) return;
  history[gesture && gesture === lastGesture ? "replaceState" : "pushState"](null, "", `#${hash}`);
  lastGesture = gesture;
}
