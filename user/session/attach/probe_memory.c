/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/probe_memory.h"

#include "base/clock.h"
#include "target/cgroup_limits.h"

/*
 * Shares of what would be left with no probes. Ops stop early, so that the allocators of later
 * workers still fit, and the gaps keep probes from going in and out with every change.
 */
#define RESTORED_UP_TO 0.04
#define OPS_ADDED_UP_TO 0.07
#define OPS_KEPT_UP_TO 0.085
#define ALL_UP_TO 0.1

#define TIGHT_FROM 0.02

/* What is taken to be left in cgroups that no mount shows: enough for one process's ops. */
#define UNSEEN_HEADROOM (80 << 20)
#define UNSEEN_POOL UINT64_MAX

#define FRESH (10 * TT_MILLISECOND)
#define CGROUP_FRESH (2 * TT_SECOND)

/* The host's memory, or a cgroup's. */
struct pool {
	struct pool *parent; /* NULL for the host */
	const char *cgroup;  /* its path in the hierarchy */
	uint64_t headroom;   /* when it was measured */
	uint64_t had, taken; /* by probes, then and now */
};

/* A link that a budget has suspended counts, since it will be resumed. */
static uint64_t bytes_of(const struct tt_tracee *tracee, enum tt_denial denial)
{
	uint64_t bytes = 0;

	tt_vector_each(link, &tracee->links)
		bytes += tt_is_denied(denial, link->sites) ? 0 : link->sites->bytes;
	tt_vector_each(early, &tracee->preattached)
		if (!tt_is_denied(denial, early->link.sites))
			bytes += early->link.sites->bytes;
	return bytes;
}

uint64_t tt_denied_bytes(const struct tt_tracee *tracee)
{
	return bytes_of(tracee, TT_DENY_NOTHING) - bytes_of(tracee, tracee->denial);
}

static struct pool *host_pool(struct tt_probe_memory *memory)
{
	struct pool *pool = tt_map_find(&memory->pools, 0);

	if (!pool && (pool = tt_map_obtain(&memory->pools, 0, sizeof(*pool))))
		pool->headroom = tt_headroom_of_host();
	return pool;
}

/* That of the first @length bytes of the folder. NULL when memory runs out. */
static struct pool *cgroup_pool(struct tt_probe_memory *memory,
				const struct tt_controller *controller, size_t length,
				struct pool *parent)
{
	int number = tt_names_add(&memory->folders, controller->folder, length);
	struct pool *pool =
		number < 0 ? NULL : tt_map_obtain(&memory->pools, number, sizeof(*pool));
	const char *folder;

	if (!pool || pool->parent)
		return pool;
	folder = tt_names_text(&memory->folders, number);
	pool->parent = parent;
	pool->cgroup = length > controller->mount_length ? folder + controller->mount_length : "/";
	pool->headroom = tt_headroom_of_cgroup(folder, controller->legacy);
	return pool;
}

static struct pool *unseen_pool(struct tt_probe_memory *memory, struct pool *host)
{
	struct pool *pool = tt_map_obtain(&memory->pools, UNSEEN_POOL, sizeof(*pool));

	if (pool && !pool->parent)
		*pool = (struct pool){ host, .headroom = UNSEEN_HEADROOM };
	return pool;
}

/* The innermost that a mount shows. */
static struct pool *seen_pool(struct tt_probe_memory *memory,
			      const struct tt_controller *controller)
{
	struct pool *pool = host_pool(memory);

	for (size_t length = controller->mount_length; pool && controller->folder;
	     length += 1 + strcspn(controller->folder + length + 1, "/")) {
		pool = cgroup_pool(memory, controller, length, pool);
		if (!controller->folder[length])
			break;
	}
	return pool;
}

/* The innermost of those that @tracee draws on. */
static struct pool *pool_of(struct tt_probe_memory *memory, struct tt_tracee *tracee)
{
	const struct tt_controller *controller = &tracee->memory;
	uint64_t now = tt_now();
	struct pool *pool;

	if (!controller->group || now - tracee->memory_found_at > CGROUP_FRESH) {
		tt_controller_find(&tracee->memory, tracee->pid, "memory");
		tracee->memory_found_at = now;
	}
	pool = seen_pool(memory, controller);
	if (pool && !controller->folder && controller->group && strcmp(controller->group, "/") != 0)
		return unseen_pool(memory, pool);
	return pool;
}

static void add(struct pool *pool, uint64_t bytes)
{
	for (; pool; pool = pool->parent)
		pool->taken += bytes;
}

/* The innermost pool in which probes would have over @share, with @more bytes; or NULL. */
static const struct pool *pool_over(const struct pool *pool, uint64_t more, double share)
{
	for (; pool; pool = pool->parent)
		if ((double)(pool->taken + more) >
		    share * ((double)pool->headroom + (double)pool->had))
			break;
	return pool;
}

void tt_probe_memory_measure(struct tt_probe_memory *memory)
{
	if (tt_now() - memory->measured_at < FRESH)
		return;
	tt_probe_memory_clear(memory);
	tt_map_each(struct tt_tracee, tracee, memory->tracees) {
		uint64_t bytes = tracee->gone_at ? 0 : bytes_of(tracee, tracee->denial);

		if (bytes)
			add(pool_of(memory, tracee), bytes);
	}
	tt_map_each(struct pool, pool, &memory->pools)
		pool->had = pool->taken;
	tt_map_each(const struct pool, pool, &memory->pools)
		memory->is_tight = memory->is_tight || pool_over(pool, 0, TIGHT_FROM);
	memory->measured_at = tt_now();
}

static void explain(const struct pool *pool, bool ops, struct tt_error *reason)
{
	const char *what = ops ? "ops were not probed" : "nothing was probed";

	if (pool && tt_map_key(pool) == UNSEEN_POOL)
		tt_error_set(reason,
			     "%s where no mount shows how much memory a cgroup has left for "
			     "breakpoints; give tensortap the host's /sys/fs/cgroup",
			     what);
	else
		tt_error_set(reason,
			     "%s where breakpoints would take over a tenth of the memory that is "
			     "left %s%s",
			     what, pool && pool->cgroup ? "in the cgroup " : "on the host",
			     pool && pool->cgroup ? pool->cgroup : "");
}

bool tt_probe_memory_reserve(struct tt_probe_memory *memory, struct tt_tracee *tracee,
			     uint64_t bytes, bool ops, struct tt_error *reason)
{
	const struct pool *full;
	struct pool *pool;

	if (!bytes)
		return true;
	tt_probe_memory_measure(memory);
	pool = pool_of(memory, tracee);
	full = pool_over(pool, bytes, ops ? OPS_ADDED_UP_TO : ALL_UP_TO);
	if (!pool || full) {
		explain(full, ops, reason);
		return false;
	}
	add(pool, bytes);
	return true;
}

bool tt_probe_memory_reclaim(struct tt_probe_memory *memory, struct tt_tracee *tracee,
			     enum tt_denial denial, struct tt_error *reason)
{
	bool ops = denial == TT_DENY_OPS;
	const struct pool *full;
	struct pool *pool;
	uint64_t freed;

	if (tracee->denial >= denial || tracee->gone_at)
		return false;
	freed = bytes_of(tracee, tracee->denial) - bytes_of(tracee, denial);
	pool = freed ? pool_of(memory, tracee) : NULL;
	full = pool_over(pool, 0, ops ? OPS_KEPT_UP_TO : ALL_UP_TO);
	if (!full)
		return false;
	explain(full, ops, reason);
	for (; pool; pool = pool->parent)
		pool->taken -= TT_MIN(pool->taken, freed);
	return true;
}

bool tt_probe_memory_restore(struct tt_probe_memory *memory, struct tt_tracee *tracee)
{
	struct pool *pool = tracee->denial && !tracee->gone_at ? pool_of(memory, tracee) : NULL;
	uint64_t more;

	if (!pool)
		return false;
	more = tt_denied_bytes(tracee);
	if (pool_over(pool, more, RESTORED_UP_TO))
		return false;
	add(pool, more);
	return true;
}

static bool has_target(struct tt_probe_memory *memory, const struct pool *wanted)
{
	tt_map_each(struct tt_tracee, tracee, memory->tracees)
		for (const struct pool *pool = tracee->gone_at ? NULL : pool_of(memory, tracee);
		     pool; pool = pool->parent)
			if (pool == wanted)
				return true;
	return false;
}

uint64_t tt_probe_memory_shared(struct tt_probe_memory *memory,
				const struct tt_controller *controller, const char **cgroup)
{
	uint64_t least = TT_NO_LIMIT;

	*cgroup = NULL;
	for (const struct pool *pool = seen_pool(memory, controller); pool; pool = pool->parent) {
		if (pool->headroom >= least || !has_target(memory, pool))
			continue;
		least = pool->headroom;
		*cgroup = pool->cgroup;
	}
	return least;
}

void tt_probe_memory_clear(struct tt_probe_memory *memory)
{
	tt_map_clear(&memory->pools);
	tt_names_clear(&memory->folders);
	memory->is_tight = false;
}
