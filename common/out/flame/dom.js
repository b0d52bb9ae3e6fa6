// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Names reach the page only through these, as text.

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement} */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @type {(text: string, action: () => void) => HTMLElement} */
export function button(text, action) {
  const element = make("button", "", text);
  element.addEventListener("click", action);
  return element;
}

/** @type {(className: string, background: string) => HTMLElement} */
export function painted(className, background) {
  const element = make("span", className);
  element.style.background = background;
  return element;
}

/** @type {(id: string) => CanvasRenderingContext2D} */
export const contextOf = (id) =>
  /** @type {CanvasRenderingContext2D} */ (/** @type {HTMLCanvasElement} */ (byId(id)).getContext("2d"));

export const darkScheme = matchMedia("screen and (prefers-color-scheme: dark)");
export const medium = { printing: false, dragging: false, embedded: location.protocol === "about:" };

/** @type {() => boolean} */
export const isDark = () => darkScheme.matches && !medium.printing;
