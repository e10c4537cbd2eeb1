/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows which context, and so which device, each thread is working with. */
#pragma once

#include "analysis/device/drivers.h"

/* The call's "device", else that of its thread's context, else TT_UNKNOWN_DEVICE. */
int32_t tt_driver_device(const struct tt_hit *hit, const struct tt_call *call);

/* Tells contexts apart; 0 stands for the first one seen, and for any that is not known. */
uint64_t tt_driver_context(const struct tt_driver *driver, uint64_t context);
uint64_t tt_driver_current_context(const struct tt_driver *driver, uint32_t tid);
