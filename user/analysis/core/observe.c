/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells an observer of memory, of the captures and what they missed, and of the final sums. */
#include "analysis/core/stream.h"

#define WHOLE_TRACE ((struct tt_subject){ 0 })

void tt_analysis_observe(struct tt_analysis *analysis, const struct tt_observer *observer)
{
	analysis->observing.observer = observer;
}

struct tt_subject tt_subject_of(const struct tt_process *process)
{
	return (struct tt_subject){ process->pid, process->name };
}

static int note(struct tt_analysis *analysis, struct tt_subject subject, enum tt_note_kind kind,
		uint64_t start, uint64_t end, const char *text)
{
	struct tt_note value = { subject, kind, start, TT_MAX(start, end), 0, text };

	return tt_observer_tell(analysis, note, &value);
}

static int read_meter(struct tt_analysis *analysis, const struct tt_process *process,
		      enum tt_meter meter, struct tt_place place, uint64_t bytes)
{
	struct tt_meter_reading value = { tt_subject_of(process), meter, place,
					  analysis->observing.time, bytes };

	return tt_observer_tell(analysis, reading, &value);
}

static void reach(struct tt_analysis *analysis, uint64_t time)
{
	analysis->observing.time = TT_MAX(analysis->observing.time, time);
}

/* A process has few places, and looking at them all spares the code that changes them. */
static int read_books(struct tt_analysis *analysis, struct tt_process *process)
{
	int result = 0;

	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		struct tt_books *books = &process->memory.books[tier];
		enum tt_meter meter =
			tier == TT_TIER_REQUEST ? TT_METER_REQUESTS : TT_METER_SEGMENTS;

		tt_map_each(struct tt_usage, usage, &books->usages) {
			bool heap = books->has_heap && usage->place.memory == TT_MEMORY_HOST;
			uint64_t bytes = tt_usage_with_heap(usage);

			if (result || usage->observed_bytes == bytes ||
			    !tt_coverage_is_paired(process, tier))
				continue;
			usage->observed_bytes = bytes;
			result = read_meter(analysis, process,
					    heap ? TT_METER_SEGMENTS_AND_HEAP : meter, usage->place,
					    bytes);
		}
	}
	return result;
}

int tt_observe_total(const struct tt_hit *hit, struct tt_place place, enum tt_line line,
		     uint64_t bytes)
{
	struct tt_meter_reading value = { tt_subject_of(hit->process),
					  line == TT_LINE_POOL ? TT_METER_RESERVED
							       : TT_METER_ALLOCATED,
					  place, hit->record->time, bytes };

	return tt_observer_tell(hit->analysis, reading, &value);
}

/* A count of losses comes with the first record that found room again. */
static int advance(struct tt_analysis *analysis, uint64_t time)
{
	struct tt_observing *observing = &analysis->observing;
	struct tt_note loss = { .kind = TT_NOTE_LOSS,
				.start = observing->time,
				.end = TT_MAX(observing->time, time),
				.count = analysis->losses - observing->losses,
				.text = "events were lost" };

	observing->time = loss.end;
	observing->losses = analysis->losses;
	return loss.count ? tt_observer_tell(analysis, note, &loss) : 0;
}

static int after_record(struct tt_analysis *analysis, const struct tt_record *record)
{
	struct tt_process *process = tt_map_find(&analysis->processes, record->process);
	struct tt_observing *observing = &analysis->observing;
	int result;

	if (!analysis->capturing || process->exited)
		return 0;
	result = advance(analysis, tt_vector_last(&analysis->captures)->end_ns)
			 ?: read_books(analysis, process);
	while (!result && observing->double_frees < analysis->double_frees.count) {
		uint64_t time =
			analysis->double_frees.items[observing->double_frees++].freed_again.time;

		result = note(analysis, tt_subject_of(process), TT_NOTE_MOMENT, time, time,
			      "double free");
	}
	return result;
}

static int after_resident(struct tt_analysis *analysis, const struct tt_rss_item *sample)
{
	const struct tt_process *process = tt_map_find(&analysis->processes, sample->process);
	struct tt_meter_reading value = { tt_subject_of(process), TT_METER_RSS, TT_HOST_PLACE,
					  sample->time, sample->bytes };

	if (!analysis->capturing || process->exited || sample->time < analysis->capture.time)
		return 0;
	return tt_observer_tell(analysis, reading, &value);
}

/* The books were emptied at the end of the last capture, when nothing was really freed. */
static int after_begin(struct tt_analysis *analysis)
{
	uint64_t since = analysis->observing.idle_since, now = analysis->capture.time;
	int result = tt_observer_tell(analysis, begin, now);

	reach(analysis, now);
	if (!result && since)
		result =
			note(analysis, WHOLE_TRACE, TT_NOTE_UNSEEN, since, now, "between captures");
	tt_map_each(struct tt_process, process, &analysis->processes)
		if (!result && !process->exited)
			result = read_books(analysis, process);
	return result;
}

static int after_end(struct tt_analysis *analysis)
{
	const struct tt_interval *capture = tt_vector_last(&analysis->captures);

	analysis->observing.idle_since =
		tt_overhead_is_paused(&analysis->overhead) ? 0 : capture->end_ns;
	return advance(analysis, capture->end_ns)
		       ?: note(analysis, WHOLE_TRACE, TT_NOTE_CAPTURE, capture->start_ns,
			       capture->end_ns, "capture");
}

/* The item has passed its checks, and has had its effect. */
int tt_observe_item(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_mark_row *mark;

	switch (item->type) {
	case TT_ITEM_RECORD:
		return after_record(analysis, item->data);
	case TT_ITEM_RSS:
		return after_resident(analysis, item->data);
	case TT_ITEM_CAPTURE_BEGIN:
		return after_begin(analysis);
	case TT_ITEM_CAPTURE_END:
		return after_end(analysis);
	case TT_ITEM_MARK:
		mark = tt_vector_last(&analysis->marks);
		return note(analysis, WHOLE_TRACE, TT_NOTE_MARK, mark->time_ns, 0, mark->name);
	default:
		return 0;
	}
}

int tt_observe_blind(struct tt_analysis *analysis, const struct tt_process *process,
		     const struct tt_blind_row *row)
{
	return note(analysis, tt_subject_of(process), TT_NOTE_UNSEEN, row->start_ns, row->end_ns,
		    row->reason);
}

int tt_observe_level(struct tt_analysis *analysis, uint64_t end)
{
	const struct tt_level_item *level = &analysis->overhead.level;

	if (!analysis->overhead.running || level->level == TT_LEVEL_FULL)
		return 0;
	return note(analysis, WHOLE_TRACE, TT_NOTE_UNSEEN, level->time, end,
		    level->level == TT_LEVEL_PAUSED ? "paused, to hold --max-overhead"
						    : "no ops, to hold --max-overhead");
}

static int tell_sum(struct tt_analysis *analysis, struct tt_sum sum, uint32_t origin)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];

	sum.stack = tt_stacks_view_origin(analysis, origin, frames, &sum.op);
	return tt_observer_tell(analysis, sum, &sum);
}

static int tell_sums(struct tt_analysis *analysis, const struct tt_process *process)
{
	struct tt_sum sum = { .process = tt_subject_of(process), .kind = TT_SUM_BLOCKED };
	int result = 0;

	tt_map_each(const struct tt_sync_row, row, &process->syncs) {
		sum.amount = row->blocked_ns;
		result = result ?: tell_sum(analysis, sum, tt_map_key(row));
	}
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		if (!tt_coverage_is_paired(process, tier))
			continue;
		sum.kind = tier == TT_TIER_REQUEST ? TT_SUM_REQUESTS : TT_SUM_SEGMENTS;
		tt_map_each(const struct tt_usage, usage, &process->memory.books[tier].usages) {
			sum.place = usage->place;
			tt_map_each(const struct tt_live_row, row, &usage->live) {
				sum.amount = row->bytes;
				result = result ?: tell_sum(analysis, sum, tt_map_key(row));
			}
		}
	}
	return result;
}

static int close_capture(struct tt_analysis *analysis)
{
	struct tt_sink sink = tt_analysis_sink(analysis);
	struct tt_capture_end_item end = { .time = tt_vector_last(&analysis->captures)->end_ns };

	return tt_sink_put(&sink, TT_ITEM_CAPTURE_END, &end, NULL);
}

int tt_analysis_end_observing(struct tt_analysis *analysis, const char *flaw)
{
	const struct tt_recorder_row *recorder = &analysis->recorder;
	int result = analysis->capturing ? close_capture(analysis) : 0;
	uint64_t end = analysis->observing.time;

	result = result ?: tt_observe_level(analysis, end);
	if (!result && recorder->trigger)
		result = note(analysis, WHOLE_TRACE, TT_NOTE_MOMENT, recorder->time_ns, 0,
			      recorder->trigger);
	if (!result && flaw && analysis->captures.count)
		result = note(analysis, WHOLE_TRACE, TT_NOTE_MOMENT, end, 0, flaw);
	tt_map_each(const struct tt_process, process, &analysis->processes)
		result = result ?: tell_sums(analysis, process);
	analysis->observing.observer = NULL;
	return result;
}
