/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/preattach.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "session/attach/coverage_items.h"
#include "session/attach/links.h"
#include "session/attach/pending_files.h"
#include "target/process.h"

/* For how long after its fork or exec a process is expected to load a runtime. */
#define YOUNG_FOR (60 * TT_SECOND)

/* And to load again what it has unloaded. */
#define KEPT_FOR (200 * TT_MILLISECOND)

static bool has_link(const struct tt_tracee *tracee, const struct tt_site_list *sites)
{
	tt_vector_each(link, &tracee->links)
		if (link->sites == sites)
			return true;
	return false;
}

/* Two peers may have different plans of one file, whose sites overlap. */
static bool overlaps_preattached(const struct tt_tracee *tracee, const struct tt_link *link)
{
	tt_vector_each(early, &tracee->preattached)
		if (early->link.sites == link->sites ||
		    (TT_SAME_FILE(&early->link, link) && early->link.cached != link->cached))
			return true;
	return false;
}

static bool is_young(const struct tt_tracee *tracee)
{
	return tracee->started_at && tt_now() - tracee->started_at < YOUNG_FOR;
}

static bool is_peer_of(const struct tt_tracee *peer, const struct tt_tracee *tracee)
{
	return peer && peer != tracee && !peer->gone_at &&
	       peer->program_device == tracee->program_device &&
	       peer->program_inode == tracee->program_inode;
}

static bool is_guarded(const struct tt_catalog *catalog, const struct tt_tracee *tracee)
{
	tt_vector_each(link, &tracee->links) {
		const struct tt_plan_function *first = link->cached->plan.functions.items;

		if (link->fd >= 0 &&
		    catalog->probes.items[first->probe].spec.flags & TT_PROBE_BEFORE)
			return true;
	}
	return false;
}

/* Nobody rewrites a library that a process is running, so a link lasts as long as its peer's. */
static bool may_stay(const struct tt_tracer *tracer, const struct tt_tracee *tracee,
		     const struct tt_preattached *early)
{
	const struct tt_tracee *peer = tt_map_find(tracer->tracees, early->peer);

	if (!tt_file_is_unchanged(early->link.file, &early->seen))
		return false;
	if (early->kept_until)
		return tt_now() < early->kept_until && is_guarded(tracer->catalog, tracee);
	return is_young(tracee) && is_peer_of(peer, tracee) && has_link(peer, early->link.sites);
}

void tt_preattach_prune(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	for (size_t i = tracee->preattached.count; i--;)
		if (!may_stay(tracer, tracee, &tracee->preattached.items[i]))
			tt_links_drop_preattached(tracer, tracee, i);
}

bool tt_preattach_has(const struct tt_tracee *tracee, const struct tt_site_list *sites)
{
	tt_vector_each(early, &tracee->preattached)
		if (early->link.sites == sites)
			return true;
	return false;
}

/*
 * The peer's look at the file of @link, if that link may be preattached. A helper pack's would
 * count libc's calls in a process that has no runtime, as a secondary probe's would, a collector
 * must not be switched on unawares, where jumps lead is for the process itself to show, and names
 * from tables must be in the trace before the records that use them.
 */
static const struct tt_file_seen *preattachable(const struct tt_catalog *catalog,
						const struct tt_tracee *peer,
						const struct tt_link *link)
{
	const struct tt_plan *plan = &link->cached->plan;
	size_t pack;

	if (!plan->functions.count || plan->entries.count || link->cached->of_destinations ||
	    catalog->probes.items[plan->functions.items[0].probe].secondary)
		return NULL;
	tt_vector_each(sites, &link->cached->lists)
		if (sites->switches)
			return NULL;
	pack = catalog->probes.items[plan->functions.items[0].probe].spec.pack;
	tt_vector_each(seen, &peer->files)
		if (TT_SAME_FILE(seen, link) && seen->purpose == pack &&
		    !catalog->packs.items[pack].helper)
			return seen;
	return NULL;
}

void tt_preattach_keep(struct tt_tracer *tracer, struct tt_tracee *tracee,
		       const struct tt_file_seen *gone)
{
	tt_vector_each(link, &tracee->links) {
		const struct tt_file_seen *seen;

		if (!tracee->in_linker || link->file < 0 || !TT_SAME_FILE(link, gone))
			continue;
		seen = preattachable(tracer->catalog, tracee, link);
		if (!seen ||
		    tt_vector_reserve(&tracee->preattached, tracee->preattached.count + 1) ||
		    !tt_file_is_unchanged(link->file, seen))
			continue;
		link->preattached_at = tt_now();
		tracee->preattached.items[tracee->preattached.count++] =
			(struct tt_preattached){ *link, *seen, .kept_until = tt_now() + KEPT_FOR };
		link->fd = link->file = -1;
	}
}

static int open_in(pid_t pid, const struct tt_link *link)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	const struct tt_mapping *mapping;

	tt_mappings_read(pid, &mappings, NULL);
	mapping = tt_mapping_of(&mappings, link->device, link->inode);
	return mapping ? tt_mapping_open(pid, mapping) : -ENOENT;
}

static void copy_link(struct tt_tracer *tracer, struct tt_tracee *tracee,
		      const struct tt_tracee *peer, struct tt_link link)
{
	const struct tt_file_seen *seen = preattachable(tracer->catalog, peer, &link);
	tt_autoclose int file = -1;

	if (!seen || link.fd < 0 || tt_tracee_file(tracee, &link) ||
	    overlaps_preattached(tracee, &link) || tt_is_denied(tracee->denial, link.sites) ||
	    tt_vector_reserve(&tracee->preattached, tracee->preattached.count + 1) ||
	    !tt_probe_memory_reserve(&tracer->memory, tracee, link.sites->bytes, link.sites->ops,
				     NULL))
		return;
	/* Two links on one site would count each call twice. */
	tt_links_await_closing(tracer, tracee);
	file = open_in(peer->pid, &link);
	if (file < 0 || !tt_file_is_unchanged(file, seen) || tt_process_has_exited(tracee->pidfd))
		return;
	link.fd = tt_capture_link(tracer->capture, file, tracee->pid, tracee->number, link.sites);
	link.preattached_at = tt_now();
	if (link.fd < 0)
		return;
	link.file = TT_TAKE_FD(file);
	tracee->preattached.items[tracee->preattached.count++] =
		(struct tt_preattached){ link, *seen, .peer = peer->pid };
}

static void note_program(struct tt_tracee *tracee)
{
	struct stat status;

	if (stat(tt_proc_path(tracee->pid, "exe").text, &status))
		return;
	tracee->program_device = status.st_dev;
	tracee->program_inode = status.st_ino;
}

void tt_preattach_link(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	size_t earlier;

	note_program(tracee);
	tt_preattach_prune(tracer, tracee);
	earlier = tracee->preattached.count;
	if (!is_young(tracee) || !tracee->program_inode)
		return;
	tt_map_each(const struct tt_tracee, peer, tracer->tracees)
		for (size_t i = 0; is_peer_of(peer, tracee) && i < peer->links.count; i++)
			copy_link(tracer, tracee, peer, peer->links.items[i]);
	/* If it has exited, these may be on the pid's next owner. Earlier links saw its work. */
	while (tracee->preattached.count > earlier && tt_process_has_exited(tracee->pidfd))
		tt_links_drop_preattached(tracer, tracee, tracee->preattached.count - 1);
}

static int emit(struct tt_tracer *tracer, struct tt_tracee *tracee,
		const struct tt_preattached *early, const char *file)
{
	const struct tt_catalog *catalog = tracer->catalog;
	struct tt_plan_request request = { .catalog = catalog,
					   .pack = &catalog->packs.items[early->seen.purpose],
					   .module.file = file };

	return tt_emit_pack(tracer, tracee, request.pack)
		       ?: tt_emit_plan(tracer, tracee, &request, early->link.cached, 0);
}

int tt_preattach_emit(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	int result = 0;

	tt_vector_each(early, &tracee->preattached) {
		const struct tt_pending_file *pending =
			tt_map_find(&tracee->pending_files, early->link.inode);

		if (!result && pending && pending->last > early->link.preattached_at)
			result = emit(tracer, tracee, early, pending->file);
	}
	return result;
}
