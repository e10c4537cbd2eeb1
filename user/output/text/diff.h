/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A comparison of two reports, as text. */
#pragma once

#include "compare/diff/diff.h"
#include "output/writer/page.h"

void tt_diff_write_text(struct tt_page *page, const struct tt_diff *diff);
