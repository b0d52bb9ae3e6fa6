// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Draws the profile that html.c writes. Names reach the page only through textContent.
"use strict";

/**
 * @typedef {{unit: string, compared: boolean, title: string, caption: string[],
 *            colours: [string, number, number][], functions: [string, number][],
 *            paths: number[][]}} Profile
 * @typedef {{id: number, value: number, before: number, self: number, level: number,
 *            parent: ?Box, children: Map<number, Box>}} Box
 */

const ROW_HEIGHT = 17;
const NARROWEST_BOX = 0.5;
const HINT = "Click a frame to zoom in; Escape zooms out.";

/** @type {(id: string) => HTMLInputElement} */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Profile} */
const profile = JSON.parse(element("profile").textContent);
const ROOT_ID = profile.functions.push(["all", profile.colours.length - 1]) - 1;
/** @type {WeakMap<EventTarget, Box>} */
const boxOf = new WeakMap();
/** @type {Box} */
let root;
/** @type {Box} */
let zoomed;
/** @type {boolean[]} */
let matches = [];

/** @type {(visit: (ids: number[], value: number, before: number) => void) => void} */
function eachPath(visit) {
  /** @type {number[]} */
  const ids = [];
  for (const path of profile.paths) {
    ids.length = path[0];
    for (let i = 3; i < path.length; i++) ids.push(path[i]);
    visit(ids, path[1], path[2]);
  }
}

/** @type {(id: number, parent: ?Box) => Box} */
function newBox(id, parent) {
  const level = parent ? parent.level + 1 : 0;
  return { id, value: 0, before: 0, self: 0, level, parent, children: new Map() };
}

/** @type {() => void} */
function buildTree() {
  const reversed = element("reversed").checked;
  zoomed = root = newBox(ROOT_ID, null);
  eachPath((ids, value, before) => {
    let box = root;
    for (let level = 0; ; level++) {
      box.value += value;
      box.before += before;
      if (level === ids.length) break;
      const id = ids[reversed ? ids.length - 1 - level : level];
      if (!box.children.has(id)) box.children.set(id, newBox(id, box));
      box = box.children.get(id);
    }
    box.self += value;
  });
}

/** @type {(value: number) => string} */
function amount(value) {
  if (profile.unit !== "ns") return `${value.toLocaleString("en")} ${profile.unit}`;
  const step = Math.min(3, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return `${(value / 1000 ** step).toFixed(step ? 2 : 0)} ${["ns", "us", "ms", "s"][step]}`;
}

/** @type {(part: number, whole: number) => string} */
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
/** @type {(box: Box) => string} */
const nameOf = (box) => profile.functions[box.id][0];

/** @type {(box: Box) => string} */
function describe(box) {
  const parts = [amount(box.value), `${percent(box.value, root.value)} of all`];
  if (profile.compared) parts.push(`${percent(box.before, root.before)} before`);
  if (!element("reversed").checked) parts.push(`${amount(box.self)} in itself`);
  return `${nameOf(box)}: ${parts.join(", ")}`;
}

/** @type {(box: Box) => string} */
function colour(box) {
  if (profile.compared) {
    const now = box.value / root.value;
    const before = root.before ? box.before / root.before : 0;
    const change = Math.abs(now - before) / Math.max(now, before);
    return `hsl(${now > before ? 0 : 215}, 85%, ${94 - 34 * change}%)`;
  }
  const [name, kind] = profile.functions[box.id];
  const [, hue, saturation] = profile.colours[kind];
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
  return `hsl(${hue}, ${saturation}%, ${62 + (hash % 16)}%)`;
}

/** @type {(box: Box, left: number, width: number, wide: boolean) => HTMLElement} */
function drawBox(box, left, width, wide) {
  const node = document.createElement("div");
  node.style.left = `${100 * left}%`;
  node.style.width = `${100 * width}%`;
  node.style[element("icicle").checked ? "top" : "bottom"] = `${box.level * ROW_HEIGHT}px`;
  node.style.background = colour(box);
  node.classList.toggle("match", Boolean(matches[box.id]));
  node.classList.toggle("ancestor", box.level < zoomed.level);
  if (wide) node.textContent = nameOf(box);
  boxOf.set(node, box);
  return node;
}

/** @type {() => void} */
function draw() {
  const graph = element("graph");
  const pixels = graph.clientWidth;
  const nodes = document.createDocumentFragment();
  /** @type {[Box, number][]} */
  const pending = root.value ? [[zoomed, 0]] : [];
  let levels = 1;
  for (let box = zoomed.parent; box; box = box.parent) nodes.append(drawBox(box, 0, 1, true));
  while (pending.length) {
    let [box, left] = pending.pop();
    const width = box.value / zoomed.value;
    if (width * pixels < NARROWEST_BOX) continue;
    nodes.append(drawBox(box, left, width, width * pixels > 20));
    levels = Math.max(levels, box.level + 1);
    const children = [...box.children.values()].sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
    for (const child of children) {
      pending.push([child, left]);
      left += child.value / zoomed.value;
    }
  }
  graph.style.height = `${levels * ROW_HEIGHT}px`;
  graph.replaceChildren(nodes);
  element("reset").disabled = zoomed === root;
  element("details").textContent = root.value ? HINT : "There are no stacks.";
}

/** @type {(box: Box) => void} */
function zoom(box) {
  zoomed = box;
  draw();
  // A deep graph is taller than the window, so keep the chosen frame in sight.
  const scroller = element("scroller");
  const offset = Math.max(0, box.level - 2) * ROW_HEIGHT;
  const last = scroller.scrollHeight - scroller.clientHeight;
  scroller.scrollTop = element("icicle").checked ? offset : last - offset;
}

/** @type {(text: string) => ?RegExp} */
function compile(text) {
  try {
    return new RegExp(text, "i");
  } catch {
    return null;
  }
}

/** @type {() => void} */
function search() {
  const text = element("search").value;
  const pattern = compile(text);
  let matched = 0;
  matches = profile.functions.map(
    ([name], id) => text !== "" && id !== ROOT_ID && (name.includes(text) || pattern?.test(name)),
  );
  eachPath((ids, value) => {
    if (ids.some((id) => matches[id])) matched += value;
  });
  element("matched").textContent = text ? `Matched ${percent(matched, root.value)}` : "";
  draw();
}

/** @type {() => void} */
function writeHeader() {
  document.title = element("title").textContent = profile.title;
  element("caption").textContent = profile.caption.join("\n");
  for (const [name, hue, saturation] of profile.compared ? [] : profile.colours) {
    const swatch = element("legend").appendChild(document.createElement("span"));
    swatch.textContent = name;
    swatch.style.background = `hsl(${hue}, ${saturation}%, 70%)`;
  }
}

element("graph").addEventListener("click", ({ target }) => {
  if (boxOf.has(target)) zoom(boxOf.get(target));
});
element("graph").addEventListener("mouseover", ({ target }) => {
  if (!boxOf.has(target)) return;
  const text = describe(boxOf.get(target));
  element("details").textContent = /** @type {HTMLElement} */ (target).title = text;
});
element("search").addEventListener("input", search);
element("icicle").addEventListener("change", () => zoom(zoomed));
element("reversed").addEventListener("change", () => {
  buildTree();
  zoom(root);
});
element("reset").addEventListener("click", () => zoom(root));
window.addEventListener("resize", draw);
window.addEventListener("keydown", (event) => {
  if (event.target === element("search")) return;
  if (event.key === "Escape") zoom(root);
  if (event.key === "/") {
    event.preventDefault();
    element("search").focus();
  }
});

writeHeader();
buildTree();
zoom(root);
