#!/usr/bin/env bats
# HotSpot's frames, with no flags.
# shellcheck source=tests/live/vms.bash
. "$BATS_TEST_DIRNAME/vms.bash"

CHAIN=';call_stub;Chain.main;Chain.outer;Chain.middle;Chain.leaf;'

# jdk [VERSION]: sets $java to a command that finds the workloads, and leaves nothing in /tmp when it is killed.
jdk() {
	if [ $# = 0 ]; then installed javac openjdk-17-jdk-headless; else from_conda javac openjdk "$1"; fi
	bin=${program%/*}
	classes=$CACHE/classes-${1:-debian}-$(cat "$WORKLOADS"/*.java | cksum | cut -d' ' -f1)
	if [ ! -d "$classes" ]; then
		! in_guest || skip 'javac takes minutes under emulation, and the host has not run it yet'
		mkdir made
		"$program" -J-XX:TieredStopAtLevel=1 -d made "$WORKLOADS"/{Chain,Javac}.java
		mv -T made "$classes"
	fi
	java=("$bin/java" -XX:-UsePerfData -cp "$classes")
}

names_java() {
	host_only 'one version is enough for the guests'
	jdk "$@"
	chain_named "$CHAIN" "${java[@]}" Chain
}

@test "Java: Debian's" { names_java; }
@test "Java 8" { names_java 8; }
@test "Java 11" { names_java 11; }
@test "Java 20" { names_java 20; }
@test "Java 21" { names_java 21; }
@test "Java 22" { names_java 22; }
@test "Java 23" { names_java 23; }
@test "Java 24" { names_java 24; }
@test "Java 25" { names_java 25; }

@test "Java is named on each kernel" {
	guest_only 'the host has tests of its own'
	every_guest
	exhaustive 'a JVM is slow to start under emulation'
	jdk
	chain_emulated "$CHAIN" "${java[@]}" -Dwarm=100 Chain
}

@test "Java is named at every tier, and with other collectors" {
	host_only 'this does not depend on the kernel'
	exhaustive 'it starts five JVMs'
	jdk
	for flag in -Xint -XX:TieredStopAtLevel=1 -XX:-Inline -XX:+UseSerialGC -XX:+UseZGC; do
		chain_attached "$CHAIN" "${java[@]}" $flag -Dwarm=200 Chain
	done
}

@test "Java's waits are named, with lines, in a container, and by other tools" {
	host_only 'this does not depend on the kernel'
	jdk
	warmed "${java[@]}" -Dwarm=0 -Ddoze=50 Chain
	warmed unshare -mpf --kill-child --mount-proc "${java[@]}" -Dwarm=0 -Ddoze=50 Chain
	for tool in offcputime 'profile --wall'; do
		# shellcheck disable=SC2086
		trace $tool -U --tree "$pid" 1
		show 'through("doze")[] | [.value, .cut_by, path]'
		check 'complete_share("Chain.doze"; ";Chain.rest;Chain.doze;java.lang.Thread.sleep;") > 0.9' \
			'elapsed as $elapsed | through("Chain.doze") | value | between(3e8; $elapsed)' \
			'through("Chain.doze") | every(.user[] | select(.name == "Chain.doze") | .file == "Chain.java" and .line == 25)'
	done
}

@test "a Java thread that sleeps through the trace has its functions" {
	host_only 'this does not depend on the kernel'
	jdk
	warmed "${java[@]}" -Dwarm=200 -Ddoze=1000000 Chain
	trace offcputime -U -p "$pid" 0.3
	check 'complete_share("Chain.doze"; ";Chain.rest;Chain.doze;java.lang.Thread.sleep;") == 1'
}

@test "a note says when the JVM does not record an inline, and its advice works" {
	host_only 'this does not depend on the kernel'
	exhaustive 'it starts three JVMs'
	jdk
	sed 's/long i = 0; i < 20000 + (x & 1)/int i = 0; i < 20000/' "$WORKLOADS/Chain.java" >Chain.java
	"$bin/javac" Chain.java
	chain_attached "$CHAIN" "${java[@]}" -cp . -XX:+UseG1GC Chain
	check 'note("does not record") | not'
	SHARE=0 chain_attached "$CHAIN" "${java[@]}" -cp . -XX:+UseSerialGC -Xbatch Chain
	check 'note("does not record what was inlined.*DebugNonSafepoints")'
	chain_attached "$CHAIN" "${java[@]}" -cp . -XX:+UseSerialGC -Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints Chain
	check 'note("does not record") | not'
}

@test "a virtual thread that has waited is named, but not complete" {
	host_only 'this does not depend on the kernel'
	jdk 21
	"$bin/javac" -d . "$WORKLOADS"/{Chain,Virtual}.java
	SHARE=0 chain_attached ';' "${java[@]}" -cp . Virtual
	check 'through(";Virtual.descend;Chain.outer;Chain.middle;Chain.leaf;") | value > 100 and all(.complete | not)' \
		'note("virtual threads")'
}

@test "a JVM whose memory we may not read is not complete, and a note says why" {
	host_only 'this does not depend on the kernel'
	jdk
	warmed "${java[@]}" Chain
	LAUNCHER=(setpriv --bounding-set -sys_ptrace)
	trace profile -U -F 499 -p "$pid" 0.5
	check 'through(".jit.") | every(.complete | not)' 'note("CAP_SYS_PTRACE")'
}

# JFR gives up a sample in the VM or a native method, and before 25 in a stub or a prologue, which have no line.
# Without DebugNonSafepoints it is no oracle for inlines: it takes the next safepoint by address, wherever that code goes.
javac_agrees() {
	host_only 'javac takes minutes under emulation'
	exhaustive 'it needs thousands of samples'
	local compared='.user[-1] | select(.line > 0)'
	[ "${1:-17}" -lt 25 ] || compared='.user | map(select(.kind == "jit" and .file))[-1]'
	jdk "$@"
	warmed "${java[@]}" -Dwarm=3 Javac
	start profile --json -U -F 499 -p "$pid"
	for _ in $(seq 3); do CPU_MS=3000 let_run "$pid"; done
	stop
	kill -KILL "$pid"
	check 'complete_share >= 0.95' '(through("unknown java") | value) < (stacks | value) / 100'
	warmed "$bin/java" -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -cp "$classes" -Dwarm=3 Javac
	defer rm -f "/tmp/hsperfdata_root/$pid" "/tmp/.java_pid$pid"
	echo '<configuration version="2.0"><event name="jdk.ExecutionSample"><setting name="enabled">true</setting>
		<setting name="period">1 ms</setting></event></configuration>' >samples.jfc
	for _ in $(seq 4); do CPU_MS=3000 let_run "$pid"; done
	"$bin/jcmd" "$pid" JFR.start settings="$HERE/samples.jfc"
	start profile --json -U -F 499 -p "$pid"
	for _ in $(seq 7); do CPU_MS=3000 let_run "$pid"; done
	stop
	"$bin/jcmd" "$pid" JFR.stop name=1 filename="$HERE/samples.jfr"
	kill -KILL "$pid"
	"$bin/jfr" print --stack-depth 1 samples.jfr | sed -n '/stackTrace = /{n;s/^ *//;s/(.*//;p}' |
		jq -Rn '[{name: inputs, value: 1}]' >oracle
	agrees_with_oracle 'through("Javac.main") | map(select(.user[-1].kind == "jit") | ('"$compared"') + {value})'
}

@test "javac agrees with JFR" { javac_agrees; }
@test "javac 25 agrees with JFR" { javac_agrees 25; }
