/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gathers what the probes inside one step say of its batch, and tells its phase from that. */
#pragma once

#include "analysis/core/call.h"

/* All zeros is one of which nothing has been said. */
struct tt_batch {
	uint32_t tokens, sequences; /* 0 if not known */
	uint32_t decodes;	    /* sequences with a single token, if @divided */
	bool told, divided;
};

struct tt_batches {
	struct tt_batch whole, parts;
};

/* At the entry of a call of the event "batch". */
void tt_batches_add(struct tt_batches *batches, const struct tt_hit *hit,
		    const struct tt_call *call);

/* What is known at the end of the step. */
struct tt_batch tt_batches_sum(const struct tt_batches *batches);

enum tt_phase tt_batch_phase(const struct tt_batch *batch);
