# What the tests' jq filters can use. The input is an array of every record.
def records($type): map(select(.type == $type));
def events: records("event");
def hists: records("hist");
def stacks: records("stack");
def rows: records("row");
def findings: records("finding");
def summary: .[-1];
def total(f): map(f) | add // 0;
def count: hists | total(.count);
def value: total(.value);
# all() is true of an empty array. These two say which is meant.
def every(f): length > 0 and all(f);
def none(f): any(f) | not;
def between($low; $high): . >= $low and . <= $high;
def near($truth; $share): between($truth * (1 - $share); $truth * (1 + $share));
def note($pattern): summary.notes | any(test($pattern));
def lossless: summary.lost == 0;
# Some hosts' kernels skip a tracepoint now and then. That must be rare, and counted, though only
# a later event of the same thread or request can reveal it. The guests' kernels never do.
def accounted($truth):
	if $ENV.IN_GUEST then count == $truth and lossless
	else ($truth - count - summary.lost | between(0; 2)) and summary.lost <= $truth / 20 end;
def slack: if $ENV.IN_GUEST then 0 else summary.lost + 2 end;
def only_unmatched: summary.lost == summary.lost_by.unmatched;

# Times in nanoseconds that owe nothing to the tool, to bound its own with.
# From just before the last tool was launched until this check.
def elapsed: $ENV.ELAPSED | tonumber;
# The spans of this name that `clocked` workloads or `timed` measured since that launch.
def spans($name):
	$ENV.SPANS | split("\n") | map(fromjson | select(.name == $name))
	| if length > 0 then . else error("nothing measured a span named \($name)") end;
def spent($name): spans($name) | total(.sum);
def longest($name): spans($name) | map(.max) | max;
# For a time whose share of a measured one depends on the load. Off by 1,000 either way, it fails.
def part_of($whole): between($whole / 900; $whole);
# Of fio's JSON: the time of all its reads and writes. Its clock is calibrated, and may be a little slow.
def fio_ns: .jobs[0] | [.read, .write] | 1.02 * total(.lat_ns.mean * .total_ios);

# A stack's names from the root, as ";main;leaf;".
def path: ";" + (.user | map(.name) | join(";")) + ";";
def kernel_path: ";" + (.kernel | map(.name) | join(";")) + ";";
def through($pattern): stacks | map(select(path | test($pattern)));
# Of the value of all stacks through $anchor, the share that is complete and matches $pattern.
def complete_share($anchor; $pattern):
	through($anchor) | if value == 0 then 0 else (map(select(.complete and (path | test($pattern)))) | value) / value end;
def complete_share: summary.stacks | del(.exec, .exit) | .complete / add;
# How many values of a histogram are at least $low.
def at_least($low): .buckets | map(select(.lo >= $low)) | total(.count);
