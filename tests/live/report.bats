#!/usr/bin/env bats
# Saved profiles and the formats for stacks.
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

HOST_ONLY='this does not depend on the kernel'

sample() {
	cat <<-'END'
		app;main;parse;read_[k] 10
		app;main;parse 30
		app;main;render;draw text_[j] 55
		app;main;walk_[p];walk_[p] 5
	END
}

pprof() { HOME=$HERE GOCACHE=$CACHE/go go tool pprof "$@"; }

@test "Go's pprof reads a profile, with its mappings and build ids, and report reads it back" {
	"$BPFLIGHT" profile -F 499 -o cpu.pb.gz -- "$WORK" spin 500
	pprof -top cpu.pb.gz | grep -A1 'flat%' | grep -q ' leaf$'
	id=$(readelf -n "$WORK" | awk '/Build ID/ {print $3}')
	pprof -raw cpu.pb.gz >raw
	grep -qE "$WORK $id \[FN\]" raw
	grep -q 'Period: 2004008' raw
	"$BPFLIGHT" report -f cpu.pb.gz | grep -qE '^work;_start;.*;outer;middle;leaf [0-9]+$'
	# What pprof itself writes is another tool's encoding of the same thing.
	pprof -proto -output theirs.pb.gz cpu.pb.gz
	diff <("$BPFLIGHT" report -f cpu.pb.gz) <("$BPFLIGHT" report -f theirs.pb.gz)
}

@test "a frame name with ; and spaces stays one frame" {
	"$BPFLIGHT" profile -U -F 499 -o cpu.folded -- "${CONTAINED_WORK[@]}" jit 200 'Lfoo/Bar;::run (int a; int 2) 7'
	grep -qF ';jit;Lfoo/Bar\x3b::run (int a\x3b int 2) 7;leaf ' cpu.folded
	"$BPFLIGHT" report --json cpu.folded >out
	check 'stacks | any(.user | any(.name == "Lfoo/Bar;::run (int a; int 2) 7"))'
	"$BPFLIGHT" report -f cpu.folded | diff - cpu.folded
}

@test "report ranks by self and total, counts recursion once, and needs no privileges" {
	sample >a.folded
	drop_privileges
	"${LAUNCHER[@]}" "$BPFLIGHT" report --json --top 10 a.folded >out
	check 'rows | map([.function, .self, .total]) == [["draw text", 55, 55], ["parse", 30, 40], ["read", 10, 10],
		["walk", 5, 5], ["app", 0, 100], ["main", 0, 100], ["render", 0, 55]]'
	"${LAUNCHER[@]}" "$BPFLIGHT" report - <a.folded | sed -n 2p | grep -qE '^ +55.00 +55.00 +55 +55 .*draw text$'
}

@test "report converts without loss, and merges files of both formats" {
	sample >a.folded
	"$BPFLIGHT" report -o a.pb.gz a.folded
	"$BPFLIGHT" report -fa a.pb.gz | sort | diff - <(sample | sort)
	gzip -k a.folded
	"$BPFLIGHT" report -f a.folded a.pb.gz a.folded.gz | sort | diff - <(sample | awk '{$NF *= 3} 1' | sort)
	"$BPFLIGHT" report --folded-unit us -o time.pb.gz a.folded
	refused 1 'counts samples, but the files before it count ns' report time.pb.gz a.pb.gz
}

@test "--diff compares shares" {
	sample >before.folded
	printf 'app;main;parse 150\napp;main;render;draw text_[j] 50\n' >after.folded
	"$BPFLIGHT" report --diff --json before.folded after.folded >out
	check 'rows[:2] | map([.function, .self_percent_before, .self_percent, .self_percent_change]) ==
		[["parse", 30, 75, 45], ["draw text", 55, 25, -30]]'
	"$BPFLIGHT" report --diff -f before.folded after.folded | grep -qx 'app;main;parse 30 150'
	refused 2 'two files' report --diff before.folded
}

@test "CRLF, a BOM, UTF-16, blank lines and banners change nothing" {
	sample >clean
	{ printf '\xef\xbb\xbf'; sample | sed 's/$/\r/'; } >windows
	{ printf '\xff\xfe'; iconv -t UTF-16LE clean; } >wide
	{
		echo 'Sampling at 49 Hertz of PID 12'
		echo 'Profile of web1'
		echo '^C'
		sample | sed G
		echo 'bpflight: 99.0% of 100 user stacks are complete; 1 were truncated at --max-depth'
	} >noisy
	"$BPFLIGHT" report -f clean >wanted
	[ "$(wc -l <wanted)" = 4 ]
	for file in windows wide noisy; do
		"$BPFLIGHT" report -f $file | diff - wanted
	done
}

@test "anything else is refused with its line number, and writes nothing" {
	for line in 'no value here' 'a;b 1,5' 'a;b -3' 'a;b 99999999999999999999'; do
		{ sample; echo "$line"; } >bad
		refused 1 '^bpflight: bad: line 5: ' report -o never.html bad
	done
	[ ! -e never.html ]
	refused 1 'line 1:' report /etc/passwd
	sample | "$BPFLIGHT" report --format pprof - | head -c 100 >short.pb.gz
	refused 1 'is truncated or damaged' report short.pb.gz
	refused 1 'cannot read missing' report missing
}

@test "the SVG's boxes are as wide as their values" {
	sample | "$BPFLIGHT" report -o a.svg -
	xmllint --noout a.svg
	grep -qE '<title>parse \(40 samples, 40.00%\)</title><rect x="10.0" .* width="471.5"' a.svg
}
