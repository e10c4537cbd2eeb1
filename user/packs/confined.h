/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "packs/plan.h"

/*
 * As tt_plan_make(), but the file is parsed in a sandbox: the only way for a target's file.
 * A request for nothing only checks that the file is one that could be planned.
 */
int tt_plan_confined(int fd, const struct tt_plan_request *request, struct tt_plan *plan,
		     struct tt_error *error);

/* Soon after @fd has become readable, this thread's plans fail. It is borrowed; -1 for none. */
void tt_plan_heed_stop(int fd);

/* What this thread heeds, to pass on to one that works for it. */
int tt_plan_stop_fd(void);
