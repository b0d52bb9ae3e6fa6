// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Figures and colours. svg.c has the same colours as the light ones here.
import { isDark } from "./dom.js";
import { functions, profile } from "./profile.js";

const GROUPED = new Intl.NumberFormat("en");
export const MATCH_COLOUR = "#c026d3";

/** @type {(value: number, base: number, units: string[]) => string} */
function scaled(value, base, units) {
  let step = 0;
  for (; value >= 999.5 && step + 1 < units.length; step++) value /= base;
  return `${value.toFixed(!step || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[step]}`;
}

/**
 * With a unit only where that varies.
 * @type {(value: number) => string}
 */
export function quantity(value) {
  if (profile.unit === "ns") return scaled(value, 1000, ["ns", "us", "ms", "s"]);
  if (profile.unit === "bytes") return scaled(value, 1024, ["B", "KiB", "MiB", "GiB"]);
  return GROUPED.format(value);
}

/** @type {(value: number) => string} */
export function amount(value) {
  if (["ns", "bytes", "value"].includes(profile.unit)) return quantity(value);
  return `${quantity(value)} ${value === 1 ? profile.unit.slice(0, -1) : profile.unit}`;
}

/** @type {(part: number, whole: number) => number} */
export const share = (part, whole) => (whole ? (100 * part) / whole : 0);

/** @type {(part: number, whole: number) => string} */
export function percent(part, whole) {
  const text = share(part, whole).toFixed(2);
  return part && text === "0.00" ? "<0.01%" : `${text}%`;
}

/** @type {(points: number) => string} */
export const signed = (points) => (Math.abs(points) < 0.005 ? "0.00" : `${points > 0 ? "+" : ""}${points.toFixed(2)}`);

/** @type {(kind: import("./profile.js").Kind, variant: number) => string} */
export function kindColour({ hue, saturation }, variant) {
  if (isDark()) return `hsl(${hue + (variant % 13)}, ${saturation * 0.68}%, ${28 + (variant % 11)}%)`;
  return `hsl(${hue + (variant % 13)}, ${saturation}%, ${68 + (variant % 11)}%)`;
}

/** @type {(id: number) => string} */
export function functionColour(id) {
  const { name, kind } = functions[id];
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
  return kindColour(kind, hash);
}

/**
 * From -1, the largest fall, to 1, the largest rise.
 * @type {(change: number) => string}
 */
export function changeColour(change) {
  const strength = Math.min(1, Math.abs(change));
  const lightness = isDark() ? 22 + 20 * strength : 91 - 27 * strength;
  return `hsl(${change > 0 ? 4 : 215}, ${(isDark() ? 70 : 90) * strength * (2 - strength)}%, ${lightness}%)`;
}

/**
 * For what is too thin to draw, and what a search leaves out.
 * @type {() => string}
 */
export const faintColour = () => (isDark() ? "#2b313b" : "#e4e7ec");
