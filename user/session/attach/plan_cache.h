/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps the plan of each file, ready to link. Planning is slow, so all processes and captures of a
 * session share the plans.
 */
#pragma once

#include "base/map.h"
#include "capture/capture.h"
#include "packs/plan.h"

/* An exit through a pointer that is to be followed, for one of the probes at its site. */
struct tt_cached_jump {
	uint32_t site, probe;
	const struct tt_plan_point *point;
};

/* One plan for one file, with its sites numbered and explained to the trace: ready to link. */
struct tt_cached_plan {
	struct tt_plan plan;
	TT_VECTOR(struct tt_site_list) lists;	/* one for each link, in the order of linking */
	TT_VECTOR(struct tt_cached_jump) jumps; /* by site */
	bool of_destinations;	 /* it has only the exits of functions that are jumped to */
	struct tt_error failure; /* why there is no plan; else empty */
	bool try_again;		 /* that may have passed when the plan is next asked for */
	uint64_t wasted_ns;	 /* in the tries that failed */
};

struct tt_plan_cache {
	struct tt_capture *capture; /* NULL if no plan is to be linked */
	const struct tt_sink *sink;
	struct tt_names keys;
	struct tt_map by_key;
	uint32_t site_count;
	size_t linked_sites; /* of all processes, suspended ones too */
};

/* A file that defeats the planner gets a plan with a failure, not an error. */
int tt_plan_cache_get(struct tt_plan_cache *cache, int file, const struct tt_plan_request *request,
		      const struct tt_cached_plan **out);

/* Whether the cause of @failure can lie in the host's state, and not in the file. */
bool tt_is_transient(int failure);

/* Whether those that no process links any more take much memory, or a limit is near. */
bool tt_plan_cache_is_bloated(const struct tt_plan_cache *cache);

void tt_plan_cache_clear(struct tt_plan_cache *cache);
