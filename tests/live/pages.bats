#!/usr/bin/env bats
# The flame graph and incident pages, in Chromium; tests/browser has what is done to them. And the SVG's limits.
HOST_ONLY='this does not depend on the kernel'
# shellcheck source=tests/live/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

MADE=$BUILD/tests/made-page

browse() {
	local status=0
	"$ROOT/tests/browser/run" "$@" || status=$?
	[ $status != 77 ] || skip 'npm could not fetch playwright-core'
	return $status
}

write_plain() {
	"$BPFLIGHT" report -o plain.html - <<-'END'
		app;main;parse;read_[k] 10
		app;main;parse 30
		app;main;render;draw text_[j] 55
		app;main;walk_[p];walk_[p] 5
		app;</script><img src=x onerror=document.title=1> 100
	END
}

deep() { echo 'app;wide 950'; echo "app;$(seq -s';' -f f%g 3000) 50"; }

write_sides() {
	printf 'app;grown 20\napp;shrunk 50\napp;gone 30\n' >before.folded
	printf 'app;grown 60\napp;shrunk 37\napp;rare 3\n' >after.folded
}

@test "a click or a tap gives a frame's figures and zooms, a search counts what is in view, and a name cannot run" {
	write_plain
	browse flame pointer
}

@test "the address holds the flame graph's view, for Back, Forward and others" {
	write_plain
	browse flame history
}

@test "the keys select, zoom and step out of frames, and walk the table" {
	write_plain
	browse flame keys
}

@test "the page ranks functions, callers, callees and lines, by process and thread, and without native frames" {
	"$MADE" timed >timed.html
	browse flame tables
}

@test "a range of the heat map redraws the graph, and a long run says that its times are coarse" {
	write_plain
	"$MADE" timed >timed.html
	"$MADE" many 2000 86400 >long.html
	browse flame time
}

@test "past two million samples the page's cells grow, and every sample stays in its place" {
	"$MADE" timed 11000 >long.html
	sed -n '/^{"caption"/,/}$/p' long.html >data
	jq -e '.cellNs == 8e7 and (.caption[0] | test("^2200100 samples; times are coarsened to 80.0 ms"))' data
	jq -e '.samples as $all | [0, 2] | map([$all[range(.; $all | length; 3)]] | add) == [137500, 2200100]' data
}

@test "the graph is dark on request, prints as boxes, opens on its wide part, and shows a diff in points" {
	write_plain
	deep | "$BPFLIGHT" report -o deep.html -
	deep | "$BPFLIGHT" report -o deep.svg -
	write_sides
	"$BPFLIGHT" report --diff -o diff.html before.folded after.folded
	browse flame looks
}

@test "profile's page has its hottest function and a heat map" {
	"$BPFLIGHT" profile -F 499 -o traced.html -- "$WORK" spin 300
	browse flame traced
}

@test "an SVG merges what is too thin to see, cuts what is too deep, and says so" {
	{ echo 'app;wide 10000'; seq -f 'app;thin%g;a;b;c 1' 10000; } | "$BPFLIGHT" report -o thin.svg -
	[ "$(grep -c '<g>' thin.svg)" = 4 ]
	grep -qF '<title>[frames too thin to draw] (10000 samples, 50.00%)</title><rect x="10.0"' thin.svg
	seq -f "app;%g;$(seq -s';' 200) 1" 1000 | "$BPFLIGHT" report -o many.svg -
	[ "$(grep -c '<g>' many.svg)" -le 50000 ]
	[ "$(grep -cF '<title>[deeper frames] (1 sample' many.svg)" = 1000 ]
	grep -qE '>Stacks are cut after [0-9]+ frames' many.svg
	xmllint --noout thin.svg many.svg
}

@test "an SVG of a diff names both files, and colours by the change in points" {
	write_sides
	"$BPFLIGHT" report --diff -o diff.svg before.folded after.folded
	grep -q 'before.folded, 100 samples.*after.folded, 100 samples' diff.svg
	grep -qE '<title>grown .*\+40.00 points.* fill="#f[0-9a-f]5[0-9a-f]{3}"' diff.svg
	grep -qE '<title>rare .*\+3.00 points.* fill="#e[0-9a-f]e[0-9a-f]{3}"' diff.svg
}

@test "a snapshot's page has its verdict, chain, changes, trigger and timeline, even charts, and no idle thread" {
	"$MADE" incident >made.html
	browse incident made
}

@test "triage's page stands alone, and shows real findings, tables, heat maps and both flame graphs" {
	new_loop
	WORK_COMM=$HOSTILE "$BPFLIGHT" triage -o incident.html -- sh -c \
		'"$0" opens 100000 missing; "$0" naps 5 50000; "$0" spin 400; dd if="$1" of=/dev/null iflag=direct count=500 status=none' "$WORK" "$device"
	browse incident traced
}
