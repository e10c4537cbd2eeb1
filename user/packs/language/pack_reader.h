/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads one pack into the catalog, from its file and the files that extend it. */
#pragma once

#include "packs/document.h"

#define TT_MAX_PACK_BYTES (1 << 20)
#define TT_MAX_PACK_FILES 128 /* of all packs together */

/* Checks the version of one file, and which keys it has at the top. */
int tt_pack_check(const struct tt_document *document);

/* @document is the last of the pack's files, each of which has been checked. */
int tt_pack_read(struct tt_catalog *catalog, const struct tt_document *document);
