// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The profile that html.c writes, as a tree of source locations. Nodes are numbered in preorder, so
// a node's descendants are those from it up to its `end`, and every sum is one pass over an array.
import { byId } from "./dom.js";

/**
 * @typedef {{name: string, hue: number, saturation: number, role: string}} Kind
 * @typedef {{name: string, kind: Kind, module: string}} Func
 * @typedef {{pid: number, tid: number, name: string}} Task
 * @typedef {{unit: string, compared: boolean, caption: string[], kinds: Kind[],
 *            strings: string[], locations: number[], paths: number[], tasks: Task[],
 *            stacks: number[], samples: number[], cellNs: number, cellsPerColumn: number,
 *            startMs: number}} Profile
 */

/** @type {Profile} */
export const profile = JSON.parse(byId("profile").textContent ?? "");

export const LOCATION_FIELDS = 5; // name, kind, module, file, line
export const STACK_FIELDS = 4; // path, task, value, value before
export const SAMPLE_FIELDS = 3; // cell, stack, value

/**
 * The first is the root's.
 * @type {Func[]}
 */
export const functions = [{ name: "all", kind: profile.kinds[profile.kinds.length - 1], module: "" }];

/**
 * Locations of one name and kind are one function.
 * @type {() => Int32Array}
 */
function readFunctions() {
  const { locations, strings, kinds } = profile;
  const ofLocation = new Int32Array(locations.length / LOCATION_FIELDS);
  /** @type {Map<number, number>} */
  const ids = new Map();
  for (let i = 0; i < ofLocation.length; i++) {
    const [name, kind, module] = locations.slice(i * LOCATION_FIELDS, (i + 1) * LOCATION_FIELDS);
    const key = name * kinds.length + kind;
    const id = ids.get(key) ?? functions.push({ name: strings[name], kind: kinds[kind], module: strings[module] }) - 1;
    if (functions[id].module !== strings[module]) functions[id].module = "several modules";
    ids.set(key, id);
    ofLocation[i] = id;
  }
  return ofLocation;
}

/** @type {() => Record<"parent" | "end" | "location" | "func" | "ofPath", Int32Array>} */
function readNodes() {
  const { paths } = profile;
  const functionOf = readFunctions();
  let count = 1;
  let pathCount = 0;
  for (let at = 0; at < paths.length; at += 2 + paths[at + 1], pathCount++) count += paths[at + 1];
  const [parent, end, location, func] = [0, 0, 0, 0].map(() => new Int32Array(count));
  const ofPath = new Int32Array(pathCount);
  const open = [0];
  for (let at = 0, node = 1, path = 0; at < paths.length; path++) {
    let depth = paths[at++];
    for (let left = paths[at++]; left; left--, node++) {
      parent[node] = open[depth];
      location[node] = paths[at++];
      func[node] = functionOf[location[node]];
      open[++depth] = node;
    }
    ofPath[path] = open[depth];
  }
  for (let node = count - 1; node >= 0; node--) {
    end[node] = Math.max(end[node], node + 1);
    end[parent[node]] = Math.max(end[parent[node]], end[node]);
  }
  profile.paths = [];
  return { parent, end, location, func, ofPath };
}

export const nodes = readNodes();
export const nodeCount = nodes.parent.length;

// Each cell comes as its distance from the one before.
for (let at = SAMPLE_FIELDS; at < profile.samples.length; at += SAMPLE_FIELDS)
  profile.samples[at] += profile.samples[at - SAMPLE_FIELDS];

/** @type {(stack: number) => number} */
export const leafOf = (stack) => nodes.ofPath[profile.stacks[stack * STACK_FIELDS]];

/**
 * "file:line", or "" if it has none.
 * @type {(location: number) => string}
 */
export function sourceOf(location) {
  const [file, line] = profile.locations.slice(location * LOCATION_FIELDS + 3, (location + 1) * LOCATION_FIELDS);
  return line ? `${profile.strings[file] || "?"}:${line}` : "";
}

/**
 * Without pids, as in some saved profiles, a process goes by its name.
 * @type {(task: Task) => string}
 */
export const processOf = (task) => String(task.pid || task.name);
