/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/options/outputs.h"

#include <string.h>

#include "cli/terminal/messages.h"

const char *tt_output_option(enum tt_output output)
{
	static const char *const names[TT_OUTPUT_COUNT] = {
		[TT_OUTPUT_JSON] = "--json",	 [TT_OUTPUT_TIMELINE] = "--timeline",
		[TT_OUTPUT_FOLDED] = "--folded", [TT_OUTPUT_HTML] = "--html",
		[TT_OUTPUT_PPROF] = "--pprof",
	};

	return names[output];
}

static int refuse_pair(enum tt_output one, enum tt_output other, const char *fault)
{
	return tt_fail_saying(TT_EXIT_USAGE, "%s and %s %s; give each a file of its own",
			      tt_output_option(one), tt_output_option(other), fault);
}

/* The names are compared first, since the opening of a pipe waits for its reader. */
int tt_outputs_open_each(struct tt_outputs *outputs, const char *const paths[TT_OUTPUT_COUNT])
{
	bool stdout_taken = false;
	struct tt_error error;

	for (enum tt_output one = 0; one < TT_OUTPUT_COUNT; one++)
		for (enum tt_output other = 0; paths[one] && other < one; other++)
			if (paths[other] && !strcmp(paths[one], paths[other]))
				return refuse_pair(other, one,
						   tt_file_is_stdout(paths[one])
							   ? "both go to stdout"
							   : "name the same file");
	for (enum tt_output one = 0; one < TT_OUTPUT_COUNT; one++) {
		if (paths[one] && tt_file_open(paths[one], &outputs->files[one], &error))
			return tt_complain(TT_EXIT_FAILED, &error);
		for (enum tt_output other = 0; other < one; other++)
			if (tt_file_collides(outputs->files[one], outputs->files[other]))
				return refuse_pair(other, one, "name the same file");
		stdout_taken |= tt_file_is_stdout(paths[one]);
	}
	if (stdout_taken)
		return TT_EXIT_DONE;
	if (tt_file_open("-", &outputs->text, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	outputs->page = tt_page_on(tt_file_stream(outputs->text));
	return TT_EXIT_DONE;
}

int tt_outputs_open(struct tt_outputs *outputs, const char *json_path)
{
	const char *const paths[TT_OUTPUT_COUNT] = { [TT_OUTPUT_JSON] = json_path };

	return tt_outputs_open_each(outputs, paths);
}

/* Here and in a delivery, one output's failure does not cost the user the others. */
int tt_outputs_commit(struct tt_outputs *outputs)
{
	int status = TT_EXIT_DONE;
	struct tt_error error;

	if (outputs->text && tt_file_commit(outputs->text, &error))
		status = tt_complain(TT_EXIT_FAILED, &error);
	for (enum tt_output output = 0; output < TT_OUTPUT_COUNT; output++)
		if (outputs->files[output] && tt_file_commit(outputs->files[output], &error))
			status = tt_complain(TT_EXIT_FAILED, &error);
	if (outputs->page.out_of_memory)
		return tt_fail_saying(TT_EXIT_FAILED, "out of memory: the text is incomplete");
	return status;
}

/* A file that lacks a part is discarded, but the text is on its way to stdout already. */
static bool write_file(struct tt_file **file, const struct tt_report *report, enum tt_format format)
{
	struct tt_error error;

	if (!*file || !tt_report_write(report, format, tt_file_stream(*file), &error))
		return true;
	tt_say("%s", error.message);
	if (format != TT_FORMAT_TEXT)
		tt_file_close(file);
	return false;
}

int tt_outputs_deliver(struct tt_outputs *outputs, const struct tt_report *report,
		       const struct tt_rule_options *rules)
{
	bool done = write_file(&outputs->text, report, TT_FORMAT_TEXT);
	int verdict;

	done &= write_file(&outputs->files[TT_OUTPUT_JSON], report, TT_FORMAT_JSON);
	done &= write_file(&outputs->files[TT_OUTPUT_HTML], report, TT_FORMAT_HTML);
	done &= write_file(&outputs->files[TT_OUTPUT_PPROF], report, TT_FORMAT_PPROF);
	done &= !tt_outputs_commit(outputs);
	verdict = rules ? tt_rules_judge(rules, report) : TT_EXIT_DONE;
	return done ? verdict : TT_EXIT_FAILED;
}

void tt_outputs_close(struct tt_outputs *outputs)
{
	for (enum tt_output output = 0; output < TT_OUTPUT_COUNT; output++)
		tt_file_close(&outputs->files[output]);
	tt_file_close(&outputs->text);
}
