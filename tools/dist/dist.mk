# Installing and packaging. docs/install.md describes these targets.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
VERSION := $(shell sed -n 's/.*BPFLIGHT_VERSION "\(.*\)"/\1/p' common/base/version.h)

# Debian's packages for the libraries that each binary has inside it.
INSIDE_DYNAMIC = $(if $(filter 1,$(WITH_LIBIBERTY)),libiberty-dev)
INSIDE_STATIC = $(INSIDE_DYNAMIC) libc6-dev libbpf-dev libelf-dev zlib1g-dev gcc \
	$(if $(filter 1,$(WITH_LIBDW)),libdw-dev) \
	$(if $(filter 1,$(WITH_LZMA)),liblzma-dev) $(if $(filter -lzstd,$(STATIC_LIBS)),libzstd-dev)
LAYOUT = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' UNITDIR='$(UNITDIR)' ZSHDIR='$(ZSHDIR)'

.PHONY: install uninstall dist dist-static deb fresh record-interface

install: $(BUILD)/bpflight $(BUILD)/NOTICES
	@$(LAYOUT) tools/dist/install $^

uninstall:
	@$(LAYOUT) tools/dist/install --undo

$(BUILD)/NOTICES: tools/dist/notices $(BUILD)/gen/flags
	@tools/dist/notices $(INSIDE_DYNAMIC) >$@

static: $(BUILD)/static/NOTICES

$(BUILD)/static/NOTICES: tools/dist/notices $(BUILD)/gen/flags
	@mkdir -p $(@D)
	@LIBRARY_ROOT='$(LIBRARY_ROOT)' tools/dist/notices $(INSIDE_STATIC) >$@

# The time of the last commit makes an archive the same each time.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)
ARCHIVE = tar --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX --mtime=@$(SOURCE_DATE_EPOCH) \
	--exclude=__pycache__ --transform 's,^,$(1)/,S' -I 'gzip -9n' -cf $(abspath $(BUILD))/$(1).tar.gz

dist:
	@mkdir -p $(BUILD)
	$(call ARCHIVE,bpflight-$(VERSION)) Makefile README.md LICENSE bpf common docs tests tools vmlinux \
		.ci .clang-format .clang-tidy .shellcheckrc .gitignore

dist-static: static
	$(call ARCHIVE,bpflight-$(VERSION)-$(ARCH)-static) LICENSE README.md -C $(BUILD)/static bpflight NOTICES

deb:
	@tests/install-packages build deb
	@$(MAKE) --no-print-directory -j$(shell nproc) $(BUILD)/bpflight $(BUILD)/NOTICES
	@SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) tools/dist/make-deb $(BUILD)

fresh:
	@tests/install-packages fresh
	@tools/dist/prove-fresh

test-programs: $(BUILD)/tests/interface $(BUILD)/NOTICES

$(BUILD)/tests/interface: tests/workloads/interface.c $(filter-out %/main.o,$(OBJECTS))
	@mkdir -p $(@D)
	$(call QUIET,CC) $(CC) $(HOST_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# It only adds: taking a line out is a decision to break somebody's script.
record-interface: all $(BUILD)/tests/interface
	tests/interface/list $(BUILD) --short >$(BUILD)/interface.txt
	LC_ALL=C sort -u -o tests/interface/record.txt tests/interface/record.txt $(BUILD)/interface.txt
