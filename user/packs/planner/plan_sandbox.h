/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Plans a target's file in a sandbox, since the target chooses its bytes. */
#pragma once

#include "packs/plan.h"

/*
 * As tt_plan_make(), but the file is parsed in a sandbox: the only way for a target's file.
 * A request for nothing only checks that the file is one that could be planned.
 */
int tt_plan_in_sandbox(int fd, const struct tt_plan_request *request, struct tt_plan *plan,
		       struct tt_error *error);

/* Soon after @fd has become readable, this thread's plans fail. It is borrowed; -1 for none. */
void tt_plan_set_stop_fd(int fd);

/* What this thread heeds, to pass on to one that works for it. */
int tt_plan_stop_fd(void);
