// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Brings the page into line with the state, by the steps whose inputs have changed.
import { listChoices, listenToControls, showControls, showStatus } from "./controls.js";
import { byId, darkScheme, isDark, medium } from "./dom.js";
import { layOutGraph, paintGraph, paintLegend, rebuildGraph } from "./graph.js";
import { hideTip, listenToGraph, showSelection } from "./graph_input.js";
import { countCells, listenToHeatMap, paintHeatMap } from "./heat_map.js";
import { followState, state } from "./state.js";
import { countFunctions, describeFunction, listFunctions } from "./tables.js";
import { findMatches, hideNative, weigh } from "./weights.js";

/** @type {Map<() => void, string>} */
const lastInputs = new Map();

/** @type {(step: () => void, ...inputs: unknown[]) => void} */
function refresh(step, ...inputs) {
  const key = JSON.stringify(inputs);
  if (lastInputs.get(step) !== key) step();
  lastInputs.set(step, key);
}

/** @type {() => void} */
function render() {
  const { process, thread, time, nonative, search, baseline } = state;
  const stacks = [process, thread, time, nonative];
  const tree = [stacks, state.reversed, state.focus, state.heavy, baseline];
  hideTip();
  refresh(listChoices, process);
  showControls();
  refresh(weigh, process, thread, time);
  refresh(hideNative, nonative);
  refresh(findMatches, stacks, search, baseline);
  refresh(countCells, process, thread, nonative, search);
  refresh(paintHeatMap, stacks, search, isDark(), innerWidth);
  refresh(rebuildGraph, tree);
  refresh(paintLegend, tree, isDark());
  // The tables cost the most, so they wait for the end of a drag.
  if (!state.folded && !medium.dragging) {
    refresh(countFunctions, stacks);
    refresh(listFunctions, stacks, search, state.sort, isDark());
    refresh(describeFunction, stacks, state.selected, isDark());
  }
  const { clientWidth, clientHeight } = byId("scroller");
  refresh(layOutGraph, tree, state.zoom, search, state.icicle, clientWidth, clientHeight, medium.printing);
  paintGraph();
  showStatus();
  showSelection();
}

/** @type {(printing: boolean) => void} */
function setPrinting(printing) {
  medium.printing = printing;
  render();
}

listenToControls();
listenToGraph();
listenToHeatMap();
followState(render);
// Drawing changes the sizes that are observed, so it waits for the next frame.
new ResizeObserver(() => medium.printing || requestAnimationFrame(render)).observe(byId("scroller"));
darkScheme.addEventListener("change", render);
addEventListener("beforeprint", () => setPrinting(true));
// The page may still be laid out for print, so its sizes are read a frame later.
addEventListener("afterprint", () => requestAnimationFrame(() => setPrinting(false)));
