/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/scan.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/pattern.h"
#include "session/attach/admission.h"
#include "session/attach/coverage_items.h"
#include "session/attach/jumps.h"
#include "session/attach/links.h"
#include "session/attach/patches.h"
#include "session/attach/preattach.h"
#include "session/attach/suspend.h"
#include "session/attach/unprobed.h"

/* Of one scan, which a process that reloads a library without end must not keep going. */
#define MAX_PASSES 4

/* Linking takes 10 us or more a site. A file with more than this waits for the smaller ones. */
#define FEW_SITES 256

/* For one pack in one process. Without uprobe_multi, each takes a seventh of a second to unlink. */
#define MOST_FILES 1024
#define MOST_FILES_ON_TRACEFS 64

/* The purpose of a look at a file for the destinations of jumps. */
#define FOR_DESTINATIONS UINT64_MAX

/* After a file could not be probed for a reason that may pass. */
#define RETRY_DELAY TT_SECOND

#define TOO_MANY_PLANS "a process cannot be probed in full: too many different files were seen"

struct scan {
	struct tt_tracer *tracer;
	struct tt_tracee *tracee;
	uint64_t blind_since;
	tt_mappings mappings;
	bool small_only;
};

static struct tt_file_seen look_at(const struct tt_mapping *mapping, int file, uint64_t purpose)
{
	struct tt_file_seen seen = { mapping->device,	  mapping->inode, purpose,
				     .seen_at = tt_now(), mapping->start, mapping->end };
	struct stat status;

	if (file >= 0 && !fstat(file, &status)) {
		seen.size = status.st_size;
		seen.changed_ns = tt_timespec_ns(status.st_ctim);
	}
	return seen;
}

static bool is_current(const struct scan *scan, struct tt_file_seen *seen)
{
	const struct tt_mapping *mapping =
		tt_mapping_of(&scan->mappings, seen->device, seen->inode);
	tt_autoclose int file = mapping ? tt_mapping_open(scan->tracee->pid, mapping) : -1;
	struct tt_file_seen now;

	/* In doubt the links stay. If the file has just gone, its notice will follow. */
	if (file < 0)
		return mapping;
	now = look_at(mapping, file, seen->purpose);
	if (now.size != seen->size || now.changed_ns != seen->changed_ns)
		return false;
	*seen = now;
	return true;
}

/* @gone is a copy, since the list that it comes from changes. */
static void drop_file(struct scan *scan, struct tt_file_seen gone)
{
	struct tt_tracee *tracee = scan->tracee;

	for (size_t i = tracee->links.count; i--;)
		if (TT_SAME_FILE(&tracee->links.items[i], &gone))
			tt_links_drop(scan->tracer, tracee, i);
	for (size_t i = tracee->files.count; i--;)
		if (TT_SAME_FILE(&tracee->files.items[i], &gone))
			tt_vector_remove(&tracee->files, i);
}

/* A link outlives its mapping, and would put its breakpoints into whatever the file holds next. */
static void drop_stale_files(struct scan *scan)
{
	/* A process that is exiting shows no mappings. */
	for (size_t i = 0; scan->mappings.count && i < scan->tracee->files.count;) {
		struct tt_file_seen *seen = &scan->tracee->files.items[i++];

		if (is_current(scan, seen))
			continue;
		tt_preattach_keep(scan->tracer, scan->tracee, seen);
		drop_file(scan, *seen);
		i = 0;
	}
}

bool tt_scan_has_stale_file(struct tt_tracee *tracee)
{
	struct scan scan = { .tracee = tracee };
	bool stale = tt_mappings_read(tracee->pid, &scan.mappings, NULL);

	tt_vector_each(seen, &tracee->files)
		stale = stale || !is_current(&scan, seen);
	tt_mappings_clear(&scan.mappings);
	return stale;
}

static int note_import(struct tt_tracee *tracee, const char *name, uint32_t probe)
{
	tt_vector_each(import, &tracee->imports)
		if (import->probe == probe && !strcmp(import->name, name))
			return 0;
	return tt_vector_push(&tracee->imports, (struct tt_import){ .name = name, .probe = probe });
}

static int note_imports(struct tt_tracee *tracee, const struct tt_plan *plan)
{
	tt_vector_each(function, &plan->functions) {
		for (size_t i = 0; i < function->point_count; i++) {
			uint32_t import = plan->points.items[function->first_point + i].import;

			if (import && note_import(tracee, tt_names_text(&plan->names, import),
						  function->probe))
				return -ENOMEM;
		}
	}
	return 0;
}

/* These two return as tt_links_place() does. */
static int link_sites(struct scan *scan, int file, struct tt_link link, struct tt_error *cause)
{
	struct tt_tracer *tracer = scan->tracer;
	struct tt_tracee *tracee = scan->tracee;
	int result = tracee->number ? tt_admission_request(tracer, tracee, link.sites) : 0;

	result = result ?: tt_vector_push(&tracee->links, link);
	if (result)
		return result;
	tracer->plans.linked_sites += link.sites->count;
	if (!tt_is_suspended(tracer, tracee, link.sites))
		return tt_links_place(tracer, tracee, &scan->mappings, file,
				      tt_vector_last(&tracee->links), cause);
	if (tracee->number && !tt_is_denied(tracee->denial, link.sites))
		return link.sites->switches ? tt_emit_idle_collector(tracer, tracee) : 0;
	/* It would pay for the breakpoints that came with its fork, though nothing listens. */
	if (tt_link_is_inherited(&link, tracee->pid, &scan->mappings))
		tt_capture_purge(tracer->capture, file, link.sites);
	return 0;
}

/* A probe that asks what a Python object is needs the interpreter's layout, with stacks or not. */
static int learn_python(struct scan *scan, const struct tt_plan *plan)
{
	struct tt_tracer *tracer = scan->tracer;

	if (tt_tracer_takes_stacks(tracer) || !scan->tracee->number)
		return 0;
	tt_vector_each(function, &plan->functions)
		if (tracer->catalog->probes.items[function->probe].instance_of)
			return tt_symbolizer_attach_python(&tracer->symbolizer,
							   scan->tracee->number, scan->tracee->pid,
							   &scan->mappings);
	return 0;
}

static int link_plan(struct scan *scan, const struct tt_mapping *mapping, int file,
		     const struct tt_cached_plan *cached, struct tt_error *cause)
{
	struct tt_tracee *tracee = scan->tracee;
	size_t before = tracee->links.count;
	int result = learn_python(scan, &cached->plan);

	*cause = cached->failure;
	tt_vector_each(sites, &cached->lists)
		if (!result && !*cause->message)
			result =
				link_sites(scan, file,
					   (struct tt_link){ cached, sites, mapping->device,
							     mapping->inode, .fd = -1, .file = -1 },
					   cause);
	if (!result && !*cause->message)
		return note_imports(tracee, &cached->plan);
	while (tracee->links.count > before)
		tt_links_drop(scan->tracer, tracee, tracee->links.count - 1);
	return result;
}

static bool has_seen(const struct tt_tracee *tracee, const struct tt_mapping *mapping,
		     uint64_t purpose)
{
	tt_vector_each(seen, &tracee->files)
		if (TT_SAME_FILE(seen, mapping) && seen->purpose == purpose)
			return true;
	return false;
}

/* A program that was looked into only in case it had the runtime linked in. */
static bool lacks_runtime_inside(const struct tt_plan_request *request,
				 const struct tt_cached_plan *cached)
{
	return request->pack->detect.count && request->module.executable &&
	       !request->pack->heap_only && (!cached || tt_plan_is_empty(&cached->plan));
}

/* 0 if the links of @cached were all there before anything that this scan answers to. */
static uint64_t blind_since(const struct scan *scan, const struct tt_cached_plan *cached)
{
	tt_vector_each(link, &scan->tracee->links)
		if (link->cached == cached &&
		    (!link->preattached_at || link->preattached_at > scan->blind_since))
			return scan->blind_since;
	return 0;
}

static bool must_wait(const struct scan *scan, const struct tt_cached_plan *cached)
{
	size_t count = 0;

	tt_vector_each(sites, &cached->lists)
		count += sites->count;
	return scan->small_only && count > FEW_SITES;
}

static int attach(struct scan *scan, const struct tt_mapping *mapping,
		  const struct tt_plan_request *request, uint64_t purpose)
{
	struct tt_tracee *tracee = scan->tracee;
	const struct tt_cached_plan *cached = NULL;
	tt_autoclose int file = -1;
	struct tt_file_seen seen;
	struct tt_error cause;
	int result = 0;

	if (has_seen(tracee, mapping, purpose))
		return 0;
	file = tt_mapping_open(tracee->pid, mapping);
	if (file == -ENOENT)
		return 0;
	seen = look_at(mapping, file, purpose);
	if (file < 0)
		tt_error_set(&cause, "it cannot be opened (%s)", strerror(-file));
	else
		result = tt_plan_cache_get(&scan->tracer->plans, file, request, &cached);
	if (!result && cached) {
		if (must_wait(scan, cached))
			return 0;
		result = link_plan(scan, mapping, file, cached, &cause);
	}
	if (file < 0 ? tt_is_transient(file) : cached && cached->try_again)
		tracee->retry_at = tt_now() + RETRY_DELAY;
	else
		result = result ?: tt_vector_push(&tracee->files, seen);
	if (result || lacks_runtime_inside(request, cached))
		return result;
	result = tt_emit_pack(scan->tracer, tracee, request->pack);
	if (result || !tracee->number)
		return result;
	if (!cached || *cause.message)
		return request->import
			       ? 0
			       : tt_emit_failure(scan->tracer, tracee, request, cause.message);
	return tt_emit_plan(scan->tracer, tracee, request, cached, blind_since(scan, cached));
}

static struct tt_plan_request request_for(const struct scan *scan, size_t pack,
					  const struct tt_mapping *mapping)
{
	return (struct tt_plan_request){
		.catalog = scan->tracer->catalog,
		.pack = &scan->tracer->catalog->packs.items[pack],
		.module = { mapping->file, mapping->executable,
			    scan->tracer->catalog->packs.items[pack].heap_only },
		.ops = scan->tracer->options.ops,
	};
}

/* A compiler may build libraries without end. The first one too many is told of, for them all. */
static int attach_within_limit(struct scan *scan, const struct tt_mapping *mapping,
			       const struct tt_plan_request *request, uint64_t pack)
{
	size_t most = tt_capture_features(scan->tracer->capture)->uprobe_multi
			      ? MOST_FILES
			      : MOST_FILES_ON_TRACEFS;
	struct tt_tracee *tracee = scan->tracee;
	tt_autoclose int file = -1;
	struct tt_error cause;
	size_t count = 0;

	tt_vector_each(seen, &tracee->files)
		count += seen->purpose == pack;
	if (count < most || has_seen(tracee, mapping, pack))
		return attach(scan, mapping, request, pack);
	if (count > most || !tracee->number)
		return 0;
	file = tt_mapping_open(tracee->pid, mapping);
	tt_error_set(&cause, "it is past the first %zu such libraries, as are all later ones",
		     most);
	return tt_vector_push(&tracee->files, look_at(mapping, file, pack))
		       ?: tt_emit_failure(scan->tracer, tracee, request, cause.message);
}

static int attach_each(struct scan *scan, tt_pack_set packs, typeof(tt_pack_wants) *wants)
{
	int result = 0;

	for (size_t pack = 0; pack < scan->tracer->catalog->packs.count; pack++) {
		tt_vector_each(mapping, &scan->mappings) {
			struct tt_plan_request request = request_for(scan, pack, mapping);

			if (!result && packs & TT_PACK_BIT(pack) && !request.pack->heap_only &&
			    wants(request.catalog, request.pack, &request.module))
				result = attach_within_limit(scan, mapping, &request, pack);
		}
	}
	return result;
}

/* An allocator may be linked into any file, so each is searched, once in a session. */
static int attach_heap(struct scan *scan, const struct tt_mapping *mapping)
{
	struct tt_tracer *tracer = scan->tracer;
	struct tt_plan_request request = { .catalog = tracer->catalog,
					   .module = { mapping->file, mapping->executable, true },
					   .finds_packs = true };
	tt_autoclose int file = tt_mapping_open(scan->tracee->pid, mapping);
	const struct tt_cached_plan *cached;
	int result;

	if (file < 0 && !tt_is_transient(file))
		return 0;
	if (file < 0)
		return file == -ESRCH ? 0
				      : tt_emit_unsearched(tracer, scan->tracee, mapping->file,
							   strerror(-file));
	result = tt_plan_cache_get(&tracer->plans, file, &request, &cached);
	if (!result && *cached->failure.message)
		return tt_emit_unsearched(tracer, scan->tracee, mapping->file,
					  cached->failure.message);
	for (size_t pack = 0; !result && pack < tracer->catalog->packs.count; pack++) {
		request = request_for(scan, pack, mapping);
		if (tt_plan_found_packs(&cached->plan) & TT_PACK_BIT(pack))
			result = attach(scan, mapping, &request, pack);
	}
	return result;
}

/* Where all of a program's code is a copy, no mapping leads to its file. */
static int note_moved_program(struct scan *scan)
{
	char program[PATH_MAX];

	tt_vector_each(mapping, &scan->mappings)
		if (mapping->executable)
			return 0;
	tt_process_program(scan->tracee->pid, program);
	if (!*program || !scan->mappings.count || scan->tracee->borrows_memory)
		return 0;
	return tt_emit_unsearched(scan->tracer, scan->tracee, basename(program),
				  "the process runs a copy of its code, such as one in huge pages");
}

/* Whichever module the dynamic linker picks, it is among those that export the name. */
static int attach_import(struct scan *scan, size_t index)
{
	struct tt_tracee *tracee = scan->tracee;
	const struct tt_import import = tracee->imports.items[index];
	size_t pack = scan->tracer->catalog->probes.items[import.probe].spec.pack;
	size_t links = tracee->links.count;
	int result = 0;

	tt_vector_each(mapping, &scan->mappings) {
		struct tt_plan_request request = request_for(scan, pack, mapping);

		/* Nothing is linked against generated code, and a plan for each would add up. */
		if (tt_is_named_by_hash(mapping->file))
			continue;
		request.import = import.name;
		request.probe = import.probe;
		result = result ?: attach(scan, mapping, &request, TT_MAX_PACKS + index);
	}
	tracee->imports.items[index].followed |= tracee->links.count > links;
	return result;
}

/* These need no word on coverage: each jump that is taken says whether it was followed. */
static int attach_destinations(void *context, const struct tt_mapping *mapping,
			       const struct tt_plan_request *request)
{
	struct scan *scan = context;
	struct tt_tracee *tracee = scan->tracee;
	tt_autoclose int file = tt_mapping_open(tracee->pid, mapping);
	const struct tt_cached_plan *cached;
	struct tt_error cause;
	int result = 0;

	if (file < 0)
		return 0;
	if (!has_seen(tracee, mapping, FOR_DESTINATIONS))
		result = tt_vector_push(&tracee->files, look_at(mapping, file, FOR_DESTINATIONS));
	result = result ?: tt_plan_cache_get(&scan->tracer->plans, file, request, &cached);
	return result ?: link_plan(scan, mapping, file, cached, &cause);
}

static int attach_packs(struct scan *scan, bool small_only)
{
	const struct tt_catalog *catalog = scan->tracer->catalog;
	tt_pack_set helpers;
	int result;

	scan->small_only = small_only;
	result = attach_each(scan, tt_catalog_runtimes(catalog, ~(tt_pack_set)0), tt_pack_wants);
	helpers = tt_catalog_helpers(catalog, tt_catalog_runtimes(catalog, scan->tracee->packs));
	result = result ?: attach_each(scan, helpers, tt_pack_wants);
	result = result ?: attach_each(scan, scan->tracee->packs, tt_pack_also_wants);
	/* Last, since a target pays for these from when they are in. */
	tt_vector_each(mapping, &scan->mappings)
		if (!result && catalog->with_heap)
			result = attach_heap(scan, mapping);
	return !result && catalog->with_heap ? note_moved_program(scan) : result;
}

/* While a process runs unseen, its allocators should not have to wait for thousands of ops. */
static int attach_all(struct scan *scan)
{
	int result =
		(scan->blind_since ? attach_packs(scan, true) : 0) ?: attach_packs(scan, false);

	result = result
			 ?: tt_jumps_follow(scan->tracer, scan->tracee, &scan->mappings,
					    attach_destinations, scan);
	for (size_t i = 0; !result && i < scan->tracee->imports.count; i++)
		result = attach_import(scan, i);
	return result;
}

bool tt_scan_is_needed(const struct tt_tracee *tracee)
{
	tt_vector_each(import, &tracee->imports)
		if (!import->followed)
			return true;
	tt_vector_each(seen, &tracee->files) {
		bool linked = false;

		tt_vector_each(link, &tracee->links)
			linked |= TT_SAME_FILE(link, seen);
		if (linked && !tt_mapping_exists(tracee->pid, seen->start, seen->end))
			return true;
	}
	return tracee->mapped_wanted;
}

static int learn_code(struct tt_tracer *tracer, struct tt_tracee *tracee,
		      const tt_mappings *mappings)
{
	if (!tt_tracer_takes_stacks(tracer) || !tracee->number)
		return 0;
	return tt_symbolizer_attach(&tracer->symbolizer, tracee->number, tracee->pid, mappings);
}

int tt_scan_for_stacks(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { .read_at = tt_now() };

	if (!tt_tracer_takes_stacks(tracer) || tt_mappings_read(tracee->pid, &mappings, NULL))
		return 0;
	return learn_code(tracer, tracee, &mappings);
}

int tt_scan(struct tt_tracer *tracer, struct tt_tracee *tracee, uint64_t blind_since,
	    struct tt_error *error)
{
	struct scan scan = { .tracer = tracer, .tracee = tracee, .blind_since = blind_since };
	size_t links, passes = 0;
	int result;

	if (tracer->sample_only)
		return tt_fail_if(error, tt_unprobed_scan(tracer, tracee),
				  "cannot look into a process");
	if (tt_vector_extend(&tracee->probes, tracer->catalog->probes.count))
		return tt_out_of_memory(error);

	tracee->mapped_wanted = false;
	tracee->retry_at = 0;

	/* Until its linker is probed, a process loads libraries unnoticed. So look again. */
	do {
		scan.mappings.read_at = tt_now();
		result = tt_mappings_read(tracee->pid, &scan.mappings, error);
		if (result) {
			tt_mappings_clear(&scan.mappings);
			tracee->retry_at = tt_is_transient(result) ? tt_now() + RETRY_DELAY : 0;
			return tt_emit_unreadable(tracer, tracee, result);
		}
		drop_stale_files(&scan);
		links = tracee->links.count;
		result = learn_code(tracer, tracee, &scan.mappings)
				 ?: tt_resume_mapped(tracer, tracee, &scan.mappings, blind_since);
		result = result ?: tt_note_later_patches(tracer, tracee, &scan.mappings);
		result = result ?: attach_all(&scan);
		tracee->left_in_scan = result == -ESRCH || !scan.mappings.count;
		tt_mappings_clear(&scan.mappings);
	} while (!result && tracee->links.count > links && ++passes < MAX_PASSES);

	if (!result && tracee->number)
		result = tt_emit_missing(tracer, tracee);
	if (result == -EDQUOT)
		result = tracee->number ? tt_emit_unseen(tracer, tracee, TOO_MANY_PLANS) : 0;
	if (result && result != -ESRCH)
		return tt_fail(error, result, "cannot attach to process %d: %s", tracee->pid,
			       strerror(-result));
	return 0;
}
