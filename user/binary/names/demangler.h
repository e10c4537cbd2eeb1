/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Demangles the names that a target passes at run time, without trusting them. */
#pragma once

#include "binary/names/mangling.h"

/* All zeros is fresh. */
struct tt_demangler {
	uint64_t spent_ns;
};

/*
 * As tt_name_as_written(). A few hundred bytes can keep the demangler busy for years, so it runs in
 * a sandbox, and has one budget for all names.
 */
bool tt_demangle_confined(struct tt_demangler *demangler, const char *symbol,
			  struct tt_name_buffer *name);

/* Whether its time has run out, so that it fails on any name. */
bool tt_demangler_is_spent(const struct tt_demangler *demangler);
