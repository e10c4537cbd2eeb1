/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/cgroup_limits.h"

#include "base/files.h"

/* Version 1 spells "no limit" as a number near 2^63. */
#define UNLIMITED (UINT64_C(1) << 62)

/* By version: the legacy one comes second. */
static const struct file_names {
	struct {
		const char *limit, *usage;
	} bounds[2];
	const char *inactive, *active, *mapped, *dirty, *writeback;
} versions[] = {
	{ { { "memory.max", "memory.current" }, { "memory.high", "memory.current" } },
	  "\ninactive_file ",
	  "\nactive_file ",
	  "\nfile_mapped ",
	  "\nfile_dirty ",
	  "\nfile_writeback " },
	{ { { "memory.limit_in_bytes", "memory.usage_in_bytes" },
	    { "memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes" } },
	  "\ntotal_inactive_file ",
	  "\ntotal_active_file ",
	  "\ntotal_mapped_file ",
	  "\ntotal_dirty ",
	  "\ntotal_writeback " },
};

static uint64_t minus(uint64_t amount, uint64_t part)
{
	return amount - TT_MIN(amount, part);
}

uint64_t tt_headroom_of_host(void)
{
	char text[256];

	if (!tt_read_start("/proc/meminfo", text, sizeof(text)))
		return TT_NO_LIMIT;
	return tt_number_after(text, "\nMemAvailable:") << 10;
}

/* UNLIMITED for "max", and for a file that is not there. */
static uint64_t read_amount(const char *folder, const char *file)
{
	char text[32], *end;
	uint64_t amount;

	tt_controller_read(folder, file, text, sizeof(text));
	amount = strtoull(text, &end, 10);
	return end == text ? UNLIMITED : amount;
}

/* A cgroup that has read files is full of them. Those in use, such as weights, are not spare. */
static uint64_t spare_cache(const char *folder, const struct file_names *names)
{
	char text[8192];
	uint64_t inactive, unmapped;

	tt_controller_read(folder, "memory.stat", text, sizeof(text));
	inactive = tt_number_after(text, names->inactive);
	unmapped = minus(inactive + tt_number_after(text, names->active),
			 tt_number_after(text, names->mapped));
	return minus(TT_MAX(inactive, unmapped),
		     tt_number_after(text, names->dirty) + tt_number_after(text, names->writeback));
}

static struct tt_memory_bound bound_of_cgroup(const char *folder, bool legacy)
{
	const struct file_names *names = &versions[legacy];
	struct tt_memory_bound least = { .headroom_bytes = TT_NO_LIMIT };

	for (size_t i = 0; i < TT_ARRAY_SIZE(names->bounds); i++) {
		uint64_t limit = read_amount(folder, names->bounds[i].limit);
		uint64_t used = limit < UNLIMITED ? read_amount(folder, names->bounds[i].usage) : 0;

		if (limit < UNLIMITED && minus(limit, used) < least.headroom_bytes)
			least = (struct tt_memory_bound){ .limit_bytes = limit,
							  .used_bytes = used,
							  .headroom_bytes = minus(limit, used) };
	}
	if (least.headroom_bytes != TT_NO_LIMIT)
		least.headroom_bytes += spare_cache(folder, names);
	return least;
}

uint64_t tt_headroom_of_cgroup(const char *folder, bool legacy)
{
	return bound_of_cgroup(folder, legacy).headroom_bytes;
}

/* The same wherever it is mounted. */
static uint64_t id_of(const char *folder)
{
	struct stat status;

	return folder && !stat(folder, &status) ? status.st_ino : 0;
}

static struct tt_memory_bound read_bound(const struct tt_controller *memory)
{
	struct tt_memory_bound least = { .headroom_bytes = TT_NO_LIMIT };
	tt_autofree char *folder = memory->folder ? strdup(memory->folder) : NULL;
	struct tt_controller above = { NULL, folder, memory->mount_length, memory->legacy };
	uint64_t host = tt_headroom_of_host();

	for (bool more = folder; more; more = tt_controller_ascend(&above)) {
		struct tt_memory_bound bound = bound_of_cgroup(folder, above.legacy);

		if (bound.headroom_bytes >= least.headroom_bytes)
			continue;
		least = bound;
		least.cgroup = id_of(folder);
	}
	least.host_binds = host < least.headroom_bytes;
	least.headroom_bytes = TT_MIN(least.headroom_bytes, host);
	return least;
}

struct tt_memory_bound tt_memory_bound_of(pid_t pid, struct tt_controller *memory,
					  struct tt_memory_bounds *known)
{
	uint64_t id = tt_controller_find(memory, pid, "memory") ? id_of(memory->folder) : 0;
	struct tt_memory_bound *kept = tt_map_find(&known->by_cgroup, id), bound;

	if (kept)
		return *kept;
	bound = read_bound(memory);
	kept = tt_map_obtain(&known->by_cgroup, id, sizeof(*kept));
	if (kept)
		*kept = bound;
	return bound;
}

uint64_t tt_headroom_of_process(pid_t pid)
{
	tt_cleanup(tt_controller_clear) struct tt_controller memory = { 0 };

	tt_controller_find(&memory, pid, "memory");
	return read_bound(&memory).headroom_bytes;
}

uint64_t tt_headroom_limit(pid_t pid)
{
	tt_cleanup(tt_controller_clear) struct tt_controller memory = { 0 };
	uint64_t lowest = UNLIMITED;

	if (!tt_controller_find(&memory, pid, "memory"))
		return 0;
	do {
		uint64_t limit =
			read_amount(memory.folder, versions[memory.legacy].bounds[0].limit);

		lowest = TT_MIN(lowest, limit);
	} while (tt_controller_ascend(&memory));
	return lowest < UNLIMITED ? lowest : 0;
}
