// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Draws the rows that are in view. Boxes with room for a name are elements; a canvas has the rest.
import { byId, contextOf, make, medium, painted } from "./dom.js";
import { MATCH_COLOUR, changeColour, faintColour, functionColour, kindColour, signed } from "./format.js";
import { functions, profile } from "./profile.js";
import { state } from "./state.js";
import { boxAt, changeOf, functionIn, layOut, newRoot } from "./tree.js";

/**
 * @typedef {import("./tree.js").Box} Box
 * @typedef {import("./tree.js").Place} Place
 */

const ROW_HEIGHT = 18;
const THINNEST_PIXELS = 1;
const NAMED_PIXELS = 26;
const CONTEXT_ROWS = 3;
const TRUNK_WIDTH = 0.7;
const PRINTED_ROWS = 44;
const PRINTED_ROWS_EMBEDDED = 28;
/** A smaller change than this never gets the deepest colour. */
const LEAST_POINTS = 1;

const emptyRoot = newRoot();

export const graph = {
  root: emptyRoot,
  zoomed: emptyRoot,
  /** @type {?Box} */
  selected: null,
  /** @type {Place[][]} */
  rows: [],
  height: 0,
  largestChange: LEAST_POINTS,
};

/** @type {() => void} */
export function rebuildGraph() {
  graph.root = newRoot();
  graph.selected = null;
  graph.largestChange = LEAST_POINTS;
  for (const { box } of profile.compared ? layOut(graph.root, 1e-3).flat() : [])
    if (box) graph.largestChange = Math.max(graph.largestChange, Math.abs(changeOf(box.value, box.before)));
}

/** @type {(level: number) => number} */
const topOf = (level) => (state.icicle ? level * ROW_HEIGHT : graph.height - (level + 1) * ROW_HEIGHT);

/** @type {(y: number) => number} */
const levelAt = (y) => Math.floor((state.icicle ? y : graph.height - y) / ROW_HEIGHT);

/** @type {() => number} */
const viewHeight = () => byId("scroller").clientHeight - 4;

/** How far the view is from the root's edge, in pixels. It outlasts changes of height. */
let fromRoot = 0;

/** @type {(pixels: number) => void} */
function scrollFromRoot(pixels) {
  fromRoot = Math.max(0, Math.min(pixels, graph.height - viewHeight()));
  byId("scroller").scrollTop = state.icicle ? fromRoot : graph.height - viewHeight() - fromRoot;
}

/** @type {() => void} */
export function followScroll() {
  if (medium.printing) return;
  const { scrollTop } = byId("scroller");
  fromRoot = state.icicle ? scrollTop : graph.height - viewHeight() - scrollTop;
  paintGraph();
}

/** @type {(level: number) => boolean} */
const isInView = (level) => level * ROW_HEIGHT >= fromRoot - ROW_HEIGHT && (level + 1) * ROW_HEIGHT <= fromRoot + viewHeight();

/** @type {(box: Box) => void} */
export function revealBox({ level }) {
  const near = level * ROW_HEIGHT;
  scrollFromRoot(Math.min(near, Math.max(fromRoot, near + ROW_HEIGHT - viewHeight())));
}

/** @type {() => number} */
const printedRows = () => Math.min(graph.rows.length, graph.zoomed.level + (medium.embedded ? PRINTED_ROWS_EMBEDDED : PRINTED_ROWS));

/** @type {() => number} */
export const rowsNotPrinted = () => (medium.printing ? graph.rows.length - printedRows() : 0);

/**
 * A trunk that would fill the view says nothing, so a whole graph then opens where it branches.
 * @type {() => number}
 */
function openingLevel() {
  if (graph.zoomed.parent) return Math.max(0, graph.zoomed.level - CONTEXT_ROWS);
  const rowsInView = Math.floor(viewHeight() / ROW_HEIGHT);
  const fork = graph.rows.findIndex((row) => row.every(({ width }) => width < TRUNK_WIDTH));
  return fork < 0.75 * rowsInView ? 0 : Math.max(0, Math.min(fork - CONTEXT_ROWS, graph.rows.length - rowsInView));
}

/** @type {() => void} */
export function layOutGraph() {
  const zoomed = boxAt(graph.root, state.zoom);
  const moved = zoomed !== graph.zoomed;
  graph.zoomed = zoomed;
  graph.rows = layOut(zoomed, THINNEST_PIXELS / Math.max(byId("graph").clientWidth, 300));
  if (!graph.selected || !placeOf(graph.selected)) graph.selected = zoomed.parent ? zoomed : null;
  if (moved && !(zoomed.parent && isInView(zoomed.level))) fromRoot = openingLevel() * ROW_HEIGHT;
  // A frame that is clicked stays under the pointer, however little lies beyond it.
  graph.height = medium.printing ? printedRows() * ROW_HEIGHT : Math.max(graph.rows.length * ROW_HEIGHT, fromRoot + viewHeight());
  byId("graph").style.height = `${graph.height}px`;
  if (!medium.printing) scrollFromRoot(fromRoot);
  byId("empty").hidden = graph.rows.length > 0;
  byId("empty").textContent = profile.stacks.length ? "No stacks are in this selection." : "There are no stacks.";
}

/** @type {(box: Box) => Place | undefined} */
export const placeOf = (box) => graph.rows[box.level]?.find((place) => place.box === box);

/** @type {(event: MouseEvent) => {place: Place | undefined, level: number}} */
export function placeUnder({ clientX, clientY }) {
  const bounds = byId("graph").getBoundingClientRect();
  const x = (clientX - bounds.left) / bounds.width;
  const level = levelAt(clientY - bounds.top + 0.5);
  return { place: graph.rows[level]?.find(({ left, width }) => x >= left && x < left + width), level };
}

/** @type {(element: HTMLElement, place: Place | undefined, level: number) => void} */
export function putAt(element, place, level) {
  element.hidden = !place;
  if (!place) return;
  element.style.left = `${100 * place.left}%`;
  element.style.width = `${100 * place.width}%`;
  element.style.top = `${topOf(level)}px`;
}

/** @type {(place: Place, dimmed: boolean) => string} */
function colourOf({ box, lit }, dimmed) {
  if (lit) return MATCH_COLOUR;
  if (!box || dimmed) return faintColour();
  return profile.compared ? changeColour(changeOf(box.value, box.before) / graph.largestChange) : functionColour(box.func);
}

/** @type {() => void} */
export function paintGraph() {
  const first = medium.printing ? 0 : Math.max(0, Math.floor(fromRoot / ROW_HEIGHT) - 8);
  const end = medium.printing ? printedRows() : Math.min(graph.rows.length, Math.ceil((fromRoot + viewHeight()) / ROW_HEIGHT) + 8);
  const pixels = byId("graph").clientWidth;
  const top = Math.min(topOf(first), topOf(end - 1));
  const height = Math.max(0, end - first) * ROW_HEIGHT;
  const namesake = functionIn(state.selected) || -1;
  const dimmed = Boolean(state.search) && graph.rows.some((row) => row.some(({ lit }) => lit));
  const frames = document.createDocumentFragment();
  const context = contextOf("narrow");
  context.canvas.width = pixels * devicePixelRatio;
  context.canvas.height = height * devicePixelRatio;
  Object.assign(context.canvas.style, { top: `${top}px`, height: `${height}px` });
  context.scale(devicePixelRatio, devicePixelRatio);
  for (let level = first; level < end; level++) {
    for (const place of graph.rows[level]) {
      const { box, left, lit } = place;
      const width = place.width * pixels;
      if (!box || width < NAMED_PIXELS) {
        context.fillStyle = colourOf(place, dimmed);
        context.fillRect(left * pixels, topOf(level) - top, width > 3 ? width - 1 : Math.max(width, Number(lit)), ROW_HEIGHT - 1);
        continue;
      }
      const frame = frames.appendChild(make("div", "frame", functions[box.func].name));
      putAt(frame, place, level);
      frame.style.background = colourOf(place, dimmed);
      frame.classList.toggle("match", lit);
      frame.classList.toggle("ancestor", level < graph.zoomed.level);
      frame.classList.toggle("namesake", box.func === namesake);
    }
  }
  byId("frames").replaceChildren(frames);
  putAt(byId("cursor"), graph.selected ? placeOf(graph.selected) : undefined, graph.selected?.level ?? 0);
}

/** @type {() => void} */
export function paintLegend() {
  if (profile.compared) {
    const ramp = painted("ramp", `linear-gradient(to right, ${[-1, -0.5, 0, 0.5, 1].map(changeColour)})`);
    byId("legend").replaceChildren(make("span", "", signed(-graph.largestChange), ramp, `${signed(graph.largestChange)} points`));
    return;
  }
  const kinds = profile.kinds.filter((kind) => functions.some((each) => each.kind === kind));
  byId("legend").replaceChildren(...kinds.map((kind) => make("span", "", painted("swatch", kindColour(kind, 4)), kind.name)));
}
