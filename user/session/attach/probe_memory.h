/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts the memory that probes take from their targets. The kernel copies each page that gets a
 * breakpoint into each process, at the expense of that process's cgroup. All copies together get
 * a tenth of what is left, in every cgroup that has a limit and on the host.
 */
#pragma once

#include "session/attach/tracee.h"

/* All zeros but for @tracees is a start. */
struct tt_probe_memory {
	const struct tt_map *tracees;
	struct tt_names folders;
	struct tt_map pools; /* by the number of the folder */
	uint64_t measured_at;
	uint64_t checked_at; /* by admission */
	bool is_tight;	     /* so that a target could soon miss what the probes have */
};

/* Reads what is left, and counts all links anew, unless that has just been done. */
void tt_probe_memory_measure(struct tt_probe_memory *memory);

/* What the probes that @tracee is denied would take. */
uint64_t tt_denied_bytes(const struct tt_tracee *tracee);

/* Counts @bytes in, if they fit. Else says why not in @reason. Those for @ops fit less easily. */
bool tt_probe_memory_reserve(struct tt_probe_memory *memory, struct tt_tracee *tracee,
			     uint64_t bytes, bool ops, struct tt_error *reason);

/* Whether @tracee has to give up what @denial leaves out. If so, that is counted out. */
bool tt_probe_memory_reclaim(struct tt_probe_memory *memory, struct tt_tracee *tracee,
			     enum tt_denial denial, struct tt_error *reason);

/* Whether all that it was denied would fit with ease. If so, that is counted in. */
bool tt_probe_memory_restore(struct tt_probe_memory *memory, struct tt_tracee *tracee);

/*
 * The least that is left where both a target and the process of @controller draw. *@cgroup is that
 * place until the next measurement, or NULL for the host.
 */
uint64_t tt_probe_memory_shared(struct tt_probe_memory *memory,
				const struct tt_controller *controller, const char **cgroup);

void tt_probe_memory_clear(struct tt_probe_memory *memory);
