/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds out whether one process can be traced. */
#pragma once

#include "doctor/check.h"
#include "packs/plan.h"

/* Comes after the host. If that is fit, attaches to @pid and its descendants for a moment. */
void tt_doctor_check_process(struct tt_doctor *doctor, pid_t pid, const struct tt_catalog *catalog,
			     enum tt_ops ops);
