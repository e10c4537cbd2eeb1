/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Estimates what the probes cost the targets. All zeros is empty. */
#pragma once

#include "analysis/core/definitions.h"
#include "analysis/metrics_snapshot.h"

#define TT_SHORT_ABSENCE 8192 /* nanoseconds between two hits of a thread */

/* What one process has paid in one tenth of a second. */
struct tt_epoch_cost {
	uint64_t epoch, ns;
};

/* Of some hits that have a record. */
struct tt_hit_mix {
	uint64_t hits, ns;
	uint64_t load_ns, op_load_ns;
};

struct tt_cost {
	struct tt_capture_begin_item rates;
	uint64_t total_ns;		  /* of all processes */
	struct tt_hit_mix recent, priced; /* since the last cost item, and what priced that */
	struct tt_load load;
	struct tt_epoch_cost heaviest;
	bool took_stacks;

	/* Of a stepped and of an emulated hit, after each short absence; 0 until one is met. */
	uint16_t prices[2][TT_SHORT_ABSENCE];
};

/* Each capture has costs of its own. */
void tt_cost_set_rates(struct tt_cost *cost, const struct tt_capture_begin_item *rates);

/* Adds a hit to what its process has @paid, and returns its price. Its thread ran for @away_ns. */
uint64_t tt_cost_add_hit(struct tt_cost *cost, struct tt_epoch_cost *paid,
			 const struct tt_known_site *site, uint64_t time, uint64_t away_ns);

void tt_cost_add_unrecorded(struct tt_cost *cost, const struct tt_cost_item *data);

/* What a hit of @site was measured to cost on top of its price. */
void tt_cost_add(struct tt_cost *cost, struct tt_epoch_cost *paid, const struct tt_known_site *site,
		 uint64_t time, uint64_t ns);
