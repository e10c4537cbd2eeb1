/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* tensortap record: one capture, and its report. */
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/record/recording.h"
#include "cli/terminal/messages.h"
#include "cli/terminal/signals.h"
#include "library/options.h"
#include "library/session.h"
#include "model/report.h"

#define PROGRESS_PERIOD TT_SECOND
#define STALL "stall>"

enum {
	KEY_LAST = TT_FIRST_LONG_KEY,
	KEY_LAST_SIZE,
	KEY_TRIGGER,
};

static const char help[] =
	"Traces running processes, or a command, and prints a report. Ends after the duration, at "
	"Ctrl-C or SIGTERM, or when the last target exits. Needs root.\v"
	"Examples:\n"
	"  sudo tensortap record -p 1234 -d 5s\n"
	"  sudo tensortap record -p 1234 -d 30s --sample-only\n"
	"  sudo tensortap record -p 1234,1235 --ops all --json report.json\n"
	"  sudo tensortap record --json - -- python3 model.py | jq .summary\n"
	"  sudo tensortap record --pack myruntime.json -o run.ttap -- ./server\n"
	"\n"
	"Exit status:\n"
	"  0  done                    2  wrong usage, or a malformed pack\n"
	"  1  could not do the job    3  a rule matched\n"
	"                             4  the launched command failed";

/* Those that record does not share with session. They fill a struct tt_session_options. */
static const struct argp_option options[] = {
	{ .doc = "Flight recorder:", .group = TT_GROUP_FLIGHT },
	{ "last", KEY_LAST, "TIME", 0, "Keep only the last TIME, in memory, and report on that",
	  0 },
	{ "last-size", KEY_LAST_SIZE, "SIZE", 0, "Keep it in at most SIZE; the default is 64M", 0 },
	{ "trigger", KEY_TRIGGER, "LIST", 0,
	  "Stop at the first of these: oom, exit, double-free, 'stall>TIME'", 0 },
	{ 0 },
};

static void add_trigger(struct argp_state *state, struct tt_session_options *session,
			const char *word)
{
	uint32_t trigger = tt_trigger_find(word);

	if (!strncmp(word, STALL, strlen(STALL))) {
		session->stall_ns =
			tt_option_duration(state, "--trigger stall", word + strlen(STALL));
		trigger = TT_TRIGGER_STALL;
	} else if (trigger == TT_TRIGGER_STALL) {
		argp_error(state, "--trigger: stall needs a time, and quotes against the shell: "
				  "'stall>2s'");
	} else if (!trigger) {
		argp_error(state,
			   "--trigger: '%s' is not one of oom, exit, double-free and stall>TIME",
			   word);
	}
	session->triggers |= trigger;
}

static void add_triggers(struct argp_state *state, struct tt_session_options *session,
			 const char *list)
{
	tt_autofree char *copy = strdup(list);
	char *rest = copy, *word;

	tt_option_need_memory(state, copy);
	while ((word = strsep(&rest, ",")))
		add_trigger(state, session, word);
}

static void check_recorder(struct argp_state *state, const struct tt_session_options *session)
{
	if (!session->last_ns && (session->triggers || session->last_size))
		argp_error(state, "%s needs --last TIME, the past to keep",
			   session->triggers ? "--trigger" : "--last-size");
	if (session->flags & TT_SESSION_SAMPLE_ONLY && session->triggers & TT_PROBED_TRIGGERS)
		argp_error(state, "--trigger: double-free and stall need probes, and --sample-only "
				  "places none");
	if (session->stall_ns && session->stall_ns >= session->last_ns)
		argp_error(state, "--last must be longer than the stall, to show what led to it");
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct tt_session_options *session = state->input;

	switch (key) {
	case KEY_LAST:
		session->last_ns = tt_option_duration(state, "--last", argument);
		return 0;
	case KEY_LAST_SIZE:
		session->last_size = tt_option_size(state, "--last-size", argument);
		if (session->last_size < TT_LEAST_LAST_SIZE)
			argp_error(state, "--last-size: must be at least 64K");
		return 0;
	case KEY_TRIGGER:
		add_triggers(state, session, argument);
		return 0;
	case ARGP_KEY_END:
		check_recorder(state, session);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.args_doc = TT_TARGETS_USAGE,
	.doc = help,
};

static void show_capture(struct tt_recording *recording, uint64_t elapsed)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	char limit[64] = "", counts[96] = "";

	if (recording->duration)
		snprintf(limit, sizeof(limit), " of %s",
			 tt_format_duration(TT_MIN(recording->duration, INT64_MAX)).text);
	/* A flight recorder would replay all that it holds. A failure is for the wait to tell. */
	if (!recording->targets.session.last_ns &&
	    !tt_session_report(recording->session, &report, NULL))
		snprintf(counts, sizeof(counts), ", %s events, %s lost",
			 tt_format_count(report->quality.events).text,
			 tt_format_count(report->quality.lost_events).text);
	tt_status_show("%s%s%s", tt_format_duration(elapsed / TT_SECOND * TT_SECOND).text, limit,
		       counts);
}

/* As tt_session_wait(), for the duration, with a line of progress on a terminal. */
static int wait_for_end(struct tt_recording *recording, struct tt_error *error)
{
	uint64_t start = tt_now(), duration = recording->duration ?: TT_FOREVER, elapsed = 0;
	int result;

	/* A launched command may write to the terminal at any time, with no word to us. */
	if (recording->targets.session.command || !isatty(STDERR_FILENO))
		return tt_session_wait(recording->session, duration, recording->stop_fd, error);
	for (;;) {
		uint64_t nap = TT_MIN(PROGRESS_PERIOD - elapsed % PROGRESS_PERIOD,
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

/* Keeps the open window until it is time, and closes it whatever happens. */
static int capture(struct tt_recording *recording)
{
	char ending[64] = "; Ctrl-C to stop";
	int status = TT_EXIT_DONE, result;
	uint64_t start = tt_now();
	struct tt_error error;

	if (recording->duration)
		snprintf(ending, sizeof(ending), ", for %s",
			 tt_format_duration(TT_MIN(recording->duration, INT64_MAX)).text);
	tt_session_expect_end(recording->session,
			      recording->duration ? start + TT_MIN(recording->duration, INT64_MAX)
						  : 0,
			      recording->stop_fd);
	tt_recording_announce(recording, ending);
	result = wait_for_end(recording, &error);
	if (result < 0)
		status = tt_complain(TT_EXIT_FAILED, &error);
	if (tt_session_end(recording->session, &error))
		status = tt_complain(TT_EXIT_FAILED, &error);
	if (result == TT_WAIT_TRIGGERED)
		tt_say("a trigger has fired");
	if (result == TT_WAIT_TARGETS_GONE && !recording->targets.session.command)
		tt_say("the last target has exited");
	return status;
}

static int record(struct tt_recording *recording)
{
	int capture_status, report_status;
	struct tt_error error;

	/* Whoever has pressed Ctrl-C by now does not want the command started. */
	if (recording->targets.session.command && tt_signals_stop_asked(recording->stop_fd))
		return tt_fail_saying(TT_EXIT_FAILED, "interrupted before the command was started");
	if (tt_recording_begin(recording, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	capture_status = capture(recording);
	report_status = tt_recording_finish(recording);
	return capture_status ?: report_status;
}

int tt_record_main(int argc, char **argv)
{
	tt_cleanup(tt_recording_close) struct tt_recording recording = TT_RECORDING_INIT;

	tt_options_parse(argc, argv, ARGP_IN_ORDER, &tt_recording_argp, &recording, &argp,
			 &recording.targets.session);
	return tt_recording_open(&recording) ?: record(&recording);
}
