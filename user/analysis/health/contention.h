/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the threads of a silent process that are stuck at locks from those that wait their turn. */
#pragma once

#include "model/report.h"

/* Raises the activity of the former. */
void tt_contention_mark(struct tt_report *report);
