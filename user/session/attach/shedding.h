/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A breakpoint costs the same whether or not anything listens, so a budget has to close links,
 * as does a lack of memory. Such a link stays on its process's list, dormant: files are still
 * planned and followed as they come and go, and waking it takes no more than the kernel's part.
 */
#pragma once

#include "session/process/tracee.h"

/* Whether links on @sites are dormant at the tracer's level, or for the tracee's shortage. */
bool tt_shedding_excludes(const struct tt_tracer *tracer, const struct tt_tracee *tracee,
			  const struct tt_site_list *sites);

/* Closes the links that are excluded. */
void tt_shedding_apply(struct tt_tracer *tracer, struct tt_tracee *tracee);

/*
 * Wakes those that no longer are. A file that is new is left to the scan that its notice
 * brings, which knows for how long it has run unseen. One that has changed makes a scan due.
 */
int tt_shedding_undo(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* The same, in a scan, for a file that was away when the others woke. */
int tt_shedding_wake(struct tt_tracer *tracer, struct tt_tracee *tracee,
		     const tt_mappings *mappings, uint64_t blind_since);

/* Awake or not, of the process that has most. */
struct tt_site_counts {
	uint64_t ops, others;
	uint64_t processes; /* that have any of ops */
};

struct tt_site_counts tt_shedding_count(const struct tt_map *tracees);

/* Those that @tracee would have with @shortage. */
struct tt_site_counts tt_shedding_count_one(const struct tt_tracee *tracee,
					    enum tt_shortage shortage);
