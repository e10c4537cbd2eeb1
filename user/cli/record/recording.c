/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/record/recording.h"

#include "cli/record/device_timing.h"
#include "cli/terminal/messages.h"
#include "cli/terminal/signals.h"
#include "library/session.h"

enum {
	KEY_JSON = TT_FIRST_LONG_KEY,
	KEY_DEVICE_TIMING,
};

static const struct argp_option options[] = {
	{ .doc = "Recording:", .group = TT_GROUP_OWN },
	{ "duration", 'd', "TIME", 0, "Stop after TIME, such as 500ms, 5s or 2m", 0 },
	{ "json", KEY_JSON, "FILE", 0,
	  "Write the report as JSON too; in record, '-' is stdout, in place of the text", 0 },
	{ "output", 'o', "FILE", 0, "Save the trace, for 'tensortap report' and 'tensortap diff'",
	  0 },
	{ "device-timing", KEY_DEVICE_TIMING, NULL, 0,
	  "Launch COMMAND with the collector, which times kernels and copies on CUDA devices", 0 },
	{ 0 },
};

void tt_recording_protect_input(struct argp_state *state, const struct tt_recording *recording,
				const char *input)
{
	tt_option_protect_input(state, "--json", recording->json_path, input);
	tt_option_protect_input(state, "--output", recording->trace_path, input);
}

static void check_options(struct argp_state *state, const struct tt_recording *recording)
{
	const struct tt_session_options *session = &recording->targets.session;

	if (recording->device_timing && !session->command)
		argp_error(state, "--device-timing needs -- COMMAND; a running process is "
				  "timed without it, if it was started with the collector");
	if (session->flags & TT_SESSION_SAMPLE_ONLY && recording->device_timing)
		argp_error(state, "--sample-only does not go with --device-timing: the collector "
				  "is read through probes");
	if (session->max_overhead && recording->device_timing)
		argp_error(state,
			   "--max-overhead does not go with --device-timing: the collector's "
			   "cost cannot be told from the probes' hits");
	if (session->max_overhead && session->last_ns)
		argp_error(state, "--max-overhead does not go with --last: a pause could hide the "
				  "trigger; --ops none makes a recorder cheaper");
	if (tt_file_is_stdout(recording->trace_path))
		argp_error(state, "--output: a trace cannot go to stdout; name a file or a pipe");
	if (recording->trace_path && recording->json_path &&
	    !strcmp(recording->trace_path, recording->json_path))
		argp_error(state, "--output and --json name the same file");
	tt_vector_each(pack, &recording->targets.probes.packs)
		tt_recording_protect_input(state, recording, *pack);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct tt_recording *recording = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &recording->targets;
		state->child_inputs[1] = &recording->rules;
		return 0;
	case 'd':
		recording->duration = tt_option_duration(state, "--duration", argument);
		return 0;
	case 'o':
		recording->trace_path = argument;
		return 0;
	case KEY_JSON:
		recording->json_path = argument;
		return 0;
	case KEY_DEVICE_TIMING:
		recording->device_timing = true;
		return 0;
	case ARGP_KEY_END:
		check_options(state, recording);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void tell(const char *message)
{
	tt_say("%s", message);
}

const struct argp tt_recording_argp = {
	.options = options,
	.parser = parse,
	.children = (const struct argp_child[]){ { .argp = &tt_trace_argp },
						 { .argp = &tt_rules_argp },
						 { 0 } },
};

int tt_recording_open(struct tt_recording *recording)
{
	struct tt_session_options *setup = &recording->targets.session;
	int result = tt_outputs_open(&recording->outputs, recording->json_path);
	struct tt_error error;

	if (result)
		return result;
	if (recording->scripted)
		tt_file_close(&recording->outputs.text);
	if (recording->trace_path && tt_file_open(recording->trace_path, &recording->trace, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	if (tt_file_collides(recording->trace, recording->outputs.files[TT_OUTPUT_JSON]))
		return tt_fail_saying(TT_EXIT_USAGE, "--output and --json name the same file");
	recording->stop_fd = tt_signals_watch_stop(&error);
	if (recording->stop_fd < 0 ||
	    (recording->device_timing && tt_device_timing_prepare(&error)))
		return tt_complain(TT_EXIT_FAILED, &error);
	if (recording->scripted || tt_file_is_stdout(recording->json_path))
		setup->flags |= TT_SESSION_STDOUT_TO_STDERR;
	if (recording->trace)
		setup->trace_fd = fileno(tt_file_stream(recording->trace));
	result = tt_session_open_with(setup, &(struct tt_session_extras){ .tell = tell },
				      &recording->session, &error);
	if (result)
		return tt_complain(result == -EBADMSG ? TT_EXIT_USAGE : TT_EXIT_FAILED, &error);
	if (recording->trace && tt_file_anchor(recording->trace, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	return TT_EXIT_DONE;
}

int tt_recording_begin(struct tt_recording *recording, struct tt_error *error)
{
	int result = tt_session_begin(recording->session, error);

	recording->begun |= !result;
	recording->failed_to_begin = !recording->begun;
	/* Only now, so that a failed start costs no older trace. The commit tries again. */
	if (!result && recording->trace && tt_file_reveal(recording->trace, error))
		tt_say("warning: %s", error->message);
	return result;
}

void tt_recording_announce(struct tt_recording *recording, const char *ending)
{
	char subject[512];

	tt_session_describe(recording->session, subject, sizeof(subject));
	tt_say("tracing %s%s", subject, ending);
}

int tt_recording_finish(struct tt_recording *recording)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	struct tt_session *session = recording->session;
	int status = TT_EXIT_DONE, delivery, exit_status, signal;
	struct tt_error error;

	if (tt_signals_stop_asked(recording->stop_fd) &&
	    tt_session_await_command(session, TT_COMMAND_GRACE, &error))
		status = tt_complain(TT_EXIT_FAILED, &error);
	if (tt_session_finish(session, &error))
		status = tt_complain(TT_EXIT_FAILED, &error);
	if (recording->trace && !recording->failed_to_begin &&
	    tt_file_commit(recording->trace, &error))
		status = tt_complain(TT_EXIT_FAILED, &error);
	if (tt_session_report(session, &report, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	delivery = tt_outputs_deliver(&recording->outputs, report, &recording->rules);
	if (!delivery && tt_report_command(report, &exit_status, &signal) &&
	    (exit_status || signal))
		delivery = TT_EXIT_COMMAND_FAILED;
	return status ?: delivery;
}

void tt_recording_close(struct tt_recording *recording)
{
	if (recording->session)
		tt_say_left_running(tt_session_command_pid(recording->session));
	tt_session_close(&recording->session);
	tt_close(&recording->stop_fd);
	tt_file_close(&recording->trace);
	tt_outputs_close(&recording->outputs);
	tt_rule_options_clear(&recording->rules);
	tt_trace_options_clear(&recording->targets);
}
