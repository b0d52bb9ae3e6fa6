// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Has the TypeScript compiler check its own libraries again and again, and says "ready" after the first time.
// An argument limits the further rounds.
const fs = require("fs");
const ts = require("/usr/share/nodejs/typescript");

function compile() {
	ts.getPreEmitDiagnostics(ts.createProgram(["made.ts"], { types: [] }));
}

fs.writeFileSync("made.ts", "export const lengths = [document.title].map((title) => title.length);\n");
compile();
fs.writeSync(1, "ready\n");
for (let rounds = Number(process.argv[2] ?? Infinity); rounds > 0; rounds--) compile();
