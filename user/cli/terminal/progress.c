/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/terminal/progress.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/terminal/messages.h"
#include "trace/reader.h"

#define DELAY TT_SECOND
#define PERIOD (100 * TT_MILLISECOND)

static struct {
	const char *name;
	uint64_t due_at;
} replay;

static void show_replay(int fd, uint64_t offset, bool done)
{
	uint64_t now = tt_now();
	struct stat file;

	if (done)
		tt_status_erase();
	if (done || now < replay.due_at)
		return;
	replay.due_at = now + PERIOD;
	if (!fstat(fd, &file) && S_ISREG(file.st_mode) && file.st_size)
		tt_status_show("read %" PRIu64 "%% of %s", 100 * offset / file.st_size,
			       replay.name);
	else
		tt_status_show("read %s of %s", tt_format_bytes(offset).text, replay.name);
}

static void erase_and_die(int number)
{
	tt_status_erase_in_handler();
	raise(number);
}

void tt_progress_watch_replay(const char *path)
{
	static const int deadly[] = { SIGINT, SIGTERM };
	struct sigaction erase = { .sa_handler = erase_and_die, .sa_flags = SA_RESETHAND }, given;

	if (!isatty(STDERR_FILENO))
		return;
	replay.name = strcmp(path, "-") ? path : "stdin";
	replay.due_at = replay.due_at ?: tt_now() + DELAY;
	tt_trace_watch(show_replay);
	for (size_t index = 0; index < TT_ARRAY_SIZE(deadly); index++)
		if (!sigaction(deadly[index], NULL, &given) && given.sa_handler == SIG_DFL)
			sigaction(deadly[index], &erase, NULL);
}
