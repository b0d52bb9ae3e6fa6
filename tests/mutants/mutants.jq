# Faults, as changes to a tool's JSON. The input is an array of every record.
def is_data: .type != "start" and .type != "summary";

def scale_keys(wanted; $factor):
	reduce (keys[] | select(wanted)) as $key (.; if .[$key] | type == "number" then .[$key] *= $factor else . end);
def scale_buckets(wanted; $factor): if .buckets then .buckets |= map(scale_keys(wanted; $factor)) else . end;
def scale_evidence(wanted; $factor): if .evidence then .evidence |= scale_keys(wanted; $factor) else . end;

# stat's clocks are counts of nanoseconds.
def counts_time: .event | IN("task-clock", "cpu-clock");

def scale_times($factor):
	map(scale_keys(endswith("_ns"); $factor) | scale_evidence(endswith("_ns"); $factor)
		| if .unit == "ns" then
			scale_keys(IN("value", "sum", "max", "p50", "p90", "p99", "p999", "self", "total"); $factor)
			| scale_buckets(. != "count"; $factor)
		elif counts_time then scale_keys(. == "count"; $factor)
		else . end);

def is_count:
	IN("count", "errors", "reads", "writes", "opens", "fsyncs", "creates", "unlinks", "mkdirs", "rmdirs", "hits", "misses",
		"dirties", "references", "waits", "holds", "lock_waits", "runs", "stalls", "throttled_periods", "samples",
		"processes", "exited", "bytes", "read_bytes", "write_bytes", "rx_bytes", "tx_bytes");

# A wait that is counted twice doubles its stack's value.
def double_counts:
	map(if .type == "event" then ., .
		elif counts_time then .
		else scale_keys(is_count; 2) | scale_evidence(is_count; 2) | scale_buckets(. == "count"; 2)
			| scale_keys(IN("value", "self", "total"); 2)
		end);

# "negated" is no fault to catch. Any check that reads a time fails on it, even one like `> 0`.
def mutants: "longer", "shorter", "negated", "doubled", "empty";
def mutate($name):
	if $name == "longer" then scale_times(1000)
	elif $name == "shorter" then scale_times(0.001)
	elif $name == "negated" then scale_times(-1)
	elif $name == "doubled" then double_counts
	else map(select(is_data | not)) end;
