/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads one probe or one role of a pack, with the keys that it shares with others. */
#pragma once

#include "packs/language/reader.h"

/* The spec of @probe holds already what it has from its pack. */
int tt_probe_read(struct tt_reader *reader, const struct tt_scope *scope, struct tt_probe *probe);

/* The same for one of the pack's "roles". */
int tt_role_read(struct tt_reader *reader, const struct tt_scope *scope, struct tt_probe *rule);
