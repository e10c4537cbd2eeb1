/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts the memory that probes take from their targets. The kernel copies each page that gets a
 * breakpoint into each process, at the expense of that process's cgroup. All copies together get
 * a tenth of what is left, in every cgroup that has a limit and on the host.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/names.h"
#include "target/controller.h"

struct tt_tracee;
struct tt_site_list;

/* What a process has no room for. */
enum tt_shortage {
	TT_SHORT_OF_NOTHING,
	TT_SHORT_OF_OPS,
	TT_SHORT_OF_ALL, /* but for the linker's one page */
};

/* All zeros but for @tracees is a start. */
struct tt_room {
	const struct tt_map *tracees;
	struct tt_names folders;
	struct tt_map pools; /* by the number of the folder */
	uint64_t measured_at;
	bool is_tight; /* so that a target could soon miss what the probes have */
};

bool tt_shortage_excludes(enum tt_shortage shortage, const struct tt_site_list *sites);

/* Reads what is left, and counts all links anew, unless that has just been done. */
void tt_room_measure(struct tt_room *room);

/* Counts @sites in, if they fit. Else says why not in @reason. */
bool tt_room_take(struct tt_room *room, struct tt_tracee *tracee, const struct tt_site_list *sites,
		  struct tt_error *reason);

/* The same for all the ops of @tracee, which has had none so far. */
bool tt_room_take_ops(struct tt_room *room, struct tt_tracee *tracee, struct tt_error *reason);

/* Whether @tracee has to give up what @shortage leaves out. If so, that is counted out. */
bool tt_room_reclaim(struct tt_room *room, struct tt_tracee *tracee, enum tt_shortage shortage,
		     struct tt_error *reason);

/* Whether all that it was short of would fit with ease. If so, that is counted in. */
bool tt_room_restore(struct tt_room *room, struct tt_tracee *tracee);

/*
 * The least that is left where both a target and the process of @memory draw. *@cgroup is that
 * place until the next measurement, or NULL for the host.
 */
uint64_t tt_room_shared(struct tt_room *room, const struct tt_controller *memory,
			const char **cgroup);

void tt_room_clear(struct tt_room *room);
