/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/process/arrivals.h"

#include <stdio.h>

#include "base/clock.h"
#include "session/attach/cover.h"

/* All that the packs which want @file would feed, with their helpers. */
static uint32_t fields_at_stake(const struct tt_catalog *catalog, const char *file)
{
	/* The log does not say which file is the main program, so any may be but a library. */
	struct tt_module_name module = { file, !strstr(file, ".so") };
	tt_pack_set packs = 0;
	uint32_t fields = 0;

	for (size_t i = 0; i < catalog->packs.count; i++)
		if (!catalog->packs.items[i].helper &&
		    !(module.executable && catalog->packs.items[i].detect.count) &&
		    tt_pack_wants(catalog, &catalog->packs.items[i], &module))
			packs |= TT_PACK_BIT(i);
	if (!packs)
		return 0;
	packs |= tt_catalog_helpers(catalog, packs);
	tt_vector_each(probe, &catalog->probes)
		if (packs & TT_PACK_BIT(probe->spec.pack))
			fields |= tt_probe_spec_fields(&probe->spec);
	return fields;
}

static bool is_wanted(const struct tt_catalog *catalog, const char *library)
{
	tt_vector_each(pack, &catalog->packs)
		if (tt_pack_wants(catalog, pack, &(struct tt_module_name){ .file = library }))
			return true;
	return false;
}

static bool was_found(const struct tt_tracee *tracee, uint64_t inode, uint64_t mapped_at)
{
	tt_vector_each(file, &tracee->files)
		if (file->inode == inode && file->seen_at > mapped_at)
			return true;
	return false;
}

int tt_arrivals_add(const struct tt_tracer *tracer, struct tt_tracee *tracee,
		    const struct tt_mapped *mapped)
{
	uint32_t fields = fields_at_stake(tracer->options.catalog, mapped->file);
	struct tt_arrival *arrival;

	tracee->mapped_wanted |= is_wanted(tracer->options.catalog, mapped->file);
	if (!fields || was_found(tracee, mapped->inode, mapped->time))
		return 0;
	arrival = tt_map_obtain(&tracee->arrivals, mapped->inode, sizeof(*arrival));
	if (!arrival)
		return -ENOMEM;
	arrival->first = tt_earliest(arrival->first, mapped->time);
	arrival->last = TT_MAX(arrival->last, mapped->time);
	arrival->fields |= fields;
	snprintf(arrival->file, sizeof(arrival->file), "%s", mapped->file);
	return 0;
}

uint64_t tt_arrivals_since(const struct tt_tracee *tracee)
{
	uint64_t since = 0;

	tt_map_each(const struct tt_arrival, arrival, &tracee->arrivals)
		since = tt_earliest(since, arrival->first);
	return since;
}

int tt_arrivals_settle(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	struct tt_error reason;
	int result = 0;

	tt_map_each(const struct tt_arrival, arrival, &tracee->arrivals) {
		if (result || was_found(tracee, tt_map_key(arrival), arrival->last))
			continue;
		tt_error_set(&reason, "%s came and went before it could be probed", arrival->file);
		result = tt_cover_blind(tracer, tracee, arrival->first, arrival->fields,
					reason.message);
	}
	tt_map_clear(&tracee->arrivals);
	return result;
}
