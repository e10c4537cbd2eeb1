/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/links.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "arch/architecture.h"
#include "base/clock.h"
#include "session/attach/patches.h"
#include "target/process.h"

static const char copied_up[] = "overlayfs has copied it up since it was loaded (a write, chmod or "
				"touch does that); restart the process";

/* One site of a link, to be read back: the kernel may accept a link and never place it. */
struct check {
	pid_t pid;
	const struct tt_mapping *mapping; /* the one that holds the site; NULL if none does */
	uint64_t address;
	bool inherited; /* it had a breakpoint already, as a forked child does */
};

void tt_links_await_closing(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	if (tracee->closing.count)
		tt_capture_insist_on_unlinks(tracer->capture);
	tt_vector_clear(&tracee->closing);
}

void tt_links_close(struct tt_tracer *tracer, struct tt_tracee *tracee, struct tt_link *link)
{
	tt_autoclose int file = TT_TAKE_FD(link->file);

	link->preattached_at = 0;
	if (link->fd < 0)
		return;
	tracee->moved_sites += link->sites->count;
	tt_capture_unlink(tracer->capture, file, link->sites, TT_TAKE_FD(link->fd));
	if (!tt_vector_contains(&tracee->closing, link->inode) &&
	    tt_vector_push(&tracee->closing, link->inode))
		tt_capture_insist_on_unlinks(tracer->capture);
}

void tt_links_drop(struct tt_tracer *tracer, struct tt_tracee *tracee, size_t index)
{
	tracer->plans.linked_sites -= tracee->links.items[index].sites->count;
	tt_links_close(tracer, tracee, &tracee->links.items[index]);
	tt_vector_remove(&tracee->links, index);
}

void tt_links_drop_preattached(struct tt_tracer *tracer, struct tt_tracee *tracee, size_t index)
{
	tt_links_close(tracer, tracee, &tracee->preattached.items[index].link);
	tt_vector_remove(&tracee->preattached, index);
}

void tt_links_drop_all_preattached(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	while (tracee->preattached.count)
		tt_links_drop_preattached(tracer, tracee, tracee->preattached.count - 1);
	tt_vector_clear(&tracee->preattached);
}

/* Sets the descriptor of @link and the time of its making, if it was preattached. */
static bool take_preattached(struct tt_tracer *tracer, struct tt_tracee *tracee,
			     struct tt_link *link)
{
	bool found = false;

	for (size_t i = tracee->preattached.count; i--;) {
		const struct tt_preattached *early = &tracee->preattached.items[i];

		if (!TT_SAME_FILE(&early->link, link))
			continue;
		if (early->link.sites == link->sites) {
			*link = early->link;
			found = true;
			tt_close(&link->file);
			tt_vector_remove(&tracee->preattached, i);
		} else if (early->link.cached != link->cached) {
			/* Planned otherwise here, as under another name: sites may overlap. */
			tt_links_drop_preattached(tracer, tracee, i);
		}
	}
	return found;
}

static struct check check_before(pid_t pid, const tt_mappings *mappings, const struct tt_link *link)
{
	uint64_t offset = link->sites->offsets[0];
	struct check check = { .pid = pid };
	uint8_t byte;

	tt_vector_each(mapping, mappings) {
		if (!TT_SAME_FILE(mapping, link) ||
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

bool tt_link_is_inherited(const struct tt_link *link, pid_t pid, const tt_mappings *mappings)
{
	return check_before(pid, mappings, link).inherited;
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
static bool is_copy(const struct check *check, int file, struct tt_map *birth_times)
{
	uint64_t key = check->mapping->device << 32 ^ check->mapping->inode;
	uint64_t *birth = tt_map_obtain(birth_times, key, sizeof(*birth));

	if (birth && (!*birth || !check->inherited))
		*birth = birth_of(file);
	return birth && *birth != birth_of(file);
}

/* With the link made: why it cannot fire, or NULL. */
static const char *find_obstacle(const struct check *check, int file, struct tt_map *birth_times)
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

int tt_links_place(struct tt_tracer *tracer, struct tt_tracee *tracee, const tt_mappings *mappings,
		   int file, struct tt_link *link, struct tt_error *cause)
{
	struct check check;
	const char *obstacle;
	bool preattached = take_preattached(tracer, tracee, link);

	/* Two links on one site would count each call twice. */
	if (!preattached && tt_vector_contains(&tracee->closing, link->inode))
		tt_links_await_closing(tracer, tracee);
	obstacle = preattached ? NULL : tt_find_patch(tracee->pid, mappings, file, link);
	if (obstacle) {
		tt_error_set(cause, "%s", obstacle);
		return 0;
	}
	check = check_before(tracee->pid, mappings, link);
	if (!preattached)
		link->fd = tt_capture_link(tracer->capture, file, tracee->pid, tracee->number,
					   link->sites);
	if (link->fd >= 0)
		tracee->moved_sites += link->sites->count;
	if (link->fd >= 0 && (tracee->launched || link->sites->ops))
		link->file = fcntl(file, F_DUPFD_CLOEXEC, 0);
	/* The pid may have gone to another process, unless the process is still there. */
	if (link->fd == -ESRCH || tt_process_has_exited(tracee->pidfd))
		return -ESRCH;
	if (link->fd < 0)
		tt_error_set(cause, "the kernel refuses its probes (%s)", strerror(-link->fd));
	else if ((obstacle = find_obstacle(&check, file, &tracer->birth_times)))
		tt_error_set(cause, "%s", obstacle);
	return 0;
}

void tt_links_drop_all(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_links_drop_all_preattached(tracer, tracee);
	while (tracee->links.count)
		tt_links_drop(tracer, tracee, tracee->links.count - 1);
	tt_vector_clear(&tracee->links);
	tt_vector_clear(&tracee->imports);
	tt_vector_clear(&tracee->files);
}
