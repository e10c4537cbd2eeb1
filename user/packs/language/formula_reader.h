/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads a pack's "flops": which ops are products, convolutions or attention. */
#pragma once

#include "packs/document.h"

/* Adds those of the file whose top is @root to @pack. */
int tt_formulas_read(const struct tt_document *document, const cJSON *root, struct tt_pack *pack);
