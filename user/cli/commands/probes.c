/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* tensortap probes: the plan for a process or for files, with nothing attached. */
#include "cli/commands/commands.h"
#include "cli/options/outputs.h"
#include "cli/options/tracing.h"
#include "cli/terminal/messages.h"
#include "library/dry_run.h"
#include "output/json/plan_listing.h"
#include "output/text/plan_listing.h"

enum {
	KEY_JSON = TT_FIRST_LONG_KEY,
};

struct arguments {
	const struct tt_probe_options *probes;
	pid_t pid;
	char **files;
	size_t file_count;
	const char *json;
	bool verbose;
};

static const char help[] =
	"Shows what would be probed in a process or in files, what is left out, and why. Attaches "
	"nothing. Files need no root.\v"
	"Examples:\n"
	"  sudo tensortap probes -p 1234\n"
	"  tensortap probes --pack myruntime.json libmyrt.so\n"
	"  tensortap probes --ops all --json - lib/*.so | jq '.modules[].left_out'";

static const struct argp_option options[] = {
	{ .doc = "Listing:", .group = TT_GROUP_OWN },
	{ "pid", 'p', "PID", 0, "Look at the files that a running process has loaded", 0 },
	{ "verbose", 'v', NULL, 0, "List every function", 0 },
	{ "json", KEY_JSON, "FILE", 0,
	  "Write the plan as JSON too; with '-', to stdout in place of the text", 0 },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case 'p':
		tt_option_sole_pid(state, argument, &arguments->pid);
		return 0;
	case 'v':
		arguments->verbose = true;
		return 0;
	case KEY_JSON:
		arguments->json = argument;
		return 0;
	case ARGP_KEY_ARGS:
		arguments->files = &state->argv[state->next];
		arguments->file_count = state->argc - state->next;
		return 0;
	case ARGP_KEY_END:
		if (!arguments->pid && !arguments->files)
			argp_error(state, "nothing to look at: give -p PID, or files");
		if (arguments->pid && arguments->files)
			argp_error(state, "give -p PID or files, not both");
		tt_vector_each(pack, &arguments->probes->packs)
			tt_option_protect_input(state, "--json", arguments->json, *pack);
		for (size_t index = 0; arguments->files && index < arguments->file_count; index++)
			tt_option_protect_input(state, "--json", arguments->json,
						arguments->files[index]);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.args_doc = "-p PID\nFILE...",
	.doc = help,
};

static int gather(struct tt_plan_listing *listing, const struct arguments *arguments,
		  struct tt_error *error)
{
	const struct tt_catalog *catalog = &arguments->probes->catalog;
	enum tt_ops ops = arguments->probes->ops;
	int result = 0;

	if (arguments->pid)
		return tt_dry_run_process(listing, catalog, ops, arguments->pid, error);
	for (size_t index = 0; !result && index < arguments->file_count; index++)
		result = tt_dry_run_file(listing, catalog, ops, arguments->files[index], error);
	return result;
}

static int show(const struct arguments *arguments, struct tt_outputs *outputs)
{
	const struct tt_catalog *catalog = &arguments->probes->catalog;
	tt_cleanup(tt_plan_listing_clear) struct tt_plan_listing listing = { 0 };
	struct tt_error error;

	if (gather(&listing, arguments, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	if (outputs->files[TT_OUTPUT_JSON])
		tt_plan_listing_write_json(tt_file_stream(outputs->files[TT_OUTPUT_JSON]), &listing,
					   catalog);
	if (outputs->text)
		tt_plan_listing_write_text(&outputs->page, &listing, catalog, arguments->verbose);
	return tt_outputs_commit(outputs);
}

int tt_probes_main(int argc, char **argv)
{
	tt_cleanup(tt_probe_options_clear) struct tt_probe_options probes = { 0 };
	tt_cleanup(tt_outputs_close) struct tt_outputs outputs = { 0 };
	struct arguments arguments = { .probes = &probes };
	int status;

	tt_options_parse(argc, argv, 0, &argp, &arguments, &tt_probe_argp, &probes);
	status = tt_probe_options_load(&probes) ?: tt_outputs_open(&outputs, arguments.json);
	return status ?: show(&arguments, &outputs);
}
