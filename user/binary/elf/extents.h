/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where functions start and end by the symbol tables, for code that has no unwind tables. */
#pragma once

#include "binary/elf/file.h"

int tt_binary_find_extent(struct tt_binary *binary, uint64_t address, struct tt_extent *extent);
