/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/heap_hits.h"

#include "analysis/core/reducer.h"

TT_PROCESS_STATE(heap_hits, struct tt_heap_hits, hits_of);

struct tt_heap_hits *tt_heap_hits_of(const struct tt_process *process)
{
	return hits_of(process);
}

static void create_process(struct tt_process *process)
{
	hits_of(process)->losses = process->analysis->losses;
}

const struct tt_reducer tt_heap_hits_reducer = { .create_process = create_process };
