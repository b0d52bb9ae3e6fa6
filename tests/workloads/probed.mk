# The programs that the tests of the probe tools trace.

PROBED := $(addprefix $(BUILD)/tests/,probed thrower grower)
test-programs: $(PROBED)

$(BUILD)/tests/libversioned.so: tests/workloads/versioned.c
	@mkdir -p $(@D) && echo 'V1 { local: versioned_*; }; V2 {} V1;' >$@.map
	$(call QUIET,CC) $(CC) $(WORKLOAD_FLAGS) -shared -fPIC -s -Wl,--version-script=$@.map -o $@ $<

$(BUILD)/tests/probed: tests/workloads/probed.c $(BUILD)/tests/libversioned.so
	$(call QUIET,CC) gcc $(WORKLOAD_FLAGS) -o $@ $< -L$(@D) -lversioned '-Wl,-rpath,$$ORIGIN'

$(BUILD)/tests/thrower: tests/workloads/thrower.cpp
	@mkdir -p $(@D)
	$(call QUIET,CXX) g++ -std=c++17 -O2 $(WARNINGS) -o $@ $<

$(BUILD)/tests/grower: tests/workloads/grower.go
	@mkdir -p $(@D)
	$(call QUIET,GO) GOCACHE=$(abspath $(BUILD))/go-cache go build -ldflags=-s -o $@ $<
