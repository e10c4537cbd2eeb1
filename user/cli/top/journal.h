/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What would have gone to the terminal, were it not taken: warnings, and a command's output. */
#pragma once

#include <pthread.h>

#include "base/error.h"

#define TT_KEPT_WARNINGS 64

struct tt_journal {
	pthread_mutex_t lock; /* of the warnings, which come from the session's thread */
	char *warnings[TT_KEPT_WARNINGS];
	size_t warning_count; /* of all, of which the latest are kept */

	int output; /* -1 without a command */
	char *output_path;
	char tail[32768];
};

#define TT_JOURNAL_INIT ((struct tt_journal){ .lock = PTHREAD_MUTEX_INITIALIZER, .output = -1 })

/* As tt_session_open(). Its warnings, and what a command writes to the terminal, come here. */
int tt_journal_open_session(struct tt_journal *journal, struct tt_session_options options,
			    struct tt_session **session, struct tt_error *error);

/* A copy to free, or NULL past the oldest that is kept. The newest has @age 0. */
char *tt_journal_warning(struct tt_journal *journal, size_t age);

/* The end of the command's output. It may be changed, and is valid until the next call. */
char *tt_journal_tail(struct tt_journal *journal);

/* Once the terminal is free and the session closed: says the warnings, and where the output is. */
void tt_journal_close(struct tt_journal *journal, bool command_runs);
