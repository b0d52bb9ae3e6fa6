# The targets that run things. docs/developers/testing.md describes them.

GUESTS ?= 5.10 6.1 6.12 6.18
FUZZ_SECONDS ?= 600

LIBRARY_SOURCES := $(filter $(foreach part,base sys cli expr record syscall profile out sym runtime,common/$(part)/%),$(SOURCES))
LIBRARY_SOURCES += tools/probe/lib/call_tree.c
LIBRARY_SOURCES += tools/lib/socket_list.c tools/net/lib/queues.c tools/lib/snapshots.c tools/recorder/when.c
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CHECKED_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/checked/%.o)
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/checked/%.o,$(wildcard tests/unit/*.c))
FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz-%)
# Built as distributions build: optimised, and without frame pointers.
WORKLOAD_FLAGS := $(HOST_FLAGS) -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -pthread
HELPERS := $(addprefix $(BUILD)/tests/,work exec-chain exec-32 two-tools two-sinks many-notes made-page parts flight lacked-name resolve check-types types.bpf.o)

.PHONY: deps check test test-all test-programs arm64-programs unit live sanitized guest arm64 smp systemd lint toolchains kernels incidents bench record-instructions fuzz

deps:
	@tests/install-packages build

# The packages decide what the build includes, so it starts again once they are there.
run: deps
	@$(MAKE) --no-print-directory -j$(shell nproc) all
	$(BUILD)/bpflight triage $(ARGS)

BUILD_FOR_ARM64 = $(MAKE) --no-print-directory -j$(shell nproc) ARCH=arm64 BUILD=$(BUILD)/arm64 CC=aarch64-linux-gnu-gcc

SUITES_check := unit smoke
SUITES_test := unit live sanitized guest arm64
SUITES_test-all := $(SUITES_test) smp systemd
SUITES = $(or $(SUITES_$@),$@)

check test test-all unit live sanitized guest arm64 smp systemd:
	@tests/install-packages build test $(filter systemd,$(SUITES))
	@$(MAKE) --no-print-directory -j$(shell nproc) test-programs $(if $(filter sanitized,$(SUITES)),$(BUILD)/sanitized/bpflight)
	@$(if $(filter arm64,$(SUITES)),$(BUILD_FOR_ARM64) arm64-programs)
	@BUILD=$(abspath $(BUILD)) GUESTS='$(GUESTS)' DEAL=$(filter test,$@) EXHAUSTIVE=$(filter test-all,$@) tests/run $(SUITES)

lint:
	@tests/install-packages build test lint
	@$(MAKE) --no-print-directory -j$(shell nproc) BUILD=$(BUILD)$(if $(WERROR),,/strict) WERROR=1 all
	@$(MAKE) --no-print-directory -j$(shell nproc) BUILD=$(BUILD)/minimal WERROR=1 CC=$(CLANG) CFLAGS=-O1 \
		KERNEL_UNWIND=0 WITH_LIBIBERTY=0 WITH_LZMA=0 WITH_LIBDW=0 all
	@$(MAKE) --no-print-directory $(GENERATED)
	@HOST_FLAGS='$(HOST_FLAGS)' BPF_FLAGS='$(BPF_FLAGS)' tests/lint

toolchains:
	@tests/install-packages build test toolchains
	@BUILD=$(abspath $(BUILD)) MAKE='$(MAKE)' tests/toolchains

kernels:
	@tests/install-packages build test
	@$(MAKE) --no-print-directory -j$(shell nproc) all
	@$(BUILD_FOR_ARM64) static
	@BUILD=$(abspath $(BUILD)) tests/kernels docs/kernels.md

incidents:
	@tests/install-packages build test
	@$(MAKE) --no-print-directory -j$(shell nproc) all
	@BUILD=$(abspath $(BUILD)) tests/incidents/run; triage=$$?; \
		BUILD=$(abspath $(BUILD)) tests/incidents/record && exit $$triage

bench:
	@tests/install-packages build bench
	@$(MAKE) --no-print-directory -j$(shell nproc) all $(BUILD)/tests/work $(BUILD)/tests/graphed
	@tests/bench/bench.py $(BUILD) $(BENCH)

record-instructions: all $(BUILD)/tests/work
	tests/bench/count-instructions $(BUILD) >$(BUILD)/instructions.txt
	cp $(BUILD)/instructions.txt tests/bench/

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzz-%: $(BUILD)/tests/fuzz-% $(BUILD)/tests/seeds/.made
	@mkdir -p $(BUILD)/corpus/$* tests/fuzz/found/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=tests/fuzz/found/$*/ \
		$(BUILD)/corpus/$* $(BUILD)/tests/seeds/$* tests/fuzz/found/$*

test-programs: all static $(BUILD)/tests/unit $(FUZZERS) $(BUILD)/tests/seeds/.made $(HELPERS)

$(BUILD)/checked/%.o: %.c $(BUILD)/gen/flags | $(GENERATED)
	@mkdir -p $(@D) $(BUILD)/tests
	$(call QUIET,CC) $(CLANG) $(HOST_FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(BUILD)/checked/common/out/html.o $(BUILD)/checked/common/out/incident_page.o: $(PAGE_PARTS)
$(foreach rule,$(embedders),$(eval $(BUILD)/checked/$(rule)))

$(BUILD)/sanitized/bpflight: $(SOURCES:%.c=$(BUILD)/checked/%.o)
	@mkdir -p $(@D)
	$(call QUIET,LINK) $(CLANG) $(SANITIZE) $(LINK_FLAGS) -o $@ $^ $(LIBS)

# Triage's rules and a timeline's tables link without libbpf, the runner, or the files that read the host for them.
RULE_SOURCES := $(wildcard $(addprefix tools/triage/,aggregate.c causes.c endpoints.c findings.c format.c rule*.c)) tools/recorder/faults.c
RULE_SOURCES += tools/timeline/store.c tools/timeline/threads.c

$(BUILD)/tests/unit: $(UNIT_OBJECTS) $(CHECKED_OBJECTS) $(RULE_SOURCES:%.c=$(BUILD)/checked/%.o)
	$(call QUIET,LINK) $(CLANG) $(SANITIZE) -o $@ $^ -lcmocka $(PARSER_LIBS)

$(FUZZERS): $(BUILD)/tests/fuzz-%: $(BUILD)/checked/tests/fuzz/%.o $(CHECKED_OBJECTS)
	$(call QUIET,LINK) $(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(PARSER_LIBS)

$(BUILD)/tests/seeds/.made: tests/fuzz/make-seeds | $(BUILD)/bpflight
	@$< $(@D) $(BUILD)/bpflight && touch $@

$(BUILD)/tests/work: $(wildcard tests/workloads/work*.[ch])
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(WORKLOAD_FLAGS) -o $@ $(filter %.c,$^)

# For `make ARCH=arm64`. The guests find the cross compiler's libc, so the workloads are dynamic.
CROSS_LINK := -Wl,-rpath,/usr/$(TRIPLE)/lib,--dynamic-linker,/usr/$(TRIPLE)/lib/ld-linux-aarch64.so.1
arm64-programs: static $(BUILD)/tests/portable-work $(BUILD)/tests/calls-32 $(BUILD)/tests/check-types-static \
	$(BUILD)/tests/types.bpf.o $(BUILD)/tests/chain-go $(BUILD)/tests/hot_chain-go $(BUILD)/tests/portable-inlined

$(BUILD)/tests/portable-inlined: tests/workloads/inlined.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(WARNINGS) -O2 -g -fno-optimize-sibling-calls -o $@ $< $(CROSS_LINK)

$(BUILD)/tests/chain-go $(BUILD)/tests/hot_chain-go: $(BUILD)/tests/%-go: tests/workloads/%.go
	$(call QUIET,GO) . tests/cache.sh && GOCACHE=$$CACHE/go GOPATH=$$CACHE/go GOARCH=$(ARCH) CGO_ENABLED=0 \
		go build -ldflags '-s -w' -o $@ $<

$(BUILD)/tests/portable-work: $(addprefix tests/workloads/,work.c work.h work_exec.c work_sched.c work_stack.c)
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(WORKLOAD_FLAGS) -fno-omit-frame-pointer -mbranch-protection=standard -o $@ $(filter %.c,$^) $(CROSS_LINK)

$(BUILD)/tests/calls-32: tests/arm64/calls_32.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CLANG) $(WARNINGS) --target=armv7-linux-gnueabihf -O1 -static -nostdlib -fuse-ld=lld -o $@ $<

$(BUILD)/tests/check-types-static: tests/workloads/check_types.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(HOST_FLAGS) -static -o $@ $< $(STATIC_LIBS)

$(BUILD)/tests/exec-chain $(BUILD)/tests/exec-32: tests/workloads/exec_chain.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(WARNINGS) -O1 $(if $(filter %32,$@),-m32) -static -nostdlib -fno-pie -no-pie -o $@ $<

$(BUILD)/tests/two-tools: tests/workloads/two_tools.c
$(BUILD)/tests/two-sinks: tests/workloads/two_sinks.c
$(BUILD)/tests/many-notes: tests/workloads/many_notes.c
$(BUILD)/tests/made-page: tests/workloads/made_page.c
$(BUILD)/tests/parts: tests/workloads/parts.c
$(BUILD)/tests/flight: tests/workloads/flight.c
$(BUILD)/tests/lacked-name: tests/workloads/lacked_name.c
$(addprefix $(BUILD)/tests/,two-tools two-sinks many-notes made-page parts flight lacked-name): $(filter-out %/main.o,$(OBJECTS))
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(HOST_FLAGS) -o $@ $(filter %.c %.o,$^) $(LIBS)

$(BUILD)/tests/resolve: tests/workloads/resolve.c tests/workloads/work_spans.h
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(WORKLOAD_FLAGS) -fexceptions -o $@ $<

$(BUILD)/tests/check-types: tests/workloads/check_types.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(HOST_FLAGS) -o $@ $< -lbpf

# A variable of each struct in vmlinux/ puts them all in the object's BTF.
$(BUILD)/tests/types.bpf.o: $(filter-out $(patsubst %,vmlinux/%.h,$(filter-out $(ARCH),x86 arm64)),$(wildcard vmlinux/*.h))
	@mkdir -p $(@D)
	$(call QUIET,BPF) sed -n 's/^struct \([a-z_0-9]*\) {.*/struct \1 a_\1;/p' $(filter-out %/vmlinux.h,$^) | \
		$(CLANG) $(BPF_FLAGS) -include vmlinux/vmlinux.h -include vmlinux/async_io.h -c -o $@ -x c -

-include $(wildcard $(BUILD)/checked/*/*.d $(BUILD)/checked/*/*/*.d $(BUILD)/checked/*/*/lib/*.d)

-include tests/workloads/probed.mk tests/mutants/mutants.mk
