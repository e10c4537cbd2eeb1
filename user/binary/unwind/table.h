/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the rule of an instruction from .eh_frame. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf/file.h"
#include "binary/unwind/rule.h"

/* If there is a rule of a kind that can be followed, narrows @range to where it holds. */
struct tt_unwind_rule tt_rule_from_table(Dwarf_CFI *table, uint64_t address,
					 struct tt_range *range);
