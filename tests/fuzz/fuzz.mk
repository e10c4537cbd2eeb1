# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# make fuzz [FUZZ_SEED=N] [FUZZ_RUNS=N], or make fuzz-NAME
#
# Each tests/fuzz/NAME.c is a libFuzzer target. FUZZ_SEEDS_NAME lists the files that it starts from.

FUZZ := $(BUILD)/fuzz
FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SEED ?= 1
FUZZ_CFLAGS := -std=gnu11 -O1 -gline-tables-only -fsanitize=address,undefined \
	-fno-sanitize-recover=all -fno-omit-frame-pointer
fuzz_objects = $(patsubst %.c,$(FUZZ)/objects/%.o,$(1))

# A target takes what it needs from this archive.
FUZZ_OBJECTS := $(call fuzz_objects,$(call sources,$(addprefix user/,base arch binary packs trace \
	model analysis findings output)))

FUZZ_SEEDS_pack := $(PACKS) tests/fuzz/fixtures.json
FUZZ_RUNS_pack := 3000

FUZZ_SEEDS_planner := $(addprefix $(BINARY_FIXTURES)/,gcc-O2-hardened.so clang-O2-plain.so.stripped \
	handwritten.so names.so classes-named.lib.stripped classes-clang.lib tables/gcc-O2-pie) \
	$(FUZZ)/static-probes
FUZZ_RUNS_planner := 3000
FUZZ_LDFLAGS_planner := -Wl,--wrap=mmap,--wrap=munmap

FUZZ_SEEDS_describer := $(FUZZ)/lines-none.so $(FUZZ)/lines-zlib.so $(BINARY_FIXTURES)/handwritten.so
FUZZ_RUNS_describer := 1500
FUZZ_LDFLAGS_describer := -Wl,--wrap=dwarf_getscopes

# It makes plans of these, to start from.
FUZZ_SEEDS_plan_codec := $(FUZZ_SEEDS_planner)
FUZZ_RUNS_plan_codec := 20000

# It makes seeds of its own.
FUZZ_RUNS_calls := 200

FUZZ_SEEDS_trace := $(wildcard tests/samples/*.ttap)
FUZZ_RUNS_trace := 3000

.PHONY: fuzz $(FUZZ_NAMES:%=fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)

$(foreach name,$(FUZZ_NAMES),$(eval fuzz-$(name): $(FUZZ_SEEDS_$(name))))

# Every run starts from the seeds alone. An input that fails is left beside the log.
$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(FUZZ)/%
	$(Q)rm -rf $<.corpus && mkdir $<.corpus $(if $(FUZZ_SEEDS_$*),&& cp $(FUZZ_SEEDS_$*) $<.corpus)
	$(Q)FUZZ_CORPUS=$<.corpus $< -seed=$(FUZZ_SEED) -runs=$(or $(FUZZ_RUNS),$(FUZZ_RUNS_$*),10000) \
		-timeout=60 -reload=0 -artifact_prefix=$<- $<.corpus 2>$<.log || { tail -n 80 $<.log; false; }
	$(Q)printf '  %-8s %s: %s\n' FUZZ $* "$$(grep DONE $<.log)"

$(FUZZ_NAMES:%=$(FUZZ)/%): $(FUZZ)/%: $(FUZZ)/objects/tests/fuzz/%.o $(FUZZ)/core.a
	$(call say,LINK)
	$(Q)$(CLANG) $(FUZZ_CFLAGS) -fsanitize=fuzzer $(FUZZ_LDFLAGS_$*) $^ $(LIBS) -o $@

$(FUZZ)/core.a: $(FUZZ_OBJECTS)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(FUZZ)/objects/%.o: %.c tests/fuzz/fuzz.mk | $(GENERATED)
	$(call say,CC)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(ALL_CPPFLAGS) $(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link -MD -MP -c $< -o $@

$(FUZZ)/static-probes: tests/kernel/myrt/static_probes.c
	$(call say,FIXTURE)
	$(Q)mkdir -p $(@D)
	$(Q)gcc -O1 -s $< -o $@

# With source lines and inlined functions, compressed or not.
$(FUZZ)/lines-%.so: $(BINARY_COMMON)
	$(call say,FIXTURE)
	$(Q)mkdir -p $(@D)
	$(Q)gcc -O2 -g -gz=$* -fdebug-prefix-map=$(CURDIR)=. -fPIC -shared $(BINARY_INPUTS) -lstdc++ -o $@

-include $(wildcard $(FUZZ)/objects/*/*/*.d $(FUZZ)/objects/*/*/*/*.d \
	$(FUZZ)/objects/*/*/*/*/*.d)
