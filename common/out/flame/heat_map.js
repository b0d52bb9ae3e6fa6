// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Samples over time. A column is a second, unless times were coarsened, and time runs up each
// column in turn. The canvas has one pixel for each cell.
import { byId, contextOf, isDark, make, medium, painted } from "./dom.js";
import { amount, quantity } from "./format.js";
import { SAMPLE_FIELDS, STACK_FIELDS, leafOf, profile } from "./profile.js";
import { preview, state, update } from "./state.js";
import { chosenCells, chosenTasks, matches, now } from "./weights.js";

const HEAT_ROWS = profile.cellsPerColumn;
const cellCount = profile.samples.length ? profile.samples[profile.samples.length - SAMPLE_FIELDS] + 1 : 0;
const columnCount = Math.ceil(cellCount / HEAT_ROWS);
const NARROWEST_COLUMN = 3;
const TICK_PIXELS = 90;
const cellValues = new Float64Array(cellCount);
const cellMatches = new Float64Array(cellCount);

/** @type {(cell: number) => string} */
const secondsAt = (cell) => `${((cell * profile.cellNs) / 1e9).toFixed(2)} s`;

/** @type {(cell: number) => string} */
const clockAt = (cell) => new Date(profile.startMs + (cell * profile.cellNs) / 1e6).toISOString().slice(11, 23);

/** @type {(first: number, last: number) => string} */
const spanText = (first, last) =>
  `${secondsAt(first)} to ${secondsAt(last + 1)}${profile.startMs ? ` (from ${clockAt(first)} UTC)` : ""}`;

/** @type {() => void} */
export function countCells() {
  const { samples, stacks } = profile;
  const chosen = chosenTasks();
  cellValues.fill(0);
  cellMatches.fill(0);
  for (let at = 0; at < samples.length; at += SAMPLE_FIELDS) {
    const stack = samples[at + 1];
    if (!chosen[stacks[stack * STACK_FIELDS + 1]]) continue;
    cellValues[samples[at]] += samples[at + 2];
    if (state.search && matches.above[leafOf(stack)]) cellMatches[samples[at]] += samples[at + 2];
  }
}

/**
 * From the least to the most, as red, green and blue.
 * @type {(matched: boolean) => number[][]}
 */
function heatRamp(matched) {
  if (matched) return isDark() ? [[70, 34, 80], [240, 130, 255]] : [[247, 220, 250], [150, 15, 170]];
  return isDark() ? [[62, 40, 32], [255, 150, 70]] : [[255, 234, 208], [206, 52, 18]];
}

/** @type {() => void} */
function describeTime() {
  const cells = chosenCells();
  byId("all-time").hidden = !cells;
  byId("time-text").className = cells ? "" : "muted";
  byId("time-text").textContent = cells ? `${spanText(...cells)}: ${amount(now.total[0])}` : "Drag across the map to graph a range of time.";
}

/** @type {() => void} */
function paintAxis() {
  const columnSeconds = (HEAT_ROWS * profile.cellNs) / 1e9;
  const least = (columnCount * TICK_PIXELS) / Math.max(byId("time-map").clientWidth, 1);
  const step = [1, 2, 5, 10, 15, 30, 60, 120].find((each) => each >= least) ?? 300;
  const ticks = [];
  for (let column = 0; column < columnCount; column += step) {
    ticks.push(make("span", "", `${column * columnSeconds} s`));
    ticks[ticks.length - 1].style.left = `${(100 * column) / columnCount}%`;
  }
  byId("time-axis").replaceChildren(...ticks);
  byId("time-rows").replaceChildren(make("span", "", `+${columnSeconds} s`), make("span", "", "0"));
}

/**
 * With a search, it shows when the matches ran.
 * @type {() => void}
 */
export function paintHeatMap() {
  if (!cellCount) return;
  const matched = cellMatches.some(Boolean);
  const values = matched ? cellMatches : cellValues;
  const most = values.reduce((a, b) => Math.max(a, b));
  const [low, high] = heatRamp(matched);
  const [first, last] = chosenCells() ?? [0, cellCount];
  const image = new ImageData(columnCount, HEAT_ROWS);
  for (let cell = 0; cell < cellCount; cell++) {
    const at = 4 * ((HEAT_ROWS - 1 - (cell % HEAT_ROWS)) * columnCount + Math.floor(cell / HEAT_ROWS));
    const chosen = cell >= first && cell <= last;
    for (let i = 0; i < 3; i++) image.data[at + i] = values[cell] ? low[i] + ((high[i] - low[i]) * values[cell]) / most : 128;
    image.data[at + 3] = values[cell] ? (chosen ? 255 : 50) : chosen && state.time ? 60 : 0;
  }
  const context = contextOf("heat");
  Object.assign(context.canvas, { width: columnCount, height: HEAT_ROWS });
  context.putImageData(image, 0, 0);
  const ramp = painted("ramp", `linear-gradient(to right, rgb(${low}), rgb(${high}))`);
  byId("time-scale").replaceChildren(`${matched ? "matches: " : ""}${quantity(0)}`, ramp, `${amount(most)} in ${profile.cellNs / 1e6} ms`);
  describeTime();
  paintAxis();
}

/** @type {(value: number, limit: number) => number} */
const below = (value, limit) => Math.max(0, Math.min(Math.floor(value), limit - 1));

/** @type {(event: MouseEvent) => number} */
function cellUnder({ clientX, clientY }) {
  const { left, bottom, width, height } = byId("heat").getBoundingClientRect();
  const column = below(((clientX - left) / width) * columnCount, columnCount);
  return below(column * HEAT_ROWS + below(((bottom - clientY) / height) * HEAT_ROWS, HEAT_ROWS), cellCount);
}

/** @type {(a: number, b: number) => string} */
const cellRange = (a, b) => `${Math.min(a, b)}-${Math.max(a, b)}`;

/**
 * Whole columns, from one cell's to another's.
 * @type {(first: number, last: number) => string}
 */
const columnRange = (first, last) =>
  cellRange(first - (first % HEAT_ROWS), below(last - (last % HEAT_ROWS) + HEAT_ROWS - 1, cellCount));

/** @type {(event: KeyboardEvent) => void} */
function pressOnHeatMap(event) {
  const step = { ArrowLeft: -HEAT_ROWS, ArrowRight: HEAT_ROWS }[event.key];
  if (!step || event.altKey) return;
  event.preventDefault();
  const [first, last] = chosenCells() ?? [0, -HEAT_ROWS];
  const next = below(last + step, cellCount);
  update({ time: columnRange(event.shiftKey ? Math.min(first, next) : next, next) }, "time");
}

/** @type {() => void} */
export function listenToHeatMap() {
  if (!cellCount) return;
  const canvas = byId("heat");
  let anchor = -1;
  let dragged = false;
  byId("times").hidden = false;
  byId("time-map").style.minWidth = `${columnCount * NARROWEST_COLUMN}px`;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    dragged = event.shiftKey;
    anchor = (event.shiftKey ? chosenCells()?.[0] : null) ?? cellUnder(event);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const cell = cellUnder(event);
    if (anchor < 0) {
      byId("time-text").textContent = `${spanText(cell, cell)}: ${amount(cellValues[cell])}`;
    } else if (dragged || cell !== anchor) {
      dragged = medium.dragging = true;
      preview({ time: cellRange(anchor, cell) });
    }
  });
  canvas.addEventListener("pointerup", (event) => {
    medium.dragging = false;
    if (anchor >= 0) update({ time: dragged ? cellRange(anchor, cellUnder(event)) : columnRange(anchor, anchor) });
  });
  canvas.addEventListener("lostpointercapture", () => {
    anchor = -1;
    medium.dragging = false;
    update({});
  });
  canvas.addEventListener("pointerleave", describeTime);
  canvas.addEventListener("keydown", pressOnHeatMap);
  byId("all-time").addEventListener("click", () => update({ time: "" }));
}
