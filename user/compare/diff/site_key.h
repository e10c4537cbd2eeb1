/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What stays of a call site from one release of a program to the next. */
#pragma once

struct tt_site_key {
	char text[256];
};

/* Lines and offsets move: "model.py (forward)" for "model.py:12 (forward)". */
struct tt_site_key tt_site_key(const char *site);
