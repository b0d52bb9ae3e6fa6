// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The header and its controls. They only ever show the state, so they cannot disagree with the graph.
import { byId, control, make, medium } from "./dom.js";
import { percent } from "./format.js";
import { graph, rowsNotPrinted } from "./graph.js";
import { STACK_FIELDS, functions, processOf, profile } from "./profile.js";
import { state, update } from "./state.js";
import { matchedIn, sizeOf } from "./tree.js";
import { matches } from "./weights.js";

/** @typedef {import("./profile.js").Task} Task */

const SWITCHES = /** @type {const} */ (["icicle", "reversed", "heavy", "nonative", "baseline"]);
const LEAST_PANE = 90;

const taskValues = new Float64Array(profile.tasks.length);
for (let at = 0; at < profile.stacks.length; at += STACK_FIELDS) taskValues[profile.stacks[at + 1]] += profile.stacks[at + 2];

/**
 * Lists the groups of tasks, heaviest first. One is named after its leader, or else its first task.
 * @type {(id: "process" | "thread", everything: string, keyOf: (task: Task) => string) => void}
 */
function listTasks(id, everything, keyOf) {
  /** @type {Map<string, {task: Task, value: number}>} */
  const groups = new Map();
  profile.tasks.forEach((task, i) => {
    const group = groups.get(keyOf(task)) ?? { task, value: 0 };
    if (task.tid === task.pid) group.task = task;
    group.value += taskValues[i];
    if (keyOf(task)) groups.set(keyOf(task), group);
  });
  const whole = taskValues.reduce((a, b) => a + b, 0);
  byId(id).replaceChildren(new Option(everything, ""));
  for (const [key, { task, value }] of [...groups].sort((a, b) => b[1].value - a[1].value))
    byId(id).append(new Option(`${task.name}${key === task.name ? "" : ` (${key})`}, ${percent(value, whole)}`, key));
  byId(id).hidden = groups.size < 2 && !state[id];
}

/** @type {() => void} */
export function listChoices() {
  listTasks("process", "All processes", processOf);
  listTasks("thread", "All threads", (task) => (task.tid && (!state.process || processOf(task) === state.process) ? String(task.tid) : ""));
}

/** @type {() => void} */
export function showControls() {
  for (const id of SWITCHES) control(id).checked = Boolean(state[id]);
  for (const id of /** @type {const} */ (["search", "process", "thread"]))
    if (control(id).value !== state[id]) control(id).value = state[id];
  byId("panels").hidden = byId("splitter").hidden = Boolean(state.folded);
  byId("fold").textContent = state.folded ? "Show table" : "Hide table";
}

/** @type {() => void} */
export function showStatus() {
  const { root, zoomed } = graph;
  /** @type {(box: typeof root) => string} */
  const matchedShare = (box) => percent(matchedIn(box), sizeOf(box));
  const hints = [];
  if (!state.search) byId("matched").textContent = "";
  else if (!matches.functions.includes(true)) byId("matched").textContent = "No function matches";
  else if (zoomed === root) byId("matched").textContent = `Matched ${matchedShare(root)}`;
  else byId("matched").textContent = `Matched ${matchedShare(zoomed)} of this view, ${matchedShare(root)} of all`;
  if (!matches.isPattern) hints.push("This is not a valid regular expression, so it is taken as plain text.");
  if (rowsNotPrinted()) hints.push(`${rowsNotPrinted()} deeper rows are not printed.`);
  byId("hint").textContent = hints.join(" ");
  byId("search").classList.toggle("doubtful", !matches.isPattern);
  byId("unfocus").hidden = !root.func;
  byId("unfocus").textContent = `\u00d7 ${state.reversed ? "Callers" : "Callees"} of ${functions[root.func].name}`;
  control("reset").disabled = zoomed === root;
}

/**
 * Undoes one kind of narrowing at a time.
 * @type {() => void}
 */
function widen() {
  if (graph.zoomed.parent) update({ zoom: "" });
  else if (state.search) update({ search: "" });
  else if (state.focus) update({ focus: "", zoom: "" });
  else update({ time: "", zoom: "" });
}

/** @type {() => void} */
function writeHeader() {
  const [caption, ...notes] = profile.caption;
  const [summary, list] = byId("notes").children;
  byId("title").textContent = document.title;
  document.body.classList.toggle("embedded", medium.embedded);
  byId("caption").textContent = caption;
  byId("notes").hidden = !notes.length;
  // They say why there is nothing to see.
  byId("notes").toggleAttribute("open", !profile.stacks.length);
  summary.textContent = notes.length === 1 ? "1 note" : `${notes.length} notes`;
  list.replaceChildren(...notes.map((note) => make("li", "", note)));
  const roles = new Set(functions.map(({ kind }) => kind.role));
  byId("nonative").parentElement?.toggleAttribute("hidden", !roles.has("runtime") || !roles.has("native"));
  byId("baseline").parentElement?.toggleAttribute("hidden", !profile.compared);
}

/** @type {() => void} */
export function listenToControls() {
  writeHeader();
  for (const id of SWITCHES) {
    const unzoom = id === "reversed" || id === "nonative" ? { zoom: "" } : {};
    byId(id).addEventListener("change", () => update({ [id]: control(id).checked ? "1" : "", ...unzoom }));
  }
  byId("search").addEventListener("input", () => update({ search: control("search").value }, "search"));
  byId("process").addEventListener("change", () => update({ process: control("process").value, thread: "" }));
  byId("thread").addEventListener("change", () => update({ thread: control("thread").value }));
  byId("reset").addEventListener("click", () => update({ zoom: "" }));
  byId("unfocus").addEventListener("click", () => update({ focus: "", reversed: "", zoom: "" }));
  byId("fold").addEventListener("click", () => update({ folded: state.folded ? "" : "1" }, "fold"));
  const splitter = byId("splitter");
  splitter.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    splitter.setPointerCapture(event.pointerId);
  });
  splitter.addEventListener("pointermove", ({ pointerId, clientY }) => {
    if (!splitter.hasPointerCapture(pointerId)) return;
    const top = Math.max(clientY, byId("scroller").offsetTop + LEAST_PANE) + byId("bar").offsetHeight;
    document.body.style.setProperty("--panels", `${Math.max(LEAST_PANE, innerHeight - top)}px`);
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") widen();
    else if (event.key === "/" && event.target !== byId("search")) control("search").select();
    else return;
    event.preventDefault();
  });
}
