/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The calls that order streams, and wait for them, without adding work. */
#include "analysis/core/stream.h"
#include "analysis/device/ordering.h"

static bool names_no_event(const struct tt_probe_spec *spec)
{
	return !tt_probe_spec_has(spec, TT_OPERAND_HANDLE) &&
	       !(spec->flags & TT_PROBE_READS_HANDLES);
}

static int await_context(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_driver *driver = call->device.driver;
	uint64_t context;

	if (tt_call_evaluate(call, TT_OPERAND_ID, &context) && context)
		context = tt_driver_context(driver, context);
	else
		context = tt_driver_current_context(driver, hit->record->thread);
	tt_map_each(struct tt_stream, stream, &driver->streams)
		if (stream->context == context && tt_clock_join_stream(&call->device.clock, stream))
			return -ENOMEM;
	return 0;
}

static int enter_sync(const struct tt_hit *hit, struct tt_call *call,
		      const struct tt_site_hook *hook)
{
	const struct tt_probe_spec *spec = &call->known->spec;
	int result = tt_ordering_enter(hit, call, hook);

	call->span = spec->event == TT_EVENT_SYNC;
	if (!result && names_no_event(spec) && !tt_probe_spec_has(spec, TT_OPERAND_STREAM))
		return await_context(hit, call);
	return result ?: tt_ordering_await_stream(call);
}

static int synchronise(const struct tt_hit *hit, struct tt_call *call)
{
	tt_ordering_reach(hit, call);
	return call->known->spec.event == TT_EVENT_SYNC ? tt_ordering_count_sync(hit, call) : 0;
}

static int exit_sync(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	return tt_ordering_exit(hit, call, ending, synchronise);
}

static int enter_record(const struct tt_hit *hit, struct tt_call *call,
			const struct tt_site_hook *hook)
{
	return tt_ordering_enter(hit, call, hook) ?: tt_ordering_await_stream(call);
}

static int record(const struct tt_hit *hit, struct tt_call *call)
{
	return tt_ordering_apply(hit, call) ?: tt_ordering_place_handle(hit, call);
}

static int exit_record(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	return tt_ordering_exit(hit, call, ending, record);
}

static int exit_wait(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	if (names_no_event(&call->known->spec))
		call->device.waits = 1;
	return tt_ordering_exit(hit, call, ending, tt_ordering_apply);
}

static int exit_callback(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	struct tt_driver *driver;
	struct tt_handle *handle;
	uint64_t id;

	if (!tt_call_succeeded(call, ending) || !tt_call_evaluate(call, TT_OPERAND_HANDLE, &id))
		return 0;
	driver = tt_driver_of(hit, call->known);
	handle = driver ? tt_driver_handle(driver, id) : NULL;
	if (!handle)
		return -ENOMEM;
	tt_ordering_expect_callback(hit);
	handle->callbacks++;
	if (tt_handle_is_reached(handle))
		tt_ordering_reach_handle(hit, handle);
	else if (handle->callbacks == 1 && handle->follows_clock &&
		 driver->awaited.count < TT_MAX_HANDLES)
		return tt_vector_push(&driver->awaited, id);
	return 0;
}

static int exit_notification(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	hit->process->summary.total_notifications += tt_call_succeeded(call, ending);
	return 0;
}

/* A handle may be that of a stream which is gone, and whose work will never be heard of. */
static int exit_stream(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	struct tt_stream *stream = NULL;
	int result = tt_call_succeeded(call, ending) ? tt_driver_stream(hit, call, &stream) : 0;
	struct tt_driver *driver;

	if (!stream || stream->id <= TT_THREAD_STREAM)
		return result;
	driver = tt_driver_of(hit, call->known);
	stream->completed = stream->submitted;
	stream->context = tt_driver_current_context(driver, hit->record->thread);
	stream->device = tt_driver_device(hit, call);
	stream->unordered = tt_call_affirms(call, TT_OPERAND_UNORDERED);
	stream->graph = NULL;
	tt_vector_clear(&stream->after);
	return tt_driver_set_dependent(driver, stream,
				       tt_call_denies(call, TT_OPERAND_INDEPENDENT));
}

static int exit_graph(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	struct tt_stream *origin = NULL;
	int result = tt_call_succeeded(call, ending) ? tt_driver_stream(hit, call, &origin) : 0;

	if (!origin)
		return result;
	if (call->known->spec.event == TT_EVENT_GRAPH_BEGIN) {
		origin->graph = origin;
		return 0;
	}
	if (!origin->graph && !origin->has_captured && origin->begins)
		tt_coverage_lower(hit->process,
				  TT_BIT(TT_FIELD_ENQUEUE_BEGINS) | TT_BIT(TT_FIELD_ENQUEUE_ENDS) |
					  TT_BIT(TT_FIELD_WAITS),
				  TT_INFERRED,
				  "a graph's capture began before the window, and its calls were "
				  "taken for work: the count can be too high");
	origin->has_captured = true;
	tt_map_each(struct tt_stream, stream, &tt_driver_of(hit, call->known)->streams)
		if (stream->graph == origin)
			stream->graph = NULL;
	return 0;
}

const struct tt_handler tt_sync_handler = { .enter = enter_sync, .exit = exit_sync };
const struct tt_handler tt_record_handler = { .enter = enter_record, .exit = exit_record };
const struct tt_handler tt_wait_handler = { .enter = tt_ordering_enter, .exit = exit_wait };
const struct tt_handler tt_callback_handler = { .exit = exit_callback };
const struct tt_handler tt_notification_handler = { .exit = exit_notification };
const struct tt_handler tt_stream_handler = { .exit = exit_stream };
const struct tt_handler tt_graph_handler = { .exit = exit_graph };

static int compare_syncs(const void *left, const void *right)
{
	const struct tt_sync_row *a = left, *b = right;

	return TT_COMPARE(b->blocked_ns, a->blocked_ns);
}

static int compare_sync_sites(const void *left, const void *right)
{
	const struct tt_sync_row *a = left, *b = right;

	if (a->pid != b->pid)
		return TT_COMPARE(a->pid, b->pid);
	return strcmp(a->op, b->op) ?: tt_stack_compare_sites(a->stack, b->stack);
}

static void merge_syncs(struct tt_report *report)
{
	struct tt_sync_row *rows = report->syncs.items;
	size_t kept = 0;

	tt_vector_sort(&report->syncs, compare_sync_sites);
	tt_vector_each(row, &report->syncs) {
		if (!kept || compare_sync_sites(&rows[kept - 1], row)) {
			rows[kept++] = *row;
			continue;
		}
		tt_sync_row_add(&rows[kept - 1], row);
	}
	report->syncs.count = kept;
	tt_vector_sort(&report->syncs, compare_syncs);
}

int tt_syncs_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_map_each(const struct tt_process, process, &analysis->processes) {
		tt_map_each(const struct tt_sync_row, figures, &process->syncs) {
			struct tt_sync_row row = *figures;

			row.pid = process->pid;
			tt_stacks_report_origin(analysis, tt_map_key(figures), report, &row.op,
						&row.stack);
			if (tt_vector_push(&report->syncs, row))
				return -ENOMEM;
		}
	}
	merge_syncs(report);
	return 0;
}
