// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What an incident's page does beyond being read: it copies commands, and reads out a cell's value.

const COPIED_MS = 1500;

/** @type {(button: HTMLElement) => void} */
function offerCopy(button) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("click", () => {
    // navigator.clipboard is missing where a page is served without TLS.
    /** @type {(event: ClipboardEvent) => void} */
    const supply = (event) => {
      event.clipboardData?.setData("text/plain", button.previousElementSibling?.textContent ?? "");
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    button.textContent = document.execCommand("copy") ? "Copied" : "Not allowed";
    document.removeEventListener("copy", supply);
    setTimeout(() => (button.textContent = label), COPIED_MS);
  });
}

/**
 * Marks the cell, and the same moment in every chart.
 * @type {(cell: Element, reading: HTMLElement) => void}
 */
function readOut(cell, reading) {
  document.querySelector("rect.chosen")?.classList.remove("chosen");
  cell.classList.add("chosen");
  reading.textContent = `${cell.closest("figure")?.querySelector("h3")?.textContent}, ${cell.textContent}`;
  reading.classList.add("read");
  reading.parentElement?.style.setProperty("--from", `${cell.getAttribute("x")}%`);
  reading.parentElement?.style.setProperty("--length", `${cell.getAttribute("width")}%`);
}

/** @type {(map: SVGElement, reading: HTMLElement) => void} */
function offerValues(map, reading) {
  map.tabIndex = 0;
  map.addEventListener("click", ({ target }) => target instanceof SVGRectElement && readOut(target, reading));
  map.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const cells = [...map.querySelectorAll("rect")];
    const next = cells[cells.findIndex((cell) => cell.classList.contains("chosen")) + step];
    if (next) readOut(next, reading);
  });
}

for (const button of document.querySelectorAll("button")) offerCopy(button);

const reading = document.getElementById("reading");
if (reading) {
  reading.textContent = "Click a cell for its value.";
  for (const map of document.querySelectorAll("svg")) offerValues(map, reading);
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
