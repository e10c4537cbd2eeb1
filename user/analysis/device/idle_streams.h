/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the streams that are no longer used from costing time and memory. */
#pragma once

#include "analysis/device/drivers.h"

/* Notes a use of @stream, or of a new one if NULL. Other streams may go away. */
void tt_driver_use_stream(const struct tt_process *process, struct tt_driver *driver,
			  struct tt_stream *stream);
