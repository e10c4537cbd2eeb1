/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks each item of the stream, reads it for the core, and gives it to the reducers that ask. */
#pragma once

#include "trace/trace.h"

/* The put of a sink whose context is a struct tt_analysis. */
int tt_items_put(void *context, const struct tt_item *item);
