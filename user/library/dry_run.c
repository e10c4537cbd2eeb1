/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "library/dry_run.h"

#include <fcntl.h>

#include "packs/planner/plan_sandbox.h"
#include "target/mappings.h"
#include "target/process.h"

struct dry_run {
	struct tt_plan_listing *listing;
	struct tt_plan_request request;
	tt_pack_set packs;
	struct tt_error *error;
};

/* A file that defeats the planner does not spoil the listing of the others. */
static int leave_out(const struct tt_plan_request *request, struct tt_plan *plan, const char *why)
{
	const char *file = request->module.file;
	int symbol, reason;

	tt_plan_clear(plan);
	symbol = tt_names_add(&plan->names, file, strlen(file));
	reason = tt_names_add(&plan->names, why, strlen(why));
	if (symbol < 0 || reason < 0)
		return -ENOMEM;
	return tt_vector_push(&plan->gaps, (struct tt_plan_gap){ request->pack->first_probe, symbol,
								 reason, TT_GAP_FLAW });
}

/* The packs of the heap apply by what a file holds, and not by its name alone. */
static void find_heap_packs(struct dry_run *run, int file)
{
	tt_cleanup(tt_plan_clear) struct tt_plan plan = { 0 };
	struct tt_plan_request request = run->request;
	const struct tt_catalog *catalog = request.catalog;

	request.pack = NULL;
	request.finds_packs = request.module.searched = true;
	if (!catalog->with_heap || tt_plan_in_sandbox(file, &request, &plan, run->error))
		return;
	for (size_t i = 0; i < catalog->packs.count; i++)
		if (catalog->packs.items[i].heap_only)
			run->packs &= ~TT_PACK_BIT(i);
	run->packs |= tt_plan_found_packs(&plan);
}

static int add_module(struct dry_run *run, const char *path, int file)
{
	struct tt_listed_file *module = tt_vector_add(&run->listing->modules);
	struct tt_plan_request *request = &run->request;

	if (!module || !(module->path = strdup(path)))
		return tt_out_of_memory(run->error);
	for (size_t i = 0; i < request->catalog->packs.count; i++) {
		struct tt_plan *plan;
		int result;

		if (!(run->packs & TT_PACK_BIT(i)))
			continue;
		plan = tt_vector_add(&module->plans);
		if (!plan)
			return tt_out_of_memory(run->error);
		request->pack = &request->catalog->packs.items[i];
		request->module.searched = request->pack->heap_only;
		result = tt_plan_in_sandbox(file, request, plan, run->error);
		if (result && leave_out(request, plan, run->error->message))
			return tt_out_of_memory(run->error);
		if (tt_plan_is_empty(plan))
			tt_plan_clear(&module->plans.items[--module->plans.count]);
	}
	return 0;
}

static int add_mapping(struct dry_run *run, pid_t pid, const struct tt_mapping *mapping,
		       tt_pack_set runtimes)
{
	struct tt_plan_request *request = &run->request;
	tt_pack_set helpers = tt_catalog_helpers(request->catalog, runtimes);
	tt_autoclose int file = -1;

	tt_vector_each(module, &run->listing->modules)
		if (!strcmp(module->path, mapping->path))
			return 0;
	request->module =
		(struct tt_module_name){ .file = mapping->file, .executable = mapping->executable };
	run->packs = tt_catalog_wanting(request->catalog, &request->module);
	run->packs &= tt_catalog_runtimes(request->catalog, run->packs) | helpers;
	run->packs |= tt_catalog_also_wanting(request->catalog, runtimes, &request->module);
	if (!run->packs && !request->catalog->with_heap)
		return 0;
	file = tt_mapping_open(pid, mapping);
	if (file < 0)
		return tt_fail(run->error, file, "cannot open %s in process %d: %s%s",
			       mapping->path, pid, strerror(-file),
			       geteuid() ? "; this needs root, so run it with sudo" : "");
	find_heap_packs(run, file);
	return run->packs ? add_module(run, mapping->path, file) : 0;
}

int tt_dry_run_process(struct tt_plan_listing *listing, const struct tt_catalog *catalog,
		       enum tt_ops ops, pid_t pid, struct tt_error *error)
{
	struct dry_run run = { listing, { .catalog = catalog, .ops = ops }, .error = error };
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	tt_autoclose int pidfd = tt_process_check_proc(error) ?: tt_process_open(pid, error);
	int result = pidfd < 0 ? pidfd : tt_mappings_read(pid, &mappings, error);
	tt_pack_set packs = 0;

	if (!result && tt_process_is_leaderless(pid, pidfd))
		return tt_fail(
			error, -ESRCH,
			"the main thread of process %d has exited, and without it the kernel "
			"places no probes",
			pid);
	tt_vector_each(mapping, &mappings)
		packs |= tt_catalog_wanting(
			catalog, &(struct tt_module_name){ .file = mapping->file,
							   .executable = mapping->executable });
	packs = tt_catalog_runtimes(catalog, packs);
	tt_vector_each(mapping, &mappings)
		result = result ?: add_mapping(&run, pid, mapping, packs);
	return result;
}

int tt_dry_run_file(struct tt_plan_listing *listing, const struct tt_catalog *catalog,
		    enum tt_ops ops, const char *path, struct tt_error *error)
{
	struct dry_run run = { listing, { .catalog = catalog, .ops = ops }, .error = error };
	tt_autoclose int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct tt_module_name *module = &run.request.module;
	tt_cleanup(tt_plan_clear) struct tt_plan nothing = { 0 };
	tt_autofree char *real = NULL;
	int result;

	/* A process maps the file behind a symbolic link, so that is the name that packs see. */
	if (file < 0 || !(real = realpath(path, NULL)))
		return tt_fail(error, -errno, "cannot open %s: %m", path);
	result = tt_plan_in_sandbox(file, &run.request, &nothing, error);
	if (result)
		return tt_fail_within(error, result, "%s", path);
	module->file = strrchr(real, '/') + 1;
	module->executable = !strstr(module->file, ".so");
	run.packs = tt_catalog_wanting(catalog, module) |
		    tt_catalog_also_wanting(catalog, ~(tt_pack_set)0 >> (64 - catalog->packs.count),
					    module);
	find_heap_packs(&run, file);
	return add_module(&run, path, file);
}
