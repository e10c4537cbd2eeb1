/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows the streams of each driver, and the captures of graphs on them. */
#pragma once

#include "analysis/device/drivers.h"

/* Sets *@out to that of the call's "stream"; to NULL if there is none or it cannot be told. */
int tt_driver_stream(const struct tt_hit *hit, const struct tt_call *call, struct tt_stream **out);

/* Whether the call's stream is being captured into a graph, so that the call does not run. */
bool tt_driver_is_capturing(const struct tt_hit *hit, const struct tt_call *call);

/* The same for a call of a library that is handed the streams of another pack. */
bool tt_any_driver_is_capturing(const struct tt_hit *hit, const struct tt_call *call);

/* NULL if nothing has used it yet. */
struct tt_stream *tt_driver_default_stream(const struct tt_driver *driver, uint64_t context);
