/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* tensortap diff: what changed between two runs, each given as a trace or as a report.json. */
#include "output/json/diff.h"
#include "output/text/diff.h"

#include <fcntl.h>

#include "cli/commands/commands.h"
#include "cli/options/outputs.h"
#include "cli/options/rules.h"
#include "cli/options/values.h"
#include "cli/terminal/messages.h"
#include "cli/terminal/progress.h"
#include "replay/replay.h"

#define CHUNK (64U << 10)
#define LARGEST_REPORT (256U << 20)

enum {
	KEY_JSON = TT_FIRST_LONG_KEY,
};

struct arguments {
	const char *paths[2];
	const char *json;
};

typedef TT_VECTOR(char) buffer;

static const char help[] =
	"Shows what changed from BEFORE to AFTER, largest first. Each is a trace or a report.json. "
	"Needs no root.\v"
	"In a rule, a value with a sign is a change; one without is compared with AFTER.\n"
	"\n"
	"Examples:\n"
	"  tensortap diff old.json new.ttap\n"
	"  tensortap diff old.json new.json --fail-on 'total_op_self_ns/step>+10%'\n"
	"  tensortap diff a.ttap b.ttap --fail-on 'ops[MatMul].self_ns/call>+50us'";

static const struct argp_option options[] = {
	{ .doc = "Output:", .group = TT_GROUP_OWN },
	{ "json", KEY_JSON, "FILE", 0,
	  "Write the changes as JSON too; with '-', to stdout in place of the text", 0 },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case KEY_JSON:
		arguments->json = argument;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num < TT_ARRAY_SIZE(arguments->paths))
			arguments->paths[state->arg_num] = argument;
		else
			argp_error(state, "'%s' is a third file; a rule with spaces needs quotes",
				   argument);
		return 0;
	case ARGP_KEY_END:
		if (!arguments->paths[1])
			argp_error(state, "give two files, BEFORE and AFTER");
		tt_option_protect_input(state, "--json", arguments->json, arguments->paths[0]);
		tt_option_protect_input(state, "--json", arguments->json, arguments->paths[1]);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.args_doc = "BEFORE AFTER",
	.doc = help,
};

/* Reads to the end, and not by the size, so that a pipe will do. */
static int read_text(const char *path, buffer *text)
{
	tt_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return -errno;
	do {
		if (text->count > LARGEST_REPORT)
			return -EFBIG;
		if (tt_vector_reserve(text, text->count + CHUNK + 1))
			return -ENOMEM;
		length = read(fd, text->items + text->count, CHUNK);
		if (length < 0)
			return -errno;
		text->count += length;
	} while (length);
	text->items[text->count] = '\0';
	return 0;
}

static int load_report(const char *path, struct tt_saved_report *saved, struct tt_error *error)
{
	buffer text = { 0 };
	int result = read_text(path, &text);

	if (result)
		tt_error_set(error, "cannot read %s: %s", path, strerror(-result));
	else
		result = tt_saved_report_parse(saved, text.items, text.count, path, error);
	tt_vector_clear(&text);
	return result;
}

static int load(const char *path, struct tt_saved_report *saved, struct tt_error *error)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	tt_autofree char *text = NULL;
	int result;

	tt_progress_watch_replay(path);
	if (!tt_is_trace_file(path))
		return load_report(path, saved, error);
	result = tt_report_load(path, &report, error);
	result = result ?: tt_report_format(report, TT_FORMAT_JSON, &text, error);
	return result ?: tt_saved_report_parse(saved, text, strlen(text), path, error);
}

static void warn_if_cut(const struct tt_side *side)
{
	if (side->report->is_cut)
		tt_say("warning: %s: " TT_CUT_SHORT ", so its totals do not compare", side->path);
}

static int compare(const struct arguments *arguments, const struct tt_rule_options *rules,
		   struct tt_outputs *outputs)
{
	tt_cleanup(tt_saved_report_clear) struct tt_saved_report before = { 0 };
	tt_cleanup(tt_saved_report_clear) struct tt_saved_report after = { 0 };
	tt_cleanup(tt_diff_clear) struct tt_diff diff = {
		.before = { arguments->paths[0], &before },
		.after = { arguments->paths[1], &after },
	};
	struct tt_error error;

	if (load(diff.before.path, &before, &error) || load(diff.after.path, &after, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	if (tt_diff_make(&diff))
		return tt_fail_saying(TT_EXIT_FAILED, "out of memory");
	warn_if_cut(&diff.before);
	warn_if_cut(&diff.after);
	if (diff.probing.mismatches && !outputs->text)
		tt_say("warning: the two are not comparable: %s",
		       tt_probing_describe(&diff.probing).text);
	if (outputs->files[TT_OUTPUT_JSON])
		tt_diff_write_json(tt_file_stream(outputs->files[TT_OUTPUT_JSON]), &diff);
	if (outputs->text)
		tt_diff_write_text(&outputs->page, &diff);
	return tt_outputs_commit(outputs) ?: tt_rules_judge_change(rules, &before, &after);
}

int tt_diff_main(int argc, char **argv)
{
	tt_cleanup(tt_rule_options_clear) struct tt_rule_options rules = { .changes = true };
	tt_cleanup(tt_outputs_close) struct tt_outputs outputs = { 0 };
	struct arguments arguments = { 0 };

	tt_options_parse(argc, argv, 0, &argp, &arguments, &tt_rules_argp, &rules);
	return tt_outputs_open(&outputs, arguments.json) ?: compare(&arguments, &rules, &outputs);
}
