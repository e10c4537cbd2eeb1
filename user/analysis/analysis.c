/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A stream may come from a damaged file, so nothing in an item is used before it is checked. */

#include "analysis/core/definitions.h"
#include "analysis/core/stream.h"
#include "analysis/process_rollup.h"

int tt_analysis_new(struct tt_analysis **analysis)
{
	*analysis = calloc(1, sizeof(**analysis));
	if (!*analysis)
		return -ENOMEM;
	(*analysis)->limits = TT_DEFAULT_LIMITS;
	return 0;
}

void tt_analysis_set_limits(struct tt_analysis *analysis, struct tt_limits limits)
{
	analysis->limits = limits;
}

/* A copy of the item's text that lives as long as the analysis; NULL when memory runs out. */
static const char *keep_text(struct tt_analysis *analysis, const struct tt_item *item)
{
	const char *text = item->text ?: "";
	bool from_pack = item->type == TT_ITEM_PACK || item->type == TT_ITEM_HIDDEN_OP;
	int number;

	if (!from_pack && analysis->texts.by_number.count >= analysis->limits.texts &&
	    !tt_names_find(&analysis->texts, text, strlen(text)))
		return "(too many different texts)";
	number = tt_names_add(&analysis->texts, text, strlen(text));
	return number < 0 ? NULL : tt_names_text(&analysis->texts, number);
}

/* Whatever the process had open or live cannot be followed any further. */
static int settle(struct tt_analysis *analysis, struct tt_process *process, bool memory_gone)
{
	int result = tt_calls_drop(analysis, process) ?: tt_memory_settle(analysis, process);

	result = tt_stalls_settle(analysis, &process->delays) ?: result;
	tt_collector_settle(process);
	tt_drivers_settle(&process->drivers, memory_gone);
	return result;
}

/* A loss may have been anyone's. Each process learns of it with its own next record. */
static int notice_losses(struct tt_analysis *analysis, struct tt_process *process)
{
	if (process->losses == analysis->losses)
		return 0;
	process->losses = analysis->losses;
	tt_memory_void(process);
	return tt_calls_drop(analysis, process);
}

static bool is_sound_record(const struct tt_record *record, size_t size)
{
	return record->kind <= TT_RECORD_EXIT && record->count <= TT_MAX_VALUES &&
	       record->attached <= TT_LONG_ATTACHMENT &&
	       size >= sizeof(*record) + record->count * sizeof(uint64_t) + record->attached;
}

static int put_change(struct tt_analysis *analysis, struct tt_process *process,
		      const struct tt_record *record)
{
	int result = 0;

	if (analysis->capturing) {
		struct tt_interval *capture = tt_vector_last(&analysis->captures);

		capture->end_ns = TT_MAX(capture->end_ns, record->time);
	}
	if (record->kind == TT_RECORD_EXEC) {
		result = settle(analysis, process, true);
		tt_ledger_close(process);
		process->started_at = record->time;
	}
	process->changed_at = TT_MAX(process->changed_at, record->time);
	process->loaded_at = TT_MAX(process->loaded_at, record->time);
	return result;
}

static int put_record(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_record *record = item->data;
	struct tt_process *process = tt_map_find(&analysis->processes, record->process);
	const struct tt_known_site *site = tt_map_find(&analysis->sites, record->site);
	struct tt_interval *capture;

	if (!is_sound_record(record, item->size) || !process ||
	    (record->kind == TT_RECORD_HIT && !site))
		return -EBADMSG;
	analysis->losses = TT_MAX(analysis->losses, record->losses);
	if (record->kind == TT_RECORD_EXIT) {
		tt_ends_put_exit(process, record);
		return 0;
	}
	if (record->kind == TT_RECORD_HIT && site->collects && !process->exited) {
		analysis->events++;
		return tt_collector_put(&(struct tt_hit){ .analysis = analysis,
							  .process = process,
							  .record = record },
					site);
	}
	if (!tt_analysis_is_in_window(analysis, record->time) || process->exited)
		return 0;
	if (record->kind != TT_RECORD_HIT)
		return put_change(analysis, process, record);
	if (!analysis->capturing)
		return 0;
	capture = tt_vector_last(&analysis->captures);
	capture->end_ns = TT_MAX(capture->end_ns, record->time);
	/* What was lost may have been the record of a change. */
	if (process->losses != analysis->losses)
		process->changed_at = TT_MAX(process->changed_at, record->time);
	analysis->events++;
	process->hits++;
	if (process->last_hit < analysis->window_start)
		process->first_hit = record->time;
	process->last_hit = TT_MAX(process->last_hit, record->time);
	return notice_losses(analysis, process) ?: tt_calls_put(analysis, process, site, record);
}

static int put_hidden_op(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_hidden_op_item *data = item->data;
	const char *pattern = keep_text(analysis, item);

	if (!item->text)
		return -EBADMSG;
	return pattern ? tt_ops_hide(&analysis->ops, data->pack, pattern) : -ENOMEM;
}

static int put_choice(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_op_selection_item *data = item->data;

	if (data->ops > TT_OPS_ALL)
		return -EBADMSG;
	analysis->ops.level = data->ops;
	return 0;
}

static int put_process(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_process_item *data = item->data;
	const char *name = keep_text(analysis, item);
	struct tt_process *process;

	if (!data->process)
		return -EBADMSG;
	process =
		name ? tt_map_obtain(&analysis->processes, data->process, sizeof(*process)) : NULL;
	if (!process)
		return -ENOMEM;
	if (!process->name) {
		process->earlier_losses = analysis->losses;
		process->delays.watched_from = analysis->capturing ? UINT64_MAX : 0;
	}
	process->pid = data->pid;
	process->name = name;
	return 0;
}

static void clear_process(struct tt_analysis *analysis, struct tt_process *process)
{
	tt_calls_drop(analysis, process);
	tt_stalls_settle(analysis, &process->delays);
	tt_memory_clear(&process->memory);
	tt_map_clear(&process->ledger.accounts);
	tt_history_clear(&process->history);
	tt_covers_clear(&process->covers);
	tt_tables_clear(&process->tables);
	tt_drivers_clear(&process->drivers);
	tt_map_clear(&process->syncs);
	tt_map_clear(&process->ops);
	tt_steps_clear(&process->steps);
	tt_vector_clear(&process->packs);
}

/* A server may run small programs and workers without end, so not all can keep their rows. */
static int put_process_end(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_process_item *data = item->data;
	struct tt_process *process = tt_map_find(&analysis->processes, data->process);
	int result;

	if (!process)
		return -EBADMSG;
	if (analysis->capturing && tt_stalls_add_last_gap(analysis, process, process->end.ended_at))
		return -ENOMEM;
	process->exited = true;
	tt_ends_bury(analysis, process, item->type == TT_ITEM_PROCESS_END);
	result = settle(analysis, process, true);
	if (result)
		return result;
	if (item->type == TT_ITEM_HELPER_END && !process->packs.count &&
	    tt_coverage_unlist(analysis, process)) {
		analysis->unlisted_processes++;
	} else if (tt_process_rollup_is_due(analysis, process)) {
		result = tt_process_rollup_add(analysis, process);
	} else {
		analysis->exited_rows++;
		tt_map_clear(&process->covers.specs);
		tt_memory_bury(&process->memory);
		tt_tables_clear(&process->tables);
		return 0;
	}
	clear_process(analysis, process);
	tt_map_remove(&analysis->processes, process);
	return result;
}

static int put_followed(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_probed_until_item *data = item->data;

	analysis->followed_at = data->time;
	return 0;
}

int tt_process_add_pack(struct tt_process *process, const char *name)
{
	tt_vector_each(pack, &process->packs)
		if (*pack == name)
			return 0;
	return tt_vector_push(&process->packs, name);
}

static int put_pack(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_process_item *data = item->data;
	struct tt_process *process = tt_map_find(&analysis->processes, data->process);
	const char *name = keep_text(analysis, item);

	if (!process || !item->text)
		return -EBADMSG;
	return name ? tt_process_add_pack(process, name) : -ENOMEM;
}

static int put_cover(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_probe_status_item *data = item->data;
	const struct tt_known_spec *known = tt_map_find(&analysis->specs, data->spec);
	struct tt_process *process = tt_map_find(&analysis->processes, data->process);
	const char *reason = keep_text(analysis, item);

	if (!process || !known || data->status >= TT_PROBE_STATUS_COUNT)
		return -EBADMSG;
	if (known->spec.event == TT_EVENT_OP && data->status == TT_PROBE_STATUS_PROBED)
		tt_ops_use_pack(&analysis->ops, known->spec.pack);
	if ((data->status == TT_PROBE_STATUS_PROBED || data->status == TT_PROBE_STATUS_WITHDRAWN) &&
	    tt_calls_withdraw(analysis, process, known->spec.event == TT_EVENT_OP,
			      data->status == TT_PROBE_STATUS_WITHDRAWN))
		return -ENOMEM;
	return reason ? tt_coverage_cover(process, known, data->status, reason) : -ENOMEM;
}

static int put_table_entry(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_table_entry_item *data = item->data;
	struct tt_process *process = tt_map_find(&analysis->processes, data->process);
	int name;

	if (!process || !item->text || !tt_map_find(&analysis->specs, data->spec))
		return -EBADMSG;
	name = tt_names_add(&analysis->ops.names, item->text, strlen(item->text));
	return name < 0 ? name : tt_tables_put(&process->tables, data->spec, data->key, name);
}

static int put_remark(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_coverage_note_item *data = item->data;
	struct tt_process *process = tt_map_find(&analysis->processes, data->process);
	const char *reason = keep_text(analysis, item);

	if (!process || data->status > TT_UNAVAILABLE)
		return -EBADMSG;
	if (!reason)
		return -ENOMEM;
	tt_coverage_lower(process, data->fields, data->status, reason);
	return 0;
}

static int put_blind(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_blind_item *data = item->data;
	struct tt_process *process = tt_map_find(&analysis->processes, data->process);
	const char *reason = keep_text(analysis, item);

	if (!process || data->end < data->start)
		return -EBADMSG;
	if (data->fields & TT_BIT(TT_FIELD_WALLCLOCK))
		tt_stalls_note_blind(&process->delays, data->end);
	return reason ? tt_coverage_blind(analysis, process, data, reason) : -ENOMEM;
}

static int put_capture_begin(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_capture_begin_item *data = item->data;

	if (analysis->capturing)
		return -EBADMSG;
	tt_overhead_trim_captures(analysis);
	if (tt_vector_push(&analysis->captures, (struct tt_interval){ data->time, data->time }))
		return -ENOMEM;
	analysis->capture = *data;
	if (!analysis->overhead.running)
		analysis->window_start = data->time;
	tt_overhead_forget_prices(&analysis->overhead);
	analysis->capturing = true;
	analysis->shut_at = 0;
	tt_stuck_clear(&analysis->stuck);
	return tt_coverage_begin_capture(analysis);
}

static int put_window_shut(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_window_shut_item *data = item->data;

	analysis->shut_at = data->time;
	return 0;
}

static int put_silent_collector(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_process_item *data = item->data;
	struct tt_process *process = tt_map_find(&analysis->processes, data->process);

	if (!process)
		return -EBADMSG;
	tt_collector_silent(process);
	return 0;
}

static int put_capture_end(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_capture_end_item *data = item->data;
	struct tt_interval *capture;
	int result;

	if (!analysis->capturing || data->time < analysis->capture.time)
		return -EBADMSG;
	/* A hit that passed the window's flag just in time has counted, and so lies inside. */
	capture = tt_vector_last(&analysis->captures);
	capture->end_ns = TT_MAX(capture->end_ns, data->time);
	analysis->capturing = false;
	analysis->losses = TT_MAX(analysis->losses, data->losses);
	analysis->past_limits.skipped_stacks =
		TT_MAX(analysis->past_limits.skipped_stacks, data->skipped_stacks);
	result = tt_stuck_end_capture(analysis);
	tt_wallclock_stop(&analysis->wallclock);
	tt_map_each(struct tt_process, process, &analysis->processes) {
		tt_wallclock_stop(&process->wallclock);
		if (tt_overhead_is_paused(&analysis->overhead))
			tt_ends_look_away(process, data->time);
		process->was_interrupted = true;
		if (!result && !process->exited)
			result = tt_stalls_add_last_gap(analysis, process, capture->end_ns);
		tt_stalls_watch_from(&process->delays, capture->end_ns);
		result = settle(analysis, process, false) ?: result;
	}
	return result;
}

static int put_command_end(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_command_end_item *data = item->data;

	analysis->command = (struct tt_command_outcome){ true, data->exit_status, data->signal };
	return 0;
}

static int put_mark(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_mark_item *data = item->data;
	struct tt_mark_row row = { keep_text(analysis, item), data->time };

	if (!item->text || analysis->marks.count == TT_MAX_MARKS)
		return -EBADMSG;
	return row.name ? tt_vector_push(&analysis->marks, row) : -ENOMEM;
}

static const struct reader {
	int (*put)(struct tt_analysis *analysis, const struct tt_item *item);
	size_t size, alignment;
} readers[TT_ITEM_TYPE_COUNT] = {
#define READER(put, type)                                       \
	{                                                       \
		put, sizeof(struct type), _Alignof(struct type) \
	}
	[TT_ITEM_RECORD] = READER(put_record, tt_record),
	[TT_ITEM_PROBE_SPEC] = READER(tt_definitions_put_spec, tt_probe_spec_item),
	[TT_ITEM_HOOK] = READER(tt_definitions_put_hook, tt_hook_item),
	[TT_ITEM_HIDDEN_OP] = READER(put_hidden_op, tt_hidden_op_item),
	[TT_ITEM_PROCESS] = READER(put_process, tt_process_item),
	[TT_ITEM_PROCESS_END] = READER(put_process_end, tt_process_item),
	[TT_ITEM_PACK] = READER(put_pack, tt_process_item),
	[TT_ITEM_FLIGHT_RECORDING] = READER(tt_ends_put_past, tt_flight_recording_item),
	[TT_ITEM_TRIGGER] = READER(tt_ends_put_trigger, tt_trigger_item),
	[TT_ITEM_PROBE_STATUS] = READER(put_cover, tt_probe_status_item),
	[TT_ITEM_COVERAGE_NOTE] = READER(put_remark, tt_coverage_note_item),
	[TT_ITEM_BLIND] = READER(put_blind, tt_blind_item),
	[TT_ITEM_CAPTURE_BEGIN] = READER(put_capture_begin, tt_capture_begin_item),
	[TT_ITEM_CAPTURE_END] = READER(put_capture_end, tt_capture_end_item),
	[TT_ITEM_THREAD_DUMP] = READER(tt_stuck_put_standing, tt_thread_dump_item),
	[TT_ITEM_THROTTLING] = READER(tt_stalls_put_throttling, tt_throttling_item),
	[TT_ITEM_SYNC_NAME] = READER(tt_stuck_put_sync_name, tt_sync_name_item),
	[TT_ITEM_COMMAND_END] = READER(put_command_end, tt_command_end_item),
	[TT_ITEM_RSS] = READER(tt_ledger_put_resident, tt_rss_item),
	[TT_ITEM_PROBED_UNTIL] = READER(put_followed, tt_probed_until_item),
	[TT_ITEM_HELPER_END] = READER(put_process_end, tt_process_item),
	[TT_ITEM_WINDOW_SHUT] = READER(put_window_shut, tt_window_shut_item),
	[TT_ITEM_SILENT_COLLECTOR] = READER(put_silent_collector, tt_process_item),
	[TT_ITEM_TABLE_ENTRY] = READER(put_table_entry, tt_table_entry_item),
	[TT_ITEM_MARK] = READER(put_mark, tt_mark_item),
	[TT_ITEM_FRAME] = READER(tt_stacks_put_frame, tt_frame_item),
	[TT_ITEM_STACK_NOTE] = READER(tt_stacks_put_note, tt_stack_note_item),
	[TT_ITEM_RECORD_STACK] = READER(tt_stacks_put_at, tt_record_stack_item),
	[TT_ITEM_COST] = READER(tt_overhead_put_cost, tt_cost_item),
	[TT_ITEM_LEVEL] = READER(tt_overhead_put_level, tt_level_item),
	[TT_ITEM_DOUBLE_FREE] = READER(tt_handover_put_proof, tt_double_free_item),
	[TT_ITEM_OPEN_WAIT] = READER(tt_handover_put_wait, tt_open_wait_item),
	[TT_ITEM_OP_SELECTION] = READER(put_choice, tt_op_selection_item),
#undef READER
};

static int put(void *context, const struct tt_item *item)
{
	struct tt_analysis *analysis = context;
	const struct reader *reader;
	int result;

	if ((unsigned int)item->type >= TT_ITEM_TYPE_COUNT)
		return -EBADMSG;
	reader = &readers[item->type];
	if (!item->data || item->size < reader->size ||
	    (uintptr_t)item->data & (reader->alignment - 1))
		return -EBADMSG;
	result = reader->put(analysis, item);
	if (item->type == TT_ITEM_RECORD)
		analysis->stacks.next = 0;
	return result ?: tt_observed(analysis, tt_observe_item(analysis, item));
}

struct tt_sink tt_analysis_sink(struct tt_analysis *analysis)
{
	return (struct tt_sink){ put, analysis };
}

void tt_analysis_free(struct tt_analysis **analysis)
{
	struct tt_analysis *gone = *analysis;

	if (!gone)
		return;
	gone->observing.observer = NULL;
	tt_map_each(struct tt_process, process, &gone->processes)
		clear_process(gone, process);
	tt_map_each(struct tt_known_site, site, &gone->sites)
		tt_vector_clear(&site->hooks);
	tt_map_clear(&gone->processes);
	tt_map_clear(&gone->sites);
	tt_map_clear(&gone->specs);
	tt_names_clear(&gone->texts);
	tt_names_clear(&gone->spaces);
	tt_vector_clear(&gone->captures);
	tt_vector_clear(&gone->overhead.row.cuts);
	tt_vector_clear(&gone->marks);
	tt_vector_clear(&gone->double_frees);
	tt_ops_clear(&gone->ops);
	tt_stacks_clear(&gone->stacks);
	tt_vector_clear(&gone->stalls);
	tt_stuck_clear(&gone->stuck);
	tt_kernels_clear(&gone->kernels);
	tt_blinds_clear(&gone->blinds);
	tt_free(analysis);
}
