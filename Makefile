# make            build/tensortap and libtensortap
# make test       the unit tests, and as root the quick tests with probes
# make long-test  the same with every test that needs no downloaded runtime
# make SANITIZE=1 the same targets under AddressSanitizer and UBSan, in build/sanitize
# make install, uninstall, deb or dist: see packaging/packaging.mk

VERSION := 0.1.0
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
ARCH := $(shell uname -m)
include user/arch/$(ARCH)/arch.mk

ifdef SANITIZE
BUILD ?= build/sanitize
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
BUILD ?= build

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(if $(WERROR),-Werror)
PACKAGES := libbpf libelf libdw libcjson libzstd zlib libseccomp
CFLAGS ?= -O2 -g
INCLUDES := -Iinclude -Iuser -I. -isystem $(BUILD)/generated
ALL_CPPFLAGS := -D_GNU_SOURCE -DTT_VERSION='"$(VERSION)"' $(INCLUDES) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -fPIC -fstack-protector-strong $(WARNINGS) $(SANITIZERS) $(CFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) $(ARCH_LIBS) -liberty -lpthread -lm
# Only the command needs these, and not the library.
COMMAND_LIBS := $(shell $(PKG_CONFIG) --libs ncursesw libmicrohttpd)
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall $(if $(WERROR),-Werror) -I. -Ivmlinux/$(ARCH)

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
sources = $(wildcard $(1:=/*.c) $(1:=/*/*.c) $(1:=/*/*/*.c))
COMMAND_OBJECTS := $(call objects,$(call sources,user/cli))
CORE_OBJECTS := $(call objects,$(call sources,user/arch/$(ARCH)) \
	$(filter-out user/arch/% user/cli/% user/collector/%,$(call sources,user/*)) \
	$(if $(SANITIZE),tests/sanitized_fork.c))
UNIT_OBJECTS := $(call objects,$(wildcard tests/unit/*.c tests/unit/*/*.c tests/unit/*/*/test_*.c))
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))
PACKS := $(sort $(wildcard user/packs/builtin/*.json))
GENERATED := $(SKELETONS) $(BUILD)/generated/builtin_packs.inc

# A record passes through many small functions of these files, so GCC optimises them as one. It
# must not pair counters into vectors, which wait for the stores of their halves. Any other compiler
# builds them like the rest.
HOT_OBJECTS := $(call objects,$(call sources,user/analysis user/trace) user/base/map.c \
	user/packs/probe_spec.c)
HOT_FLAGS := -flto -flto-partition=one -fno-semantic-interposition -finline-limit=600 \
	--param=inline-unit-growth=200 -fno-tree-slp-vectorize $(ARCH_HOT_FLAGS)
ifeq ($(SANITIZE)$(shell $(CC) $(HOT_FLAGS) -E -x c /dev/null >/dev/null 2>&1 || echo no),)
CORE_OBJECTS := $(filter-out $(HOT_OBJECTS),$(CORE_OBJECTS)) $(BUILD)/objects/hot.o
$(HOT_OBJECTS): ALL_CFLAGS += $(HOT_FLAGS)
endif

ifndef V
Q := @
say = @printf '  %-8s %s\n' $(1) $@
endif

.PHONY: all generated clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/tensortap

include user/output/html/html.mk
generated: $(GENERATED)

include user/collector/collector.mk
include user/library/library.mk
include packaging/packaging.mk

$(BUILD)/tensortap: $(COMMAND_OBJECTS) $(CORE_OBJECTS)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) $(COMMAND_LIBS) -o $@

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(CORE_OBJECTS)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcriterion -o $@

# Once, and not again in each link.
$(BUILD)/objects/hot.o: $(HOT_OBJECTS)
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(HOT_FLAGS) -r -nostdlib -flinker-output=nolto-rel $^ -o $@

# -MD, not -MMD: the generated headers count as system headers, and must be tracked too.
$(BUILD)/objects/%.o: %.c Makefile | $(GENERATED)
	$(call say,CC)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c $< -o $@

$(BUILD)/objects/%.bpf.o: bpf/%.bpf.c Makefile
	$(call say,BPF)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -MD -MP -c $< -o $@

$(BUILD)/generated/%.skel.h: $(BUILD)/objects/%.bpf.o
	$(call say,SKELETON)
	$(Q)mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(<:.o=.linked.o) $<
	$(Q)$(BPFTOOL) gen skeleton $(<:.o=.linked.o) name tt_$*_bpf >$@

# Each built-in pack becomes one initialiser: { "its name", (const char[]){ its bytes, 0 } }.
$(BUILD)/generated/builtin_packs.inc: $(PACKS) user/packs/builtin Makefile
	$(call say,PACKS)
	$(Q)mkdir -p $(@D)
	$(Q)for pack in $(PACKS); do \
		echo "{ \"$$(basename $$pack .json)\", (const char[]){"; \
		od -An -v -td1 $$pack | sed 's/[0-9]\+/&,/g'; \
		echo "0 } },"; \
	done >$@

clean:
	rm -rf $(BUILD)

-include tests/tests.mk
-include $(wildcard $(BUILD)/objects/*.d $(BUILD)/objects/user/*/*.d $(BUILD)/objects/user/*/*/*.d \
	$(BUILD)/objects/user/*/*/*/*.d $(UNIT_OBJECTS:.o=.d))
