/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What tensortap tells its user beside its results: lines on stderr, and the exit status. */
#pragma once

#include "base/error.h"

enum tt_exit_status {
	TT_EXIT_DONE = 0,
	TT_EXIT_FAILED = 1,
	TT_EXIT_USAGE = 2,
	TT_EXIT_RULE_MATCHED = 3,
	TT_EXIT_COMMAND_FAILED = 4,
};

/* Puts one line on stderr, made safe for a terminal. */
void tt_say(const char *format, ...) TT_PRINTF(1, 2);

/* Both say what went wrong, and evaluate to the exit status @status. */
#define tt_fail_saying(status, ...) (tt_say(__VA_ARGS__), (int)(status))
#define tt_complain(status, error) tt_fail_saying(status, "%s", (error)->message)

/* Says nothing for a @command of 0. */
void tt_say_left_running(pid_t command);

/* A line on the terminal that the next one replaces, and that a message pushes out of the way. */
void tt_status_show(const char *format, ...) TT_PRINTF(1, 2);
void tt_status_erase(void);
void tt_status_erase_in_handler(void);
