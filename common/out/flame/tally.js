// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Sums by function, caller, callee or line. A stack counts once in each, however it recurses.
import { LOCATION_FIELDS, functions, nodeCount, nodes, profile } from "./profile.js";
import { before, now, shownAs } from "./weights.js";

/** @typedef {{id: number, self: number, total: number, selfBefore: number, totalBefore: number}} Sum */

/**
 * The frame whose own time a stack is: a mark such as [sleep] is no code.
 * @type {(leaf: number) => number}
 */
function codeAt(leaf) {
  let node = shownAs[leaf];
  while (node && functions[nodes.func[node]].kind.role === "label") node = shownAs[nodes.parent[node]];
  return node || shownAs[leaf];
}

/**
 * The function's nodes, and under each those down to the next code that is shown, in order.
 * @type {(func: number) => Int32Array}
 */
export function nodesAround(func) {
  const found = [];
  for (let own = nodes.func.indexOf(func); own > 0; own = nodes.func.indexOf(func, own + 1)) {
    if (shownAs[own] !== own) continue;
    found.push(own);
    for (let node = own + 1; node < nodes.end[own]; ) {
      const isCode = shownAs[node] === node && functions[nodes.func[node]].kind.role !== "label";
      if (!isCode || nodes.func[node] !== func) found.push(node);
      node = isCode ? nodes.end[node] : node + 1;
    }
  }
  return Int32Array.from(new Set(found)).sort();
}

/**
 * `idOf` gives a node's sum, from 0 up to `count`, or else -1. Without `among`, every node counts.
 * @type {(count: number, idOf: (node: number) => number, among: ?Int32Array) => Sum[]}
 */
function tally(count, idOf, among) {
  const [self, total, selfBefore, totalBefore] = [0, 0, 0, 0].map(() => new Float64Array(count));
  const countedUpTo = new Int32Array(count);
  for (let at = 0, end = among ? among.length : nodeCount - 1; at < end; at++) {
    const node = among ? among[at] : at + 1;
    if (!now.total[node] && !before.total[node]) {
      if (!among) at = nodes.end[node] - 2;
      continue;
    }
    const id = shownAs[node] === node ? idOf(node) : -1;
    if (id >= 0 && node >= countedUpTo[id]) {
      total[id] += now.total[node];
      totalBefore[id] += before.total[node];
      countedUpTo[id] = nodes.end[node];
    }
    const owner = now.self[node] || before.self[node] ? idOf(codeAt(node)) : -1;
    if (owner >= 0) {
      self[owner] += now.self[node];
      selfBefore[owner] += before.self[node];
    }
  }
  /** @type {Sum[]} */
  const sums = [];
  for (let id = 0; id < count; id++)
    if (countedUpTo[id]) sums.push({ id, self: self[id], total: total[id], selfBefore: selfBefore[id], totalBefore: totalBefore[id] });
  return sums;
}

/** @type {() => Sum[]} */
export const tallyFunctions = () =>
  tally(functions.length, (node) => nodes.func[node], null).filter(
    (sum) => sum.self || sum.selfBefore || functions[sum.id].kind.role !== "label",
  );

/** @type {(node: number) => number} */
const callerOf = (node) => nodes.func[shownAs[nodes.parent[node]]];

/** @type {(func: number, around: Int32Array) => Sum[]} */
export const tallyCallers = (func, around) =>
  tally(functions.length, (node) => (nodes.func[node] === func && callerOf(node) !== func ? callerOf(node) || -1 : -1), around);

/** @type {(func: number, around: Int32Array) => Sum[]} */
export const tallyCallees = (func, around) =>
  tally(functions.length, (node) => (callerOf(node) === func && nodes.func[node] !== func ? nodes.func[node] : -1), around);

/**
 * By location.
 * @type {(func: number, around: Int32Array) => Sum[]}
 */
export const tallyLines = (func, around) =>
  tally(profile.locations.length / LOCATION_FIELDS, (node) => (nodes.func[node] === func ? nodes.location[node] : -1), around);
