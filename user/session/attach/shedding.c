/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/shedding.h"

#include "base/clock.h"
#include "session/attach/cover.h"
#include "session/attach/preattach.h"
#include "target/process.h"

bool tt_shedding_excludes(const struct tt_tracer *tracer, const struct tt_tracee *tracee,
			  const struct tt_site_list *sites)
{
	if (!tracee->number || tt_shortage_excludes(tracee->shortage, sites))
		return true;
	/* A collector works inside the target, at a cost that no hit tells of. */
	if (sites->switches)
		return tracer->options.max_overhead;
	if (sites->notifies)
		return false;
	if (sites->ops && tracer->most_op_sites && sites->count > tracer->most_op_sites)
		return true;
	return tracer->level == TT_LEVEL_PAUSED || (tracer->level == TT_LEVEL_NO_OPS && sites->ops);
}

void tt_shedding_apply(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_preattach_drop(tracer, tracee);
	tt_vector_each(link, &tracee->links)
		if (tt_shedding_excludes(tracer, tracee, link->sites))
			tt_tracee_close_link(tracer, tracee, link);
}

static const struct tt_mapping *mapping_of(const tt_mappings *mappings, const struct tt_link *link)
{
	tt_vector_each(mapping, mappings)
		if (mapping->device == link->device && mapping->inode == link->inode)
			return mapping;
	return NULL;
}

static bool is_as_planned(const struct tt_tracee *tracee, const struct tt_link *link, int file)
{
	tt_vector_each(seen, &tracee->files)
		if (seen->device == link->device && seen->inode == link->inode)
			return tt_file_is_unchanged(file, seen);
	return false;
}

static int wake(struct tt_tracer *tracer, struct tt_tracee *tracee, const tt_mappings *mappings,
		struct tt_link *link)
{
	const struct tt_mapping *mapping = mapping_of(mappings, link);
	tt_autoclose int file = mapping ? tt_mapping_open(tracee->pid, mapping) : -ENOENT;
	struct tt_error cause = { "" }, reason;
	int result = 0;

	if (!mapping || file == -ENOENT || file == -ESRCH)
		return 0;
	/* A chmod or a new hard link looks like a rewrite, and no notice tells of either. */
	if (file >= 0 && !is_as_planned(tracee, link, file)) {
		tracee->changed_at = tracee->changed_at ?: tt_now();
		return 0;
	}
	if (file < 0)
		tt_error_set(&cause, "it cannot be opened (%s)", strerror(-file));
	else
		result = tt_tracee_place(tracer, tracee, mappings, mapping, file, link, &cause);
	if (result)
		tt_tracee_close_link(tracer, tracee, link);
	if (result || !*cause.message)
		return result;
	tt_error_set(&reason, "%s cannot be probed: %s", mapping->file, cause.message);
	return tt_cover_flaw(tracer, tracee, link->module, reason.message);
}

int tt_shedding_wake(struct tt_tracer *tracer, struct tt_tracee *tracee,
		     const tt_mappings *mappings, uint64_t blind_since)
{
	bool woke = false;

	tt_vector_each(link, &tracee->links) {
		int result;

		if (link->fd >= 0 || tt_shedding_excludes(tracer, tracee, link->sites))
			continue;
		result = wake(tracer, tracee, mappings, link);
		if (result)
			return result;
		woke |= link->fd >= 0;
	}
	if (!woke || !blind_since)
		return 0;
	return tt_cover_blind(tracer, tracee, blind_since, TT_ALL_FIELDS,
			      "a library came back, and was not probed yet");
}

int tt_shedding_undo(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	int result;

	if (!tracee->links.count || tracee->gone_at || tt_process_has_exited(tracee->pidfd))
		return 0;
	result = tt_mappings_read(tracee->pid, &mappings, NULL);
	if (result)
		return tt_cover_unreadable(tracer, tracee, result);
	result = tt_shedding_wake(tracer, tracee, &mappings, 0);
	return result == -ESRCH ? 0 : result;
}

struct tt_site_counts tt_shedding_count_one(const struct tt_tracee *tracee,
					    enum tt_shortage shortage)
{
	struct tt_site_counts counts = { 0 };

	tt_vector_each(link, &tracee->links)
		if (!tt_shortage_excludes(shortage, link->sites))
			*(link->sites->ops ? &counts.ops : &counts.others) += link->sites->count;
	counts.processes = counts.ops > 0;
	return counts;
}

struct tt_site_counts tt_shedding_count(const struct tt_map *tracees)
{
	struct tt_site_counts most = { 0 };

	tt_map_each(const struct tt_tracee, tracee, tracees) {
		struct tt_site_counts one = tt_shedding_count_one(tracee, tracee->shortage);

		most.ops = TT_MAX(most.ops, one.ops);
		most.others = TT_MAX(most.others, one.others);
		most.processes += one.processes;
	}
	return most;
}
