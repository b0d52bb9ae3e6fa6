# The programs whose functions are hard to find, count or time. The tests build other forms of them.

test-programs: $(addprefix $(BUILD)/tests/,cloned leaving leaving-lld overloaded)
arm64-programs: $(BUILD)/tests/portable-cloned $(BUILD)/tests/portable-leaving

LEAVING_FLAGS := $(WORKLOAD_FLAGS) -foptimize-sibling-calls -idirafter /usr/include/$(shell uname -m)-linux-gnu

$(BUILD)/tests/cloned: tests/workloads/cloned.c
	@mkdir -p $(@D)
	$(call QUIET,CC) gcc $(WORKLOAD_FLAGS) -O3 -foptimize-sibling-calls -o $@ $<

$(BUILD)/tests/libleaving.so: tests/workloads/leaving.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(LEAVING_FLAGS) -DLIBRARY -shared -fPIC -o $@ $<

$(BUILD)/tests/leaving: tests/workloads/leaving.c $(BUILD)/tests/libleaving.so
	$(call QUIET,CC) gcc $(LEAVING_FLAGS) -o $@ $< -L$(@D) -lleaving '-Wl,-rpath,$$ORIGIN'

$(BUILD)/tests/leaving-lld: tests/workloads/leaving.c
	@mkdir -p $(@D)/lld
	$(call QUIET,CC) gcc $(LEAVING_FLAGS) -fuse-ld=lld -DLIBRARY -shared -fPIC -o $(@D)/lld/libleaving.so $<
	$(call QUIET,CC) gcc $(LEAVING_FLAGS) -fuse-ld=lld -o $@ $< -L$(@D)/lld -lleaving '-Wl,-rpath,$$ORIGIN/lld'

$(BUILD)/tests/overloaded: tests/workloads/overloaded.cpp
	@mkdir -p $(@D)
	$(call QUIET,CXX) g++ -std=c++17 -O2 $(WARNINGS) -o $@ $<

$(BUILD)/tests/portable-cloned: tests/workloads/cloned.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(WORKLOAD_FLAGS) -O3 -foptimize-sibling-calls -mbranch-protection=standard -o $@ $< $(CROSS_LINK)

$(BUILD)/tests/portable-leaving: tests/workloads/leaving.c $(BUILD)/tests/libleaving.so
	$(call QUIET,CC) $(CC) $(LEAVING_FLAGS) -mbranch-protection=standard -o $@ $< -L$(@D) -lleaving '-Wl,-rpath,$$ORIGIN' $(CROSS_LINK)
