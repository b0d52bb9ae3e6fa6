#!/usr/bin/env bats
# The package's services under systemd, with their hardening, beside Debian's redis and node_exporter.
# shellcheck source=tests/systemd/systemd.bash
. "$BATS_TEST_DIRNAME/systemd.bash"

UNITS=(bpflight-export bpflight-recorder)

setup_file() { install_package; }

# override UNIT SETTING...
override() {
	mkdir -p "/run/systemd/system/$1.service.d"
	printf '%s\n' '[Service]' "${@:2}" >"/run/systemd/system/$1.service.d/test.conf"
	systemctl daemon-reload
}

# transient NAME [systemd-run options] COMMAND...: a service that ends with the test, as $pid.
transient() {
	systemd-run --quiet --collect --service-type exec --unit "$@"
	defer systemctl stop "$1"
	pid=$(property "$1" MainPID)
}

status_of() { awk -v key="$2:" '$1 == key {print $2}' "/proc/$(property "$1" MainPID)/status"; }

scrape() { curl -fsS 'http://127.0.0.1:9100/metrics?collect[]=textfile' >scraped; }
scraped() { scrape && grep -qE "$1" scraped; }
exporting() { [ -s "$TEXTFILES/bpflight.prom" ]; }
# Sets $count. Polling with programs would load the guest, and the recorder would tell of that.
count_signal_snapshots() {
	local all=("$SNAPSHOTS"/*-signal)
	[ -e "${all[0]}" ] && count=${#all[@]} || count=0
}
has_signal_snapshots() { count_signal_snapshots && [ "$count" = "$1" ]; }
# It writes its metrics once it is tracing.
RECORDER_OPTIONS="OPTIONS=--metrics $TEXTFILES/bpflight-recorder.prom"
recording() { [ -s "$TEXTFILES/bpflight-recorder.prom" ]; }

take_snapshot() {
	count_signal_snapshots
	systemctl kill --signal USR1 --kill-whom main bpflight-recorder
	eventually has_signal_snapshots $((count + 1))
}

@test "installing the package starts and enables nothing" {
	for unit in "${UNITS[@]}"; do
		[ "$(property "$unit" LoadState) $(property "$unit" UnitFileState) $(property "$unit" ActiveState)" = 'loaded disabled inactive' ]
	done
}

@test "--unit finds a service, a template's instance, a scope and a slice, and leaves the others out" {
	mkfifo gate{1,2,3}
	opens='read -r line <"$0" && exec /opt/work opens "$1" /missing'
	transient web@one --slice shop sh -c "$opens" "$HERE/gate1" 100
	transient web@two --slice shop sh -c "$opens" "$HERE/gate2" 20
	background systemd-run --quiet --scope --unit job sh -c "$opens" "$HERE/gate3" 3
	eventually systemctl -q is-active job.scope
	tracers=()
	for unit in web@one shop.slice job.scope; do
		TO=$unit start opensnoop -x --json --unit $unit
		tracers+=("$tracer")
	done
	for gate in gate?; do echo >"$gate"; done
	all_ended() { ! systemctl -q is-active web@one web@two job.scope; }
	eventually all_ended
	for tracer in "${tracers[@]}"; do stop; done
	opened() {
		cp "$1" out
		check lossless "events | map(select(.path == \"/missing\")) | group_by(.systemd_unit) | map([.[0].systemd_unit, length]) == $2"
	}
	opened web@one '[["web@one.service", 100]]'
	opened shop.slice '[["web@one.service", 100], ["web@two.service", 20]]'
	opened job.scope '[["job.scope", 3]]'
	refused 1 "no running unit matches 'web@one'" opensnoop --unit web@one
}

@test "--unit has the stacks and calls of Debian's redis, which runs confined" {
	redis=$(property redis-server MainPID)
	trace offcputime -U --unit redis-server --duration 2
	check "stacks | every(.pid == $redis and .systemd_unit == \"redis-server.service\")" \
		'complete_share(";aeMain;"; "^;_start;.*;main;aeMain;") == 1'
	start funccount --json --unit redis-server redis-check-rdb:pingCommand
	redis-cli -r 25 ping >said
	stop
	check lossless 'rows | map(.count) == [25]'
}

@test "export's service has two capabilities, node_exporter serves its metrics, and they go when it stops" {
	service export
	eventually scraped '^bpflight_export_up'
	[ "$(grep '^bpflight_export_up' scraped | xargs)" = "$(printf 'bpflight_export_up{tool=%s} 1\n' biolatency cputhrottle runqlat | xargs)" ]
	dd if=/dev/vda of=/dev/null bs=4k count=50 iflag=direct status=none
	eventually scraped '^bpflight_biolatency_seconds_count\{disk="vda"\} ([5-9][0-9]|[0-9]{3,})$'
	grep -qx 'node_textfile_scrape_error 0' scraped
	[ "$(status_of bpflight-export CapEff)" = 000000c000000000 ]
	[ "$(status_of bpflight-export Seccomp)" = 2 ]
	systemctl stop bpflight-export
	[ "$(property bpflight-export Result)" = success ]
	run ! scraped '^bpflight'
}

@test "export's service takes its settings, names units, and writes to another directory" {
	mkdir -p /srv/metrics
	override bpflight-export ReadWritePaths=/srv/metrics
	service export "OUTPUT=/srv/metrics/b.prom
TOOLS=\"-i 1 --origin 'runqlat --cgroups' cputhrottle 'opensnoop -x -n work --count-by systemd_unit,path'\""
	has() { grep -qsE "$1" /srv/metrics/b.prom; }
	eventually has '^bpflight_export_up'
	systemd-run --quiet --wait --unit brief -p DynamicUser=yes /opt/work opens 70 /missing
	transient limited -p CPUQuota=10% /opt/work compete 2 100000
	eventually has '^bpflight_runqlat_seconds_count.*systemd_unit="redis-server.service"'
	eventually has '^bpflight_cputhrottle_throttled_seconds_total.*limited.service'
	eventually has '^bpflight_opensnoop_events_total.*systemd_unit="brief.service",path="/missing"\} 70$'
	systemctl stop bpflight-export
	[ ! -e /srv/metrics/b.prom ]
}

@test "a service with a mistake in its settings fails, and is not started again and again" {
	service export 'TOOLS=no-such-tool'
	service recorder 'OPTIONS=--no-such-option'
	has_ended() { [ "$(property "$1" ExecMainStatus)" = 2 ]; }
	for unit in "${UNITS[@]}"; do
		eventually has_ended "$unit"
		eventually systemctl -q is-failed "$unit"
	done
}

@test "the recorder's service takes a snapshot that is asked for while it starts" {
	service recorder "$RECORDER_OPTIONS"
	take_snapshot
	[ "$(property bpflight-recorder NRestarts)" = 0 ]
	"$BPFLIGHT" report "$SNAPSHOTS" | grep -- -signal
	[ "$(stat -c %a "$SNAPSHOTS")" = 700 ]
	eventually scraped '^bpflight_recorder_snapshots_total\{kind="signal"\} 1$'
}

@test "the recorder's service explains a confined service's fault, with its stacks, and its hardening hides nothing" {
	transient isolated -p PrivateNetwork=yes sleep 900
	override bpflight-recorder Slice=watched.slice
	systemctl start watched.slice
	TO=calls start syscount --json --unit watched.slice -x --breakdown
	service recorder "$RECORDER_OPTIONS"
	eventually recording
	transient limited -p CPUQuota=20% -p DynamicUser=yes /opt/on-glibc 100000
	open_snapshot_of cpu-throttling "$SNAPSHOTS"
	check "findings | any(.kind == \"cpu-throttling\" and .subject.pid == $pid and .subject.limit_cgroup == \"/system.slice/limited.service\")" \
		"records(\"hot_function\") | any(.pid == $pid and (.function | test(\"^[a-z_]+ .in libc.so.6\")))" \
		'records("tool") | every(.skipped == null)' \
		'records("check") | map(select(.status == "unchecked") | .kind) == ["syscall-errors"]' \
		'note("CAP_|not permitted|denied") | not'
	[ -s "$snapshot/timeline.pftrace" ]
	stop
	mv calls out
	# systemd's filters answer with EPERM or ENOSYS. Without clone3, glibc uses clone.
	show 'rows[] | [.comm, .syscall, .error, .count]'
	check lossless 'rows | any(.error == "ENOENT")' 'rows | none(.error == "EPERM" or (.error == "ENOSYS" and .syscall != "clone3"))'
}

@test "both services survive a restart, a crash and an upgrade, and purging leaves only the snapshots" {
	for unit in "${UNITS[@]}"; do override "$unit" RestartSec=1; done
	service export
	service recorder
	eventually exporting
	take_snapshot
	# survive COMMAND...: each is then another process of the installed file, and works.
	survive() {
		local before
		before=" $(systemctl show --value -p MainPID "${UNITS[@]}" | xargs) "
		is_new() { pid=$(property "$1" MainPID) && [[ $pid != 0 && $before != *" $pid "* ]]; }
		"$@"
		for unit in "${UNITS[@]}"; do eventually is_new "$unit"; done
		eventually exporting
		for unit in "${UNITS[@]}"; do
			[ "/proc/$(property "$unit" MainPID)/exe" -ef "$BPFLIGHT" ]
			systemctl -q is-enabled "$unit"
		done
		take_snapshot
	}
	survive systemctl restart "${UNITS[@]}"
	survive systemctl kill --signal KILL "${UNITS[@]}"
	survive dpkg --install "$OUT/later.deb"
	has_signal_snapshots 4

	systemctl stop bpflight-export
	dpkg --install "$OUT/later.deb"
	[ "$(property bpflight-export ActiveState)" = inactive ]
	systemctl start bpflight-export
	eventually exporting

	defer install_package
	dpkg --purge bpflight
	run ! pgrep -x bpflight
	has_signal_snapshots 4
	[ "$(find /etc/systemd /usr/lib/systemd /usr/bin /usr/libexec "$TEXTFILES" -name '*bpflight*')" = '' ]
}
