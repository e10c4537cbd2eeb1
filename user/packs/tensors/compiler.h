/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Compiles an expression into a script, which BPF runs whole. */
#pragma once

#include "packs/language/syntax.h"
#include "packs/tensors/script.h"

/* Which terms an expression may use, and what they mean. */
enum tt_script_place {
	TT_AT_ENTRY,
	TT_IN_LOOP, /* at the entry, with "index" */
	TT_AT_EXIT,
	TT_IN_LAYOUT, /* arg0 is the tensor */
};

/* Appends operations that leave the value of @root. Fails with -EINVAL or -ENOMEM. */
int tt_script_compile(tt_script *script, const struct tt_term *root, enum tt_script_place place,
		      struct tt_error *error);
