// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What each node weighs under the chosen process, thread and time; which are hidden; which match.
import { SAMPLE_FIELDS, STACK_FIELDS, functions, leafOf, nodeCount, nodes, processOf, profile } from "./profile.js";
import { state } from "./state.js";

/** @typedef {{self: Float64Array, total: Float64Array}} Weights */

/** @type {() => Weights} */
const newWeights = () => ({ self: new Float64Array(nodeCount), total: new Float64Array(nodeCount) });

export const now = newWeights();
export const before = newWeights();
/** Each node if it is shown, else the nearest above it that is. */
export const shownAs = new Int32Array(nodeCount);

/** @type {() => boolean[]} */
export const chosenTasks = () =>
  profile.tasks.map(
    (task) =>
      (!state.process || processOf(task) === state.process) && (!state.thread || String(task.tid) === state.thread),
  );

/** @type {() => ?[number, number]} */
export function chosenCells() {
  const cells = profile.samples.length ? /^(\d+)-(\d+)$/.exec(state.time) : null;
  return cells && [Number(cells[1]), Number(cells[2])];
}

/** @type {(weights: Weights) => void} */
function addUp({ self, total }) {
  const { parent } = nodes;
  total.set(self);
  for (let node = nodeCount - 1; node > 0; node--) total[parent[node]] += total[node];
}

/** @type {() => void} */
export function weigh() {
  const { stacks, samples } = profile;
  const chosen = chosenTasks();
  const cells = chosenCells();
  now.self.fill(0);
  if (profile.compared) before.self.fill(0);
  if (cells) {
    for (let at = 0; at < samples.length && samples[at] <= cells[1]; at += SAMPLE_FIELDS) {
      const stack = samples[at + 1];
      if (samples[at] >= cells[0] && chosen[stacks[stack * STACK_FIELDS + 1]]) now.self[leafOf(stack)] += samples[at + 2];
    }
  } else {
    for (let at = 0; at < stacks.length; at += STACK_FIELDS) {
      if (!chosen[stacks[at + 1]]) continue;
      now.self[nodes.ofPath[stacks[at]]] += stacks[at + 2];
      if (profile.compared) before.self[nodes.ofPath[stacks[at]]] += stacks[at + 3];
    }
  }
  addUp(now);
  if (profile.compared) addUp(before);
}

/**
 * A native frame is a runtime's if the runtime's code is above or below it.
 * @type {() => void}
 */
export function hideNative() {
  const { parent, func } = nodes;
  for (let node = 0; node < nodeCount; node++) shownAs[node] = node;
  if (!state.nonative) return;
  const isRuntime = Uint8Array.from(functions, ({ kind }) => Number(kind.role === "runtime"));
  const isNative = functions.map(({ kind }) => kind.role === "native");
  const above = new Uint8Array(nodeCount);
  const below = new Uint8Array(nodeCount);
  for (let node = nodeCount - 1; node > 0; node--) below[parent[node]] |= below[node] | isRuntime[func[node]];
  for (let node = 1; node < nodeCount; node++) {
    above[node] = above[parent[node]] | isRuntime[func[node]];
    if (isNative[func[node]] && (above[node] || below[node])) shownAs[node] = shownAs[parent[node]];
  }
}

export const matches = {
  /**
   * By function.
   * @type {boolean[]}
   */
  functions: [],
  /** By node: whether it or one above it matches. */
  above: new Uint8Array(nodeCount),
  /** By node: the weight of the stacks that match there or below. */
  below: new Float64Array(nodeCount),
  isPattern: true,
};

/** @type {() => void} */
export function findMatches() {
  const { parent, func } = nodes;
  const { above, below } = matches;
  const { total } = state.baseline ? before : now;
  const text = state.search.toLowerCase();
  let pattern = /(?!)/;
  matches.isPattern = true;
  matches.functions = [];
  if (!text) return;
  try {
    pattern = new RegExp(state.search, "i");
  } catch {
    matches.isPattern = false;
  }
  const found = functions.map(({ name }, id) => id > 0 && (name.toLowerCase().includes(text) || pattern.test(name)));
  matches.functions = found;
  below.fill(0);
  for (let node = nodeCount - 1; node > 0; node--) {
    above[node] = Number(found[func[node]] && shownAs[node] === node);
    below[parent[node]] += below[node] = above[node] ? total[node] : below[node];
  }
  for (let node = 1; node < nodeCount; node++) above[node] |= above[parent[node]];
}
