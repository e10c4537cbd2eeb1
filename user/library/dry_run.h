/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists what a session would probe in a process or a file, and attaches nothing. */
#pragma once

#include <sys/types.h>

#include "packs/plan.h"

/* Lists only the modules that a pack names. */
int tt_dry_run_process(struct tt_plan_listing *listing, const struct tt_catalog *catalog,
		       enum tt_ops ops, pid_t pid, struct tt_error *error);

/* Adds one file, with no plans if no pack names it. Needs no privilege. */
int tt_dry_run_file(struct tt_plan_listing *listing, const struct tt_catalog *catalog,
		    enum tt_ops ops, const char *path, struct tt_error *error);
