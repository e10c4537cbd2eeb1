/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* tensortap report: replays a saved trace into its report and into the formats of other tools. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "cli/commands/commands.h"
#include "cli/options/outputs.h"
#include "cli/options/values.h"
#include "cli/terminal/messages.h"
#include "cli/terminal/progress.h"
#include "output/export/folded.h"
#include "output/export/timeline.h"
#include "replay/replay.h"

/* The key of an option that names an output. */
#define KEY_OF(output) (TT_FIRST_LONG_KEY + (output))
#define KEY_FOLDED_BY KEY_OF(TT_OUTPUT_COUNT)

struct arguments {
	const char *trace;
	const char *paths[TT_OUTPUT_COUNT];
	enum tt_weight weight;
	bool has_weight;
};

static const char help[] =
	"Prints the report of a trace that 'record -o' or 'session -o' has saved. Needs neither "
	"root nor the machine that it was made on.\v"
	"Examples:\n"
	"  tensortap report run.ttap\n"
	"  tensortap report run.ttap --json - | jq .summary\n"
	"  tensortap report run.ttap --timeline timeline.json\n"
	"  tensortap report run.ttap --folded - | flamegraph.pl >time.svg\n"
	"  tensortap report run.ttap --folded cpu.txt --folded-by cpu\n"
	"  tensortap report run.ttap --folded live.txt --folded-by live\n"
	"  tensortap report run.ttap --folded heap.txt --folded-by heap\n"
	"  tensortap report run.ttap --html report.html\n"
	"  tensortap report run.ttap --pprof run.pb.gz\n"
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
	  "What they weigh: 'time' in probed ops, sampled time on a 'cpu', all sampled 'wall' "
	  "time, time 'blocked' in syncs, or the bytes of 'live' requests, of live 'segments' or "
	  "of the live 'heap'. The default is 'time', which gives 'cpu' if no op was probed",
	  0 },
	{ "html", KEY_OF(TT_OUTPUT_HTML), "FILE", 0,
	  "Write the report as one page for a browser, with charts; it needs no network", 0 },
	{ "pprof", KEY_OF(TT_OUTPUT_PPROF), "FILE", 0,
	  "Write the sampled stacks, and the live heap if it was traced, for 'go tool pprof' and "
	  "continuous profilers; '-' is stdout",
	  0 },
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
	argp_error(state, "--folded-by takes time, cpu, wall, blocked, live, segments or heap");
	return TT_WEIGHT_TIME;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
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
		else if (tt_file_is_stdout(arguments->paths[TT_OUTPUT_PPROF]) &&
			 isatty(STDOUT_FILENO))
			argp_error(state, "--pprof is binary: name a file, or redirect stdout");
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
};

/* The outputs that need more than the report, and so are made while the trace is read. */
struct exports {
	struct tt_timeline *timeline;
	struct tt_folded *folded;
	struct tt_observer observers[2];
	size_t count;
};

static void clear_exports(struct exports *exports)
{
	tt_timeline_free(&exports->timeline);
	tt_folded_free(&exports->folded);
}

static int start_exports(struct exports *exports, enum tt_weight weight,
			 const struct tt_outputs *outputs)
{
	const struct tt_file *timeline = outputs->files[TT_OUTPUT_TIMELINE];

	if (timeline && tt_timeline_new(tt_file_stream(timeline), &exports->timeline))
		return -ENOMEM;
	if (outputs->files[TT_OUTPUT_FOLDED] && tt_folded_new(weight, &exports->folded))
		return -ENOMEM;
	if (exports->timeline)
		exports->observers[exports->count++] = tt_timeline_observer(exports->timeline);
	if (exports->folded)
		exports->observers[exports->count++] = tt_folded_observer(exports->folded);
	return 0;
}

/* The format has no place to say so, and with '--folded -' there is no text that does. */
static void warn_of_gaps(const struct tt_report *report, enum tt_weight weight)
{
	static const enum tt_field fields[TT_WEIGHT_COUNT] = {
		[TT_WEIGHT_TIME] = TT_FIELD_OP_SELF,
		[TT_WEIGHT_BLOCKED] = TT_FIELD_HOST_SYNCS,
		[TT_WEIGHT_LIVE] = TT_FIELD_REQUEST_PAIRING,
		[TT_WEIGHT_SEGMENTS] = TT_FIELD_SEGMENT_PAIRING,
	};
	enum tt_domain domain = weight == TT_WEIGHT_HEAP ? TT_DOMAIN_HEAP : TT_DOMAIN_SAMPLES;
	const struct tt_coverage *coverage = weight >= TT_WEIGHT_CPU
						     ? &report->domains[domain]
						     : &report->coverage[fields[weight]];
	uint64_t lacking = 0;

	if (coverage->status >= TT_PARTIAL)
		tt_say("warning: the weights of the folded stacks are %s: %s",
		       tt_status_name(coverage->status), coverage->reason);
	if (weight == TT_WEIGHT_LIVE)
		lacking = report->summary.request_pairing.unattributed_allocs;
	else if (weight == TT_WEIGHT_SEGMENTS)
		lacking = report->summary.segment_pairing.unattributed_allocs;
	if (lacking)
		tt_say("warning: the folded stacks lack the allocations with no address: %" PRIu64,
		       lacking);
}

static int fold_report(enum tt_weight weight, const struct tt_report *report, FILE *stream,
		       size_t *lines)
{
	tt_cleanup(tt_folded_free) struct tt_folded *folded = NULL;

	if (tt_folded_new(weight, &folded) || tt_folded_add_report(folded, report))
		return -ENOMEM;
	*lines = tt_folded_write(folded, stream);
	return 0;
}

static int finish_folded(const struct tt_folded *observed, const struct arguments *arguments,
			 const struct tt_report *report, FILE *stream)
{
	size_t lines = tt_folded_write(observed, stream);
	enum tt_weight weight = arguments->weight;

	if (weight == TT_WEIGHT_TIME && !lines && report->hotspots.count) {
		tt_say("no op was probed, so the folded stacks weigh sampled time on a CPU");
		weight = TT_WEIGHT_CPU;
	}
	if (weight >= TT_WEIGHT_CPU && fold_report(weight, report, stream, &lines))
		return -ENOMEM;
	if (!lines)
		tt_say("warning: the folded stacks are empty: this trace has nothing to weigh by "
		       "'%s'; see --folded-by",
		       tt_weight_name(weight));
	warn_of_gaps(report, weight);
	return 0;
}

static int finish_exports(const struct exports *exports, const struct arguments *arguments,
			  const struct tt_report *report, const struct tt_outputs *outputs)
{
	uint64_t left_out = exports->timeline ? tt_timeline_finish(exports->timeline) : 0;
	const struct tt_coverage *samples = &report->domains[TT_DOMAIN_SAMPLES];
	const struct tt_coverage *heap = &report->domains[TT_DOMAIN_HEAP];

	if (left_out)
		tt_say("warning: the timeline lacks %" PRIu64 " spans: too many overlapped",
		       left_out);
	if (outputs->files[TT_OUTPUT_PPROF] && samples->status >= TT_PARTIAL)
		tt_say("warning: the samples of the pprof profile are %s: %s",
		       tt_status_name(samples->status), samples->reason);
	if (outputs->files[TT_OUTPUT_PPROF] && report->heaps.count && heap->status >= TT_PARTIAL)
		tt_say("warning: the heap of the pprof profile is %s: %s",
		       tt_status_name(heap->status), heap->reason);
	if (!exports->folded)
		return 0;
	return finish_folded(exports->folded, arguments, report,
			     tt_file_stream(outputs->files[TT_OUTPUT_FOLDED]));
}

/*
 * From a damaged trace, only the outputs that are for people are kept. A script might take the text
 * or the JSON for a result.
 */
static int salvage(const struct tt_report *report, struct tt_outputs *outputs)
{
	tt_file_close(&outputs->text);
	tt_file_close(&outputs->files[TT_OUTPUT_JSON]);
	if (tt_outputs_deliver(outputs, report, NULL))
		return TT_EXIT_FAILED;
	for (enum tt_output output = 0; output < TT_OUTPUT_COUNT; output++)
		if (outputs->files[output])
			tt_say("%s has what came before that", tt_output_option(output));
	return TT_EXIT_FAILED;
}

static int show(const struct arguments *arguments, const struct tt_rule_options *rules,
		struct tt_outputs *outputs)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	tt_cleanup(clear_exports) struct exports exports = { 0 };
	const char *trace = arguments->trace;
	struct tt_error error;
	int result;

	/* A timeline is written as the trace is read, so on stdout it may reach the terminal. */
	if (!tt_file_is_stdout(arguments->paths[TT_OUTPUT_TIMELINE]))
		tt_progress_watch_replay(trace);
	if (start_exports(&exports, arguments->weight, outputs))
		return tt_fail_saying(TT_EXIT_FAILED, "out of memory");
	result = tt_replay(trace, exports.observers, exports.count, &report, &error);
	if (result)
		tt_say("%s", error.message);
	else if (report->incomplete)
		tt_say("warning: %s: %s; only what came before is reported",
		       strcmp(trace, "-") ? trace : "stdin", report->incomplete);
	if (!report)
		return TT_EXIT_FAILED;
	if (finish_exports(&exports, arguments, report, outputs))
		return tt_fail_saying(TT_EXIT_FAILED, "out of memory");
	clear_exports(&exports);
	return result ? salvage(report, outputs) : tt_outputs_deliver(outputs, report, rules);
}

int tt_report_main(int argc, char **argv)
{
	tt_cleanup(tt_rule_options_clear) struct tt_rule_options rules = { 0 };
	tt_cleanup(tt_outputs_close) struct tt_outputs outputs = { 0 };
	struct arguments arguments = { 0 };

	tt_options_parse(argc, argv, 0, &argp, &arguments, &tt_rules_argp, &rules);
	return tt_outputs_open_each(&outputs, arguments.paths)
		       ?: show(&arguments, &rules, &outputs);
}
