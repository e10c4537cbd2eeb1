/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a process's links are made and given up. Which it should have is for a scan to say. */
#include "session/process/tracee.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "session/attach/attach_check.h"
#include "session/attach/preattach.h"
#include "target/process.h"

bool tt_file_is_unchanged(int file, const struct tt_file_seen *seen)
{
	struct stat status;

	return !fstat(file, &status) && (uint64_t)status.st_size == seen->size &&
	       status.st_ctim.tv_sec * TT_SECOND + status.st_ctim.tv_nsec == seen->changed_ns;
}

tt_pack_set tt_tracee_runtimes(const struct tt_tracer *tracer, const struct tt_tracee *tracee)
{
	const struct tt_catalog *catalog = tracer->options.catalog;
	tt_pack_set packs = tracee->packs;

	for (size_t i = 0; i < catalog->packs.count; i++)
		if (catalog->packs.items[i].helper)
			packs &= ~TT_PACK_BIT(i);
	return packs;
}

void tt_tracee_await_closing(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	if (tracee->closing.count)
		tt_capture_await_unlinks(tracer->capture);
	tt_vector_clear(&tracee->closing);
}

static bool is_closing(const struct tt_tracee *tracee, uint64_t wanted)
{
	tt_vector_each(inode, &tracee->closing)
		if (*inode == wanted)
			return true;
	return false;
}

void tt_tracee_close_link(struct tt_tracer *tracer, struct tt_tracee *tracee, struct tt_link *link)
{
	tt_autoclose int file = TT_TAKE_FD(link->file);

	link->ahead_since = 0;
	if (link->fd < 0)
		return;
	tracee->moved_sites += link->sites->count;
	tt_capture_unlink(tracer->capture, file, link->sites, TT_TAKE_FD(link->fd));
	if (!is_closing(tracee, link->inode) && tt_vector_push(&tracee->closing, link->inode))
		tt_capture_await_unlinks(tracer->capture);
}

void tt_tracee_drop_link(struct tt_tracer *tracer, struct tt_tracee *tracee, size_t index)
{
	tracer->modules.linked_sites -= tracee->links.items[index].sites->count;
	tt_tracee_close_link(tracer, tracee, &tracee->links.items[index]);
	tt_vector_remove(&tracee->links, index);
}

int tt_tracee_place(struct tt_tracer *tracer, struct tt_tracee *tracee, const tt_mappings *mappings,
		    const struct tt_mapping *mapping, int file, struct tt_link *link,
		    struct tt_error *cause)
{
	struct tt_attach_check reach;
	const char *obstacle;
	bool was_ahead;

	was_ahead = tt_preattach_take(tracer, tracee, link);
	/* Two links on one site would count each call twice. */
	if (!was_ahead && is_closing(tracee, link->inode))
		tt_tracee_await_closing(tracer, tracee);
	reach = tt_attach_check_before(tracee->pid, mappings, mapping, link->sites->offsets[0]);
	if (!was_ahead)
		link->fd = tt_capture_link(tracer->capture, file, tracee->pid, tracee->number,
					   link->sites);
	if (link->fd >= 0)
		tracee->moved_sites += link->sites->count;
	if (link->fd >= 0 && (tracee->launched || link->sites->ops))
		link->file = fcntl(file, F_DUPFD_CLOEXEC, 0);
	/* The pid may have gone to a stranger, unless the process is still there. */
	if (link->fd == -ESRCH || tt_process_has_exited(tracee->pidfd))
		return -ESRCH;
	if (link->fd < 0)
		tt_error_set(cause, "the kernel refuses its probes (%s)", strerror(-link->fd));
	else if ((obstacle = tt_attach_check_obstacle(&reach, file, &tracer->births)))
		tt_error_set(cause, "%s", obstacle);
	return 0;
}

void tt_tracee_detach(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_preattach_drop(tracer, tracee);
	while (tracee->links.count)
		tt_tracee_drop_link(tracer, tracee, tracee->links.count - 1);
	tt_vector_clear(&tracee->links);
	tt_vector_clear(&tracee->imports);
	tt_vector_clear(&tracee->files);
}

void tt_tracee_clear(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_tracee_detach(tracer, tracee);
	if (tracer->options.stacks)
		tt_capture_set_python(tracer->capture, tracee->number, NULL);
	tt_vector_clear(&tracee->closing);
	tt_vector_clear(&tracee->probes);
	tt_vector_clear(&tracee->destinations);
	tt_map_clear(&tracee->arrivals);
	tt_controller_clear(&tracee->cpu);
	tt_controller_clear(&tracee->memory);
	tt_close(&tracee->pidfd);
}
