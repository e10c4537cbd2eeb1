# Code to unwind: assembly, with C that has no unwind tables, as COMPILER-LEVEL.so.

UNWIND_FIXTURES := $(BUILD)/fixtures/unwind
UNWIND_INPUTS := $(addprefix tests/unit/symbols/fixtures/,kernels.S compiled.c)

$(BUILD)/objects/tests/unit/symbols/%.o: ALL_CPPFLAGS += -DUNWIND_FIXTURES='"$(UNWIND_FIXTURES)"'

$(BUILD)/unit-tests: | $(foreach name,gcc-O0 gcc-O2 clang-O2,$(UNWIND_FIXTURES)/$(name).so) \
	$(UNWIND_FIXTURES)/gcc-O2.so.stripped

$(UNWIND_FIXTURES)/%.so: $(UNWIND_INPUTS)
	$(call say,FIXTURE)
	$(Q)mkdir -p $(@D)
	$(Q)$(binary_compile) -fno-asynchronous-unwind-tables -fstack-protector-strong -fPIC -shared \
		-Wl,-z,now $^ -o $@

$(UNWIND_FIXTURES)/%.stripped: $(UNWIND_FIXTURES)/%
	$(Q)strip $< -o $@
