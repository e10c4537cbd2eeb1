/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/process/target_select.h"

#include "target/find_by_name.h"

#define MAX_PASSES 8

static int add_name(struct tt_process_table *table, const char *name, struct tt_error *error)
{
	tt_pids pids = { 0 };
	int result = tt_find_by_name(name, &pids);
	bool found = false;

	if (result)
		tt_error_set(error, "cannot list the processes: %s", strerror(-result));
	for (size_t i = 0; !result && i < pids.count; i++) {
		result = tt_process_table_add(table, pids.items[i], true, error);
		found |= !result;
		if (result == -ESRCH)
			result = 0;
	}
	tt_vector_clear(&pids);
	return result || found ? result : tt_no_such_name(name, error);
}

/* A member may fork between the listing and its watch, so look until there is none new. */
int tt_target_select_add_members(struct tt_process_table *table, struct tt_error *error)
{
	size_t known, passes = 0;
	int result;

	do {
		tt_pids pids = { 0 };

		known = tt_map_count(&table->tracees);
		result = tt_cgroup_list(&table->cgroup, &pids);
		if (result)
			tt_error_set(error, "cannot list the cgroup: %s", strerror(-result));
		for (size_t i = 0; !result && i < pids.count; i++)
			result = pids.items[i]
					 ? tt_process_table_add(table, pids.items[i], false, error)
					 : tt_fail(error, -EPERM,
						   "the cgroup has processes outside tensortap's "
						   "pid namespace; run it on the host");
		tt_vector_clear(&pids);
	} while (!result && tt_map_count(&table->tracees) > known && ++passes < MAX_PASSES);
	return result;
}

static int add_cgroup(struct tt_process_table *table, const char *path, struct tt_error *error)
{
	int result = tt_cgroup_open(&table->cgroup, path, error);

	if (result)
		return result;
	tt_capture_watch_cgroup(table->tracer->capture, table->cgroup.id);
	return tt_target_select_add_members(table, error);
}

int tt_target_select(struct tt_process_table *table, const struct tt_inheritance *inheritance,
		     struct tt_error *error)
{
	const struct tt_session_options *options = &table->tracer->options;
	struct tt_command *command = &table->command;
	int result = 0;

	if (options->command) {
		result = tt_command_prepare(command, (char *const *)options->command,
					    options->flags & TT_SESSION_STDOUT_TO_STDERR,
					    inheritance, error);
		if (!result && !table->tracer->sample_only)
			result = tt_capture_open_hold(table->tracer->capture, command->pid,
						      &table->hold, error);
		return result ?: tt_process_table_add(table, command->pid, true, error);
	}
	for (size_t i = 0; !result && i < options->pid_count; i++)
		result = tt_process_table_add(table, options->pids[i], true, error);
	for (size_t i = 0; !result && i < options->name_count; i++)
		result = add_name(table, options->names[i], error);
	if (!result && options->cgroup)
		result = add_cgroup(table, options->cgroup, error);
	return result ?: tt_process_table_add_descendants(table, error);
}

/* The warnings name no pid, so that each is given once, however many processes come and go. */
void tt_target_select_add_discovered(struct tt_process_table *table, struct tt_discovery *discovery)
{
	struct tt_error warning;
	struct tt_discovered found;

	while (tt_discovery_next(discovery, &found)) {
		int result =
			found.failure ?: tt_process_table_add(table, found.pid, true, &warning);

		if (!result || result == -ESRCH)
			continue;
		tt_error_set(&warning, "some processes cannot be %s, and are passed over: %s",
			     found.failure ? "looked into" : "traced",
			     result == -E2BIG ? "too many at once" : strerror(-result));
		tt_warn(&table->tracer->warnings, warning.message);
	}
}
