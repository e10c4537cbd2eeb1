/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells from a file's name whose code it is, and so whether its lines are worth blaming. */
#pragma once

#include "packs/pack.h"
#include "target/mappings.h"

enum tt_owner {
	TT_OWNER_OTHER,	  /* the standard library, a runtime, a launcher, or a generator of code */
	TT_OWNER_PACKAGE, /* an installed package that no pack names, and so maybe the program */
	TT_OWNER_USER,
};

enum tt_owner tt_python_owner(const struct tt_catalog *catalog, const char *path,
			      const char *function);

bool tt_is_installed(const char *path);
bool tt_is_interpreter(const struct tt_mapping *mapping);

/* Whether it is a library that the pack of a runtime names. */
bool tt_is_runtime_library(const struct tt_catalog *catalog, const struct tt_mapping *mapping);

/* Neither an interpreter, nor a runtime, nor an installed library. */
bool tt_is_users_own(const struct tt_catalog *catalog, const struct tt_mapping *mapping);
