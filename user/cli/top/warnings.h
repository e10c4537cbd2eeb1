/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the session's latest warnings, which cannot go to the terminal while top draws on it. */
#pragma once

#include <pthread.h>

#define TT_KEPT_WARNINGS 64

struct tt_warnings {
	pthread_mutex_t lock; /* since they come from the session's thread */
	char *texts[TT_KEPT_WARNINGS];
	size_t count; /* of all, of which the latest are kept */
};

/* For struct tt_session_options, with a struct tt_warnings as @context. */
void tt_warnings_add(void *context, const char *message);

/* A copy to free, or NULL past the oldest that is kept. The newest has @age 0. */
char *tt_warnings_get(struct tt_warnings *warnings, size_t age);

/* Once the terminal is free and the session closed: says those that stderr has not had. */
void tt_warnings_close(struct tt_warnings *warnings);
