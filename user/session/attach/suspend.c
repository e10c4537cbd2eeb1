/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/suspend.h"

#include "base/clock.h"
#include "session/attach/coverage_items.h"
#include "session/attach/links.h"
#include "target/process.h"

static bool has_collector(const struct tt_tracee *tracee)
{
	tt_vector_each(link, &tracee->links)
		if (link->sites->switches)
			return true;
	return false;
}

bool tt_is_suspended(const struct tt_tracer *tracer, const struct tt_tracee *tracee,
		     const struct tt_site_list *sites)
{
	if (!tracee->number || tt_is_denied(tracee->denial, sites))
		return true;
	/* A collector works inside the target, at a cost that no hit tells of. */
	if (sites->switches)
		return tracer->options.max_overhead;
	if (sites->notifies)
		return false;
	if (tracer->withdrawn && !has_collector(tracee))
		return true;
	if (sites->ops && tracer->most_op_sites && sites->count > tracer->most_op_sites)
		return true;
	return tracer->level == TT_LEVEL_PAUSED || (tracer->level == TT_LEVEL_NO_OPS && sites->ops);
}

void tt_suspend_links(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_links_drop_all_preattached(tracer, tracee);
	tt_vector_each(link, &tracee->links)
		if (tt_is_suspended(tracer, tracee, link->sites))
			tt_links_close(tracer, tracee, link);
}

static int resume(struct tt_tracer *tracer, struct tt_tracee *tracee, const tt_mappings *mappings,
		  struct tt_link *link)
{
	const struct tt_mapping *mapping = tt_mapping_of(mappings, link->device, link->inode);
	const struct tt_file_seen *seen = tt_tracee_file(tracee, link);
	tt_autoclose int file = mapping ? tt_mapping_open(tracee->pid, mapping) : -ENOENT;
	struct tt_error cause = { "" }, reason;
	int result = 0;

	if (!mapping || file == -ENOENT || file == -ESRCH)
		return 0;
	/* A chmod or a new hard link looks like a rewrite, and no notice tells of either. */
	if (file >= 0 && !(seen && tt_file_is_unchanged(file, seen))) {
		tracee->changed_at = tracee->changed_at ?: tt_now();
		return 0;
	}
	if (file < 0)
		tt_error_set(&cause, "it cannot be opened (%s)", strerror(-file));
	else
		result = tt_links_place(tracer, tracee, mappings, file, link, &cause);
	if (result)
		tt_links_close(tracer, tracee, link);
	if (result || !*cause.message)
		return result;
	tt_error_set(&reason, "%s cannot be probed: %s", mapping->file, cause.message);
	return tt_emit_flaw(tracer, tracee, link->cached, reason.message);
}

int tt_resume_mapped(struct tt_tracer *tracer, struct tt_tracee *tracee,
		     const tt_mappings *mappings, uint64_t blind_since)
{
	bool resumed = false;

	tt_vector_each(link, &tracee->links) {
		int result;

		if (link->fd >= 0 || tt_is_suspended(tracer, tracee, link->sites))
			continue;
		result = resume(tracer, tracee, mappings, link);
		if (result)
			return result;
		resumed |= link->fd >= 0;
	}
	if (!resumed || !blind_since)
		return 0;
	return tt_emit_blind(tracer, tracee, blind_since, TT_ALL_FIELDS,
			     "a library came back, and was not probed yet");
}

int tt_resume_links(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	int result;

	if (!tracee->links.count || tracee->gone_at || tt_process_has_exited(tracee->pidfd))
		return 0;
	result = tt_mappings_read(tracee->pid, &mappings, NULL);
	if (result)
		return tt_emit_unreadable(tracer, tracee, result);
	result = tt_resume_mapped(tracer, tracee, &mappings, 0);
	return result == -ESRCH ? 0 : result;
}

void tt_suspend_withdraw(struct tt_tracer *tracer)
{
	tracer->withdrawn = true;
	tt_suspend_to(tracer, tracer->level);
}

void tt_suspend_to(struct tt_tracer *tracer, enum tt_level level)
{
	tracer->level = level;
	tt_map_each(struct tt_tracee, tracee, tracer->tracees)
		tt_suspend_links(tracer, tracee);
}

int tt_resume_to(struct tt_tracer *tracer, enum tt_level level, struct tt_error *error)
{
	int result = 0;

	tracer->level = level;
	tt_map_each(struct tt_tracee, tracee, tracer->tracees)
		result = result ?: tt_resume_links(tracer, tracee);
	return tt_fail_if(error, result, TT_CANNOT_RESUME);
}
