/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* tensortap dump: where every thread stands now. */
#include "library/dump.h"

#include "cli/commands/commands.h"
#include "cli/options/outputs.h"
#include "cli/options/tracing.h"
#include "cli/terminal/messages.h"
#include "output/json/dump.h"
#include "output/text/dump.h"

enum {
	KEY_JSON = TT_FIRST_LONG_KEY,
};

struct arguments {
	const struct tt_trace_options *trace;
	const char *json;
};

static const char help[] =
	"Shows the state and the stack of every thread now, with Python and native frames in call "
	"order, and marks the thread that holds the GIL. It stops nothing, and places no probe.\v"
	"Examples:\n"
	"  sudo tensortap dump -p 1234\n"
	"  sudo tensortap dump -n server.py --json - | jq '.threads[].site'";

static const struct argp_option options[] = {
	{ .doc = "Output:", .group = TT_GROUP_OWN },
	{ "json", KEY_JSON, "FILE", 0,
	  "Write the threads as JSON too; with '-', to stdout in place of the text", 0 },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case KEY_JSON:
		arguments->json = argument;
		return 0;
	case ARGP_KEY_END:
		tt_vector_each(pack, &arguments->trace->probes.packs)
			tt_option_protect_input(state, "--json", arguments->json, *pack);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.args_doc = TT_RUNNING_USAGE,
	.doc = help,
};

static int show(const struct tt_trace_options *trace, struct tt_outputs *outputs)
{
	tt_cleanup(tt_dump_clear) struct tt_dump dump = { 0 };
	struct tt_error error;

	if (tt_dump_take(&trace->session, &trace->probes.catalog, &dump, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	if (outputs->files[TT_OUTPUT_JSON])
		tt_dump_write_json(tt_file_stream(outputs->files[TT_OUTPUT_JSON]), &dump);
	if (outputs->text)
		tt_dump_write_text(&outputs->page, &dump);
	return tt_outputs_commit(outputs);
}

int tt_dump_main(int argc, char **argv)
{
	tt_cleanup(tt_trace_options_clear) struct tt_trace_options trace = { .running_only = true };
	tt_cleanup(tt_outputs_close) struct tt_outputs outputs = { 0 };
	struct arguments arguments = { .trace = &trace };
	int status;

	tt_options_parse(argc, argv, 0, &argp, &arguments, &tt_running_argp, &trace);
	status = tt_probe_options_load(&trace.probes) ?: tt_outputs_open(&outputs, arguments.json);
	return status ?: show(&trace, &outputs);
}
