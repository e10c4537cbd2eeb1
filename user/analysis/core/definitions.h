/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The meanings and sites that explain records. Each is checked here, and trusted from then on. */
#pragma once

#include "trace/trace.h"

struct tt_analysis;

int tt_definitions_put_spec(struct tt_analysis *analysis, const struct tt_item *item);
int tt_definitions_put_hook(struct tt_analysis *analysis, const struct tt_item *item);
