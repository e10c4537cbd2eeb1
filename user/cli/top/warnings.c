/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/top/warnings.h"

#include <string.h>

#include "cli/terminal/messages.h"

void tt_warnings_add(void *context, const char *message)
{
	struct tt_warnings *warnings = context;
	char **slot;

	if (!isatty(STDERR_FILENO))
		tt_say("warning: %s", message);
	pthread_mutex_lock(&warnings->lock);
	slot = &warnings->texts[warnings->count++ % TT_KEPT_WARNINGS];
	free(*slot);
	*slot = strdup(message);
	pthread_mutex_unlock(&warnings->lock);
}

char *tt_warnings_get(struct tt_warnings *warnings, size_t age)
{
	char *copy = NULL;

	pthread_mutex_lock(&warnings->lock);
	if (age < TT_MIN(warnings->count, TT_KEPT_WARNINGS)) {
		size_t number = warnings->count - 1 - age;

		copy = strdup(warnings->texts[number % TT_KEPT_WARNINGS] ?: "out of memory");
	}
	pthread_mutex_unlock(&warnings->lock);
	return copy;
}

void tt_warnings_close(struct tt_warnings *warnings)
{
	size_t count = warnings->count, first = count - TT_MIN(count, TT_KEPT_WARNINGS);

	for (size_t number = first; number < count; number++) {
		char **warning = &warnings->texts[number % TT_KEPT_WARNINGS];

		if (*warning && isatty(STDERR_FILENO))
			tt_say("warning: %s", *warning);
		tt_free(warning);
	}
}
