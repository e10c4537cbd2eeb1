/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/progress.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/cli.h"
#include "model/report.h"
#include "trace/reader.h"

#define LONG TT_SECOND
#define CAPTURE_PERIOD TT_SECOND
#define REPLAY_PERIOD (100 * TT_MILLISECOND)

static void show_capture(struct tt_recording *recording, uint64_t elapsed)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	char limit[64] = "", counts[96] = "";

	if (recording->duration)
		snprintf(limit, sizeof(limit), " of %s",
			 tt_format_duration(TT_MIN(recording->duration, INT64_MAX)).text);
	/* A flight recorder would replay all that it holds. A failure is for the wait to tell. */
	if (!recording->flight.last_ns && !tt_session_report(recording->session, &report, NULL))
		snprintf(counts, sizeof(counts), ", %s events, %s lost",
			 tt_format_count(report->quality.events).text,
			 tt_format_count(report->quality.lost_events).text);
	tt_status_show("%s%s%s", tt_format_duration(elapsed / TT_SECOND * TT_SECOND).text, limit,
		       counts);
}

int tt_progress_wait(struct tt_recording *recording, struct tt_error *error)
{
	uint64_t start = tt_now(), duration = recording->duration ?: TT_FOREVER, elapsed = 0;
	int result;

	/* A launched command may write to the terminal at any time, with no word to us. */
	if (recording->targets.command || !isatty(STDERR_FILENO))
		return tt_session_wait(recording->session, duration, recording->stop_fd, error);
	for (;;) {
		uint64_t nap = TT_MIN(CAPTURE_PERIOD - elapsed % CAPTURE_PERIOD,
				      duration - TT_MIN(elapsed, duration));

		result = tt_session_wait(recording->session, nap, recording->stop_fd, error);
		elapsed = tt_now() - start;
		if (result != TT_WAIT_DEADLINE || elapsed >= duration)
			break;
		show_capture(recording, elapsed);
		elapsed = tt_now() - start;
	}
	tt_status_erase();
	return result;
}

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
	replay.due_at = now + REPLAY_PERIOD;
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
	replay.due_at = replay.due_at ?: tt_now() + LONG;
	tt_trace_watch(show_replay);
	for (size_t index = 0; index < TT_ARRAY_SIZE(deadly); index++)
		if (!sigaction(deadly[index], NULL, &given) && given.sa_handler == SIG_DFL)
			sigaction(deadly[index], &erase, NULL);
}
