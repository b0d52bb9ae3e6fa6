// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Appended to a flame graph's page, this uses it as a person would, and reports in an element.
{
  const byId = (id) => document.getElementById(id);
  const boxes = (name) => [...byId("graph").children].filter((box) => box.textContent === name);
  const place = (name) => boxes(name)[0].getBoundingClientRect();
  const share = (name) => Math.round((100 * place(name).width) / byId("graph").clientWidth);
  const failures = [];
  const expect = (what, holds) => holds || failures.push(what);

  expect("widths", share("all") === 100 && share("parse") === 20);
  expect("root below", place("all").top > place("main").top);
  expect("inert", !document.querySelector("img") && document.title === "bpflight report");
  const hues = ["main", "read", "draw text", "walk"].map((name) => boxes(name)[0].style.background);
  expect("four colours", new Set(hues).size === 4);

  boxes("parse")[0].dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
  expect("details", byId("details").textContent.startsWith("parse: 40 samples, 20.00% of all"));
  boxes("parse")[0].click();
  expect("zoom", share("parse") === 100 && share("read") === 25 && !boxes("render").length);
  byId("reset").click();
  expect("reset", share("parse") === 20);

  byId("search").value = "^(walk|read)$";
  byId("search").dispatchEvent(new Event("input"));
  expect("search", byId("matched").textContent === "Matched 7.50%");
  expect("highlight", document.querySelectorAll(".match").length === 3);

  byId("icicle").click();
  expect("icicle", place("all").top < place("main").top);
  byId("reversed").click();
  expect("reversed", place("draw text").top < place("render").top && share("draw text") >= 27);

  document.body.appendChild(document.createElement("output")).textContent =
    failures.join(", ") || "passed";
}
