/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/process/target_select.h"

#include "session/attach/cover.h"
#include "target/naming.h"

#define MAX_LISTINGS 8

int tt_target_select_add_name(struct tt_process_table *family, const char *name,
			      struct tt_error *error)
{
	tt_pids pids = { 0 };
	int result = tt_naming_find(name, &pids);
	bool found = false;

	if (result)
		tt_error_set(error, "cannot list the processes: %s", strerror(-result));
	for (size_t i = 0; !result && i < pids.count; i++) {
		result = tt_process_table_add(family, pids.items[i], true, error);
		found |= !result;
		if (result == -ESRCH)
			result = 0;
	}
	tt_vector_clear(&pids);
	if (result || found)
		return result;
	return tt_fail(
		error, -ESRCH,
		"no process is named '%s'; give the whole name of a running program or script, "
		"as ps shows it",
		name);
}

/* A member may fork between the listing and its watch, so look until there is none new. */
int tt_target_select_add_members(struct tt_process_table *family, struct tt_error *error)
{
	size_t known, looks = 0;
	int result;

	do {
		tt_pids pids = { 0 };

		known = tt_map_count(&family->tracees);
		result = tt_cgroup_list(&family->cgroup, &pids);
		if (result)
			tt_error_set(error, "cannot list the cgroup: %s", strerror(-result));
		for (size_t i = 0; !result && i < pids.count; i++)
			result = pids.items[i]
					 ? tt_process_table_add(family, pids.items[i], false, error)
					 : tt_fail(error, -EPERM,
						   "the cgroup has processes outside tensortap's "
						   "pid namespace; run it on the host");
		tt_vector_clear(&pids);
	} while (!result && tt_map_count(&family->tracees) > known && ++looks < MAX_LISTINGS);
	return result;
}

int tt_target_select_add_cgroup(struct tt_process_table *family, const char *path,
				struct tt_error *error)
{
	int result = tt_cgroup_open(&family->cgroup, path, error);

	if (result)
		return result;
	tt_capture_watch_cgroup(family->tracer->capture, family->cgroup.id);
	return tt_target_select_add_members(family, error);
}

/* The warnings name no pid, so that each is given once, however many processes come and go. */
void tt_target_select_add_finds(struct tt_process_table *family, struct tt_discovery *discovery)
{
	struct tt_error warning;
	struct tt_find find;

	while (tt_discovery_next(discovery, &find)) {
		int result = find.failure ?: tt_process_table_add(family, find.pid, true, &warning);

		if (!result || result == -ESRCH)
			continue;
		tt_error_set(&warning, "some processes cannot be %s, and are passed over: %s",
			     find.failure ? "looked into" : "traced",
			     result == -E2BIG ? "too many at once" : strerror(-result));
		tt_cover_warn(family->tracer, warning.message);
	}
}
