/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/cgroup_limits.h"

#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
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

static uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

uint64_t tt_headroom_of_host(void)
{
	char text[256];

	if (!tt_read_start("/proc/meminfo", text, sizeof(text)))
		return TT_NO_LIMIT;
	return number_after(text, "\nMemAvailable:") << 10;
}

static bool read_in(const char *folder, const char *file, char *text, size_t size)
{
	char path[PATH_MAX];

	*text = '\0';
	return snprintf(path, sizeof(path), "%s/%s", folder, file) < PATH_MAX &&
	       tt_read_start(path, text, size);
}

/* UNLIMITED for "max", and for a file that is not there. */
static uint64_t read_amount(const char *folder, const char *file)
{
	char text[32], *end;
	uint64_t amount;

	read_in(folder, file, text, sizeof(text));
	amount = strtoull(text, &end, 10);
	return end == text ? UNLIMITED : amount;
}

/* A cgroup that has read files is full of them. Those in use, such as weights, are not spare. */
static uint64_t spare_cache(const char *folder, const struct file_names *names)
{
	char text[8192];
	uint64_t inactive, unmapped;

	read_in(folder, "memory.stat", text, sizeof(text));
	inactive = number_after(text, names->inactive);
	unmapped = minus(inactive + number_after(text, names->active),
			 number_after(text, names->mapped));
	return minus(TT_MAX(inactive, unmapped),
		     number_after(text, names->dirty) + number_after(text, names->writeback));
}

uint64_t tt_headroom_of_cgroup(const char *folder, bool legacy)
{
	const struct file_names *names = &versions[legacy];
	uint64_t least = TT_NO_LIMIT;

	for (size_t i = 0; i < TT_ARRAY_SIZE(names->bounds); i++) {
		uint64_t limit = read_amount(folder, names->bounds[i].limit), unused;

		if (limit >= UNLIMITED)
			continue;
		unused = minus(limit, read_amount(folder, names->bounds[i].usage));
		least = TT_MIN(least, unused);
	}
	return least == TT_NO_LIMIT ? least : least + spare_cache(folder, names);
}

uint64_t tt_headroom_of_process(pid_t pid)
{
	tt_cleanup(tt_controller_clear) struct tt_controller memory = { 0 };
	uint64_t least = tt_headroom_of_host();

	if (!tt_controller_find(&memory, pid, "memory"))
		return least;
	do {
		uint64_t headroom = tt_headroom_of_cgroup(memory.folder, memory.legacy);

		least = TT_MIN(least, headroom);
	} while (tt_controller_ascend(&memory));
	return least;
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

bool tt_cgroup_throttled_ns(struct tt_controller *cpu, pid_t pid, uint64_t *throttled_ns)
{
	char text[1024];

	if (!tt_controller_find(cpu, pid, "cpu") ||
	    !read_in(cpu->folder, "cpu.stat", text, sizeof(text)))
		return false;
	*throttled_ns = number_after(text, "\nthrottled_time ") +
			number_after(text, "\nthrottled_usec ") * TT_MICROSECOND;
	return number_after(text, "nr_periods ");
}
