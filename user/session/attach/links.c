/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/links.h"

#include <fcntl.h>

#include "session/attach/attach_check.h"
#include "target/process.h"

void tt_links_await_closing(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	if (tracee->closing.count)
		tt_capture_await_unlinks(tracer->capture);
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
		tt_capture_await_unlinks(tracer->capture);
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

const struct tt_mapping *tt_link_mapping(const struct tt_link *link, const tt_mappings *mappings)
{
	tt_vector_each(mapping, mappings)
		if (TT_SAME_FILE(mapping, link))
			return mapping;
	return NULL;
}

int tt_links_place(struct tt_tracer *tracer, struct tt_tracee *tracee, const tt_mappings *mappings,
		   const struct tt_mapping *mapping, int file, struct tt_link *link,
		   struct tt_error *cause)
{
	struct tt_attach_check check;
	const char *obstacle;
	bool preattached = take_preattached(tracer, tracee, link);

	/* Two links on one site would count each call twice. */
	if (!preattached && tt_vector_contains(&tracee->closing, link->inode))
		tt_links_await_closing(tracer, tracee);
	check = tt_attach_check_before(tracee->pid, mappings, mapping, link->sites->offsets[0]);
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
	else if ((obstacle = tt_attach_check_obstacle(&check, file, &tracer->birth_times)))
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
