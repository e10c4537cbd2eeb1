/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Catches what a launched command would write to the terminal on which top draws. */
#pragma once

#include "base/error.h"

struct tt_command_output {
	int fd; /* -1 without a command */
	char *path;
	char tail[32768];
};

/* As tt_session_open(), for @options that have a command. */
int tt_command_output_open_session(struct tt_command_output *output,
				   const struct tt_session_options *options,
				   struct tt_session **session, struct tt_error *error);

/* The end of the output. It may be changed, and is valid until the next call. */
char *tt_command_output_tail(struct tt_command_output *output);

/* Once the terminal is free and the session closed: says where the output is. */
void tt_command_output_close(struct tt_command_output *output, bool command_runs);
