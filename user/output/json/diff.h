/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A comparison of two reports, as JSON. */
#pragma once

#include <stdio.h>

#include "compare/diff/diff.h"

void tt_diff_write_json(FILE *stream, const struct tt_diff *diff);
