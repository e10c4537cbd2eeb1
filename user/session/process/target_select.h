/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Targets that the user describes rather than numbers. */
#pragma once

#include "session/process/discovery.h"
#include "session/process/process_table.h"

/* Fails if no process has @name. */
int tt_target_select_add_name(struct tt_process_table *family, const char *name,
			      struct tt_error *error);

/* Adds its members, and asks for notices of those to come. */
int tt_target_select_add_cgroup(struct tt_process_table *family, const char *path,
				struct tt_error *error);

/* One that cannot be traced gets a warning, and ends nothing. */
void tt_target_select_add_finds(struct tt_process_table *family, struct tt_discovery *discovery);

/* Looks through the family's cgroup again, if it has one. */
int tt_target_select_add_members(struct tt_process_table *family, struct tt_error *error);
