/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A stream may come from a damaged file, so nothing in an item is used before it is checked. */
#include "analysis/core/items.h"

#include <sys/wait.h>

#include "analysis/core/coverage.h"
#include "analysis/core/heap_hits.h"
#include "analysis/core/observe.h"
#include "analysis/core/process_table.h"
#include "analysis/core/threads.h"

static void extend_capture(struct tt_analysis *analysis, uint64_t time)
{
	struct tt_interval *capture = tt_vector_last(&analysis->captures);

	capture->end_ns = TT_MAX(capture->end_ns, time);
}

static int put_change(struct tt_process *process, const struct tt_record *record)
{
	int result = 0;

	if (process->analysis->capturing && !process->analysis->shut_at)
		extend_capture(process->analysis, record->time);
	if (record->kind == TT_RECORD_EXEC) {
		result = tt_process_end(process, TT_END_EXEC);
		process->started_at = record->time;
	}
	process->changed_at = TT_MAX(process->changed_at, record->time);
	process->loaded_at = TT_MAX(process->loaded_at, record->time);
	return result;
}

/* A loss may have been anyone's. Each process learns of it with its own next record. */
static int notice_losses(struct tt_process *process, uint64_t time)
{
	/* What was lost may have been the record of a change. */
	process->changed_at = TT_MAX(process->changed_at, time);
	process->losses = process->analysis->losses;
	tt_reducers_tell(lost, process);
	return tt_threads_drop(process, false);
}

static int count_hit(struct tt_process *process, uint64_t time)
{
	process->hits++;
	if (process->last_hit < process->analysis->window_start)
		process->first_hit = time;
	process->last_hit = TT_MAX(process->last_hit, time);
	return tt_process_may_have_lost(process) ? notice_losses(process, time) : 0;
}

static int count_heap_hit(struct tt_process *process, uint64_t time)
{
	struct tt_heap_hits *hits = tt_heap_hits_of(process);

	hits->count++;
	if (hits->last < process->analysis->window_start)
		hits->first = time;
	hits->last = TT_MAX(hits->last, time);
	if (hits->losses == process->analysis->losses)
		return 0;
	hits->losses = process->analysis->losses;
	hits->lost_at = hits->last;
	return tt_threads_drop_heap(process);
}

static int put_hit(struct tt_process *process, const struct tt_known_site *site,
		   const struct tt_record *record)
{
	int result = site->hooks.count ? count_hit(process, record->time) : 0;

	extend_capture(process->analysis, record->time);
	process->analysis->events++;
	if (site->heap && !result)
		result = count_heap_hit(process, record->time);
	return result ?: tt_threads_put(process, site, record);
}

static int put_record(const struct tt_input *input)
{
	struct tt_analysis *analysis = input->analysis;
	struct tt_process *process = input->process;
	const struct tt_record *record = input->data;
	const struct tt_known_site *site =
		tt_definitions_site(&analysis->definitions, record->site);

	if (record->kind > TT_RECORD_TENSORS || record->count > TT_MAX_VALUES ||
	    record->attached > TT_LONG_ATTACHMENT || input->size < tt_record_size(record) ||
	    (record->kind == TT_RECORD_HIT && !site))
		return -EBADMSG;
	analysis->losses = TT_MAX(analysis->losses, record->losses);
	if (record->kind == TT_RECORD_EXIT) {
		int status = (int)record->site;

		process->exited_at = record->time;
		process->outcome =
			(struct tt_command_outcome){ true, WEXITSTATUS(status), WTERMSIG(status) };
		return 0;
	}
	if (process->exited)
		return 0;
	if (record->kind == TT_RECORD_HIT && site->collects) {
		analysis->events++;
		return tt_threads_put_collected(process, site, record);
	}
	if (!tt_stream_is_in_window(analysis, record->time))
		return 0;
	if (record->kind == TT_RECORD_TENSORS)
		return analysis->capturing ? tt_threads_put_tensors(process, record) : 0;
	if (record->kind != TT_RECORD_HIT)
		return put_change(process, record);
	return analysis->capturing ? put_hit(process, site, record) : 0;
}

static int put_spec(const struct tt_input *input)
{
	return tt_definitions_add_spec(&input->analysis->definitions, input->data);
}

static int put_hook(const struct tt_input *input)
{
	return tt_definitions_add_hook(&input->analysis->definitions, input->data, input->text,
				       &input->analysis->stacks.op_names);
}

static int put_frame(const struct tt_input *input)
{
	return tt_stacks_add_frame(&input->analysis->stacks, input->data, input->text ?: "");
}

static int put_module(const struct tt_input *input)
{
	const struct tt_module_item *data = input->data;

	return tt_stacks_add_module(&input->analysis->stacks, data->number, input->text);
}

static int put_record_stack(const struct tt_input *input)
{
	const struct tt_record_stack_item *data = input->data;
	struct tt_stacks *stacks = &input->analysis->stacks;

	if (data->stack && data->stack >= stacks->frames.count)
		return -EBADMSG;
	stacks->next = data->stack;
	return 0;
}

static int put_op_selection(const struct tt_input *input)
{
	input->analysis->with_shapes = ((const struct tt_op_selection_item *)input->data)->shapes;
	return 0;
}

static int put_sampling(const struct tt_input *input)
{
	input->analysis->sample_only |= !!((const struct tt_sampling_item *)input->data)->only;
	return 0;
}

static int check_sample(const struct tt_input *input)
{
	const struct tt_sample_item *data = input->data;

	if (data->stack && data->stack >= input->analysis->stacks.frames.count)
		return -EBADMSG;
	return data->state >= TT_STATE_COUNT || data->ns > data->time || data->since > data->time
		       ? -EBADMSG
		       : 0;
}

static int put_stack_note(const struct tt_input *input)
{
	return tt_stacks_add_note(&input->analysis->stacks, input->text);
}

static int put_process(const struct tt_input *input)
{
	const struct tt_process_item *data = input->data;
	struct tt_process *process;

	if (!data->process)
		return -EBADMSG;
	process = tt_process_obtain(input->analysis, data->process, input->text);
	if (!process)
		return -ENOMEM;
	process->pid = data->pid;
	return 0;
}

static int put_process_end(const struct tt_input *input)
{
	const struct tt_process_item *data = input->data;
	struct tt_process *process = tt_map_find(&input->analysis->processes, data->process);

	return process ? tt_process_exit(process, input->type == TT_ITEM_PROCESS_END) : -EBADMSG;
}

static int put_pack(const struct tt_input *input)
{
	const char *name = tt_stream_keep_text(input->analysis, input->text, SIZE_MAX);

	return name ? tt_process_add_pack(input->process, name) : -ENOMEM;
}

static int put_probe_status(const struct tt_input *input)
{
	const struct tt_probe_status_item *data = input->data;
	const struct tt_known_spec *known =
		tt_map_find(&input->analysis->definitions.specs, data->spec);
	bool withdrawn = data->status == TT_PROBE_STATUS_WITHDRAWN;
	bool ops = known && known->spec.event == TT_EVENT_OP;
	bool heap = known && tt_events[known->spec.event].heap;
	struct tt_process *process = input->process;

	if (!known || data->status >= TT_PROBE_STATUS_COUNT)
		return -EBADMSG;
	if (withdrawn && (heap ? tt_threads_drop_heap(process) : tt_threads_drop(process, ops)))
		return -ENOMEM;
	if (withdrawn || data->status == TT_PROBE_STATUS_PROBED)
		*(heap	? &tt_heap_hits_of(process)->withdrawn
		  : ops ? &process->ops_withdrawn
			: &process->rest_withdrawn) = withdrawn;
	return tt_coverage_set_status(process, known, data->status, input->text);
}

static int put_coverage_note(const struct tt_input *input)
{
	const struct tt_coverage_note_item *data = input->data;

	if (data->status > TT_UNAVAILABLE)
		return -EBADMSG;
	tt_coverage_lower(input->process, data->fields, data->status, input->text);
	return 0;
}

static int put_blind(const struct tt_input *input)
{
	const struct tt_blind_item *data = input->data;

	return data->end < data->start ? -EBADMSG
				       : tt_coverage_blind(input->process, data, input->text);
}

static int put_probed_until(const struct tt_input *input)
{
	input->analysis->probed_until = ((const struct tt_probed_until_item *)input->data)->time;
	return 0;
}

static int put_capture_begin(const struct tt_input *input)
{
	const struct tt_capture_begin_item *data = input->data;
	struct tt_analysis *analysis = input->analysis;

	if (analysis->capturing)
		return -EBADMSG;
	/* A budget may make slices for days. The first stays: moments count from its start. */
	if (analysis->levels.level.allowed && analysis->captures.count >= TT_MAX_ROWS) {
		tt_vector_remove(&analysis->captures, 1);
		analysis->levels.row.unlisted_captures++;
	}
	if (tt_vector_push(&analysis->captures, (struct tt_interval){ data->time, data->time }))
		return -ENOMEM;
	analysis->capture_start = data->time;
	if (!analysis->levels.running)
		analysis->window_start = data->time;
	tt_cost_set_rates(&analysis->cost, data);
	analysis->capturing = true;
	analysis->shut_at = 0;
	tt_reducers_tell(begin_capture, analysis);
	return tt_coverage_begin_capture(analysis);
}

static int put_window_shut(const struct tt_input *input)
{
	input->analysis->shut_at = ((const struct tt_window_shut_item *)input->data)->time;
	return 0;
}

static void stop_wallclocks(struct tt_analysis *analysis)
{
	tt_wallclock_stop(&analysis->wallclock);
	tt_map_each(struct tt_process, process, &analysis->processes)
		tt_wallclock_stop(&process->wallclock);
}

static int put_capture_end(const struct tt_input *input)
{
	const struct tt_capture_end_item *data = input->data;
	struct tt_analysis *analysis = input->analysis;
	int result = 0;

	if (!analysis->capturing || data->time < analysis->capture_start)
		return -EBADMSG;
	/* A hit that passed the window's flag just in time has counted, and so lies inside. */
	extend_capture(analysis, data->time);
	analysis->capturing = false;
	analysis->losses = TT_MAX(analysis->losses, data->losses);
	analysis->past_limits.skipped_stacks =
		TT_MAX(analysis->past_limits.skipped_stacks, data->skipped_stacks);
	stop_wallclocks(analysis);
	tt_map_each(struct tt_process, process, &analysis->processes)
		result = result ?: tt_process_end(process, TT_END_CAPTURE);
	return result;
}

static int put_level(const struct tt_input *input)
{
	const struct tt_level_item *data = input->data;
	struct tt_analysis *analysis = input->analysis;
	int result;

	if (data->level > TT_LEVEL_OVER || !data->allowed)
		return -EBADMSG;
	if (!analysis->levels.running)
		analysis->window_start = data->time;
	tt_observe_level(analysis, data->time);
	result = tt_levels_set(&analysis->levels, data);
	if (data->level > TT_LEVEL_NO_OPS)
		return result;
	/* An op open when they are shed has no end, and the time without them is no stall. */
	stop_wallclocks(analysis);
	tt_map_each(struct tt_process, process, &analysis->processes)
		result = result ?: tt_threads_drop(process, true);
	return result;
}

static int put_cost(const struct tt_input *input)
{
	tt_cost_add_unrecorded(&input->analysis->cost, input->data);
	return 0;
}

static int put_command_end(const struct tt_input *input)
{
	const struct tt_command_end_item *data = input->data;

	input->analysis->command =
		(struct tt_command_outcome){ true, data->exit_status, data->signal };
	return 0;
}

static int put_trigger(const struct tt_input *input)
{
	const struct tt_trigger_item *data = input->data;
	struct tt_recorder_row *recorder = &input->analysis->recorder;

	recorder->trigger = tt_trigger_name(data->trigger);
	recorder->time_ns = data->time;
	recorder->pid = data->pid;
	return recorder->trigger ? 0 : -EBADMSG;
}

static int put_flight_recording(const struct tt_input *input)
{
	const struct tt_flight_recording_item *data = input->data;

	input->analysis->recorder.last_ns = data->length;
	input->analysis->recorder.shortened = data->shortened;
	return 0;
}

#define TEXT .has_text = true
#define KEPT .keeps_text = true
#define ITEM(type) .size = sizeof(struct type), .alignment = _Alignof(struct type)
#define OF_PROCESS(type)                                          \
	ITEM(type), .process_at = offsetof(struct type, process), \
		    .process_size = sizeof(((struct type *)0)->process)

static const struct item_type {
	size_t size, alignment;
	bool has_text, keeps_text;	 /* it must have one; its readers get a copy that lasts */
	size_t process_at, process_size; /* of the number of a process that must be known */
	tt_item_fn *put;		 /* NULL if it is for reducers alone */
} item_types[TT_ITEM_TYPE_COUNT] = {
	[TT_ITEM_RECORD] = { OF_PROCESS(tt_record), .put = put_record },
	[TT_ITEM_PROBE_SPEC] = { ITEM(tt_probe_spec_item), .put = put_spec },
	[TT_ITEM_HOOK] = { ITEM(tt_hook_item), .put = put_hook },
	[TT_ITEM_FRAME] = { ITEM(tt_frame_item), .put = put_frame },
	[TT_ITEM_RECORD_STACK] = { ITEM(tt_record_stack_item), .put = put_record_stack },
	[TT_ITEM_STACK_NOTE] = { ITEM(tt_stack_note_item), TEXT, .put = put_stack_note },
	[TT_ITEM_PROCESS] = { ITEM(tt_process_item), KEPT, .put = put_process },
	[TT_ITEM_PROCESS_END] = { ITEM(tt_process_item), .put = put_process_end },
	[TT_ITEM_HELPER_END] = { ITEM(tt_process_item), .put = put_process_end },
	[TT_ITEM_PACK] = { OF_PROCESS(tt_process_item), TEXT, .put = put_pack },
	[TT_ITEM_PROBE_STATUS] = { OF_PROCESS(tt_probe_status_item), KEPT,
				   .put = put_probe_status },
	[TT_ITEM_COVERAGE_NOTE] = { OF_PROCESS(tt_coverage_note_item), KEPT,
				    .put = put_coverage_note },
	[TT_ITEM_BLIND] = { OF_PROCESS(tt_blind_item), KEPT, .put = put_blind },
	[TT_ITEM_PROBED_UNTIL] = { ITEM(tt_probed_until_item), .put = put_probed_until },
	[TT_ITEM_CAPTURE_BEGIN] = { ITEM(tt_capture_begin_item), .put = put_capture_begin },
	[TT_ITEM_WINDOW_SHUT] = { ITEM(tt_window_shut_item), .put = put_window_shut },
	[TT_ITEM_CAPTURE_END] = { ITEM(tt_capture_end_item), .put = put_capture_end },
	[TT_ITEM_LEVEL] = { ITEM(tt_level_item), .put = put_level },
	[TT_ITEM_COST] = { ITEM(tt_cost_item), .put = put_cost },
	[TT_ITEM_COMMAND_END] = { ITEM(tt_command_end_item), .put = put_command_end },
	[TT_ITEM_TRIGGER] = { ITEM(tt_trigger_item), .put = put_trigger },
	[TT_ITEM_FLIGHT_RECORDING] = { ITEM(tt_flight_recording_item),
				       .put = put_flight_recording },
	[TT_ITEM_HIDDEN_OP] = { ITEM(tt_hidden_op_item), TEXT },
	[TT_ITEM_FORMULA] = { ITEM(tt_formula_item), TEXT },
	[TT_ITEM_PROCESSOR] = { ITEM(tt_arithmetic) },
	[TT_ITEM_OP_SELECTION] = { ITEM(tt_op_selection_item), .put = put_op_selection },
	[TT_ITEM_TABLE_ENTRY] = { OF_PROCESS(tt_table_entry_item), TEXT },
	[TT_ITEM_SILENT_COLLECTOR] = { OF_PROCESS(tt_process_item) },
	[TT_ITEM_RSS] = { OF_PROCESS(tt_rss_item) },
	[TT_ITEM_DOUBLE_FREE] = { ITEM(tt_double_free_item), TEXT },
	[TT_ITEM_MARK] = { ITEM(tt_mark_item), TEXT, KEPT },
	[TT_ITEM_THROTTLING] = { OF_PROCESS(tt_throttling_item) },
	[TT_ITEM_THREAD_DUMP] = { OF_PROCESS(tt_thread_dump_item), TEXT },
	[TT_ITEM_PEER] = { OF_PROCESS(tt_peer_item) },
	[TT_ITEM_SYNC_NAME] = { ITEM(tt_sync_name_item), TEXT },
	[TT_ITEM_OPEN_WAIT] = { OF_PROCESS(tt_open_wait_item), TEXT },
	[TT_ITEM_SAMPLING] = { ITEM(tt_sampling_item), .put = put_sampling },
	[TT_ITEM_SAMPLING_NOTE] = { OF_PROCESS(tt_process_item), TEXT, KEPT },
	[TT_ITEM_SAMPLE] = { OF_PROCESS(tt_sample_item), .put = check_sample },
	[TT_ITEM_THREAD_TIME] = { OF_PROCESS(tt_thread_time_item), TEXT },
	[TT_ITEM_CPU_LIMIT] = { OF_PROCESS(tt_cpu_limit_item) },
	[TT_ITEM_RESIDENT] = { OF_PROCESS(tt_resident_item) },
	[TT_ITEM_RESIDENT_ROW] = { OF_PROCESS(tt_resident_row_item), TEXT },
	[TT_ITEM_RESIDENT_TOTAL] = { ITEM(tt_resident_total_item) },
	[TT_ITEM_MODULE] = { ITEM(tt_module_item), TEXT, .put = put_module },
	[TT_ITEM_MAPPER_NAME] = { ITEM(tt_mapper_name_item), TEXT },
	[TT_ITEM_AREA] = { OF_PROCESS(tt_area_item) },
	[TT_ITEM_MAPPING_SAMPLE] = { OF_PROCESS(tt_mapping_sample_item), KEPT },
	[TT_ITEM_PYTHON_OBJECTS] = { OF_PROCESS(tt_python_objects_item), KEPT },
};

static inline __attribute__((always_inline)) int
put(struct tt_analysis *analysis, const struct tt_item *item, enum tt_item_type number)
{
	struct tt_input input = { analysis, NULL, number, item->data, item->size, item->text };
	const struct item_type *type = &item_types[number];
	int result;

	if (!item->data || item->size < type->size ||
	    (uintptr_t)item->data & (type->alignment - 1) || (type->has_text && !item->text))
		return -EBADMSG;
	if (type->process_size) {
		const void *at = (const char *)item->data + type->process_at;

		input.process =
			tt_map_find(&analysis->processes, type->process_size == sizeof(uint32_t)
								  ? *(const uint32_t *)at
								  : *(const uint64_t *)at);
		if (!input.process)
			return -EBADMSG;
	}
	if (type->keeps_text) {
		input.text =
			tt_stream_keep_text(analysis, item->text ?: "", analysis->limits.texts);
		if (!input.text)
			return -ENOMEM;
	}
	result = type->put ? type->put(&input) : 0;
	for (tt_item_fn *const *next = tt_dispatch.items[number]; *next && !result; next++)
		result = (*next)(&input);
	return result || !analysis->observer ? result
					     : tt_observe_item(analysis, number, input.process);
}

int tt_items_put(void *context, const struct tt_item *item)
{
	struct tt_analysis *analysis = context;
	int result;

	if (item->type != TT_ITEM_RECORD)
		return (unsigned int)item->type < TT_ITEM_TYPE_COUNT
			       ? put(analysis, item, item->type)
			       : -EBADMSG;
	/* Nearly all are records. With a constant type, the compiler looks into the table. */
	result = put(analysis, item, TT_ITEM_RECORD);
	analysis->stacks.next = 0;
	return result;
}
