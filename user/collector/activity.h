/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One turn at CUPTI, from taking it to letting it go. For one thread at a time. */
#pragma once

#include "collector/library.h"

/* The state is TT_COLLECTOR_RUNNING, or why not. This much is allowed inside cuInit(). */
struct tt_attempt tt_activity_start(void);

/* Hands over what is complete by now. */
void tt_activity_flush(void);

void tt_activity_stop(void);
