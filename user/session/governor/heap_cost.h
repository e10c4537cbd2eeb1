/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Says what --heap is going to cost, and accounts for the calls that came too fast to record. */
#pragma once

#include "session/attach/tracer.h"

/* With the probes in and the window still shut. It watches a running target for a moment. */
void tt_heap_cost_announce(struct tt_tracer *tracer);

/* If the probes have begun to leave out the heap's hits, tells the trace, and lets them go on. */
int tt_heap_cost_note_shedding(struct tt_tracer *tracer);
