# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The collector, which is built only where CUPTI's headers are. CUDA_HOME says where to look.

CUDA_HOME ?= /usr/local/cuda
CUPTI_HEADER := $(firstword $(wildcard $(CUDA_HOME)/include/cupti.h \
	$(CUDA_HOME)/extras/CUPTI/include/cupti.h /usr/include/cupti.h))
COLLECTOR_NAME := libtensortap-collector.so
COLLECTOR := $(if $(CUPTI_HEADER),$(BUILD)/$(COLLECTOR_NAME))
CUPTI_INCLUDES := $(if $(CUPTI_HEADER),-idirafter $(dir $(CUPTI_HEADER)) -idirafter $(CUDA_HOME)/include)
ALL_CPPFLAGS += -DTT_COLLECTOR_NAME='"$(COLLECTOR_NAME)"' $(CUPTI_INCLUDES)

all: $(COLLECTOR)

# It lives in other people's processes: no sanitizer, no library but libc, and no unloading.
$(BUILD)/$(COLLECTOR_NAME): $(wildcard user/collector/* user/base/*.h user/arch/*.h \
		user/trace/*.h user/packs/*.h)
	$(call say,LINK)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(filter-out $(SANITIZERS),$(ALL_CFLAGS)) -fvisibility=hidden -shared \
		-Wl,-z,nodelete,-z,now,-z,defs $(LDFLAGS) $(filter %.c,$^) -pthread -ldl -o $@
