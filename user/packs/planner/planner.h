/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Joins a pack and a file: finds the functions that the pack's probes name here, and hands them to
 * the builder. Whatever is left out gets a gap with its reason, since coverage is made of those.
 */
#pragma once

#include "packs/plan.h"

/* Reads the file behind @fd. The caller clears @plan, also after a failure. */
int tt_plan_make(int fd, const struct tt_plan_request *request, struct tt_plan *plan,
		 struct tt_error *error);
