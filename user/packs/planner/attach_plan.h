/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Regroups a plan by instruction, with what BPF is to read at each. */
#pragma once

#include "packs/plan.h"

struct tt_attach_hook {
	struct tt_hook hook;
	uint32_t name; /* in the plan's names */
	const struct tt_plan_point *point;
	const struct tt_plan_function *function;
};

/* One instruction, or one way of a branch, with all that a hit reads and all that it means. */
struct tt_attach_site {
	uint64_t offset;
	bool emulated;
	bool enters;
	bool switches; /* it needs a link of its own, which is made last and closed first */
	uint64_t semaphore;
	uint32_t first_hook, hook_count;
	struct tt_recipe recipe;
};

/*
 * A plan by instruction, not by function. The kernel inserts and removes probes in this order.
 *
 * It goes page by page. A forked child shares its parent's patched pages, and removing a breakpoint
 * gives it a copy until the last one on that page is gone; so there is one such copy at a time.
 * It goes downwards, and in each page the sites that only exit come first. So in an open window an
 * entry is seldom seen before its exits are probed.
 */
struct tt_attach_plan {
	TT_VECTOR(struct tt_attach_site) sites;
	TT_VECTOR(struct tt_attach_hook) hooks;
};

int tt_attach_plan_make(const struct tt_catalog *catalog, const struct tt_plan *plan,
			struct tt_attach_plan *attach);
void tt_attach_plan_clear(struct tt_attach_plan *attach);
