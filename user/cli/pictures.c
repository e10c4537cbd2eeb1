/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/pictures.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "output/export/timeline.h"
#include "output/text/report_text.h"
#include "replay/replay.h"

struct pictures {
	struct tt_timeline *timeline;
	struct tt_folded *folded;
	struct tt_observer observers[2];
	size_t count;
};

static void clear(struct pictures *pictures)
{
	tt_timeline_free(&pictures->timeline);
	tt_folded_free(&pictures->folded);
}

static int prepare(struct pictures *pictures, enum tt_weight weight,
		   const struct tt_outputs *outputs)
{
	const struct tt_file *timeline = outputs->files[TT_OUTPUT_TIMELINE];

	if (timeline && tt_timeline_new(tt_file_stream(timeline), &pictures->timeline))
		return -ENOMEM;
	if (outputs->files[TT_OUTPUT_FOLDED] && tt_folded_new(weight, &pictures->folded))
		return -ENOMEM;
	if (pictures->timeline)
		pictures->observers[pictures->count++] = tt_timeline_observer(pictures->timeline);
	if (pictures->folded)
		pictures->observers[pictures->count++] = tt_folded_observer(pictures->folded);
	return 0;
}

/* The format has no place to say so, and with '--folded -' there is no text that does. */
static void qualify_folded(const struct tt_report *report, enum tt_weight weight)
{
	static const enum tt_field fields[TT_WEIGHT_COUNT] = {
		[TT_WEIGHT_TIME] = TT_FIELD_OP_SELF,
		[TT_WEIGHT_BLOCKED] = TT_FIELD_HOST_SYNCS,
		[TT_WEIGHT_LIVE] = TT_FIELD_REQUEST_PAIRING,
		[TT_WEIGHT_SEGMENTS] = TT_FIELD_SEGMENT_PAIRING,
	};
	const struct tt_coverage *coverage = &report->coverage[fields[weight]];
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

static void finish(const struct pictures *pictures, enum tt_weight weight,
		   const struct tt_report *report, const struct tt_outputs *outputs)
{
	uint64_t left_out = pictures->timeline ? tt_timeline_finish(pictures->timeline) : 0;

	if (left_out)
		tt_say("warning: the timeline lacks %" PRIu64 " spans: too many overlapped",
		       left_out);
	if (pictures->folded &&
	    !tt_folded_write(pictures->folded, tt_file_stream(outputs->files[TT_OUTPUT_FOLDED])))
		tt_say("warning: the folded stacks are empty: this trace has nothing to weigh by "
		       "'%s'; see --folded-by",
		       tt_weight_name(weight));
	if (pictures->folded)
		qualify_folded(report, weight);
}

/* The pictures are for people. A script might take the text or the JSON for a result. */
static void salvage(const struct tt_report *report, struct tt_outputs *outputs)
{
	tt_file_close(&outputs->text);
	tt_file_close(&outputs->files[TT_OUTPUT_JSON]);
	tt_outputs_write_report(outputs, report);
	if (tt_outputs_commit(outputs))
		return;
	for (enum tt_output output = 0; output < TT_OUTPUT_COUNT; output++)
		if (outputs->files[output])
			tt_say("%s has what came before that", tt_output_option(output));
}

int tt_pictures_replay(const char *trace, enum tt_weight weight, struct tt_outputs *outputs,
		       struct tt_report **report)
{
	tt_cleanup(clear) struct pictures pictures = { 0 };
	struct tt_error error;

	if (prepare(&pictures, weight, outputs)) {
		tt_say("out of memory");
		return TT_EXIT_FAILED;
	}
	if (!tt_replay_observed(trace, pictures.observers, pictures.count, report, &error)) {
		if ((*report)->flaw)
			tt_say("warning: %s: %s; only what came before is reported",
			       strcmp(trace, "-") ? trace : "stdin", (*report)->flaw);
		finish(&pictures, weight, *report, outputs);
		return TT_EXIT_DONE;
	}
	tt_complain(TT_EXIT_FAILED, &error);
	if (*report) {
		finish(&pictures, weight, *report, outputs);
		salvage(*report, outputs);
	}
	return TT_EXIT_FAILED;
}
