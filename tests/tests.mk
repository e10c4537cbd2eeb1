# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The test targets of the Makefile. scripts/test adds the tests on real runtimes.

include $(wildcard tests/unit/*/*.mk)
include tests/fuzz/fuzz.mk

# Expanded only in a recipe, so that a plain build never installs the tools.
TOOLS = $(or $(shell scripts/runtime tools),$(error the test tools are missing))/bin
WITH_BUILD := TENSORTAP=$(abspath $(BUILD)/tensortap) PYTHONDONTWRITEBYTECODE=1
IS_ROOT := $(filter 0,$(shell id -u))
# A build/ that root made in a user's checkout would break that user's next make.
RETURN_BUILD := $(if $(IS_ROOT),chown -R --no-dereference --reference=. \
	$(sort $(BUILD) $(wildcard build)),:)

.PHONY: unit-test test long-test bench soak samples

unit-test: $(BUILD)/unit-tests
	$(Q)$(RETURN_BUILD)
	$(Q)$(BUILD)/unit-tests

# Neither needs a downloaded runtime. `test` is for everyday work, and stays under three minutes.
test: MARKED := -m quick
test long-test: all unit-test
	$(Q)$(RETURN_BUILD)
ifdef IS_ROOT
	$(Q)$(WITH_BUILD) $(TOOLS)/pytest $(MARKED) tests/scripts tests/kernel tests/library \
		tests/install tests/samples --ignore tests/library/test_example.py
else
	@echo "The kernel tests were left out: they need root."
endif

samples: all
	$(Q)$(RETURN_BUILD)
	$(Q)$(WITH_BUILD) PYTHONPATH=tests env -u SUDO_UID unshare --pid --fork --mount-proc \
		$(TOOLS)/python tests/samples/remake.py

SOAK_SECONDS ?= 600
soak: all
	$(Q)$(RETURN_BUILD)
	$(Q)$(WITH_BUILD) TENSORTAP_SOAK_SECONDS=$(SOAK_SECONDS) $(TOOLS)/pytest -s tests/soak

# `make bench BENCH=decode PAIRS=8` runs less.
BENCH ?= hit_cost loop decode layers heap minilm llama sampling launch attach workers loading budget \
	flood live_blocks resident stacks_cost shapes trace_file pytorch_self_time
bench: all
	$(Q)$(RETURN_BUILD)
	$(Q)$(WITH_BUILD) PYTHONPATH=tests:tests/kernel:tests/runtimes PAIRS=$(PAIRS) \
		$(TOOLS)/python tests/bench/run.py $(BENCH)
