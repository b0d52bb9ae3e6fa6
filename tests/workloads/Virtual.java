// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Chain's work on a virtual thread that yields, so that its frames are put away and brought back.
public class Virtual {
	static void descend(int depth) {
		if (depth > 0)
			descend(depth - 1);
		for (int round = 0; depth == 0; round++) {
			Chain.sum = Chain.outer(Chain.sum);
			if (round % 10 == 0)
				Thread.yield();
			if (round == 2000)
				System.out.println("ready");
		}
	}

	public static void main(String[] args) throws Exception {
		Thread.startVirtualThread(() -> descend(Integer.getInteger("depth", 3))).join();
	}
}
