// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The table of functions, and beside it the selected one's callers, callees and lines.
import { button, byId, make, painted } from "./dom.js";
import { kindColour, percent, quantity, share, signed } from "./format.js";
import { graph } from "./graph.js";
import { functions, profile, sourceOf } from "./profile.js";
import { state, update } from "./state.js";
import { nodesAround, tallyCallees, tallyCallers, tallyFunctions, tallyLines } from "./tally.js";
import { changeOf, functionIn } from "./tree.js";
import { matches, now } from "./weights.js";

/**
 * @typedef {import("./tally.js").Sum} Sum
 * @typedef {{title: string, valueOf: (sum: Sum) => number, isChange?: boolean}} Column
 */

const ROWS_AT_ONCE = 100;

/** @type {Record<string, Column>} */
const COLUMNS = {
  self: { title: "Self", valueOf: (sum) => sum.self },
  total: { title: "Total", valueOf: (sum) => sum.total },
  selfchange: { title: "Self, points", valueOf: (sum) => changeOf(sum.self, sum.selfBefore), isChange: true },
  totalchange: { title: "Total, points", valueOf: (sum) => changeOf(sum.total, sum.totalBefore), isChange: true },
};
const FUNCTION_COLUMNS = profile.compared ? ["self", "selfchange", "total", "totalchange"] : ["self", "total"];
const EDGE_COLUMNS = FUNCTION_COLUMNS.filter((key) => key.startsWith("total"));

/** @type {Sum[]} */
let functionSums = [];
let rowLimit = ROWS_AT_ONCE;

/** @type {(column: Column, sum: Sum) => HTMLElement} */
function figureCell({ valueOf, isChange }, sum) {
  const value = valueOf(sum);
  if (isChange) return make("td", value >= 0.005 ? "more" : value <= -0.005 ? "less" : "muted", signed(value));
  if (!value) return make("td", "muted", "0");
  const cell = make("td", "share", profile.compared ? "" : make("small", "", quantity(value)), percent(value, now.total[0]));
  cell.style.setProperty("--share", `${share(value, now.total[0])}%`);
  return cell;
}

/** @type {(key: string, content: Node | string) => HTMLElement} */
function heading(key, content) {
  const cell = make("th", COLUMNS[key] ? "" : "text", content);
  if (COLUMNS[key] && profile.compared) cell.style.width = "8.2em";
  return cell;
}

/** @type {(id: number) => void} */
function selectFunction(id) {
  graph.selected = null;
  update({ selected: String(id) }, "select");
}

/** @type {(sum: Sum, keys: string[]) => HTMLElement} */
function functionRow(sum, keys) {
  const { name, kind, module } = functions[sum.id];
  const label = make("td", "text", painted("swatch", kindColour(kind, 4)), make("span", "name", name), make("small", "", module));
  const row = make("tr", "", ...keys.map((key) => figureCell(COLUMNS[key], sum)), label);
  label.title = name;
  row.tabIndex = -1;
  row.dataset.id = String(sum.id);
  row.addEventListener("click", () => selectFunction(sum.id));
  return row;
}

/**
 * One row takes Tab, and arrows go from it to the others.
 * @type {(rows: HTMLElement[]) => HTMLElement}
 */
function tableBody(rows) {
  const body = make("tbody", "");
  for (const row of rows) body.append(row);
  if (rows[0]?.dataset.id) rows[0].tabIndex = 0;
  body.addEventListener("keydown", (event) => {
    const row = /** @type {HTMLElement} */ (event.target);
    const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling, Enter: row }[event.key];
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
    if (next !== row && !byId("functions").contains(row)) return;
    next.click();
    if (!body.isConnected) byId("function").querySelector("button")?.focus();
  });
  return body;
}

/**
 * The state has a column, after a dash if its order is turned round.
 * @type {() => {key: string, turned: boolean}}
 */
function sortOrder() {
  const key = state.sort.replace(/^-/, "");
  const known = key === "name" || FUNCTION_COLUMNS.includes(key);
  return { key: known ? key : profile.compared ? "selfchange" : "self", turned: state.sort.startsWith("-") };
}

/** @type {(key: string) => HTMLElement} */
function sortHeading(key) {
  const order = sortOrder();
  const cell = heading(
    key,
    button(COLUMNS[key]?.title ?? "Function", () => {
      update({ sort: order.key === key && !order.turned ? `-${key}` : key }, "sort");
      /** @type {?HTMLElement} */ (document.querySelector("th[aria-sort] button"))?.focus();
    }),
  );
  if (order.key === key) cell.setAttribute("aria-sort", order.turned === (key === "name") ? "descending" : "ascending");
  return cell;
}

/** @type {() => void} */
export function countFunctions() {
  functionSums = tallyFunctions();
  rowLimit = ROWS_AT_ONCE;
}

/** @type {() => void} */
export function listFunctions() {
  const { key, turned } = sortOrder();
  const valueOf = COLUMNS[key]?.valueOf;
  const sums = functionSums.filter((sum) => !state.search || matches.functions[sum.id]);
  sums.sort((a, b) => (valueOf && (valueOf(b) - valueOf(a) || b.total - a.total)) || (functions[a.id].name < functions[b.id].name ? -1 : 1));
  if (turned) sums.reverse();
  byId("functions").replaceChildren(
    make("thead", "", make("tr", "", ...[...FUNCTION_COLUMNS, "name"].map(sortHeading))),
    tableBody(sums.slice(0, rowLimit).map((sum) => functionRow(sum, FUNCTION_COLUMNS))),
  );
  byId("more").hidden = sums.length <= rowLimit;
  byId("more").textContent = `Show more of the other ${(sums.length - rowLimit).toLocaleString("en")}`;
  byId("more").onclick = () => {
    rowLimit *= 4;
    listFunctions();
  };
  markSelectedRow();
}

/** @type {() => void} */
function markSelectedRow() {
  for (const row of byId("functions").querySelectorAll("tr")) {
    if (row.dataset.id === state.selected) row.setAttribute("aria-current", "true");
    else row.removeAttribute("aria-current");
  }
}

/** @type {(sum: Sum, keys: string[]) => HTMLElement} */
function lineRow(sum, keys) {
  const source = sourceOf(sum.id);
  const folder = source.lastIndexOf("/") + 1;
  const label = make("td", "text", make("span", "name", source.slice(folder) || "no line"), make("small", "", source.slice(0, folder)));
  label.title = source;
  return make("tr", "", ...keys.map((key) => figureCell(COLUMNS[key], sum)), label);
}

/** @type {(id: string, title: string, sums: Sum[], keys: string[], rowOf: typeof lineRow) => HTMLElement | string} */
function rankedTable(id, title, sums, keys, rowOf) {
  if (!sums.length) return "";
  const shown = sums.sort((a, b) => b.total - a.total || b.self - a.self).slice(0, ROWS_AT_ONCE);
  const label = shown.length < sums.length ? `${title}: the first ${shown.length} of ${sums.length}` : title;
  const head = make("tr", "", ...keys.map((key) => heading(key, COLUMNS[key].title)), heading("name", label));
  const table = make("table", "", make("thead", "", head), tableBody(shown.map((sum) => rowOf(sum, keys))));
  table.id = id;
  return table;
}

/** @type {() => number} */
const hottestFunction = () => (functionSums.length ? functionSums.reduce((a, b) => (b.self > a.self ? b : a)).id : 0);

/** @type {() => void} */
export function describeFunction() {
  const id = functionIn(state.selected) || hottestFunction();
  markSelectedRow();
  if (!id) {
    byId("function").replaceChildren();
    return;
  }
  const around = nodesAround(id);
  const lines = tallyLines(id, around);
  /** @type {(reversed: string) => void} */
  const focus = (reversed) => update({ focus: String(id), reversed, zoom: "" });
  byId("function").replaceChildren(
    make("div", "", make("h2", "", functions[id].name), button("Graph callers", () => focus("1")), button("Graph callees", () => focus(""))),
    rankedTable("callers", "Callers", tallyCallers(id, around), EDGE_COLUMNS, functionRow),
    rankedTable("callees", "Callees", tallyCallees(id, around), EDGE_COLUMNS, functionRow),
    lines.some((sum) => sourceOf(sum.id))
      ? rankedTable("lines", "Hottest lines", lines, FUNCTION_COLUMNS, lineRow)
      : make("div", "muted", "The profile has no source lines for it."),
  );
}
