# Twins whose code lies at the same offsets, for the tests of the unwinder's caches.

test-programs: $(foreach twin,a b,$(BUILD)/tests/recurring-$(twin) $(BUILD)/tests/librecurring-$(twin).so)

RECURRING_FLAGS = $(WORKLOAD_FLAGS) -fno-stack-clash-protection -fno-ipa-icf -fno-ipa-sra -fno-ipa-cp -DNAME=in_$*

$(BUILD)/tests/recurring-%: tests/workloads/recurring.c
	@mkdir -p $(@D)
	$(call QUIET,CC) gcc $(RECURRING_FLAGS) -o $@ $<

$(BUILD)/tests/librecurring-%.so: tests/workloads/recurring.c
	@mkdir -p $(@D)
	$(call QUIET,CC) gcc $(RECURRING_FLAGS) -DLIBRARY -shared -fPIC -o $@ $<
