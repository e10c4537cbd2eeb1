/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/governor/footprint.h"

#include <malloc.h>

#include "base/sandbox.h"
#include "base/units.h"
#include "target/process.h"

/*
 * Room is ample while it holds as much again as the session has, for a table that doubles and for
 * the report, and this for what a full ring can still add.
 */
#define RESERVE (64 << 20)

/* With less, only a small session goes on, and only until it has grown by a part of the rest. */
#define SMALL (128 << 20)
#define PART 4
#define JITTER (2 << 20)

static uint64_t own_bytes(const struct tt_footprint *footprint)
{
	struct tt_rss memory = { 0 };

	tt_process_rss(getpid(), &memory);
	return memory.anonymous_bytes - TT_MIN(memory.anonymous_bytes, footprint->before);
}

/*
 * The readers of symbols are forks, so a page that this process writes to is copied without its RSS
 * growing. This walks page tables, and is for when room is short.
 */
static uint64_t bytes_with_sandboxes(void)
{
	uint64_t bytes = tt_process_anonymous_share(getpid());
	tt_pids children = { 0 };
	char name[16];

	tt_process_list_children(getpid(), &children);
	tt_vector_each(child, &children) {
		tt_process_name(*child, name, sizeof(name));
		if (!strcmp(name, TT_SANDBOX_NAME))
			bytes += tt_process_anonymous_share(*child);
	}
	tt_vector_clear(&children);
	return bytes;
}

void tt_footprint_open(struct tt_footprint *footprint)
{
	*footprint = (struct tt_footprint){ 0 };
	footprint->before = own_bytes(footprint);
}

void tt_footprint_set_baseline(struct tt_footprint *footprint)
{
	/* Loading BPF leaves 12 MiB of the heap free, in which growth would not show. */
	if (!footprint->baseline)
		malloc_trim(0);
	footprint->baseline = own_bytes(footprint);
	footprint->with_sandboxes = 0;
}

int tt_footprint_check(struct tt_footprint *footprint, struct tt_probe_memory *probes,
		       struct tt_error *error)
{
	const char *cgroup;
	uint64_t own, left, all;

	if (footprint->checked_at == probes->measured_at)
		return 0;
	footprint->checked_at = probes->measured_at;
	tt_controller_find(&footprint->memory, getpid(), "memory");
	left = tt_probe_memory_shared(probes, &footprint->memory, &cgroup);
	own = own_bytes(footprint);
	if (left >= own + RESERVE) {
		footprint->baseline = own;
		footprint->with_sandboxes = 0;
		return 0;
	}
	probes->is_tight = true;
	all = bytes_with_sandboxes();
	footprint->with_sandboxes = footprint->with_sandboxes ?: all;
	/* Readers get more: each takes a MiB or so to start, and a steady capture needs several. */
	if (own < SMALL && own < footprint->baseline + TT_MAX(left / PART, JITTER) &&
	    all < footprint->with_sandboxes + TT_MAX(left, JITTER))
		return 0;
	own = TT_MAX(own, all - TT_MIN(all, footprint->before));
	return tt_fail(
		error, -ENOMEM,
		"the capture has ended early: tensortap has grown to %s, and only %s is left "
		"%s%s, which it shares with a target; %s",
		tt_format_bytes(own).text, tt_format_bytes(left).text,
		cgroup ? "in the cgroup " : "on the host", cgroup ?: "",
		cgroup ? "run it from outside that cgroup, or raise the limit"
		       : "make shorter captures, or free some memory");
}
