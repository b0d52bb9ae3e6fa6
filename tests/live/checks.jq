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

# A stack's names from the root, as ";main;leaf;".
def path: ";" + (.user | map(.name) | join(";")) + ";";
def kernel_path: ";" + (.kernel | map(.name) | join(";")) + ";";
def through($pattern): stacks | map(select(path | test($pattern)));
# Of the value of all stacks through $anchor, the share that is complete and matches $pattern.
def whole_share($anchor; $pattern):
	through($anchor) | (map(select(.complete and (path | test($pattern)))) | value) / ([value, 1] | max);
def complete_share: summary.stacks | del(.exec, .exit) | .complete / add;
# How many values of a histogram are at least $low.
def at_least($low): .buckets | map(select(.lo >= $low)) | total(.count);
