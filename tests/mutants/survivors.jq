# The report, from the verdicts of tests/mutants/judge. Its last line says whether the aim is met.
def titles: {longer: "times x 1000", shorter: "times / 1000", doubled: "counts x 2", empty: "empty output", scope: "scope ignored"};
def applies($name): any(.applies[]; . == $name);
def catches($name): any(.caught[]; . == $name);
def merge: {test: .[0].test, tool: .[0].tool, applies: [.[].applies[]], caught: [.[].caught[]]};

# A test that reads a time must catch the change in each tool whose times it reads.
def timed_tests($name):
	map(select(catches("longer") or catches("shorter") or catches("negated")))
	| group_by(.test) | map({name: .[0].test, killed: all(catches($name))});
def by(key; $name): group_by(key) | map(merge | select(applies($name)) | {name: key, killed: catches($name)});

map(select(.failed).test) as $failed
| map(select(.failed | not) | if applies("scope") then .tool = (.tool | split(",")[]) else . end)
| group_by([.test, .tool]) | map(merge)
| [(("longer", "shorter") as $name | {$name, of: "timed tests", all: timed_tests($name)}),
	{name: "empty", of: "tests", all: by(.test; "empty"), optional: true},
	((titles | keys_unsorted[]) as $name | {$name, of: "tools", all: (map(select(.tool | contains(",") or endswith("many-notes") | not)) | by(.tool; $name))})]
| map(.survivors = (.all | map(select(.killed | not).name)))
| (.[] | "\(titles[.name]): caught in \((.all | length) - (.survivors | length)) of \(.all | length) \(.of)", "    " + .survivors[]),
	($failed | unique[] | "fails with no mutant: " + .),
	if $failed == [] and all(.all != [] and (.optional or .survivors == [])) then "passed" else "failed" end
