# The programs that the tests of the probe tools trace.

PROBED := $(addprefix $(BUILD)/tests/,probed thrower grower libplugin.so libplugin-padded.so)
test-programs: $(PROBED)

$(BUILD)/tests/libversioned.so: tests/workloads/versioned.c
	@mkdir -p $(@D) && echo 'V1 { local: versioned_*; }; V2 {} V1;' >$@.map
	$(call QUIET,CC) $(CC) $(WORKLOAD_FLAGS) -shared -fPIC -s -Wl,--version-script=$@.map -o $@ $<

$(BUILD)/tests/libplugin.so $(BUILD)/tests/libplugin-padded.so: tests/workloads/plugin.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(WORKLOAD_FLAGS) -shared -fPIC -fcf-protection=none $(if $(findstring padded,$@),-DPADDING) -o $@ $<

$(BUILD)/tests/probed: tests/workloads/probed.c tests/workloads/work_spans.h $(BUILD)/tests/libversioned.so
	$(call QUIET,CC) gcc $(WORKLOAD_FLAGS) -o $@ $< -L$(@D) -lversioned '-Wl,-rpath,$$ORIGIN'

$(BUILD)/tests/thrower: tests/workloads/thrower.cpp
	@mkdir -p $(@D)
	$(call QUIET,CXX) g++ -std=c++17 -O2 $(WARNINGS) -o $@ $<

$(BUILD)/tests/grower: tests/workloads/grower.go
	@mkdir -p $(@D)
	$(call QUIET,GO) . tests/cache.sh && GOCACHE=$$CACHE/go GOPATH=$$CACHE/go GOARCH=$(patsubst x86,amd64,$(ARCH)) CGO_ENABLED=0 \
		go build -ldflags=-s -o $@ $<

arm64-programs: $(BUILD)/tests/portable-probed $(BUILD)/tests/grower

# The header of USDT probes serves every architecture, but is installed for this machine's alone.
$(BUILD)/tests/portable-probed: tests/workloads/probed.c tests/workloads/work_spans.h $(BUILD)/tests/libversioned.so
	$(call QUIET,CC) $(CC) $(WORKLOAD_FLAGS) -mbranch-protection=standard -idirafter /usr/include/$(shell uname -m)-linux-gnu \
		-o $@ $< -L$(@D) -lversioned '-Wl,-rpath,$$ORIGIN' $(CROSS_LINK)
-include tests/workloads/conventions.mk
-include tests/workloads/functions.mk
-include tests/workloads/graphed.mk
-include tests/workloads/recurring.mk
-include tests/workloads/typed.mk
