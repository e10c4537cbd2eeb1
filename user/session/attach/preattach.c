/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/preattach.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "session/attach/cover.h"
#include "target/mappings.h"
#include "target/process.h"

/* For how long after its fork or exec a process is expected to load a runtime. */
#define YOUTH (60 * TT_SECOND)

/* And to load again what it has unloaded. */
#define KEPT (200 * TT_MILLISECOND)

static void drop_at(struct tt_tracer *tracer, struct tt_tracee *tracee, size_t index)
{
	tt_tracee_close_link(tracer, tracee, &tracee->ahead.items[index].link);
	tt_vector_remove(&tracee->ahead, index);
}

void tt_preattach_drop(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	while (tracee->ahead.count)
		drop_at(tracer, tracee, tracee->ahead.count - 1);
	tt_vector_clear(&tracee->ahead);
}

static bool has_link(const struct tt_tracee *tracee, const struct tt_site_list *sites)
{
	tt_vector_each(link, &tracee->links)
		if (link->sites == sites)
			return true;
	return false;
}

/* Two models may have different plans of one file, whose sites overlap. */
static bool is_ahead(const struct tt_tracee *tracee, const struct tt_link *link)
{
	tt_vector_each(ahead, &tracee->ahead)
		if (ahead->link.sites == link->sites ||
		    (ahead->link.device == link->device && ahead->link.inode == link->inode &&
		     ahead->link.module != link->module))
			return true;
	return false;
}

static bool is_young(const struct tt_tracee *tracee)
{
	return tracee->started_at && tt_now() - tracee->started_at < YOUTH;
}

static bool can_model(const struct tt_tracee *model, const struct tt_tracee *tracee)
{
	return model && model != tracee && !model->gone_at &&
	       model->program_device == tracee->program_device &&
	       model->program_inode == tracee->program_inode;
}

static bool is_guarded(const struct tt_catalog *catalog, const struct tt_tracee *tracee)
{
	tt_vector_each(link, &tracee->links) {
		const struct tt_plan_function *first = link->module->plan.functions.items;

		if (link->fd >= 0 &&
		    catalog->probes.items[first->probe].spec.flags & TT_PROBE_BEFORE)
			return true;
	}
	return false;
}

/* Nobody rewrites a library that a process is running, so a link lasts as long as its model's. */
static bool may_stay(const struct tt_tracer *tracer, const struct tt_map *tracees,
		     const struct tt_tracee *tracee, const struct tt_link_ahead *ahead)
{
	const struct tt_tracee *model = tt_map_find(tracees, ahead->model);

	if (!tt_file_is_unchanged(ahead->link.file, &ahead->seen))
		return false;
	if (ahead->kept_until)
		return tt_now() < ahead->kept_until && is_guarded(tracer->options.catalog, tracee);
	return is_young(tracee) && can_model(model, tracee) && has_link(model, ahead->link.sites);
}

void tt_preattach_prune(struct tt_tracer *tracer, const struct tt_map *tracees,
			struct tt_tracee *tracee)
{
	for (size_t i = tracee->ahead.count; i--;)
		if (!may_stay(tracer, tracees, tracee, &tracee->ahead.items[i]))
			drop_at(tracer, tracee, i);
}

bool tt_preattach_has(const struct tt_tracee *tracee, const struct tt_site_list *sites)
{
	tt_vector_each(ahead, &tracee->ahead)
		if (ahead->link.sites == sites)
			return true;
	return false;
}

/*
 * The model's look at the file of @link, if that link may go ahead. A helper pack's would count
 * libc's calls in a process that has no runtime, a collector must not be switched on unawares,
 * where jumps lead is for the process itself to show, and names from tables must be in the
 * trace before the records that use them.
 */
static const struct tt_file_seen *worth_linking(const struct tt_catalog *catalog,
						const struct tt_tracee *model,
						const struct tt_link *link)
{
	const struct tt_plan *plan = &link->module->plan;
	size_t pack;

	if (!plan->functions.count || plan->entries.count || link->module->of_destinations)
		return NULL;
	tt_vector_each(sites, &link->module->lists)
		if (sites->switches)
			return NULL;
	pack = catalog->probes.items[plan->functions.items[0].probe].spec.pack;
	tt_vector_each(seen, &model->files)
		if (seen->device == link->device && seen->inode == link->inode &&
		    seen->purpose == pack && !catalog->packs.items[pack].helper)
			return seen;
	return NULL;
}

void tt_preattach_keep(struct tt_tracer *tracer, struct tt_tracee *tracee,
		       const struct tt_file_seen *gone)
{
	tt_vector_each(link, &tracee->links) {
		const struct tt_file_seen *seen;

		if (!tracee->in_linker || link->file < 0 || link->device != gone->device ||
		    link->inode != gone->inode)
			continue;
		seen = worth_linking(tracer->options.catalog, tracee, link);
		if (!seen || tt_vector_reserve(&tracee->ahead, tracee->ahead.count + 1) ||
		    !tt_file_is_unchanged(link->file, seen))
			continue;
		link->ahead_since = tt_now();
		tracee->ahead.items[tracee->ahead.count++] =
			(struct tt_link_ahead){ *link, *seen, .kept_until = tt_now() + KEPT };
		link->fd = link->file = -1;
	}
}

static bool has_mapped(const struct tt_tracee *tracee, const struct tt_link *link)
{
	tt_vector_each(seen, &tracee->files)
		if (seen->device == link->device && seen->inode == link->inode)
			return true;
	return false;
}

static int open_in(pid_t pid, const struct tt_link *link)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };

	tt_mappings_read(pid, &mappings, NULL);
	tt_vector_each(mapping, &mappings)
		if (mapping->device == link->device && mapping->inode == link->inode)
			return tt_mapping_open(pid, mapping);
	return -ENOENT;
}

static void copy_link(struct tt_tracer *tracer, struct tt_tracee *tracee,
		      const struct tt_tracee *model, struct tt_link link)
{
	const struct tt_file_seen *seen = worth_linking(tracer->options.catalog, model, &link);
	tt_autoclose int file = -1;

	if (!seen || link.fd < 0 || has_mapped(tracee, &link) || is_ahead(tracee, &link) ||
	    tt_shortage_excludes(tracee->shortage, link.sites) ||
	    tt_vector_reserve(&tracee->ahead, tracee->ahead.count + 1) ||
	    !tt_room_take(&tracer->room, tracee, link.sites, NULL))
		return;
	/* Two links on one site would count each call twice. */
	tt_tracee_await_closing(tracer, tracee);
	file = open_in(model->pid, &link);
	if (file < 0 || !tt_file_is_unchanged(file, seen) || tt_process_has_exited(tracee->pidfd))
		return;
	link.fd = tt_capture_link(tracer->capture, file, tracee->pid, tracee->number, link.sites);
	link.ahead_since = tt_now();
	if (link.fd < 0)
		return;
	link.file = TT_TAKE_FD(file);
	tracee->ahead.items[tracee->ahead.count++] =
		(struct tt_link_ahead){ link, *seen, .model = model->pid };
}

static void note_program(struct tt_tracee *tracee)
{
	struct stat status;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", tracee->pid);
	if (stat(path, &status))
		return;
	tracee->program_device = status.st_dev;
	tracee->program_inode = status.st_ino;
}

void tt_preattach_link(struct tt_tracer *tracer, const struct tt_map *tracees,
		       struct tt_tracee *tracee)
{
	note_program(tracee);
	tt_preattach_prune(tracer, tracees, tracee);
	if (!is_young(tracee) || !tracee->program_inode)
		return;
	tt_map_each(const struct tt_tracee, model, tracees)
		for (size_t i = 0; can_model(model, tracee) && i < model->links.count; i++)
			copy_link(tracer, tracee, model, model->links.items[i]);
	/* The pid may have gone to a stranger, unless the process is still there. */
	if (tracee->ahead.count && tt_process_has_exited(tracee->pidfd))
		tt_preattach_drop(tracer, tracee);
}

bool tt_preattach_take(struct tt_tracer *tracer, struct tt_tracee *tracee, struct tt_link *link)
{
	bool found = false;

	for (size_t i = tracee->ahead.count; i--;) {
		const struct tt_link_ahead *ahead = &tracee->ahead.items[i];

		if (ahead->link.device != link->device || ahead->link.inode != link->inode)
			continue;
		if (ahead->link.sites == link->sites) {
			*link = ahead->link;
			found = true;
			tt_close(&link->file);
			tt_vector_remove(&tracee->ahead, i);
		} else if (ahead->link.module != link->module) {
			/* Planned otherwise here, as under another name: sites may overlap. */
			drop_at(tracer, tracee, i);
		}
	}
	return found;
}

static int credit(struct tt_tracer *tracer, struct tt_tracee *tracee,
		  const struct tt_link_ahead *ahead, const char *file)
{
	const struct tt_catalog *catalog = tracer->options.catalog;
	tt_pack_set pack = TT_PACK_BIT(ahead->seen.purpose);
	struct tt_plan_request request = { .catalog = catalog,
					   .pack = &catalog->packs.items[ahead->seen.purpose],
					   .module.file = file };
	int result = tracee->packs & pack ? 0 : tt_cover_pack(tracer, tracee, request.pack);

	tracee->packs |= pack;
	return result ?: tt_cover_module(tracer, tracee, &request, ahead->link.module, 0);
}

int tt_preattach_credit(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	int result = 0;

	tt_vector_each(ahead, &tracee->ahead) {
		const struct tt_arrival *arrival =
			tt_map_find(&tracee->arrivals, ahead->link.inode);

		if (!result && arrival && arrival->last > ahead->link.ahead_since)
			result = credit(tracer, tracee, ahead, arrival->file);
	}
	return result;
}
