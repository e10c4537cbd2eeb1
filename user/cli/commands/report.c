/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "cli/cli.h"
#include "cli/options/options.h"
#include "cli/pictures.h"
#include "cli/progress.h"
#include "cli/results.h"

/* The key of an option that names an output. */
#define KEY_OF(output) (TT_FIRST_LONG_KEY + (output))
#define KEY_FOLDED_BY KEY_OF(TT_OUTPUT_COUNT)

struct arguments {
	const char *trace;
	const char *paths[TT_OUTPUT_COUNT];
	enum tt_weight weight;
	bool has_weight;
	struct tt_rule_options rules;
};

static const char help[] =
	"Prints the report of a trace that 'record -o' or 'session -o' has saved. Needs neither "
	"root nor the machine that it was made on.\v"
	"Examples:\n"
	"  tensortap report run.ttap\n"
	"  tensortap report run.ttap --json - | jq .summary\n"
	"  tensortap report run.ttap --timeline timeline.json\n"
	"  tensortap report run.ttap --folded - | flamegraph.pl >time.svg\n"
	"  tensortap report run.ttap --folded live.txt --folded-by live\n"
	"  tensortap report run.ttap --html report.html\n"
	"  tensortap report run.ttap --fail-on 'request_pairing.double_frees>0'\n"
	"\n"
	"Exit status:\n"
	"  0  done                    2  wrong usage\n"
	"  1  could not do the job    3  a rule matched";

static const struct argp_option options[] = {
	{ .doc = "Output:", .group = TT_GROUP_OWN },
	{ "json", KEY_OF(TT_OUTPUT_JSON), "FILE", 0,
	  "Write the report as JSON too; with '-', to stdout in place of the text", 0 },
	{ "timeline", KEY_OF(TT_OUTPUT_TIMELINE), "FILE", 0,
	  "Write a timeline for Perfetto (Chrome trace JSON); '-' is stdout", 0 },
	{ "folded", KEY_OF(TT_OUTPUT_FOLDED), "FILE", 0,
	  "Write folded stacks for a flame graph; '-' is stdout", 0 },
	{ "folded-by", KEY_FOLDED_BY, "WEIGHT", 0,
	  "What they weigh: 'time' in ops (the default), time 'blocked' in syncs, or the bytes of "
	  "'live' requests or of live 'segments'",
	  0 },
	{ "html", KEY_OF(TT_OUTPUT_HTML), "FILE", 0,
	  "Write the report as one page for a browser, with charts; it needs no network", 0 },
	{ .doc = "Help:", .group = TT_GROUP_OTHER },
	{ 0 },
};

static void protect_trace(struct argp_state *state, const struct arguments *arguments)
{
	struct stat trace, file;

	if (strcmp(arguments->trace, "-") ? stat(arguments->trace, &trace)
					  : fstat(STDIN_FILENO, &trace) || !S_ISREG(trace.st_mode))
		return;
	for (enum tt_output output = 0; output < TT_OUTPUT_COUNT; output++) {
		const char *path = arguments->paths[output];

		if (path && !tt_file_is_stdout(path) && !stat(path, &file) &&
		    tt_is_same_file(&file, &trace))
			argp_error(state, "%s would overwrite the trace", tt_output_option(output));
	}
}

static enum tt_weight parse_weight(struct argp_state *state, const char *text)
{
	for (enum tt_weight weight = 0; weight < TT_WEIGHT_COUNT; weight++)
		if (!strcmp(text, tt_weight_name(weight)))
			return weight;
	argp_error(state, "--folded-by takes time, blocked, live or segments");
	return TT_WEIGHT_TIME;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->rules;
		return 0;
	case KEY_OF(0)... KEY_OF(TT_OUTPUT_COUNT - 1):
		arguments->paths[key - KEY_OF(0)] = argument;
		return 0;
	case KEY_FOLDED_BY:
		arguments->weight = parse_weight(state, argument);
		arguments->has_weight = true;
		return 0;
	case ARGP_KEY_ARG:
		if (arguments->trace)
			argp_error(state, "give one trace; 'tensortap diff' compares two");
		arguments->trace = argument;
		return 0;
	case ARGP_KEY_END:
		if (!arguments->trace)
			argp_error(state, "no trace: give the file that 'record -o' has saved");
		else if (arguments->has_weight && !arguments->paths[TT_OUTPUT_FOLDED])
			argp_error(state, "--folded-by needs --folded FILE");
		else
			protect_trace(state, arguments);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.args_doc = "FILE.ttap",
	.doc = help,
	.children = (const struct argp_child[]){ { .argp = &tt_rules_argp }, { 0 } },
};

static int show(const struct arguments *arguments)
{
	tt_cleanup(tt_outputs_close) struct tt_outputs outputs = { 0 };
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	int status = tt_outputs_open_each(&outputs, arguments->paths);

	/* A timeline is written as the trace is read, so on stdout it may reach the terminal. */
	if (!tt_file_is_stdout(arguments->paths[TT_OUTPUT_TIMELINE]))
		tt_progress_watch_replay(arguments->trace);
	if (!status)
		status = tt_pictures_replay(arguments->trace, arguments->weight, &outputs, &report);
	return status ?: tt_deliver(report, &outputs, &arguments->rules);
}

int tt_report_main(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	int status = argp_parse(&argp, argc, argv, 0, NULL, &arguments) ? TT_EXIT_FAILED
									: show(&arguments);

	tt_rule_options_clear(&arguments.rules);
	return status;
}
