/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns records into the calls of each thread, and gives each call to the handlers of its event. */
#pragma once

#include "analysis/core/call.h"

#define TT_MAX_THREADS 32768 /* with open calls, in one process */

int tt_threads_put(struct tt_process *process, const struct tt_known_site *site,
		   const struct tt_record *record);

/* The same for a site of a collector. Its hooks are instants, and may come outside a capture. */
int tt_threads_put_collected(struct tt_process *process, const struct tt_known_site *site,
			     const struct tt_record *record);

/* Ends every open call of the process with TT_DROPPED; or its ops alone. */
int tt_threads_drop(struct tt_process *process, bool ops_only);

/* The same for the calls of the heap, which that leaves alone. */
int tt_threads_drop_heap(struct tt_process *process);

/* Takes a TT_RECORD_TENSORS. */
int tt_threads_put_tensors(struct tt_process *process, const struct tt_record *record);
