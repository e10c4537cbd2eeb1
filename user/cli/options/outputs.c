/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/options/outputs.h"

#include <string.h>

#include "cli/cli.h"

static int write_json(const struct tt_report *report, FILE *stream, struct tt_error *error)
{
	return tt_report_write(report, TT_FORMAT_JSON, stream, error);
}

static int write_html(const struct tt_report *report, FILE *stream, struct tt_error *error)
{
	return tt_report_write(report, TT_FORMAT_HTML, stream, error);
}

static const struct {
	const char *option;
	/* NULL for what takes more than the report, and so is written by its command. */
	int (*write)(const struct tt_report *report, FILE *stream, struct tt_error *error);
} kinds[TT_OUTPUT_COUNT] = {
	[TT_OUTPUT_JSON] = { "--json", write_json },
	[TT_OUTPUT_TIMELINE] = { "--timeline", NULL },
	[TT_OUTPUT_FOLDED] = { "--folded", NULL },
	[TT_OUTPUT_HTML] = { "--html", write_html },
};

const char *tt_output_option(enum tt_output output)
{
	return kinds[output].option;
}

static int refuse_pair(enum tt_output one, enum tt_output other, const char *fault)
{
	tt_say("%s and %s %s; give each a file of its own", kinds[one].option, kinds[other].option,
	       fault);
	return TT_EXIT_USAGE;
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

/* Here and at the commit, one output's failure does not cost the user the others. */
int tt_outputs_write_report(struct tt_outputs *outputs, const struct tt_report *report)
{
	int status = TT_EXIT_DONE;
	struct tt_error error;

	if (outputs->text &&
	    tt_report_write(report, TT_FORMAT_TEXT, tt_file_stream(outputs->text), &error))
		status = tt_complain(TT_EXIT_FAILED, &error);
	for (enum tt_output output = 0; output < TT_OUTPUT_COUNT; output++) {
		struct tt_file **file = &outputs->files[output];

		if (*file && kinds[output].write &&
		    kinds[output].write(report, tt_file_stream(*file), &error)) {
			status = tt_complain(TT_EXIT_FAILED, &error);
			tt_file_close(file);
		}
	}
	return status;
}

int tt_outputs_commit(struct tt_outputs *outputs)
{
	int status = TT_EXIT_DONE;
	struct tt_error error;

	if (outputs->text && tt_file_commit(outputs->text, &error))
		status = tt_complain(TT_EXIT_FAILED, &error);
	for (enum tt_output output = 0; output < TT_OUTPUT_COUNT; output++)
		if (outputs->files[output] && tt_file_commit(outputs->files[output], &error))
			status = tt_complain(TT_EXIT_FAILED, &error);
	if (outputs->page.out_of_memory) {
		tt_say("out of memory: the text is incomplete");
		status = TT_EXIT_FAILED;
	}
	return status;
}

void tt_outputs_close(struct tt_outputs *outputs)
{
	for (enum tt_output output = 0; output < TT_OUTPUT_COUNT; output++)
		tt_file_close(&outputs->files[output]);
	tt_file_close(&outputs->text);
}
