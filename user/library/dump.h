/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads where every thread of some running processes stands, with no probe and no session. */
#pragma once

#include "model/dump.h"
#include "packs/pack.h"

/* Of @options it takes the targets and the warnings. The caller clears @dump, even on failure. */
int tt_dump_take(const struct tt_session_options *options, const struct tt_catalog *catalog,
		 struct tt_dump *dump, struct tt_error *error);
