/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/usdt_fetch.h"

#include <string.h>

#include "binary/elf/usdt.h"

static bool load_first(struct tt_fetch *fetch, const struct tt_usdt_argument *argument)
{
	if (fetch->loads == TT_MAX_LOADS || (fetch->loads && argument->size != sizeof(uint64_t)))
		return false;
	memmove(fetch->offsets + 1, fetch->offsets, fetch->loads * sizeof(*fetch->offsets));
	fetch->offsets[0] = (int32_t)argument->number;
	if (!fetch->loads++)
		fetch->width = argument->size;
	return true;
}

bool tt_usdt_fetch(const char *arguments, struct tt_fetch *fetch)
{
	struct tt_usdt_argument argument;

	if (!tt_usdt_argument(arguments, fetch->argument, &argument))
		return false;
	fetch->argument = argument.saved_at;
	if (argument.kind == TT_USDT_CONSTANT) {
		fetch->base = TT_BASE_CONSTANT;
		memcpy(fetch->offsets, &argument.number, sizeof(argument.number));
		return !fetch->loads;
	}
	fetch->base = TT_BASE_REGISTER;
	return argument.kind == TT_USDT_REGISTER || load_first(fetch, &argument);
}
