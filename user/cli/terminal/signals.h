/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Turns signals into descriptors to wait on. While tracing, they are blocked, never ignored or
 * caught: a launched command gets a clean mask, and so starts with the dispositions that tensortap
 * was given.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* A signal from the terminal reaches a launched command too, which may take a moment to end. */
#define TT_COMMAND_GRACE (2 * TT_SECOND)

/* Makes a write to a closed pipe, or past the limit on file size, an error like any other. */
void tt_signals_mute_writes(void);

/* Returns a descriptor that becomes readable when the user asks to stop, or a negative errno. */
int tt_signals_watch_stop(struct tt_error *error);

bool tt_signals_stop_asked(int fd);

/* As tt_signals_watch_stop(), for SIGTSTP, SIGQUIT, a resize, and the end of a stop. */
int tt_signals_watch_terminal(struct tt_error *error);

/* Returns the number of a pending signal, or 0. */
int tt_signals_take(int fd);

/* Does what Ctrl-Z would have done, had it not been watched. */
void tt_signals_suspend(void);
