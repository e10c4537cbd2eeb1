/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The numbers of a report, and their changes, as people read them. */
#pragma once

#include "base/units.h"
#include "model/schema.h"

struct tt_figure tt_format_amount(enum tt_unit unit, double value);
struct tt_figure tt_format_difference(enum tt_unit unit, double difference); /* "+1.25 ms" */
struct tt_figure tt_format_change(double before, double after);		     /* "+12.5%" */
