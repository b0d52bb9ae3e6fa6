// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The graph under a pointer, a finger or the keys, and the figures of a frame.
import { byId, make } from "./dom.js";
import { amount, percent, signed } from "./format.js";
import { followScroll, graph, placeOf, placeUnder, putAt, revealBox } from "./graph.js";
import { functions, profile } from "./profile.js";
import { preview, state, update } from "./state.js";
import { changeOf, childrenOf, pathTo, sizeOf } from "./tree.js";
import { before, now } from "./weights.js";

/** @typedef {import("./tree.js").Box} Box */

const USAGE = "Click a frame to zoom in. Arrows select, Enter zooms, Backspace steps out, Escape resets.";
const TIP_GAP = 14;

/** @type {(box: Box) => string[]} */
function figuresOf(box) {
  const parts = [amount(box.value), `${percent(box.value, now.total[0])} of all`];
  if (profile.compared)
    parts.push(`${percent(box.before, before.total[0])} before`, `${signed(changeOf(box.value, box.before))} points`);
  if (graph.zoomed.parent && box.level > graph.zoomed.level) parts.push(`${percent(sizeOf(box), sizeOf(graph.zoomed))} of this view`);
  if (!state.reversed) parts.push(`${amount(childrenOf(box).reduce((rest, child) => rest - child.value, box.value))} in itself`);
  return parts;
}

/** @type {() => void} */
export function showSelection() {
  const box = graph.selected;
  if (box) byId("details").replaceChildren(make("b", "", functions[box.func].name), make("span", "", `: ${figuresOf(box).join(", ")}`));
  else byId("details").replaceChildren(make("span", "muted", USAGE));
}

/** @type {() => void} */
export function hideTip() {
  byId("tip").hidden = byId("hovered").hidden = true;
}

/** @type {(event: PointerEvent) => void} */
function showTip(event) {
  const { place, level } = placeUnder(event);
  if (!place || event.pointerType === "touch") return hideTip();
  const tip = byId("tip");
  if (place.box) {
    const { name, module, kind } = functions[place.box.func];
    const [weight, ofAll, ...rest] = figuresOf(place.box);
    const origin = make("div", "muted", [kind.name, module].filter(Boolean).join(", "));
    tip.replaceChildren(make("b", "", name), [`${weight}, ${ofAll}`, rest.join(", ")].join("\n").trim(), origin);
  } else {
    tip.replaceChildren("Frames too thin to draw. Zoom in to see them.");
  }
  tip.hidden = false;
  const below = event.clientY + TIP_GAP;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + TIP_GAP, innerWidth - tip.offsetWidth - TIP_GAP))}px`;
  tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : Math.max(0, event.clientY - TIP_GAP - tip.offsetHeight)}px`;
  putAt(byId("hovered"), place, level);
}

/** @type {(box: Box) => void} */
function zoomTo(box) {
  graph.selected = box;
  update({ zoom: pathTo(box), selected: String(box.func || "") });
}

/** @type {(box: Box | null | undefined) => void} */
function selectBox(box) {
  if (!box) return;
  graph.selected = box;
  revealBox(box);
  preview({ selected: String(box.func || "") });
}

/** @type {(box: Box) => Box | undefined} */
function widestChild(box) {
  const drawn = childrenOf(box).filter(placeOf);
  return drawn.sort((a, b) => sizeOf(b) - sizeOf(a))[0];
}

/** @type {(box: Box, step: number) => Box | null | undefined} */
function neighbour(box, step) {
  const row = graph.rows[box.level].filter((place) => place.box);
  return row[row.findIndex((place) => place.box === box) + step]?.box;
}

/** @type {(event: KeyboardEvent) => void} */
function pressOnGraph(event) {
  const box = graph.selected ?? graph.zoomed;
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    [state.icicle ? "ArrowDown" : "ArrowUp"]: () => selectBox(widestChild(box)),
    [state.icicle ? "ArrowUp" : "ArrowDown"]: () => selectBox(box.parent),
    ArrowLeft: () => selectBox(neighbour(box, -1)),
    ArrowRight: () => selectBox(neighbour(box, 1)),
    Enter: () => zoomTo(box),
    Backspace: () => zoomTo(graph.zoomed.parent ?? graph.zoomed),
  };
  const action = actions[event.key];
  if (!action || !graph.rows.length || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
}

/** @type {() => void} */
export function listenToGraph() {
  const element = byId("graph");
  element.addEventListener("click", (event) => {
    // The first click of two has zoomed, so another frame is under the second.
    const box = event.detail > 1 ? null : placeUnder(event).place?.box;
    if (box) zoomTo(box);
  });
  element.addEventListener("pointermove", showTip);
  element.addEventListener("pointerleave", hideTip);
  element.addEventListener("keydown", pressOnGraph);
  element.addEventListener("focus", () => {
    if (element.matches(":focus-visible") && graph.rows.length) selectBox(graph.selected ?? graph.zoomed);
  });
  byId("scroller").addEventListener("scroll", () => {
    hideTip();
    followScroll();
  });
}
