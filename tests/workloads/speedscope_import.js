// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// speedscope_import.js BUNDLE FILE: prints what speedscope's own importer makes of a file, as JSON: the format
// that it chose, and each profile's name, seconds and samples. Its package has only the page's bundle, so this
// runs that with a browser that does nothing, and takes the importer where the page would be drawn.
"use strict";
const fs = require("fs");
const vm = require("vm");

const [bundle, file] = process.argv.slice(2);
const source = fs.readFileSync(bundle, "utf8");
const importer = /async function (\w+)\(\w,\w\)\{return\(await \w+\)\.importProfileGroupFromText/.exec(source)[1];
const said = [];
const nothing = new Proxy(function () {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => "" : key === "then" ? undefined : nothing),
  apply: () => nothing,
  construct: () => nothing,
});
const page = { console: { log: (line) => said.push(line), warn() {} }, setTimeout, TextDecoder, performance };
for (const name of ["self", "window", "document", "navigator", "location", "matchMedia"]) page[name] = nothing;
vm.runInNewContext(`${source.slice(0, source.lastIndexOf("console.log(`speedscope v"))}this.load=${importer}})();`, page);

page.load(file, fs.readFileSync(file, "utf8")).then((group) => {
  const profiles = group.profiles.map((profile) => ({
    name: profile.getName(),
    seconds: profile.getTotalWeight(),
    samples: profile.samples.map((leaf, i) => {
      const frames = [];
      for (let node = leaf; node.parent; node = node.parent) frames.unshift(node.frame.name);
      return { path: `;${frames.join(";")};`, seconds: profile.weights[i] };
    }),
  }));
  console.log(JSON.stringify({ said, profiles }));
});
