/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/unprobed.h"

#include "session/attach/coverage_items.h"

/* No name tells of a runtime that is linked statically, so each program is parsed, once. */
static bool has_runtime_inside(struct tt_tracer *tracer, pid_t pid,
			       const struct tt_mapping *program, const struct tt_pack *pack)
{
	struct tt_plan_request request = { .catalog = tracer->catalog,
					   .pack = pack,
					   .module = { .file = program->file, .executable = true },
					   .ops = TT_OPS_NONE };
	tt_autoclose int file = tt_mapping_open(pid, program);
	const struct tt_cached_plan *cached;

	return file >= 0 && !tt_plan_cache_get(&tracer->plans, file, &request, &cached) &&
	       !tt_plan_is_empty(&cached->plan);
}

/* @program is NULL for a library. */
static int find_runtimes(struct tt_tracer *tracer, struct tt_tracee *tracee, const char *file,
			 const struct tt_mapping *program)
{
	struct tt_module_name module = { .file = file, .executable = program };
	int result = 0;

	tt_vector_each(pack, &tracer->catalog->packs) {
		if (result || pack->helper ||
		    tracee->packs & TT_PACK_BIT(pack - tracer->catalog->packs.items) ||
		    !tt_pack_wants(tracer->catalog, pack, &module))
			continue;
		if (!program || !pack->detect.count ||
		    has_runtime_inside(tracer, tracee->pid, program, pack))
			result = tt_emit_pack(tracer, tracee, pack);
	}
	return result;
}

/* A process whose mappings cannot be read is sampled all the same. */
int tt_unprobed_scan(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	int result = 0;

	if (!tracee->number || tt_mappings_read(tracee->pid, &mappings, NULL))
		return 0;
	tt_vector_each(mapping, &mappings)
		result = result
				 ?: find_runtimes(tracer, tracee, mapping->file,
						  mapping->executable ? mapping : NULL);
	return result;
}

/* Growth is judged by when code was last loaded, so this writes the linker's record for it. */
int tt_unprobed_add(struct tt_tracer *tracer, struct tt_tracee *tracee,
		    const struct tt_mapped *mapped)
{
	struct tt_record record = { .time = mapped->time,
				    .process = tracee->number,
				    .thread = (uint32_t)tracee->pid,
				    .kind = TT_RECORD_CHANGE };

	return tt_sink_put(&tracer->sink, TT_ITEM_RECORD, &record, NULL)
		       ?: find_runtimes(tracer, tracee, mapped->file, NULL);
}
