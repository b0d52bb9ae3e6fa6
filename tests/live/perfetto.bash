# shellcheck shell=bash
# Reads traces with Perfetto's own trace processor. Each call starts it anew, so ask much at once.

needs_perfetto() {
	local why
	host_only 'the trace processor is too slow under emulation'
	command -v node >/dev/null || skip 'there is no node here; Debian has it in nodejs'
	why=$("$ROOT/tests/perfetto/prepare" 2>&1) || skip "$why"
}

# trace_sql TRACE SQL...: each result as CSV with a header, and an empty line between two.
trace_sql() { "$ROOT/tests/perfetto/query" "$@"; }

# trace_holds TRACE CONDITION...: the trace loads with no error in `stats`, and each SQL expression is true.
# `on_thread` is `slice` with its thread's tid, pid, comm and process, and the name of its track.
trace_holds() {
	local trace=$1 condition failed i=0
	local sql="select name || ' = ' || value as failed from stats where severity != 'info' and value"
	shift
	for condition; do sql+=" union all select '$((++i))' where not coalesce(($condition), 0)"; done
	failed=$(trace_sql "$trace" "with on_thread as (
		select s.*, tid, pid, thread.name comm, process.name process, t.name track from slice s
		join thread_track t on t.id = track_id join thread using (utid) left join process using (upid)) $sql") || return
	failed=$(tail -n +2 <<<"$failed")
	[ -n "$failed" ] || return 0
	while read -r i; do
		if [[ $i = [0-9]* ]]; then echo "not true: ${*:i:1}"; else echo "in stats: $i"; fi
	done <<<"$failed"
	false
}

# Even a trace that is cut short passes this, so count rows too.
trace_is_clean() { trace_holds "$1"; }
