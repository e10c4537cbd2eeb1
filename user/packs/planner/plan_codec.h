/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A plan as bytes, between two processes of the same program. */
#pragma once

#include "base/sandbox.h"
#include "packs/plan.h"

int tt_plan_write(const struct tt_plan *plan, tt_answer *answer);

/*
 * Fails with -EBADMSG unless the bytes are a plan that @request could give for a file of
 * @file_size bytes. The caller clears @plan, also after a failure.
 */
int tt_plan_read(const void *bytes, size_t size, const struct tt_plan_request *request,
		 uint64_t file_size, struct tt_plan *plan);
