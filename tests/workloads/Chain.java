// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Spends its time in outer -> middle -> leaf, and says "ready" once the compilers have had time for them.
// With -Ddoze=MS, another thread sleeps in rest -> doze. Tests know the lines of the calls.
public class Chain {
	static long sum;

	// A loop that counts a long has a safepoint with every collector, and so the JVM records where it is inlined.
	static long leaf(long x) {
		for (long i = 0; i < 20000 + (x & 1); i++)
			x = x * 31 + i;
		return x;
	}

	static long middle(long x) {
		return leaf(x) + 1;
	}

	static long outer(long x) {
		for (int i = 0; i < 10; i++)
			x = middle(x);
		return x;
	}

	static void doze() throws InterruptedException {
		Thread.sleep(Long.getLong("doze"));
	}

	static void rest() {
		try {
			for (;;)
				doze();
		} catch (InterruptedException e) {
			throw new IllegalStateException(e);
		}
	}

	public static void main(String[] args) {
		Thread rester = new Thread("rester") {
			@Override
			public void run() {
				rest();
			}
		};
		if (Long.getLong("doze") != null)
			rester.start();
		for (int round = 0, warm = Integer.getInteger("warm", 2000); ; round++) {
			sum = outer(sum);
			if (round == warm)
				System.out.println("ready");
		}
	}
}
