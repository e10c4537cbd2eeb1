/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The part of a diff's text that is about resident memory, the heap and mappings. */
#pragma once

#include "compare/diff/diff.h"
#include "output/writer/page.h"

void tt_diff_write_memory(struct tt_page *page, const struct tt_diff *diff);
