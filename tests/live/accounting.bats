#!/usr/bin/env bats
# Events written plus events lost equals events that happened, whatever runs out of room.
# shellcheck source=tests/live/net.bash
. "$BATS_TEST_DIRNAME/net.bash"

WORDS='def written: events | length; def counted(f): rows | total(f);
	def table_full: summary.lost_by.map_full > 0; def ring_full: summary.lost_by.ring_full > 0;'

# starved 'TOOL [options]' 'THREADS WORKLOAD...' [peer]: a run with tables of 4, the smallest ring buffer
# and a stopped reader, beside an out-of-scope copy of the workload. A peer is the same tool with
# room enough, which writes ./peer. Sets $switched to the workload's context switches.
# The workload is put in $cgroup, if there is one. BY is the scope's option, or --pid-netns for none.
starved() {
	local tool work other peer
	read -ra tool <<<"$1"
	read -ra work <<<"$2"
	mkdir -p other
	holding "${INSIDE[@]}" unshare -m --wd other "$WORK" together "${work[@]}"
	other=$pid
	holding "${INSIDE[@]}" unshare -m "$WORK" together "${work[@]}"
	[ -z "${cgroup-}" ] || echo "$pid" >"$cgroup/cgroup.procs"
	tool+=(--json "${BY:---pid}" "$pid")
	if [[ ${3-} = *peer* ]]; then
		TO=$HERE/peer start "${tool[@]}"
		peer=$tracer
	fi
	BPFLIGHT_AVOID=task-storage,growing-maps start "${tool[@]}" --map-size 4 --buffer-size 64K
	kill -STOP "$tracer"
	switched=$(switches "$pid")
	kill -USR2 "$pid"
	[ "${BY-}" = --pid-netns ] || kill -USR2 "$other"
	eventually grep -qx 'done' "/proc/$pid/comm"
	eventually is_asleep "$pid"
	switched=$(($(switches "$pid") - switched))
	kill -CONT "$tracer"
	stop
	[ -z "${peer-}" ] || tracer=$peer stop
	kill "$pid" "$other"
	wait "$pid" "$other" 2>/dev/null || true
}

# Each line of the input: the tool; the workload; how many happened; how many were written; what else is true.
each_adds_up() {
	local tool work truth written also failed
	new_netns
	# An unanswered SYN is sent again once.
	inside sh -c 'cd /proc/sys/net/ipv4 && echo 1 >tcp_syn_retries &&
		{ [ ! -e tcp_syn_linear_timeouts ] || echo 0 >tcp_syn_linear_timeouts; }'
	while IFS=';' read -ru 5 tool work truth written also; do
		starved "$tool" "$work" "$truth"
		case $truth in
		# A host may skip a tracepoint unseen, and a thread's first or last span lacks an end.
		*switches*) truth="between($switched - 20; $switched + 20)" ;;
		*peer*) truth="near($(jq -s -L "$ROOT/tests/live" "include \"checks\"; $WORDS $written" "$HERE/peer"); ${truth#*peer})" ;;
		*unknown*) truth=true ;;
		*) truth=". == $truth" ;;
		esac
		echo "$tool: $(show "$WORDS [($written), summary.lost_by]"), where $truth"
		check "$WORDS ($written) + summary.lost | $truth" "$WORDS $also" || failed=1
	done 5<&0 </dev/null
	[ -z "${failed-}" ]
}

# bats test_tags=exact
@test "tcplife, tcpstates and tcpconnect count each loss once" {
	BY=--tree each_adds_up <<-'END'
		tcplife;    1 tcp-crowd 20 5; 200;  written; table_full and (events | every(.comm == "work"))
		tcpstates;  1 tcp-crowd 20 5; 1001; written; table_full and note("table of owners")
		tcpconnect; 1 tcp-fail 10 50; 61;   written; table_full
	END
}

# bats test_tags=exact
@test "the other TCP tools count each loss once, or say that they cannot" {
	host_only 'this starts many tools'
	each_adds_up <<-'END'
		tcpconnlat;   1 tcp-crowd 20 50; 1000; written;                        ring_full
		tcpaccept;    1 tcp-crowd 20 50; 1000; written;                        ring_full
		tcptop -i 60; 1 tcp-crowd 20 5;  200;  counted(.tx_bytes + .rx_bytes); table_full and note("one loss")
		tcpretrans;   1 tcp-fail 20 0;   20;   written;                        table_full
		tcpdrop;      1 tcp-fail 20 0;   40;   written;                        note("table of owners")
		tcpdrop;      1 tcp-crowd 20 1;  unknown; written;                     note("missed and not counted")
		tcpconnlat 9000; 1 tcp-fail 10 1; unknown; written;                    note("quicker than the minimum")
	END
}

@test "without a scope, a socket that finds no room still has its records" {
	host_only 'this starts many tools'
	BY=--pid-netns each_adds_up <<-'END'
		tcplife;   1 tcp-crowd 20 5;  200;   written; lossless and note("table of owners") and (events | any(.comm == "[unknown]"))
		tcpstates; 1 tcp-crowd 20 50; 10001; written; ring_full and (table_full | not) and note("no duration")
	END
}

# bats test_tags=exact
@test "the tools that time a task's calls count each loss once" {
	each_adds_up <<-'END'
		fsdist;                       8 repeat read 100; 800; count;           table_full and note("is an estimate")
		syscount -L --syscall getppid; 8 getppids 100;   800; counted(.count); table_full
		futexctn -s;                  8 repeat wait 10;  80;  count;           table_full
	END
}

# bats test_tags=exact
@test "the tools that have only a ring buffer count each loss once" {
	host_only 'this starts many tools'
	BY=--tree each_adds_up <<-'END'
		opensnoop;        8 opens 200 /dev/null; 1600; written; ring_full
		opensnoop -n w;   8 opens 200 /dev/null; 1600; written; ring_full and note("its pattern")
		statsnoop;        8 repeat stat 200;     1600; written; ring_full
		syncsnoop;        8 repeat sync 200;     1600; written; ring_full
		mountsnoop;       8 repeat mount 100;    800;  written; ring_full
		sigsnoop;         8 repeat signal 200;   1600; written; ring_full
		execsnoop;        1 repeat spawn 620;    620;  written; ring_full
		exitsnoop;        1 repeat spawn 850;    850;  written; ring_full
	END
}

@test "the tools for files, calls and memory count each loss once, or say that they cannot" {
	host_only 'this starts many tools'
	each_adds_up <<-'END'
		filelife;         1 repeat create 999;   999;  written; ring_full and note("unlink or rename")
		fsslower 0;       8 repeat read 400;     3200; written; ring_full and table_full
		fileslower 0;     8 repeat read 400;     3200; written; ring_full and table_full
		gethostlatency;   8 repeat look-up 200;  1600; written; ring_full and table_full
		syssnoop --syscall getppid;   8 failed-calls 400; 3200; written; ring_full and table_full
		syssnoop --syscall rmdir;     8 failed-calls 400; 3200; written; ring_full and table_full
		syssnoop --failed;            8 failed-calls 400; 3200; written; ring_full and table_full
		syscount -P --syscall rmdir;  8 failed-calls 400; 3200; counted(.count); lossless
		filetop -i 60;                8 repeat read 400;  3200; counted(.reads); lossless and note("\\[other]")
		memleak -i 600 -o 0 -z 777 -Z 777; 1 leak 100;         100;  stacks | value / 777; table_full and note("freed since")
	END
}

# bats test_tags=exact
@test "the scheduler tools count each loss once" {
	host_only 'this starts many tools'
	each_adds_up <<-'END'
		runqlat -L;   8 naps 400 1; switches; count;          table_full
		cpudist -L;   8 naps 400 1; switches; count;          table_full
		cpudist -O;   8 naps 400 1; switches; count;          table_full
		runqslower 0; 8 naps 400 1; switches; written;        table_full and ring_full
		threadtime;   8 naps 400 1; switches; counted(.runs); table_full
	END
}

@test "capable counts each loss once" {
	"$BPFLIGHT" capable --duration 1ms -p $$ >out 2>err || skip "$(head -n 1 err)"
	each_adds_up <<-'END'
		capable; 8 privileged-calls 400; 3200; written; ring_full
	END
}

@test "klockstat counts each loss once" {
	grep -qa btf_trace_contention_begin /sys/kernel/btf/vmlinux || skip 'this kernel has no contention_begin'
	# The threads also meet at other locks, where a task without state has no sure count.
	each_adds_up <<-'END'
		klockstat; 1 terminal-readers 60; peer 0.2; counted(.waits); table_full
	END
}

@test "drsnoop counts each loss once" {
	host_only 'this reads much'
	new_filesystem ext4
	truncate -s 192M data
	new_memory_cgroup 16M
	each_adds_up <<-END
		drsnoop; 6 read-anew $PWD/data; peer 0; written; table_full
	END
}

@test "cachetop sums the processes that find no room as [other], and readahead says when it has forgotten pages" {
	new_filesystem ext4
	truncate -s 4M data ahead
	cat data >/dev/null
	trace cachetop -i 600 --map-size 2 -- sh -c 'for i in 1 2 3 4 5 6; do "$0" read-file data 65536; done' "$WORK"
	check lossless 'rows | total(.hits) | between(6 * 1024; 7 * 1024)' 'note("\\[other]")'
	trace readahead --map-size 16 -- "$WORK" read-ahead ahead 1000 1000 0
	check 'note("forgotten")' 'rows[0] | .read_pages >= 1000 and .unused_pages > 500'
}

@test "cputhrottle says that it cannot count its losses exactly" {
	host_only 'this needs more time than the quota gives under emulation'
	new_limited_cgroup
	each_adds_up <<-'END'
		cputhrottle; 8 repeat stat 10000; unknown; counted(.stalls); note("is an estimate")
	END
}

@test "cachestat says when it has forgotten pages" {
	new_filesystem ext4
	truncate -s 32M first second
	trace cachestat -i 600 -- "$WORK" read-file first 65536
	check 'note("forgotten") | not'
	trace cachestat -i 600 --map-size 1 -- "$WORK" read-file second 65536
	check 'note("forgotten")'
}
