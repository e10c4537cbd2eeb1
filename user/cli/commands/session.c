/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* tensortap session: captures that a script starts and stops, with answers in JSON. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/record/recording.h"
#include "cli/record/script.h"
#include "cli/terminal/messages.h"
#include "library/session.h"
#include "output/json/report.h"

enum {
	KEY_SCRIPT = TT_FIRST_LONG_KEY,
};

struct run {
	struct tt_recording recording;
	const char *script_path;
	struct tt_script script;
	uint64_t deadline; /* 0 for none */
	bool capturing, finished;
	int status;
	int refusal; /* the exit status for the first line that was refused */

	/* What the answer to the current command has to tell. */
	struct tt_report *report;
	const char *cut_short;
};

static const char help[] =
	"Traces running processes, or a command, in captures that commands from stdin or a script "
	"start and stop. Each is answered on stdout with a line of JSON, once it has taken effect. "
	"Needs root.\v"
	"Commands, one a line; '#' begins a comment:\n"
	"  start        place the probes, and begin a capture\n"
	"  stop         end the capture, and take the probes out\n"
	"  sleep TIME   wait, such as for 500ms or 2s\n"
	"  mark NAME    name this moment in the report\n"
	"  summary      answer with the summary of all captures so far\n"
	"  save FILE    write report.json\n"
	"  quit         end the session, as the end of the input does\n"
	"\n"
	"Examples:\n"
	"  printf 'start\\nsleep 2s\\nstop\\nsummary\\n' | sudo tensortap session -p 1234\n"
	"  sudo tensortap session --script steps.txt -o run.ttap -- ./server\n"
	"\n"
	"The exit status is as for record. Where that would be 0, it is 2 after a wrong command, "
	"and 1 after one that failed.";

static const struct argp_option options[] = {
	{ "script", KEY_SCRIPT, "FILE", 0, "Read the commands from FILE, not from stdin", 0 },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct run *run = state->input;

	switch (key) {
	case KEY_SCRIPT:
		run->script_path = argument;
		return 0;
	case ARGP_KEY_END:
		if (tt_file_is_stdout(run->recording.json_path))
			argp_error(state, "--json: stdout is for the answers; use --json FILE, or "
					  "the command 'save FILE'");
		tt_recording_protect_input(state, &run->recording, run->script_path);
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

/* Unlike a refused line, a failure of the tracing itself outranks a rule that matched. */
static int note_failure(struct run *run, int result, const struct tt_error *error)
{
	if (result < 0 && result != -EALREADY)
		run->status = tt_complain(TT_EXIT_FAILED, error);
	return TT_MIN(result, 0);
}

static int start(struct run *run, const char *argument, struct tt_error *error)
{
	int result;

	(void)argument;
	if (!tt_session_has_targets(run->recording.session))
		return tt_fail(error, -ESRCH, "no target is left");
	result = tt_recording_begin(&run->recording, error);
	if (result)
		return note_failure(run, result, error);
	run->capturing = true;
	tt_session_expect_end(run->recording.session, run->deadline, run->recording.stop_fd);
	tt_recording_announce(&run->recording, "");
	return 0;
}

static int stop(struct run *run, const char *argument, struct tt_error *error)
{
	int result = tt_session_end(run->recording.session, error);

	(void)argument;
	run->capturing = false;
	return note_failure(run, result, error);
}

static int sleep_for(struct run *run, const char *argument, struct tt_error *error)
{
	/* Unlike a name, a time has no '#' of its own. */
	tt_autofree char *time = strndup(argument, strcspn(argument, "#"));
	uint64_t duration, left = TT_FOREVER, now = tt_now();
	int result = time ? tt_parse_duration(time, &duration, error) : tt_out_of_memory(error);

	if (result)
		return result;
	if (run->deadline)
		left = run->deadline - TT_MIN(run->deadline, now);
	result = tt_session_wait(run->recording.session, TT_MIN(duration, left),
				 run->recording.stop_fd, error);
	if (result == TT_WAIT_TARGETS_GONE)
		run->cut_short = "no target is left";
	else if (result == TT_WAIT_WOKEN || left < duration)
		run->cut_short = "the session is ending";
	return note_failure(run, result, error);
}

static int mark(struct run *run, const char *argument, struct tt_error *error)
{
	return tt_session_mark(run->recording.session, argument, error);
}

static int summarise(struct run *run, const char *argument, struct tt_error *error)
{
	(void)argument;
	return tt_session_report(run->recording.session, &run->report, error);
}

static bool is_an_input(const struct run *run, const char *path)
{
	tt_vector_each(pack, &run->recording.targets.probes.packs)
		if (tt_file_would_replace(path, *pack))
			return true;
	return tt_file_would_replace(path, run->script_path);
}

static int save(struct run *run, const char *argument, struct tt_error *error)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	tt_cleanup(tt_file_close) struct tt_file *file = NULL;
	int result;

	if (tt_file_is_stdout(argument))
		return tt_fail(error, -EINVAL, "save needs a file: stdout is for the answers");
	if (is_an_input(run, argument))
		return tt_fail(error, -EINVAL, "save would overwrite a pack or the script");
	result = tt_file_open(argument, &file, error)
			 ?: tt_session_report(run->recording.session, &report, error);
	if (result)
		return result;
	if (tt_file_collides(file, run->recording.trace))
		return tt_fail(error, -EINVAL, "save would overwrite the trace");
	return tt_report_write(report, TT_FORMAT_JSON, tt_file_stream(file), error)
		       ?: tt_file_commit(file, error);
}

static int quit(struct run *run, const char *argument, struct tt_error *error)
{
	int status;

	if (run->capturing)
		stop(run, argument, error);
	status = tt_recording_finish(&run->recording);
	run->status = run->status ?: status;
	run->finished = true;
	if (status == TT_EXIT_FAILED)
		return tt_fail(error, -EIO, "the session ends with a failure, which stderr names");
	return 0;
}

static const struct verb {
	const char *name;
	int (*execute)(struct run *run, const char *argument, struct tt_error *error);
	const char *needs; /* NULL if it takes no argument */
} verbs[] = {
	{ "start", start, NULL },
	{ "stop", stop, NULL },
	{ "sleep", sleep_for, "a time, such as 2s" },
	{ "mark", mark, "a name" },
	{ "summary", summarise, NULL },
	{ "save", save, "the name of a file" },
	{ "quit", quit, NULL },
};

static int execute(struct run *run, const struct tt_statement *statement, struct tt_error *error)
{
	const char *argument = statement->argument;

	for (const struct verb *verb = verbs; verb < verbs + TT_ARRAY_SIZE(verbs); verb++) {
		if (strcasecmp(verb->name, statement->verb) != 0)
			continue;
		if (verb->needs && !*argument)
			return tt_fail(error, -EINVAL, "%s needs %s", verb->name, verb->needs);
		if (!verb->needs && *argument && *argument != '#')
			return tt_fail(error, -EINVAL, "%s takes no argument, but '%.100s' follows",
				       verb->name, argument);
		return verb->execute(run, argument, error);
	}
	return tt_fail(error, -EINVAL,
		       "unknown command '%.100s'; there are start, stop, sleep TIME, mark NAME, "
		       "summary, save FILE and quit",
		       statement->verb);
}

/* @failure is NULL if the command has worked. Returns whether the answer got out. */
static bool answer(struct run *run, const struct tt_error *failure)
{
	struct tt_json json = { .stream = stdout };

	tt_json_row(&json, NULL);
	tt_json_bool(&json, "ok", !failure);
	if (failure) {
		tt_json_number(&json, "line", run->script.line_number);
		tt_json_string(&json, "error", failure->message);
	}
	if (run->cut_short)
		tt_json_string(&json, "cut_short", TT_TAKE(run->cut_short));
	if (run->report) {
		tt_report_write_json_section(&json, run->report, "summary");
		/* Without it, a 0 cannot be told from what was not seen. */
		tt_report_write_json_section(&json, run->report, "coverage");
	}
	tt_json_end_object(&json);
	tt_report_free(&run->report);
	if (!fflush(stdout))
		return true;
	tt_say("cannot answer on stdout: %s", strerror(errno));
	run->status = TT_EXIT_FAILED;
	return false;
}

/* The answers may go unread, and a script that skipped a line has not measured what it says. */
static void note_refusal(struct run *run, int result, const struct tt_error *error)
{
	bool wrong = result == TT_SCRIPT_WRONG_LINE || result == -EINVAL || result == -ERANGE ||
		     result == -EALREADY;

	if (!result || run->refusal || run->status)
		return;
	tt_say("line %" PRIu64 ": %s", run->script.line_number, error->message);
	run->refusal = wrong ? TT_EXIT_USAGE : TT_EXIT_FAILED;
}

static void run_script(struct run *run)
{
	struct tt_statement statement;
	struct tt_error error;
	int result;

	do {
		result = tt_script_next(&run->script, run->deadline, run->recording.stop_fd,
					&statement, &error);
		if (note_failure(run, result, &error) || result == TT_SCRIPT_END)
			break;
		if (result == TT_SCRIPT_STATEMENT)
			result = execute(run, &statement, &error);
		note_refusal(run, result, &error);
	} while (answer(run, result ? &error : NULL) && !run->finished);
	if (!run->finished)
		quit(run, "", &error);
}

int tt_session_main(int argc, char **argv)
{
	struct run run = { .recording = TT_RECORDING_INIT, .script.fd = -1 };
	struct tt_error error;

	run.recording.scripted = true;
	tt_options_parse(argc, argv, ARGP_IN_ORDER, &argp, &run, &tt_recording_argp,
			 &run.recording);
	if (tt_script_open(&run.script, run.script_path, &error))
		run.status = tt_complain(TT_EXIT_FAILED, &error);
	else
		run.status = tt_recording_open(&run.recording);
	if (!run.status) {
		if (run.recording.duration)
			run.deadline = tt_now() + TT_MIN(run.recording.duration, INT64_MAX);
		run_script(&run);
	}
	tt_close(&run.script.fd);
	tt_recording_close(&run.recording);
	return run.status ?: run.refusal;
}
