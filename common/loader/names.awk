# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Turns `nm -f sysv` of the BPF objects into the macros that names.h describes.

function define(macro, type, text) {
	printf "#define %s ((struct %s){ \"%s\" })\n", macro, type, text
}

BEGIN { FS = " *[|] *" }

{ name = $1; type = $4; section = $7 }

type == "OBJECT" && section == ".maps" { define("MAP_" name, "map_name", name) }
type == "OBJECT" && section ~ /^\.data\.[a-z_0-9]+$/ { define("DATA_" substr(section, 7), "map_name", section) }
type == "OBJECT" && section ~ /^\.rodata\.[a-z_0-9]+$/ { define("RODATA_" substr(section, 9), "rodata_name", section) }

# Functions in .text are subprograms.
type == "FUNC" && section != ".text" {
	define("PROG_" name, "program_name", name)
	while (sub(/_[^_]*$/, "", name))
		define("PROGS_" name, "program_prefix", name)
}
