# Functions and system calls whose arguments are known.

test-programs arm64-programs: $(BUILD)/tests/conventions $(BUILD)/tests/conventions-go

$(BUILD)/tests/conventions: tests/workloads/conventions.c
	@mkdir -p $(@D)
	$(call QUIET,CC) $(if $(filter arm64,$(ARCH)),$(CC) $(CROSS_LINK),gcc) $(WORKLOAD_FLAGS) -o $@ $<

$(BUILD)/tests/conventions-go: tests/workloads/conventions.go
	@mkdir -p $(@D)
	$(call QUIET,GO) . tests/cache.sh && GOCACHE=$$CACHE/go GOPATH=$$CACHE/go GOARCH=$(patsubst x86,amd64,$(ARCH)) CGO_ENABLED=0 \
		go build -o $@ $<
