/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/units.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/recording.h"
#include "cli/signals.h"

static const char help[] =
	"Traces running processes, or a command, and prints a report. Ends after the duration, at "
	"Ctrl-C or SIGTERM, or when the last target exits. Needs root.\v"
	"Examples:\n"
	"  sudo tensortap record -p 1234 -d 5s\n"
	"  sudo tensortap record -p 1234,1235 --ops all --json report.json\n"
	"  sudo tensortap record --json - -- python3 model.py | jq .summary\n"
	"  sudo tensortap record --pack myruntime.json -o run.ttap -- ./server\n"
	"\n"
	"Exit status:\n"
	"  0  done                    2  wrong usage, or a malformed pack\n"
	"  1  could not do the job    3  a rule matched\n"
	"                             4  the launched command failed";

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct tt_recording *recording = state->input;

	(void)argument;
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = recording;
	state->child_inputs[1] = &recording->flight;
	return 0;
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){ { .doc = "Help:", .group = TT_GROUP_OTHER }, { 0 } },
	.parser = parse,
	.args_doc = TT_RECORDING_USAGE,
	.doc = help,
	.children = (const struct argp_child[]){ { .argp = &tt_recording_argp },
						 { .argp = &tt_flight_argp },
						 { 0 } },
};

/* Keeps the open window until it is time, and closes it whatever happens. */
static int capture(struct tt_recording *recording)
{
	char ending[64] = "; Ctrl-C to stop";
	int status = TT_EXIT_DONE, result;
	struct tt_error error;

	if (recording->duration)
		snprintf(ending, sizeof(ending), ", for %s",
			 tt_format_duration(TT_MIN(recording->duration, INT64_MAX)).text);
	tt_recording_announce(recording, ending);
	result = tt_progress_wait(recording, &error);
	if (result < 0)
		status = tt_complain(TT_EXIT_FAILED, &error);
	if (tt_session_end(recording->session, &error))
		status = tt_complain(TT_EXIT_FAILED, &error);
	if (result == TT_WAIT_TRIGGERED)
		tt_say("a trigger has fired");
	if (result == TT_WAIT_TARGETS_GONE && !recording->targets.command)
		tt_say("the last target has exited");
	return status;
}

static int record(struct tt_recording *recording)
{
	int capture_status, report_status;
	struct tt_error error;

	/* Whoever has pressed Ctrl-C by now does not want the command started. */
	if (recording->targets.command && tt_signals_stop_asked(recording->stop_fd)) {
		tt_say("interrupted before the command was started");
		return TT_EXIT_FAILED;
	}
	if (tt_recording_begin(recording, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	capture_status = capture(recording);
	report_status = tt_recording_finish(recording);
	return capture_status ?: report_status;
}

int tt_record_main(int argc, char **argv)
{
	tt_cleanup(tt_recording_close) struct tt_recording recording = TT_RECORDING_INIT;

	if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &recording))
		return TT_EXIT_FAILED;
	return tt_recording_open(&recording) ?: record(&recording);
}
