/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "cli/terminal/messages.h"

#define ERASE_LINE "\r\033[K"
#define USUAL_WIDTH 80

/* Under the lock of stderr, since a warning may come from another thread. */
static volatile sig_atomic_t status_shown;

void tt_status_erase_in_handler(void)
{
	if (status_shown && write(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE)) > 0)
		status_shown = false;
}

void tt_status_erase(void)
{
	flockfile(stderr);
	tt_status_erase_in_handler();
	funlockfile(stderr);
}

/* Not from the background, nor after Ctrl-S, when the write would hold up the job. */
static bool has_terminal(void)
{
	struct pollfd terminal = { .fd = STDERR_FILENO, .events = POLLOUT };
	const char *name = getenv("TERM");
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return isatty(STDERR_FILENO) && name && *name && strcmp(name, "dumb") != 0 &&
	       (foreground < 0 || foreground == getpgrp()) && poll(&terminal, 1, 0) > 0;
}

void tt_status_show(const char *format, ...)
{
	tt_autofree char *text = TT_SAFE_ARGUMENTS(format);
	struct winsize size = { 0 };
	size_t room;

	if (!text || !has_terminal())
		return;
	/* A line that has wrapped cannot be erased, and Ctrl-C is echoed at its end. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	room = size.ws_col ?: USUAL_WIDTH;
	room -= TT_MIN(room, sizeof("^C"));
	flockfile(stderr);
	status_shown = true;
	fprintf(stderr, ERASE_LINE "%.*s", (int)tt_text_fit(text, room), text);
	funlockfile(stderr);
}

void tt_say(const char *format, ...)
{
	tt_autofree char *text = TT_SAFE_ARGUMENTS(format);

	flockfile(stderr);
	tt_status_erase();
	fprintf(stderr, "tensortap: %s\n", text ?: "out of memory");
	funlockfile(stderr);
}

void tt_say_left_running(pid_t command)
{
	if (command)
		tt_say("the command is left running, as pid %d", command);
}
