# The program that the tests of probelat and funcgraph trace.

test-programs: $(BUILD)/tests/graphed
arm64-programs: $(BUILD)/tests/portable-graphed

$(BUILD)/tests/graphed: tests/workloads/graphed.c tests/workloads/work_spans.h
	@mkdir -p $(@D)
	$(call QUIET,CC) gcc $(WORKLOAD_FLAGS) -o $@ $<

$(BUILD)/tests/portable-graphed: tests/workloads/graphed.c tests/workloads/work_spans.h
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(WORKLOAD_FLAGS) -mbranch-protection=standard -o $@ $< $(CROSS_LINK)
