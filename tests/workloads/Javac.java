// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Runs javac again and again, on a source of its own making, and says "ready" after `warm` rounds.
import java.nio.file.Files;
import java.nio.file.Paths;
import javax.tools.ToolProvider;

public class Javac {
	static final String METHOD = "static <T extends Comparable<T>> Map<String, List<T>> group#(List<T> items, int n) {"
		+ " for (T item : items) switch (n++) { case #: return null; default: n += item.toString().length(); }"
		+ " return items.stream().filter(x -> x != null).sorted(Comparator.reverseOrder())"
		+ ".collect(Collectors.groupingBy(x -> \"k\" + x + #, TreeMap::new, Collectors.toList())); }\n";

	public static void main(String[] args) throws Exception {
		StringBuilder source = new StringBuilder("import java.util.*; import java.util.stream.*; class Made {\n");
		for (int i = 0; i < 15; i++)
			source.append(METHOD.replace("#", Integer.toString(i)));
		Files.write(Paths.get("Made.java"), source.append("}").toString().getBytes());
		for (int round = 0, warm = Integer.getInteger("warm", 10); ; round++) {
			if (ToolProvider.getSystemJavaCompiler().run(null, null, null, "-proc:none", "Made.java") != 0)
				System.exit(1);
			if (round == warm)
				System.out.println("ready");
		}
	}
}
