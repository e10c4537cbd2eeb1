/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/room.h"

#include "base/clock.h"
#include "session/process/tracee.h"
#include "target/headroom.h"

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

bool tt_shortage_excludes(enum tt_shortage shortage, const struct tt_site_list *sites)
{
	if (sites->notifies)
		return false;
	return shortage == TT_SHORT_OF_ALL || (shortage == TT_SHORT_OF_OPS && sites->ops);
}

/* A link that a budget has put to sleep counts, since it will wake. */
static uint64_t bytes_of(const struct tt_tracee *tracee, enum tt_shortage shortage)
{
	uint64_t bytes = 0;

	tt_vector_each(link, &tracee->links)
		bytes += tt_shortage_excludes(shortage, link->sites) ? 0 : link->sites->bytes;
	tt_vector_each(ahead, &tracee->ahead)
		if (!tt_shortage_excludes(shortage, ahead->link.sites))
			bytes += ahead->link.sites->bytes;
	return bytes;
}

static uint64_t bytes_lacking(const struct tt_tracee *tracee)
{
	return bytes_of(tracee, TT_SHORT_OF_NOTHING) - bytes_of(tracee, tracee->shortage);
}

static struct pool *host_pool(struct tt_room *room)
{
	struct pool *pool = tt_map_find(&room->pools, 0);

	if (!pool && (pool = tt_map_obtain(&room->pools, 0, sizeof(*pool))))
		pool->headroom = tt_headroom_of_host();
	return pool;
}

/* That of the first @length bytes of the folder. NULL when memory runs out. */
static struct pool *cgroup_pool(struct tt_room *room, const struct tt_controller *memory,
				size_t length, struct pool *parent)
{
	int number = tt_names_add(&room->folders, memory->folder, length);
	struct pool *pool = number < 0 ? NULL : tt_map_obtain(&room->pools, number, sizeof(*pool));
	const char *folder;

	if (!pool || pool->parent)
		return pool;
	folder = tt_names_text(&room->folders, number);
	pool->parent = parent;
	pool->cgroup = length > memory->mount_length ? folder + memory->mount_length : "/";
	pool->headroom = tt_headroom_of_cgroup(folder, memory->legacy);
	return pool;
}

static struct pool *unseen_pool(struct tt_room *room, struct pool *host)
{
	struct pool *pool = tt_map_obtain(&room->pools, UNSEEN_POOL, sizeof(*pool));

	if (pool && !pool->parent)
		*pool = (struct pool){ host, .headroom = UNSEEN_HEADROOM };
	return pool;
}

/* The innermost that a mount shows. */
static struct pool *seen_pool(struct tt_room *room, const struct tt_controller *memory)
{
	struct pool *pool = host_pool(room);

	for (size_t length = memory->mount_length; pool && memory->folder;
	     length += 1 + strcspn(memory->folder + length + 1, "/")) {
		pool = cgroup_pool(room, memory, length, pool);
		if (!memory->folder[length])
			break;
	}
	return pool;
}

/* The innermost of those that @tracee draws on. */
static struct pool *pool_of(struct tt_room *room, struct tt_tracee *tracee)
{
	const struct tt_controller *memory = &tracee->memory;
	uint64_t now = tt_now();
	struct pool *pool;

	if (!memory->group || now - tracee->memory_found_at > CGROUP_FRESH) {
		tt_controller_find(&tracee->memory, tracee->pid, "memory");
		tracee->memory_found_at = now;
	}
	pool = seen_pool(room, memory);
	if (pool && !memory->folder && memory->group && strcmp(memory->group, "/") != 0)
		return unseen_pool(room, pool);
	return pool;
}

static void add(struct pool *pool, uint64_t bytes)
{
	for (; pool; pool = pool->parent)
		pool->taken += bytes;
}

/* The innermost pool in which probes would have over @share, with @more bytes; or NULL. */
static const struct pool *overdrawn(const struct pool *pool, uint64_t more, double share)
{
	for (; pool; pool = pool->parent)
		if ((double)(pool->taken + more) >
		    share * ((double)pool->headroom + (double)pool->had))
			break;
	return pool;
}

void tt_room_measure(struct tt_room *room)
{
	if (tt_now() - room->measured_at < FRESH)
		return;
	tt_room_clear(room);
	tt_map_each(struct tt_tracee, tracee, room->tracees) {
		uint64_t bytes = tracee->gone_at ? 0 : bytes_of(tracee, tracee->shortage);

		if (bytes)
			add(pool_of(room, tracee), bytes);
	}
	tt_map_each(struct pool, pool, &room->pools)
		pool->had = pool->taken;
	tt_map_each(const struct pool, pool, &room->pools)
		room->is_tight = room->is_tight || overdrawn(pool, 0, TIGHT_FROM);
	room->measured_at = tt_now();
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

static bool take(struct tt_room *room, struct tt_tracee *tracee, uint64_t bytes, bool ops,
		 struct tt_error *reason)
{
	const struct pool *full;
	struct pool *pool;

	if (!bytes)
		return true;
	tt_room_measure(room);
	pool = pool_of(room, tracee);
	full = overdrawn(pool, bytes, ops ? OPS_ADDED_UP_TO : ALL_UP_TO);
	if (!pool || full) {
		explain(full, ops, reason);
		return false;
	}
	add(pool, bytes);
	return true;
}

bool tt_room_take(struct tt_room *room, struct tt_tracee *tracee, const struct tt_site_list *sites,
		  struct tt_error *reason)
{
	return take(room, tracee, sites->bytes, sites->ops, reason);
}

bool tt_room_take_ops(struct tt_room *room, struct tt_tracee *tracee, struct tt_error *reason)
{
	return take(room, tracee, bytes_lacking(tracee), true, reason);
}

bool tt_room_reclaim(struct tt_room *room, struct tt_tracee *tracee, enum tt_shortage shortage,
		     struct tt_error *reason)
{
	bool ops = shortage == TT_SHORT_OF_OPS;
	const struct pool *full;
	struct pool *pool;
	uint64_t freed;

	if (tracee->shortage >= shortage || tracee->gone_at)
		return false;
	freed = bytes_of(tracee, tracee->shortage) - bytes_of(tracee, shortage);
	pool = freed ? pool_of(room, tracee) : NULL;
	full = overdrawn(pool, 0, ops ? OPS_KEPT_UP_TO : ALL_UP_TO);
	if (!full)
		return false;
	explain(full, ops, reason);
	for (; pool; pool = pool->parent)
		pool->taken -= TT_MIN(pool->taken, freed);
	return true;
}

bool tt_room_restore(struct tt_room *room, struct tt_tracee *tracee)
{
	struct pool *pool = tracee->shortage && !tracee->gone_at ? pool_of(room, tracee) : NULL;
	uint64_t more;

	if (!pool)
		return false;
	more = bytes_lacking(tracee);
	if (overdrawn(pool, more, RESTORED_UP_TO))
		return false;
	add(pool, more);
	return true;
}

static bool has_target(struct tt_room *room, const struct pool *wanted)
{
	tt_map_each(struct tt_tracee, tracee, room->tracees)
		for (const struct pool *pool = tracee->gone_at ? NULL : pool_of(room, tracee); pool;
		     pool = pool->parent)
			if (pool == wanted)
				return true;
	return false;
}

uint64_t tt_room_shared(struct tt_room *room, const struct tt_controller *memory,
			const char **cgroup)
{
	uint64_t least = TT_NO_LIMIT;

	*cgroup = NULL;
	for (const struct pool *pool = seen_pool(room, memory); pool; pool = pool->parent) {
		if (pool->headroom >= least || !has_target(room, pool))
			continue;
		least = pool->headroom;
		*cgroup = pool->cgroup;
	}
	return least;
}

void tt_room_clear(struct tt_room *room)
{
	tt_map_clear(&room->pools);
	tt_names_clear(&room->folders);
	*room = (struct tt_room){ .tracees = room->tracees };
}
