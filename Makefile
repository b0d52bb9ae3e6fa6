# `make` only builds. The targets that run things install the packages they lack, and say so.

# x86 or arm64. Another than this machine's is cross-built, with libraries from Debian's packages.
arch_of = $(patsubst x86_64,x86,$(patsubst amd64,x86,$(patsubst aarch64,arm64,$(1))))
NATIVE_ARCH := $(call arch_of,$(shell uname -m))
override ARCH := $(call arch_of,$(or $(ARCH),$(NATIVE_ARCH)))
ifneq ($(ARCH),$(NATIVE_ARCH))
TRIPLE := $(if $(filter arm64,$(ARCH)),aarch64,x86_64)-linux-gnu
BUILD ?= build/$(ARCH)
ifeq ($(origin CC),default)
CC := $(TRIPLE)-gcc
endif
ifndef LIBRARY_ROOT
LIBRARY_ROOT := $(shell tests/unpack-libraries bookworm $(patsubst x86,amd64,$(ARCH)))
endif
endif

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
NM ?= nm
CFLAGS ?= -O2 -g
# 0 leaves out the in-kernel unwinder: see docs/stacks.md.
KERNEL_UNWIND ?= 1

# LIBRARY_ROOT is a tree of unpacked packages, whose libraries come before the system's.
MULTIARCH := $(or $(TRIPLE),$(shell uname -m)-linux-gnu)
ROOT_INCLUDES := $(if $(LIBRARY_ROOT),-isystem $(LIBRARY_ROOT)/usr/include -isystem $(LIBRARY_ROOT)/usr/include/$(MULTIARCH))
ROOT_LIBS := $(if $(LIBRARY_ROOT),$(addsuffix $(LIBRARY_ROOT)/usr/lib/$(MULTIARCH),-L -B))

has_header = $(shell $(CC) $(ROOT_INCLUDES) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo 1 || echo 0)
WITH_LIBIBERTY := $(or $(WITH_LIBIBERTY),$(call has_header,libiberty/demangle.h))
WITH_LZMA := $(or $(WITH_LZMA),$(call has_header,lzma.h))
WITH_LIBDW := $(or $(WITH_LIBDW),$(call has_header,elfutils/libdw.h))

WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
FEATURES := -D__TARGET_ARCH_$(ARCH) -DKERNEL_UNWIND=$(KERNEL_UNWIND) \
	-DWITH_LIBIBERTY=$(WITH_LIBIBERTY) -DWITH_LZMA=$(WITH_LZMA) -DWITH_LIBDW=$(WITH_LIBDW)
HOST_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD)/gen -I$(BUILD)/packed \
	$(ROOT_INCLUDES) $(FEATURES) $(WARNINGS)
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LINK_FLAGS := -Wl,-z,relro,-z,now,--export-dynamic-symbol=bpflight_trial
# From clang 20 the default instruction set has atomics that Linux 5.10 lacks.
BPF_FLAGS := -std=gnu11 -target bpf -mcpu=v1 -O2 -g -I. $(ROOT_INCLUDES) $(FEATURES) $(WARNINGS) \
	-idirafter /usr/include/$(MULTIARCH) $(if $(TRIPLE),-idirafter /usr/$(TRIPLE)/include) \
	-fdebug-prefix-map=$(CURDIR)=.
PARSER_LIBS := $(if $(filter 1,$(WITH_LIBDW)),-ldw -lelf) -lz $(if $(filter 1,$(WITH_LIBIBERTY)),-liberty) \
	$(if $(filter 1,$(WITH_LZMA)),-llzma)
LIBS := $(ROOT_LIBS) -lbpf -lelf $(PARSER_LIBS)
# Newer releases of libelf need zstd.
STATIC_LIBS = $(LIBS) $(if $(wildcard $(LIBRARY_ROOT)/usr/lib/$(MULTIARCH)/libzstd.a /usr/lib64/libzstd.a),-lzstd)

# NAME_x86.c and NAME_arm64.c are each built for that architecture alone.
for_this_arch = $(filter-out $(patsubst %,\%_%.c,$(filter-out $(ARCH),x86 arm64)),$(1))
# These have a directory each.
LARGE_TOOLS := triage timeline recorder
TOOL_SOURCES := $(foreach tool,$(LARGE_TOOLS),tools/$(tool)/$(tool).c) \
	$(filter-out tools/cmd/% tools/lib/% $(foreach tool,$(LARGE_TOOLS),tools/$(tool)/%),$(sort $(wildcard tools/*/*.c)))
SOURCES := $(call for_this_arch,$(sort $(wildcard common/*/*.c tools/*.c tools/*/*.c tools/*/lib/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
# The compiler's dependency lists leave out what EMBED() includes. Each of these is "DIR/FILE.o:IMAGE".
embedders := $(shell grep -oE '^BPF_IMAGE.[a-z_0-9]+|[a-z_0-9]+\.bpf\.o' $(SOURCES) | \
	sed -E 's/BPF_IMAGE.(.*)/\1.bpf.o/; s|\.c:|.o:$(BUILD)/packed/|')
ONLY_STATIC := $(sort common/sym/debug_file.o common/base/embed.o $(foreach rule,$(embedders),$(firstword $(subst :, ,$(rule)))))
STATIC_OBJECTS := $(filter-out $(ONLY_STATIC:%=$(BUILD)/%),$(OBJECTS)) $(ONLY_STATIC:%=$(BUILD)/static/%)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*/*.bpf.c))
GENERATED := $(addprefix $(BUILD)/gen/,tool_list.inc syscall_table.inc capability_table.inc object_names.inc)

QUIET = $(if $(V),,@echo "  $(1) $@";)

.PHONY: all static run clean FORCE
.SECONDARY: $(BPF_OBJECTS)
.DELETE_ON_ERROR:

all: $(BUILD)/bpflight

$(BUILD)/bpflight: $(OBJECTS)
	$(call QUIET,LINK) $(CC) $(CFLAGS) $(LDFLAGS) $(LINK_FLAGS) -o $@ $^ $(LIBS)

static: $(BUILD)/static/bpflight

# This saves 200 KB, but a static program can read such relocations only with a C library that knows them.
PACKED_RELOCATIONS = $(if $(filter x86,$(ARCH)),$(shell $(CC) -dM -E -include elf.h -x c /dev/null | \
	sed -n 's/^.define DT_RELR\s.*/-Wl,-z,pack-relative-relocs/p'))

$(BUILD)/static/bpflight: $(STATIC_OBJECTS)
	$(call QUIET,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -static-pie -s $(LINK_FLAGS) -Wl,--gc-sections $(PACKED_RELOCATIONS) -o $@ $^ $(STATIC_LIBS)

COMPILE = $(CC) $(HOST_FLAGS) $(HARDENING) -fPIE $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/%.o: %.c $(BUILD)/gen/flags | $(GENERATED)
	@mkdir -p $(@D)
	$(call QUIET,CC) $(COMPILE)

$(BUILD)/static/%.o: %.c $(BUILD)/gen/flags | $(GENERATED)
	@mkdir -p $(@D)
	$(call QUIET,CC) $(subst -I$(BUILD)/packed,-I$(BUILD)/static/packed,$(COMPILE)) -DSTATIC

# bpftool's linker drops the DWARF, and keeps the BTF.
$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(BUILD)/gen/flags
	@mkdir -p $(@D)
	$(call QUIET,BPF) $(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	@$(BPFTOOL) gen object $@ $@.full && rm $@.full

# What BPF_IMAGE() embeds, by a name without its area.
$(foreach object,$(BPF_OBJECTS),$(eval $(BUILD)/packed/$(notdir $(object)): $(object)))
$(addprefix $(BUILD)/packed/,$(notdir $(BPF_OBJECTS))):
	@mkdir -p $(@D) && gzip -n <$< >$@

XZ_FLAGS := --check=crc32 --lzma2=dict=1MiB,pb=3
# xz takes a megabyte off the static file, and a few milliseconds more to unpack. Its size goes last, as in gzip.
$(addprefix $(BUILD)/static/packed/,$(notdir $(BPF_OBJECTS))): $(BUILD)/static/packed/%: $(BUILD)/packed/% $(BUILD)/gen/flags
	@mkdir -p $(@D) && $(if $(filter 1,$(WITH_LZMA)),{ gzip -d <$< | xz $(XZ_FLAGS) && tail -c 4 $<; },cat $<) >$@

$(foreach rule,$(embedders),$(eval $(BUILD)/$(rule)) $(eval $(BUILD)/static/$(subst /packed/,/static/packed/,$(rule))))

# What PAGE_PART() embeds. A page's modules become one script, in this order, so each import is one line.
FLAME_MODULES := dom profile format state weights tree graph graph_input tally tables heat_map controls main
PAGE_PARTS := $(addprefix $(BUILD)/packed/,flame.css.gz flame.html.gz flame.js.gz incident.css.gz incident.js.gz)
$(BUILD)/packed/flame.css.gz: common/out/page.css common/out/flame/style.css
$(BUILD)/packed/flame.html.gz: common/out/flame/body.html
$(BUILD)/packed/flame.js.gz: $(FLAME_MODULES:%=common/out/flame/%.js)
$(BUILD)/packed/incident.css.gz: common/out/page.css common/out/incident/style.css
$(BUILD)/packed/incident.js.gz: common/out/incident/main.js
$(PAGE_PARTS):
	@mkdir -p $(@D) && sed -E '/^import /d; s/^export //' $^ | gzip -9n >$@
$(BUILD)/common/out/html.o $(BUILD)/common/out/incident_page.o: $(PAGE_PARTS)

# Writes stdin to the target only if that changes it.
update = mkdir -p $(@D) && cat >$@.new && { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }

$(BUILD)/gen/flags: FORCE
	@command -v $(CLANG) >/dev/null && test -x $(BPFTOOL) && test $(call has_header,bpf/libbpf.h) = 1 || \
		{ echo "This needs clang, bpftool and libbpf's headers: 'sudo make deps' installs them." >&2; exit 1; }
	@echo '$(CC) $(CLANG) $(HOST_FLAGS) $(CFLAGS)' | { $(update); }

$(BUILD)/gen/tool_list.inc: FORCE
	@printf '%s\n' $(TOOL_SOURCES) | sed -E 's|tools/(.*)/(.*)\.c|TOOL(\1, \2)|' | { $(update); }

# See common/loader/names.h. It changes, and C files are rebuilt, only when a name comes or goes.
$(BUILD)/gen/object_names.inc: $(BPF_OBJECTS) FORCE
	@symbols=$$(LC_ALL=C $(NM) -f sysv $(BPF_OBJECTS)) && \
		echo "$$symbols" | LC_ALL=C awk -f common/loader/names.awk | LC_ALL=C sort -u | { $(update); }

# syscalls_of ABI,HEADER. A number may be defined by way of other macros.
syscalls_of = $(CC) -dM -E -include $(2) -x c /dev/null | \
	sed -n '/__NR_\(syscalls\|arch_specific_syscall\) /d; s/^.define __NR_\([a-z0-9_]*\) .*/{ $(1), __NR_\1, "\1" },/p' | \
	LC_ALL=C sort | $(CC) -E -P -imacros $(2) -D__NR_SYSCALL_BASE=0 -x c - | grep '^{'
syscalls_x86 = $(call syscalls_of,ABI_NATIVE,asm/unistd_64.h); $(call syscalls_of,ABI_COMPAT,asm/unistd_32.h); \
	$(call syscalls_of,ABI_X32,asm/unistd_x32.h)
# The numbers of 32-bit calls on arm64 are in another architecture's headers.
ARM_UNISTD ?= $(wildcard /usr/arm-linux-gnueabihf/include/asm/unistd-eabi.h)
syscalls_arm64 = $(call syscalls_of,ABI_NATIVE,asm/unistd.h); $(if $(ARM_UNISTD),$(call syscalls_of,ABI_COMPAT,$(ARM_UNISTD)),\
	echo "Without linux-libc-dev-armhf-cross or ARM_UNISTD this build will not know the calls of 32-bit programs." >&2)

$(BUILD)/gen/syscall_table.inc: Makefile $(ARM_UNISTD)
	@{ $(syscalls_$(ARCH)); } | { $(update); }

$(BUILD)/gen/capability_table.inc: Makefile
	@$(CC) -dM -E -include linux/capability.h -x c /dev/null | \
		sed -n 's/^.define \(CAP_[A-Z_]*\) \([0-9][0-9]*\)$$/[\2] = "\1",/p' | LC_ALL=C sort | { $(update); }

clean:
	rm -rf $(BUILD)

-include tests/tests.mk tools/dist/dist.mk
-include $(OBJECTS:.o=.d) $(ONLY_STATIC:%.o=$(BUILD)/static/%.d) $(BPF_OBJECTS:.o=.d)
