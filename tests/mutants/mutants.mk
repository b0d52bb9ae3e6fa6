# make mutants: which faults would the live tests miss? See docs/developers/testing.md.

UNSCOPED := $(BUILD)/mutants/unscoped
IGNORE_SCOPE = $(CC) $(HOST_FLAGS) $(LINK_FLAGS) -Wl,--wrap=bpf_map__set_initial_value -o $@ $^ $(LIBS)

.PHONY: mutants unscoped

mutants:
	@tests/install-packages build test
	@$(MAKE) --no-print-directory -j$(shell nproc) test-programs unscoped
	@BUILD=$(abspath $(BUILD)) tests/mutants/run

unscoped: $(UNSCOPED)/bpflight $(UNSCOPED)/two-tools

$(UNSCOPED)/bpflight: tests/mutants/ignore_scope.c $(OBJECTS)
	@mkdir -p $(@D)
	$(call QUIET,LINK) $(IGNORE_SCOPE)

$(UNSCOPED)/two-tools: tests/mutants/ignore_scope.c tests/workloads/two_tools.c $(filter-out %/main.o,$(OBJECTS))
	@mkdir -p $(@D)
	$(call QUIET,LINK) $(IGNORE_SCOPE)
