/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/attach_check.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "arch/architecture.h"
#include "base/clock.h"
#include "target/process.h"

static const char copied_up[] = "overlayfs has copied it up since it was loaded (a write, chmod or "
				"touch does that); restart the process";

struct tt_attach_check tt_attach_check_before(pid_t pid, const tt_mappings *mappings,
					      const struct tt_mapping *file, uint64_t offset)
{
	struct tt_attach_check check = { .pid = pid };
	uint8_t byte;

	tt_vector_each(mapping, mappings) {
		if (!TT_SAME_FILE(mapping, file) ||
		    offset - mapping->offset >= mapping->end - mapping->start)
			continue;
		check.mapping = mapping;
		check.address = mapping->start + offset - mapping->offset;
		check.inherited = !tt_process_read(pid, check.address, &byte, 1) &&
				  byte == tt_architecture.breakpoint;
		break;
	}
	return check;
}

static bool is_on_overlay(int file)
{
	struct statfs status;

	return !fstatfs(file, &status) && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* A copy-up keeps the inode's number, but not this. 0 if the file system does not tell. */
static uint64_t birth_of(int file)
{
	struct statx status;

	if (statx(file, "", AT_EMPTY_PATH, STATX_BTIME, &status) ||
	    !(status.stx_mask & STATX_BTIME))
		return 0;
	return status.stx_btime.tv_sec * TT_SECOND + status.stx_btime.tv_nsec;
}

/* A breakpoint that came with a fork proves nothing, unless the file is still the parent's. */
static bool is_copy(const struct tt_attach_check *check, int file, struct tt_map *birth_times)
{
	uint64_t key = check->mapping->device << 32 ^ check->mapping->inode;
	uint64_t *birth = tt_map_obtain(birth_times, key, sizeof(*birth));

	if (birth && (!*birth || !check->inherited))
		*birth = birth_of(file);
	return birth && *birth != birth_of(file);
}

const char *tt_attach_check_obstacle(const struct tt_attach_check *check, int file,
				     struct tt_map *birth_times)
{
	tt_autoclose int still_mapped = -1;
	bool overlay = is_on_overlay(file);
	uint8_t byte;
	int result;

	if (!check->mapping)
		return NULL;
	result = tt_process_read(check->pid, check->address, &byte, 1);
	if (!result && byte == tt_architecture.breakpoint)
		return overlay && is_copy(check, file, birth_times) ? copied_up : NULL;
	still_mapped = tt_mapping_open(check->pid, check->mapping);
	if (still_mapped < 0)
		return NULL;
	if (result)
		return overlay ? "the process's memory cannot be read, to see that probes are in it"
			       : NULL;
	return overlay ? copied_up
		       : "the kernel takes its probes, but does not place them in the process";
}
