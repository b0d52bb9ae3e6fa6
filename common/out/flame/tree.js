// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The graph's boxes. Each merges some nodes, and its children are worked out only once it is wide
// enough to draw, so the cost follows what is on the screen.
import { share } from "./format.js";
import { functions, nodeCount, nodes } from "./profile.js";
import { state } from "./state.js";
import { before, matches, now, shownAs } from "./weights.js";

/**
 * `members` are the nodes that it merges. Reversed, they are the callers that come next, and
 * `origins` the nodes whose weights they carry.
 * @typedef {{func: number, value: number, before: number, level: number, parent: ?Box,
 *            members: number[], origins: number[], children: ?Box[]}} Box
 */

/** @type {(func: number, parent: ?Box) => Box} */
function newBox(func, parent) {
  const level = parent ? parent.level + 1 : 0;
  return { func, value: 0, before: 0, level, parent, members: [], origins: [], children: null };
}

/**
 * The function that a value of the state names, or 0.
 * @type {(id: string) => number}
 */
export const functionIn = (id) => (functions[Number(id)] ? Number(id) : 0);

/** @type {(box: Box) => number} */
export const sizeOf = (box) => (state.baseline ? box.before : box.value);

/**
 * In points of the whole.
 * @type {(value: number, valueBefore: number) => number}
 */
export const changeOf = (value, valueBefore) => share(value, now.total[0]) - share(valueBefore, before.total[0]);

/**
 * Which weight an origin carries.
 * @type {() => "self" | "total"}
 */
const carried = () => (state.reversed && !functionIn(state.focus) ? "self" : "total");

/** @type {(box: Box, member: number, origin: number, weight: "self" | "total") => void} */
function addMember(box, member, origin, weight) {
  box.members.push(member);
  if (state.reversed) box.origins.push(origin);
  box.value += now[weight][origin];
  box.before += before[weight][origin];
}

/** @type {() => Box} */
export function newRoot() {
  const { func, parent, end } = nodes;
  const root = newBox(functionIn(state.focus), null);
  if (carried() === "self") {
    for (let node = 1; node < nodeCount; node++)
      if (now.self[node] || before.self[node]) addMember(root, shownAs[node], node, "self");
    return root;
  }
  for (let node = 0; node < nodeCount; node++) {
    if (func[node] !== root.func || shownAs[node] !== node) continue;
    addMember(root, state.reversed ? shownAs[parent[node]] : node, node, "total");
    node = end[node] - 1;
  }
  return root;
}

/** @type {(a: Box, b: Box) => number} */
const byName = (a, b) => (functions[a.func].name < functions[b.func].name ? -1 : 1);

/** @type {(box: Box) => Box[]} */
export function childrenOf(box) {
  if (box.children) return box.children;
  const { func, parent, end } = nodes;
  const weight = carried();
  /** @type {Map<number, Box>} */
  const children = new Map();
  /** @type {(node: number) => Box} */
  const childFor = (node) => {
    let child = children.get(func[node]);
    if (!child) children.set(func[node], (child = newBox(func[node], box)));
    return child;
  };
  box.members.forEach((member, i) => {
    if (state.reversed) {
      if (member) addMember(childFor(member), shownAs[parent[member]], box.origins[i], weight);
      return;
    }
    for (let node = member + 1; node < end[member]; node = shownAs[node] === node ? end[node] : node + 1)
      if (shownAs[node] === node && (now.total[node] || before.total[node])) addMember(childFor(node), node, node, weight);
  });
  box.children = [...children.values()].sort((a, b) => (state.heavy && sizeOf(b) - sizeOf(a)) || byName(a, b));
  return box.children;
}

/**
 * How much of it has a match, there or further from the root.
 * @type {(box: Box) => number}
 */
export function matchedIn(box) {
  if (matches.functions[box.func]) return sizeOf(box);
  if (!state.reversed) return box.members.reduce((sum, node) => sum + matches.below[node], 0);
  const weights = (state.baseline ? before : now)[carried()];
  return box.members.reduce((sum, node, i) => sum + matches.above[node] * weights[box.origins[i]], 0);
}

/**
 * As the address has it.
 * @type {(box: Box) => string}
 */
export function pathTo(box) {
  const ids = [];
  for (; box.parent; box = box.parent) ids.push(box.func);
  return ids.reverse().join(".");
}

/**
 * Goes as far along the path as the graph does.
 * @type {(root: Box, path: string) => Box}
 */
export function boxAt(root, path) {
  let box = root;
  for (const id of path.split(".")) {
    const child = childrenOf(box).find((each) => String(each.func) === id && sizeOf(each));
    if (!child) break;
    box = child;
  }
  return box;
}

/**
 * A run of boxes that are each too thin to see is one place, which has no box.
 * @typedef {{box: ?Box, left: number, width: number, lit: boolean}} Place
 */

/**
 * Rows of places from the root, in parts of the graph's width.
 * @type {(zoomed: Box, thinnest: number) => Place[][]}
 */
export function layOut(zoomed, thinnest) {
  /** @type {Place[][]} */
  const rows = [];
  if (!sizeOf(zoomed)) return rows;
  for (let box = zoomed.parent; box; box = box.parent) rows.push([{ box, left: 0, width: 1, lit: false }]);
  rows.reverse();
  /** @type {Place[]} */
  let row = [{ box: zoomed, left: 0, width: 1, lit: Boolean(matches.functions[zoomed.func]) }];
  while (row.length) {
    rows.push(row);
    row = row.flatMap((place) => placeChildren(place, sizeOf(zoomed), thinnest));
  }
  return rows;
}

/** @type {(place: Place, whole: number, thinnest: number) => Place[]} */
function placeChildren({ box, left }, whole, thinnest) {
  /** @type {Place[]} */
  const places = [];
  for (const child of box ? childrenOf(box) : []) {
    const width = sizeOf(child) / whole;
    const last = places[places.length - 1];
    if (width >= thinnest) {
      places.push({ box: child, left, width, lit: Boolean(matches.functions[child.func]) });
    } else if (width) {
      const lit = Boolean(state.search) && matchedIn(child) > 0;
      if (last && !last.box && last.lit === lit) last.width += width;
      else places.push({ box: null, left, width, lit });
    }
    left += width;
  }
  return places;
}
