/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "compare/diff.h"
#include "output/writer/page.h"

void tt_diff_write_json(FILE *stream, const struct tt_diff *diff);
void tt_diff_write_text(struct tt_page *page, const struct tt_diff *diff);
