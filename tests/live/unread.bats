#!/usr/bin/env bats
# Runtimes that we cannot read: the stack is not complete, and one note says what would work.
# shellcheck source=tests/live/runtimes.bash
. "$BATS_TEST_DIRNAME/runtimes.bash"

HOST_ONLY='this does not depend on the kernel'
LUA='local function leaf(x) for i = 1, 1000 do x = (x * 31 + i) % 1000 end return x end
	print("ready") io.stdout:flush() local sum = 0 while true do sum = leaf(sum) end'

# is_explained PATTERN COMMAND...
is_explained() {
	SHARE=0 CPU_MS=400 chain_attached ';' "${@:2}"
	check --arg pattern "$1" 'complete_share < 0.1' 'summary.notes | map(select(test($pattern))) | length == 1' \
		'note("debug symbols") | not'
}

@test "Perl is explained" {
	is_explained 'runs Perl.*NYTProf' perl -e '$| = 1; print "ready\n"; sub leaf { $sum++ for 1 .. 1000 } leaf while 1'
}

@test "Lua is explained" {
	installed lua5.4 lua5.4
	is_explained 'runs Lua,' "$program" -e "$LUA"
}

@test "LuaJIT is explained" {
	installed luajit luajit
	is_explained 'runs LuaJIT.*-jp' "$program" -e "$LUA"
}

@test "Erlang is explained" {
	installed erl erlang-base
	is_explained 'Erlang.*JPperf' "$program" -noshell -eval \
		'io:format("ready~n"), (fun Again() -> lists:sum(lists:seq(1, 10000)), Again() end)().'
}

@test "a JVM and a V8 that are not as we know them are explained" {
	for runtime in 'JVM_CurrentTimeMillis:other than HotSpot' 'v8dbg_SmiTag:has V8 0'; do
		gcc -O2 -o runtime "$WORKLOADS/named.c" -xc - <<<"int ${runtime%%:*} = 1;"
		trace profile -U -F 499 -- ./runtime 100
		check "note(\"^runtime .*${runtime#*:}\")"
	done
}

# build_dotnet [SED-SCRIPT]: builds the workload, and sets $dotnet to the command that runs it.
build_dotnet() {
	local root
	from_conda ../lib/dotnet/dotnet dotnet-sdk 8
	root=$prefix/lib/dotnet
	export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 TMPDIR=$HERE
	sed "${1-}" "$WORKLOADS/Chain.cs" >Chain.cs
	# shellcheck disable=SC2046
	"$program" "$root"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize -out:Chain.dll Chain.cs \
		$(printf -- '-r:%s ' "$root"/shared/Microsoft.NETCore.App/*/System.{Runtime,Console,Private.CoreLib}.dll)
	echo '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}' >Chain.runtimeconfig.json
	dotnet=("$program" Chain.dll)
}

# Runs a check, and has the files that .NET wrote for it removed.
with_perf_map() {
	DOTNET_PerfMapEnabled=1 "$@"
	rm -f /tmp/{perf,perfinfo}-"$pid".map "/tmp/jit-$pid.dump"
}

@test ".NET is explained, and named as the note advises" {
	build_dotnet
	is_explained "[.]NET's.*DOTNET_PerfMapEnabled=1" "${dotnet[@]}"
	for way in chain_launched chain_attached; do
		with_perf_map $way '::Main[^;]*;[^;]*::Outer[^;]*;[^;]*::Middle[^;]*;[^;]*::Leaf' "${dotnet[@]}"
	done
}

@test "a .NET stack that skips a frame is not complete" {
	build_dotnet 's/.*Middle(long x).*/static long Middle(long x) => Leaf(x) + 1;/'
	DOTNET_TieredCompilation=0 SHARE=0 with_perf_map chain_attached ';' "${dotnet[@]}"
	check 'through("::Middle.*::Leaf") | value > 100 and all((path | test("::Outer") | not) and .cut_by == "no_frame_pointer")'
}

@test "offcputime says that parked goroutines are on no thread" {
	installed go golang-go
	echo 'package main; import "time"; func main() { for i := 0; i < 20; i++ { time.Sleep(10 * time.Millisecond) } }' >naps.go
	GOCACHE=$CACHE/go "$program" build naps.go
	trace offcputime -U -- ./naps
	check 'note("goroutine that waits")'
	trace offcputime -U -- sleep 0.1
	check 'note("goroutine") | not'
}
