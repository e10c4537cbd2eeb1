/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Gathers the packs of a session, from files and from those that are built in.
 *
 * A file can extend only a pack that is built in or was given before it, so no circle can form.
 */
#pragma once

#include "base/error.h"
#include "packs/pack.h"

/*
 * Loads the files, then each built-in pack whose name they have not taken.
 * A pack that is malformed or cannot be read fails with -EINVAL.
 */
int tt_catalog_load(struct tt_catalog *catalog, const char *const *paths, size_t count,
		    struct tt_error *error);

/* Adds the pack in @text, which ends in a NUL after @length bytes. @origin names it in errors. */
int tt_catalog_add(struct tt_catalog *catalog, const char *origin, const char *text, size_t length,
		   struct tt_error *error);
