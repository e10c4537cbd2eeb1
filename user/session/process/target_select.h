/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Fills the process table with the targets that the user asks for: by pid, name, cgroup or runtime.
 */
#pragma once

#include "session/process/discovery.h"
#include "session/process/process_table.h"

/*
 * Adds the targets that the tracer's options name, or forks the command without starting it. For a
 * cgroup, it also asks for notices of the members to come.
 */
int tt_target_select(struct tt_process_table *table, const struct tt_inheritance *inheritance,
		     struct tt_error *error);

/* One that cannot be traced gets a warning, and ends nothing. */
void tt_target_select_add_discovered(struct tt_process_table *table,
				     struct tt_discovery *discovery);

/* Looks through the table's cgroup again, if it has one. */
int tt_target_select_add_members(struct tt_process_table *table, struct tt_error *error);
