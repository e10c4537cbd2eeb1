/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Passes each warning on to the user once, however often its cause comes back. */
#pragma once

#include "base/names.h"

struct tt_warnings {
	void (*warn)(void *context, const char *message); /* NULL if nobody listens */
	void *context;
	void (*tell)(const char *message); /* NULL if plain news goes the way of warnings */
	struct tt_names given;
};

static inline void tt_warn(struct tt_warnings *warnings, const char *message)
{
	if (!warnings->warn || tt_names_find(&warnings->given, message, strlen(message)))
		return;
	tt_names_add(&warnings->given, message, strlen(message));
	warnings->warn(warnings->context, message);
}

static inline void tt_tell(struct tt_warnings *warnings, const char *message)
{
	if (warnings->tell)
		warnings->tell(message);
	else
		tt_warn(warnings, message);
}
