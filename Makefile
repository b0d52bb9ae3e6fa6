# `make` only builds. The targets that run things install the packages they lack, and say so.

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
CFLAGS ?= -O2 -g
# 0 leaves out the in-kernel unwinder: see docs/stacks.md.
KERNEL_UNWIND ?= 1

has_header = $(shell $(CC) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo 1 || echo 0)
WITH_LIBIBERTY := $(or $(WITH_LIBIBERTY),$(call has_header,libiberty/demangle.h))
WITH_LZMA := $(or $(WITH_LZMA),$(call has_header,lzma.h))

WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
FEATURES := -DKERNEL_UNWIND=$(KERNEL_UNWIND) -DWITH_LIBIBERTY=$(WITH_LIBIBERTY) -DWITH_LZMA=$(WITH_LZMA)
HOST_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD)/gen -I$(BUILD)/bpf $(FEATURES) $(WARNINGS)
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
BPF_FLAGS := -std=gnu11 -target bpf -D__TARGET_ARCH_x86 -O2 -g -I. $(FEATURES) $(WARNINGS) \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch 2>/dev/null) -fdebug-prefix-map=$(CURDIR)=.
PARSER_LIBS := -lz $(if $(filter 1,$(WITH_LIBIBERTY)),-liberty) $(if $(filter 1,$(WITH_LZMA)),-llzma)
LIBS := -lbpf -lelf $(PARSER_LIBS)

TOOL_SOURCES := tools/triage/triage.c $(filter-out tools/cmd/% tools/triage/%,$(sort $(wildcard tools/*/*.c)))
SOURCES := $(sort $(wildcard common/*/*.c tools/*.c tools/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c))
GENERATED := $(addprefix $(BUILD)/gen/,tool_list.inc syscall_table.inc capability_table.inc)

QUIET = $(if $(V),,@echo "  $(1) $@";)

.PHONY: all run clean FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/bpflight

$(BUILD)/bpflight: $(OBJECTS)
	$(call QUIET,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,relro,-z,now -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c $(BUILD)/gen/flags | $(GENERATED)
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(HOST_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# bpftool's linker drops the DWARF, and keeps the BTF.
$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(BUILD)/gen/flags
	@mkdir -p $(@D)
	$(call QUIET,BPF) $(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	@$(BPFTOOL) gen object $@ $@.full && rm $@.full

# The compiler's dependency lists leave out what EMBED() includes.
embedders := $(shell grep -oE '^BPF_IMAGE.[a-z_0-9]+|[a-z_0-9]+\.bpf\.o' $(SOURCES) | \
	sed -E 's/BPF_IMAGE.(.*)/\1.bpf.o/; s|\.c:|.o:$(BUILD)/bpf/|')
$(foreach rule,$(embedders),$(eval $(BUILD)/$(rule)))
$(BUILD)/common/out/incident_page.o: common/out/incident.html
$(BUILD)/common/out/html.o: common/out/flame.html common/out/flame.js

# Writes stdin to the target only if that changes it.
update = mkdir -p $(@D) && cat >$@.new && { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }

$(BUILD)/gen/flags: FORCE
	@command -v $(CLANG) >/dev/null && test -x $(BPFTOOL) && test $(call has_header,bpf/libbpf.h) = 1 || \
		{ echo "This needs clang, bpftool and libbpf's headers: 'sudo make deps' installs them." >&2; exit 1; }
	@echo '$(CC) $(CLANG) $(HOST_FLAGS) $(CFLAGS)' | { $(update); }

$(BUILD)/gen/tool_list.inc: FORCE
	@printf '%s\n' $(TOOL_SOURCES) | sed -E 's|tools/(.*)/(.*)\.c|TOOL(\1, \2)|' | { $(update); }

syscalls_of = $(CC) -dM -E -include asm/unistd_$(2).h -x c /dev/null | \
	sed -n 's/^.define __NR_\([a-z0-9_]*\) \(.*\)/{ $(1), \2, "\1" },/p' | LC_ALL=C sort

$(BUILD)/gen/syscall_table.inc: Makefile
	@{ $(call syscalls_of,ABI_NATIVE,64); $(call syscalls_of,ABI_COMPAT,32); \
	   $(call syscalls_of,ABI_X32,x32); } | { $(update); }

$(BUILD)/gen/capability_table.inc: Makefile
	@$(CC) -dM -E -include linux/capability.h -x c /dev/null | \
		sed -n 's/^.define \(CAP_[A-Z_]*\) \([0-9][0-9]*\)$$/[\2] = "\1",/p' | LC_ALL=C sort | { $(update); }

clean:
	rm -rf $(BUILD)

-include tests/tests.mk tools/dist/dist.mk
-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
