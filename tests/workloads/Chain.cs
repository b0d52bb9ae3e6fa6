// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Spends its time in Outer -> Middle -> Leaf. A perf map has no inlines, so there are none.
// A method that has a loop keeps a frame pointer.
using System.Runtime.CompilerServices;

class Chain {
	static int calls = 1;

	[MethodImpl(MethodImplOptions.NoInlining)]
	static long Leaf(long x) {
		for (int i = 0; i < 20000; i++)
			x = x * 31 + i;
		return x;
	}

	[MethodImpl(MethodImplOptions.NoInlining)]
	static long Middle(long x) { for (int i = 0; i < calls; i++) x = Leaf(x); return x; }

	[MethodImpl(MethodImplOptions.NoInlining)]
	static long Outer(long x) { for (int i = 0; i < calls; i++) x = Middle(x); return x; }

	static void Main() {
		for (long round = 0, sum = 0; ; round++) {
			sum = Outer(sum);
			if (round == 20000)
				System.Console.WriteLine("ready");
		}
	}
}
