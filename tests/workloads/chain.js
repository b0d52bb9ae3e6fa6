// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Spends its time in outer -> middle -> leaf, and says "ready" once the optimizer has had time for them.
function leaf(x) {
	for (let i = 0; i < 2000; i++) x = (x * 31 + i) | 0;
	return x;
}

function middle(x) {
	for (let i = 0; i < 10; i++) x = leaf(x);
	return x;
}

function outer(x) {
	for (let i = 0; i < 10; i++) x = middle(x);
	return x;
}

let sum = 0;
for (let round = 0, warm = Number(process.argv[2] ?? 1500); ; round++) {
	sum = outer(sum);
	if (round === warm) require("fs").writeSync(1, "ready\n");
}
