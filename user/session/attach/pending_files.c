/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/pending_files.h"

#include <stdio.h>

#include "base/clock.h"
#include "session/attach/coverage_items.h"

/* All that the packs which want @file would feed, with their helpers. */
static uint32_t fields_fed_by(const struct tt_catalog *catalog, const char *file)
{
	/* The log does not say which file is the main program, so any may be but a library. */
	struct tt_module_name module = { .file = file, .executable = !strstr(file, ".so") };
	tt_pack_set packs = tt_catalog_runtimes(catalog, tt_catalog_wanting(catalog, &module));
	uint32_t fields = 0;

	for (size_t i = 0; i < catalog->packs.count; i++)
		if (module.executable && catalog->packs.items[i].detect.count)
			packs &= ~TT_PACK_BIT(i);
	if (!packs)
		return 0;
	packs |= tt_catalog_helpers(catalog, packs);
	tt_vector_each(probe, &catalog->probes)
		if (packs & TT_PACK_BIT(probe->spec.pack))
			fields |= tt_probe_spec_fields(&probe->spec);
	return fields;
}

static bool was_found(const struct tt_tracee *tracee, uint64_t inode, uint64_t mapped_at)
{
	tt_vector_each(file, &tracee->files)
		if (file->inode == inode && file->seen_at > mapped_at)
			return true;
	return false;
}

int tt_pending_files_add(const struct tt_tracer *tracer, struct tt_tracee *tracee,
			 const struct tt_mapped *mapped)
{
	uint32_t fields = fields_fed_by(tracer->catalog, mapped->file);
	struct tt_module_name library = { .file = mapped->file };
	struct tt_pending_file *pending;

	tracee->mapped_wanted |= tracer->heap || tt_catalog_wanting(tracer->catalog, &library);
	if (!fields || was_found(tracee, mapped->inode, mapped->time))
		return 0;
	pending = tt_map_obtain(&tracee->pending_files, mapped->inode, sizeof(*pending));
	if (!pending)
		return -ENOMEM;
	pending->first = tt_earliest(pending->first, mapped->time);
	pending->last = TT_MAX(pending->last, mapped->time);
	pending->fields |= fields;
	snprintf(pending->file, sizeof(pending->file), "%s", mapped->file);
	return 0;
}

uint64_t tt_pending_files_since(const struct tt_tracee *tracee)
{
	uint64_t since = 0;

	tt_map_each(const struct tt_pending_file, pending, &tracee->pending_files)
		since = tt_earliest(since, pending->first);
	return since;
}

int tt_pending_files_flush(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	struct tt_error reason;
	int result = 0;

	tt_map_each(const struct tt_pending_file, pending, &tracee->pending_files) {
		if (result || was_found(tracee, tt_map_key(pending), pending->last))
			continue;
		tt_error_set(&reason, "%s came and went before it could be probed", pending->file);
		result = tt_emit_blind(tracer, tracee, pending->first, pending->fields,
				       reason.message);
	}
	tt_map_clear(&tracee->pending_files);
	return result;
}
