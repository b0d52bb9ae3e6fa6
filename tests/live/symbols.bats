#!/usr/bin/env bats
# Frames get the right name, or none.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# build OUTPUT NAME [FLAGS...]: a program whose hot function is NAME.
build() { gcc -O2 -fomit-frame-pointer -DHOT="\"$2\"" -o "$1" "$WORKLOADS/named.c" "${@:3}"; }

# The leaf that has the most samples in the file "program" must match, and its stacks be complete.
leaf_is() {
	local hottest='stacks | map(select(.user[-1].module == "program")) | group_by(.user[-1].name) | max_by(value)'
	check --arg leaf "$1" "$hottest"' | value >= 5 and all(.complete and (.user[-1].name | test($leaf)))'
}

names_leaf() {
	trace profile -U -F 499 "${OPTIONS[@]}" -- "${@:2}" "${RUN_MS:-150}"
	leaf_is "$1"
}

@test "linked by bfd, gold and lld, PIE or not, and static" {
	gcc -O2 -fPIE -c "$WORKLOADS/named.c"
	for linker in bfd gold lld; do
		for kind in -pie -no-pie; do
			gcc -fuse-ld=$linker $kind -o program named.o
			names_leaf '^hot$' ./program
		done
	done
	gcc -static -o program named.o
	names_leaf '^hot$' ./program
}

@test "a stripped function is MODULE+0xSTART, and one line says what would name it" {
	build program hot
	start=$(nm program | sed -n 's/^0*\(.*\) T hot$/\1/p')
	strip program
	names_leaf "^program\\+0x$start\$" ./program
	warned 'no name, in program.*debug symbols'
}

@test "a debuglink file is used if its CRC is right, and not otherwise" {
	build program hot -Wl,--build-id=none
	build other wrong -Wl,--build-id=none
	objcopy --only-keep-debug program program.debug
	objcopy -S --add-gnu-debuglink=program.debug program
	names_leaf '^hot$' ./program
	objcopy --only-keep-debug other program.debug
	names_leaf '^program\+0x' ./program
}

@test "a build-id file is found in the process's own root, if its id is right" {
	build program hot -Wl,--build-id=0xabcdef0123
	build other wrong -Wl,--build-id=0xabcdef0124
	mkdir -p debug/.build-id/ab
	objcopy --only-keep-debug program debug/.build-id/ab/cdef0123.debug
	strip program
	[ -d /usr/lib/debug ] || skip 'there is no /usr/lib/debug to mount over'
	# A namespace's mounts go with its last process, which may be before the file is read.
	holding unshare -m sh -c 'mount --bind debug /usr/lib/debug && exec "$0" spin 0' "$WORK"
	inside=(nsenter -m -t "$pid" "$HERE/program")
	names_leaf '^hot$' "${inside[@]}"
	objcopy --only-keep-debug other debug/.build-id/ab/cdef0123.debug
	names_leaf '^program\+0x' "${inside[@]}"
}

@test "MiniDebugInfo" {
	build program hot
	objcopy --only-keep-debug program mini
	xz mini
	objcopy -S --add-section .gnu_debugdata=mini.xz program
	names_leaf '^hot$' ./program
}

@test "debuginfod is asked only on request" {
	host_only 'this does not depend on the kernel'
	mkdir served
	build served/program hot -g -Wl,--build-id=uuid
	strip -o program served/program
	gcc -O2 -g -Wl,--build-id=uuid -o served/inlined "$WORKLOADS/inlined.c"
	gcc -O2 -g -Wl,--build-id=uuid -o served/other -DHOT=other "$WORKLOADS/inlined.c"
	dwz -m served/shared -M /nowhere served/inlined served/other
	free_port
	# The server listens on every address, so it gets a network with loopback alone.
	background unshare -n sh -c "ip link set lo up && exec env -u DEBUGINFOD_URLS debuginfod -d :memory: -p $port -F served" 2>said
	LAUNCHER=(nsenter -n -t "$pid" env -u http_proxy "DEBUGINFOD_URLS=http://127.0.0.1:$port" "DEBUGINFOD_CACHE_PATH=$HERE/cache")
	eventually grep -q 'started http' said
	is_served() { rm -rf cache; "${LAUNCHER[@]}" debuginfod-find debuginfo "$1"; }
	for file in program served/inlined served/shared; do eventually is_served ./$file; done
	rm -r cache
	names_leaf '^program\+0x' ./program
	[ ! -e cache ]
	OPTIONS=(--debuginfod)
	names_leaf '^hot$' ./program
	# Inlines too: for a file that has no symbols, no DWARF, or only lacks the part that dwz has moved.
	for removed in -S -g --remove-section=.comment; do
		objcopy $removed served/inlined inlined
		trace profile -U -F 999 --debuginfod -- ./inlined 60
		check 'through(";hot;middle;inner;$") | value | between(10; elapsed / 1e6)' 'note("inlined") | not'
	done
	LAUNCHER=(env -u DEBUGINFOD_URLS)
	refused 1 DEBUGINFOD_URLS profile --debuginfod -- true
}

@test "C++ and Rust names are demangled" {
	build program _ZN6shapes6CircleIdE4areaEl
	names_leaf '^shapes::Circle<double>::area$' ./program
	objcopy --redefine-sym _ZN6shapes6CircleIdE4areaEl=_ZN4demo4main3hot17h0123456789abcdefE program
	names_leaf '^demo::main::hot$' ./program
}

@test "stripped Go, whose leaf has no frame" {
	host_only 'this compiles Go, and does not depend on the kernel'
	GOCACHE=$CACHE/go GOPATH=$HERE/go CGO_ENABLED=0 go build -ldflags '-s -w' -o program "$WORKLOADS/chain.go"
	for mode in kernel copy; do
		trace profile -U -F 499 --unwind $mode -- ./program
		check 'complete_share(";main.leaf;$"; "^;runtime.goexit;runtime.main;main.main;main.middle;main.leaf;$") == 1' \
			'complete_share > 0.95'
	done
}

@test "a binary that is deleted, or replaced, after it starts keeps its names" {
	build program original
	build replacement impostor
	background ./program 900000
	eventually grep -q program "/proc/$pid/comm"
	mv replacement program
	trace profile -U -F 499 -p "$pid" 500ms
	leaf_is '^original$'
	rm program
	trace profile -U -F 499 -p "$pid" 500ms
	leaf_is '^original$'
}

@test "a program that is rewritten in place between two runs has each one's names" {
	build first original
	build second successor
	trace profile -U -F 499 -- sh -c 'cp first program; ./program 1000; cp second program; ./program 200'
	check '[through(";original;"), through(";successor;")] | every(value > 30 and (map(.pid) | unique | length) == 1)'
}

@test "in a container on overlayfs, names come from its file and not the host's at that path" {
	in_guest && modprobe overlay
	build program host_function -static
	mkdir -p "lower$HERE" lower/old layers root
	build "lower$HERE/program" container_function -static
	# Its files go when it ends, so it must outlast a reader that is behind.
	RUN_MS=1500 names_leaf '^container_function$' unshare -pfm sh -c '
		mount -t tmpfs layers layers && mkdir layers/upper layers/work &&
		mount -t overlay -o lowerdir=lower,upperdir=layers/upper,workdir=layers/work root root &&
		program=$PWD/program && pivot_root root root/old && exec "$program" "$0"'
	check 'through("host_function") == []'
}

@test "a program with damaged sections loses its names, and others keep theirs" {
	build program hot
	# Every section header becomes garbage; the loader reads none of them.
	offset=$(readelf -h program | awk '/Start of section headers/ {print $5}')
	yes $'\xff\x7f' | head -c 2000 | dd of=program bs=2000 seek="$offset" oflag=seek_bytes conv=notrunc status=none
	trace profile -U -F 499 -- sh -c "./program 200; $WORK spin 200"
	check 'complete_share(";program.0x"; "^;program.0x") > 0.95' 'complete_share(";leaf;"; ";outer;middle;") == 1'
}

@test "a perf map that another user planted, or that is a FIFO, is not used" {
	host_only 'the guests have no writable /tmp'
	background "$WORK" jit 900000 genuine
	map=/tmp/perf-$pid.map
	defer rm -f "$map"
	eventually test -s "$map"
	chown 65534 "$map"
	trace profile -U -p "$pid" 300ms
	check 'through("genuine") == []' 'note("belongs to another user")'
	rm "$map"
	mkfifo "$map"
	trace profile -U -p "$pid" 300ms
	check 'through(";.jit.;leaf;") | length > 0'
}
