# Programs with DWARF, from each compiler, version and level of optimisation.

TYPED := $(foreach cc,gcc clang,$(foreach dwarf,4 5,$(foreach level,0 2,$(BUILD)/tests/typed-$(cc)-$(dwarf)-$(level))))
TYPED_CXX := $(foreach cxx,g++ clang++,$(foreach level,0 2,$(BUILD)/tests/typed-$(cxx)-5-$(level)))
test-programs: $(TYPED) $(TYPED_CXX) $(BUILD)/tests/typed-go $(BUILD)/tests/decode

typed_by = $(word 1,$(1)) -gdwarf-$(word 2,$(1)) -g -O$(word 3,$(1))

$(TYPED): $(BUILD)/tests/typed-%: tests/workloads/typed.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(call typed_by,$(subst -, ,$*)) -o $@ $<

$(TYPED_CXX): $(BUILD)/tests/typed-%: tests/workloads/typed.cpp
	@mkdir -p $(@D)
	$(call QUIET,CXX) $(call typed_by,$(subst -, ,$*)) -std=c++17 -fno-eliminate-unused-debug-types -o $@ $<

arm64-programs: $(BUILD)/tests/portable-typed-0 $(BUILD)/tests/portable-typed-2 $(BUILD)/tests/typed-go

$(BUILD)/tests/portable-typed-%: tests/workloads/typed.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) -g -O$* -o $@ $< $(CROSS_LINK)

$(BUILD)/tests/typed-go: tests/workloads/typed.go
	@mkdir -p $(@D)
	$(call QUIET,GO) . tests/cache.sh && GOCACHE=$$CACHE/go GOPATH=$$CACHE/go GOARCH=$(patsubst x86,amd64,$(ARCH)) CGO_ENABLED=0 \
		go build -o $@ $<

$(BUILD)/tests/decode: tests/workloads/decode.c $(addprefix $(BUILD)/common/sym/,x86.o arm64.o)
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(HOST_FLAGS) -O2 -o $@ $^
