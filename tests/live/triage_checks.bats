#!/usr/bin/env bats
# What triage says of its own checks, in a report and in its page. tests/unit has the rules.
HOST_ONLY='this does not depend on the kernel'
# shellcheck source=tests/live/triage.bash
. "$BATS_TEST_DIRNAME/triage.bash"

# Both of these print "NAME NUMBER", with times in nanoseconds.
thresholds_in_header() {
	perl -ne '
		next unless my ($name, $value) = /^#define (?!NEVER_CRITICAL)(\w+) (.*?)\s*(?:\/\*.*)?$/;
		$value =~ s/NS_PER_(US|MS|SEC)/{ US => 1e3, MS => 1e6, SEC => 1e9 }->{$1}/e;
		if ($value =~ /\{ (\w+), (\w+) \}/) {
			print "$name.warning $1\n", $2 eq "NEVER_CRITICAL" ? "" : "$name.critical $2\n";
		} else {
			print "$name ", eval($value), "\n";
		}' "$ROOT/tools/triage/thresholds.h" | sort
}

# A number in the table that has no name gets the name "unmarked".
thresholds_in_page() {
	perl -ne '
		%ns = ("µs" => 1e3, ms => 1e6, s => 1e9);
		print "$3 ", ($1 =~ tr/,//dr) * ($ns{$2} // 1), "\n" while s/(\d[\d,]*)(?:%| (µs|ms|s))?<!-- (\S+) -->//;
		print "unmarked $1\n" if /^\|.*?\b(\d+)/' "$(find "$ROOT/docs" -name triage.md)" | sort -u
}

@test "triage's page states every threshold as thresholds.h has it" {
	thresholds_in_header >header
	grep -qx 'STUCK_NS [0-9]\{10,\}' header
	thresholds_in_page | diff header -
}

@test "a check whose tool ran out of room is partial, in JSON, in text and on the page" {
	local crowd=(--map-size 16 -- sh -c 'for n in $(seq 40); do WORK_COMM=brief$n "$0" spin 1; done' "$WORK")
	trace triage "${crowd[@]}"
	check 'records("tool") | any(.name == "threadtime" and .lost > 0)' \
		'records("check") | any(.kind == "lock-contention" and .status == "partial" and .by == "threadtime")' \
		'records("check") | any(.kind == "oom-kill" and .status == "healthy" and .by == "oomkill")'
	"$BPFLIGHT" triage "${crowd[@]}" >out
	tr -s ' \n' ' ' <out | grep -qE ' partial [a-z -]*lock-contention'
	"$BPFLIGHT" triage -o incident.html "${crowd[@]}"
	grep -qE '^  partial +[a-z -]*lock-contention' incident.html
}
