/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/names/demangler.h"

#include "base/clock.h"
#include "base/sandbox.h"

#define BUDGET (10 * TT_SECOND)

static int demangle(const void *symbol, int file, tt_answer *answer, struct tt_error *error)
{
	struct tt_name_buffer name;

	(void)file;
	(void)error;
	if (!tt_name_as_written(symbol, &name))
		return -EINVAL;
	return tt_answer_add(answer, name.text, strlen(name.text));
}

bool tt_demangler_is_spent(const struct tt_demangler *demangler)
{
	return demangler->spent_ns >= BUDGET;
}

bool tt_demangle_confined(struct tt_demangler *demangler, const char *symbol,
			  struct tt_name_buffer *name)
{
	struct tt_sandbox_limits limits = { .cpu_seconds = 1,
					    .wall_ns = BUDGET,
					    .memory = 64 << 20,
					    .answer = sizeof(name->text) - 1 };
	struct tt_sandbox_job job = { demangle, symbol, -1, limits, NULL };
	tt_cleanup(tt_answer_clear) tt_answer answer = { 0 };
	uint64_t start = tt_now();
	int result;

	if (tt_demangler_is_spent(demangler))
		return false;
	result = tt_sandbox_run(&job, &answer, NULL);
	demangler->spent_ns += tt_now() - start;
	if (result)
		return false;
	name->length = strnlen(answer.items, answer.count);
	memcpy(name->text, answer.items, name->length);
	name->text[name->length] = '\0';
	return name->length;
}
