/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds out whether tracing will work on this machine, by trying where that is possible. */
#pragma once

#include "doctor/check.h"

void tt_doctor_check_host(struct tt_doctor *doctor);
