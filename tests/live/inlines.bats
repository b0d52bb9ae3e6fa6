#!/usr/bin/env bats
# An inlined function is a frame of its own, from DWARF.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

CHAIN=';main;run;hot;middle;inner;$'
SOURCE=$WORKLOADS/inlined.c

build() { "${COMPILER:-gcc}" -O2 -g -fno-optimize-sibling-calls -o "$1" "${@:2}" "$SOURCE"; }
profile() { trace profile -U -F 999 "$@" -- ./program 100; }
has_chain() { check --arg chain "${1:-$CHAIN}" '(through($chain) | value) > (stacks | value) * 0.3' 'note("inlined") | not'; }

# Each location in ./program has the frames that llvm-symbolizer gives it, with their files and lines.
matches_llvm() {
	local offset start address size
	show '[stacks[].user | reduce (.[] | select(.module == "program")) as $frame ([];
		if $frame.inlined then .[-1] += [$frame] else . + [[$frame]] end) | .[] | select(.[0].name | test("main|hot"))] |
		unique[] | [.[0].offset, (reverse | map([.name, .file, .line]))]' >ours
	[ "$(wc -l <ours)" -ge 4 ]
	read -r _ start address _ size _ < <(readelf -lW program | grep 'LOAD.* R E ')
	for offset in $(jq -r '.[0]' ours); do
		((offset >= start && offset < start + size))
		printf '0x%x\n' $((offset - start + address))
	done | llvm-symbolizer --obj program --output-style JSON |
		jq -c '.Symbol | map([(.FunctionName | sub("\\(.*"; "")), .FileName, (.Line | select(. > 0)) // null])' >theirs
	jq -c '.[1]' ours | diff - theirs
}

# `go tool pprof` has a symbolizer of its own. This builds pprof itself, from the copy in Go's source.
build_pprof() {
	[ ! -x "$CACHE/pprof" ] || return 0
	mkdir gopath
	cp -rL "$(go env GOROOT)/src/cmd/vendor" gopath/src
	echo 'package main; import "github.com/google/pprof/driver"
		func main() { if err := driver.PProf(&driver.Options{}); err != nil { panic(err) } }' >pprof.go
	HOME=$HERE GOCACHE=$CACHE/go GOPATH=$HERE/gopath GO111MODULE=off GOFLAGS='' go build -o "$CACHE/pprof" pprof.go
}

@test "gcc's and clang's builds have the frames, files and lines that llvm-symbolizer gives" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	local -A lto_linker=([gcc]=bfd [clang]=lld)
	for COMPILER in gcc clang; do
		for flags in -gdwarf-5 '-gdwarf-4 -gz -fuse-ld=lld -no-pie' "-flto -fuse-ld=${lto_linker[$COMPILER]}"; do
			# shellcheck disable=SC2086
			build program $flags
			profile
			has_chain
			matches_llvm
		done
		build program -x c++
		profile
		has_chain ';main;run;hot;shapes::middle;shapes::inner;$'
		matches_llvm
	done
}

@test "--no-inlines leaves one frame for each address" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	build program
	profile --no-inlines
	has_chain ';main;hot;$'
	check '[stacks[].user[]] | every(has("inlined") or has("line") | not)'
}

@test "a debug file has them, also when dwz has moved their names to a shared file" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	build program
	build other -DHOT=other
	objcopy --only-keep-debug other other.debug
	objcopy --only-keep-debug program program.debug
	dwz -m "$HERE/shared.debug" program.debug other.debug
	objcopy -S --add-gnu-debuglink=program.debug program
	profile
	has_chain

	# Fedora's are linked by a relative path.
	build program
	mkdir .debug
	objcopy --only-keep-debug other .debug/other.debug
	objcopy --only-keep-debug program .debug/program.debug
	dwz -r -m shared.debug .debug/*
	objcopy -S --add-gnu-debuglink=.debug/program.debug program
	profile
	has_chain
	rm shared.debug program.debug
	profile
	check 'through(";main;hot;$") | value > 20' 'note("inlined functions are missing in program: .*debugaltlink")'
}

@test "split DWARF is read from its .dwo file, where it was built or beside the program, and from no other" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	mkdir objects
	for how in 'gcc -gdwarf-4' 'clang -gdwarf-5' 'gcc -gdwarf-5'; do
		COMPILER=${how% *} build objects/unit.o -c -gsplit-dwarf "${how#* }"
		gcc -o program objects/unit.o
		profile
		has_chain
		matches_llvm
	done
	mv objects/unit.dwo .
	profile
	has_chain
	build objects/unit.o -c -gsplit-dwarf -DHOT=other
	profile
	check 'through(";main;hot;$") | value > 20' 'note("missing in program: split DWARF")'
}

@test "--lines keeps lines apart in every format, and in report" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	build program
	read -r -d '' early late < <(grep -n '^.inner(' "$SOURCE" | cut -d: -f1) || true
	has_both() {
		grep -qF "middle (inlined.c:$early)" "$1"
		grep -qF "middle (inlined.c:$late)" "$1"
	}
	"$BPFLIGHT" profile -U -F 999 --lines -- ./program 100 >text
	has_both text
	"$BPFLIGHT" profile -U -F 999 -o cpu.pb.gz -- ./program 100
	for format in text folded csv svg html; do
		"$BPFLIGHT" report --lines --format $format cpu.pb.gz >apart
		has_both apart
		"$BPFLIGHT" report --format $format cpu.pb.gz >together
		run ! grep -q 'inlined.c:' together
	done
	profile --lines --top 20
	check --arg early "middle (inlined.c:$early)" --arg late "middle (inlined.c:$late)" \
		'rows | INDEX(.function) | .[$early].total_percent + .[$late].total_percent | between(40; 97)'
	refused 2 'no-inlines' profile --lines --no-inlines -- true
}

@test "static functions and overloads of one name stay apart" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	build_two() {
		gcc -O1 -c -o first.o -DUNIT=first -DMAIN "$@" "$WORKLOADS/namesakes.c"
		gcc -O1 -c -o second.o -DUNIT=second "$@" "$WORKLOADS/namesakes.c"
		gcc -o program first.o second.o
	}
	# The second takes twice as long as the first.
	are_apart() {
		check --arg name "$1" 'rows | map(select(.function | startswith("helper"))) |
			length == 2 and all(.function | test($name)) and (.[0].total / .[1].total | between(1.3; 3))' \
			'rows | any(.function == "main")'
	}
	build_two '-DATTRIBUTE=__attribute__((noipa))'
	profile --top 20
	are_apart '^helper \[0x[0-9a-f]+\]$'
	build_two -g '-DATTRIBUTE=inline __attribute__((always_inline))'
	profile --top 20
	are_apart '^helper \[namesakes.c:[0-9]+\]$'
	# As if they were on one line of two files that have one name.
	build_two -g '-DATTRIBUTE=__attribute__((noipa))' -DONE_PLACE
	profile --top 20
	are_apart '^helper \[0x[0-9a-f]+\]$'
	build_two -xc++ '-DATTRIBUTE=__attribute__((noipa))'
	"$BPFLIGHT" profile -U -F 999 -o cpu.pb.gz -- ./program
	"$BPFLIGHT" report --json --top 20 cpu.pb.gz >out
	are_apart '^helper\(\) \[0x[0-9a-f]+\]$'
	check 'rows | map(.function | select(startswith("scale"))) | sort == ["scale(char const*)", "scale(int)"]'
	profile
	check '[stacks[].user[] | select(.name == "scale") | .qualifier] | unique == ["(char const*)", "(int)"]'
}

@test "pprof's first mapping is the program, and pprof finds the same functions in it, whatever linked it" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	build library.so -shared -fPIC -DLIBRARY -DHOT=theirs -fuse-ld=lld
	build_pprof
	shares() {
		HOME=$HERE "$CACHE/pprof" -top -focus '^(hot|theirs)$' -nodefraction 0 -symbolize="$1" cpu.pb.gz >"top-$1"
		awk '$6 ~ /^(main|hot|theirs)$/ {print $6, $4}' "top-$1" | sort
	}
	for flags in -fuse-ld=lld '-fuse-ld=lld -no-pie' '-fuse-ld=bfd -falign-functions=8192'; do
		# shellcheck disable=SC2086
		build program $flags -DALSO=theirs -Wl,--no-as-needed "$HERE/library.so"
		"$BPFLIGHT" profile -F 999 --no-inlines -o first.pb.gz -- sh -c './program 30; true'
		"$BPFLIGHT" report -o cpu.pb.gz first.pb.gz
		shares none >ours
		[ "$(wc -l <ours)" = 3 ]
		shares force | diff ours -
		# Only pprof can have named this one.
		grep -q ' inner' top-force
		read -r _ offset _ < <(readelf -lW program | grep 'LOAD.* R E ')
		HOME=$HERE "$CACHE/pprof" -raw -symbolize=none cpu.pb.gz | grep -A1 '^Mappings' |
			grep -q "/$(printf 0x%x "$offset") $HERE/program "
	done
}

@test "pprof has several lines for a location, and report reads them back" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	build program
	"$BPFLIGHT" profile -U -F 999 -o cpu.pb.gz -- ./program 100
	HOME=$HERE GOCACHE=$CACHE/go go tool pprof -raw -symbolize=none cpu.pb.gz >raw
	grep -A2 -E '^ *[0-9]+: 0x.* inner .*inlined.c:[1-9]' raw | grep -A1 -E '^ +middle .*inlined.c:[1-9]' | grep -qE '^ +hot '
	"$BPFLIGHT" report --json cpu.pb.gz >out
	has_chain
	check --arg source "$SOURCE" --arg chain "$CHAIN" 'through($chain) | every(.user[-5:] |
		map(.inlined) == [null, true, null, true, true] and all(.file == $source and .module == "program"))'
	matches_llvm
}

@test "a file that cannot be read loses only its own inlines, and a note says why" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	build whole.so -shared -fPIC -DLIBRARY -DHOT=theirs
	cp whole.so library.so
	build program -DALSO=theirs -Wl,--no-as-needed "$HERE/library.so"
	loses() {
		profile
		check --arg chain "$CHAIN" --arg why "$1" 'through($chain) | value > 20' 'through(";main;run;theirs;$") | value > 20' \
			'note("^inlined functions are missing in library.so: .*" + $why)'
	}
	profile
	has_chain ';main;run;theirs;middle;inner;$'
	yes damage | head -c 4000 >junk
	for section in info abbrev; do
		objcopy --update-section .debug_$section=junk whole.so library.so
		loses damaged
	done
	objcopy --compress-debug-sections=zstd whole.so library.so
	loses zstd
	build library.so -shared -fPIC -DLIBRARY -DHOT=theirs -gsplit-dwarf
	rm ./*.dwo
	loses 'split DWARF'
}

@test "they are named after the process and its file have gone" {
	build program
	# In a guest too, which tries the reader's sandbox on a stock kernel.
	BPFLIGHT_AVOID='' trace profile -U -F 499 -- sh -c './program 200 && rm program'
	check --arg chain "$CHAIN" '(through($chain) | value) > (through(";main;") | value) * 0.3' 'note("missing in.* program") | not'
}

@test "off CPU, in a container, they come from its own debug file, also for a copied stack" {
	mkdir -p root/old
	build root/program -static -DNAP_US=2000
	objcopy --only-keep-debug root/program root/program.debug
	objcopy -S --add-gnu-debuglink=root/program.debug root/program
	for mode in auto copy; do
		background unshare -m sh -c 'mount --bind root root && pivot_root root root/old && exec /program 60000'
		eventually grep -qx program "/proc/$pid/comm"
		BPFLIGHT_AVOID='' trace offcputime -U --unwind $mode -p "$pid" 300ms
		kill "$pid"
		check 'through(";main;run;hot;usleep;") | (value | between(2e6; elapsed)) and
			every(.user[] | select(.name == "run") | .inlined and .line > 0)'
	done
}

@test "triage names the inlined function, or says that it could not wait for it" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	build program -static
	trace triage -- ./program 300
	check 'records("hot_function")[0].function == "inner" or note("missing in program: .*not read in time")'
}

@test "the reader has no privileges, and one that hangs does not hold up the reports" {
	host_only 'this compiles a lot, and does not depend on the kernel'
	build program
	gated ./program 60000
	start profile -U -F 999 --json --interval 0.2 -p "$pid"
	release "$pid"
	eventually grep -q '"inner"' out
	readers=$(pgrep -P "$tracer")
	for reader in $readers; do
		[ "$(grep -cE '^(Uid:(.65534){4}|CapPrm:.0+|NoNewPrivs:.1|Seccomp:.2)$' "/proc/$reader/status")" = 4 ]
		[ "$(find "/proc/$reader/fd" -mindepth 1 | wc -l)" -le 3 ]
		run ! grep -q 'bpf-map' "/proc/$reader/maps"
	done
	stop
	kill "$pid"

	# A probe that is hit only later gives a new location to a reader that has been stopped.
	build library.so -shared -fPIC -DLIBRARY -DHOT=theirs
	build program -DALSO=theirs -Wl,--no-as-needed "$HERE/library.so"
	start trace -U --json "$HERE/program:hot" "$HERE/library.so:theirs"
	background ./program 60000
	eventually grep -q '"run"' out
	kill "$pid"
	readers=$(pgrep -P "$tracer")
	# shellcheck disable=SC2086
	kill -STOP $readers
	./program 0
	eventually grep -q '"name":"theirs"' out
	stop
	check 'events | any(path | test(";main;theirs;$"))' 'note("missing in program: .*not read in time")'
	for reader in $readers; do [ ! -e "/proc/$reader" ]; done
}
