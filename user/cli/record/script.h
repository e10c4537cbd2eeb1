/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads a session's commands, as people and their editors write them. */
#pragma once

#include "base/error.h"

#define TT_MAX_SCRIPT_LINE 8192

struct tt_script {
	int fd;		      /* the caller closes it, even if the opening has failed */
	uint64_t line_number; /* of the line that was read last */
	bool ended, after_return;
	char input[4096];
	size_t taken, filled;
	char line[TT_MAX_SCRIPT_LINE + 1];
};

/* Points into the script, until its next line is read. The argument is "" if there is none. */
struct tt_statement {
	const char *verb, *argument;
};

enum tt_script_result {
	TT_SCRIPT_STATEMENT,
	TT_SCRIPT_WRONG_LINE, /* the error says why, and the next line can be read */
	TT_SCRIPT_END,
};

/* With NULL or "-" it takes stdin for itself, so that a launched command finds nothing there. */
int tt_script_open(struct tt_script *script, const char *path, struct tt_error *error);

/*
 * Waits for the next line that is neither blank nor a comment. The script ends early at @deadline
 * (0 for none), and once @stop_fd is readable. Returns enum tt_script_result or a negative errno.
 */
int tt_script_next(struct tt_script *script, uint64_t deadline, int stop_fd,
		   struct tt_statement *statement, struct tt_error *error);
