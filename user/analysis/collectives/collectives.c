/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts collectives, each for its outermost call. A backend may turn one into transfers, which
 * other threads carry out: it then lasts until the last of them has ended. Such a thread may be
 * done before the call has returned the transfer's handle, so either may come first.
 */
#include "analysis/collectives/ranks.h"
#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/device/streams.h"
#include "analysis/named_metrics.h"
#include "model/placeholders.h"

#define MAX_OPEN 4096 /* collectives of a process, and as many transfers */
#define MAX_NAMES 256
#define MAX_GROUP_SIZE (1 << 20)

#define EVENTS \
	(TT_ON(COLLECTIVE) | TT_ON(TRANSFER_BEGIN) | TT_ON(TRANSFER_BUFFER) | TT_ON(TRANSFER_END))

struct buffers {
	bool seen, unknown;
	uint64_t first_bytes, last_bytes;
};

struct transfer {
	uint64_t collective; /* its number; 0 until the handle has been returned */
	uint64_t start, end; /* each is 0 until it is seen */
	bool failed;
	struct buffers buffers;
};

struct collective {
	struct tt_arrival arrival;
	uint64_t end, bytes;
	uint32_t transfers, open_transfers;
	bool numbered, returned, failed, untimed, unsized;
	bool own_size, last_buffer;
	struct buffers buffers; /* that were made inside the call */
};

struct state {
	struct tt_map open;	 /* struct collective by number */
	struct tt_map transfers; /* by handle */
	struct tt_map rows;	 /* struct tt_collective_row by name */
	uint64_t last_number;
	struct tt_group_place place;
	struct tt_coverage coverage;
	bool probed;
	bool on_device; /* it has probes of collectives that a graph may hold */
};

struct call_state {
	uint64_t number;
	uint32_t transfers; /* that its collective had at its entry */
	bool outermost;
};

TT_ANALYSIS_STATE(collectives, TT_VECTOR(struct tt_open_collective_row), open_rows_of);
TT_PROCESS_STATE(collectives, struct state, state_of);
TT_THREAD_STATE(collectives, uint64_t, handle_of); /* of the transfer that it carries out */
TT_CALL_STATE(struct call_state, call_of);

static void *obtain_open(struct state *state, struct tt_map *map, uint64_t key, size_t size)
{
	if (tt_map_lacks_room(map, key, MAX_OPEN))
		tt_domain_lower(&state->coverage, TT_PARTIAL,
				"too many collectives were open at once");
	return tt_map_obtain_evicting(map, key, size, MAX_OPEN);
}

static void observe(const struct tt_process *process, const struct collective *collective,
		    enum tt_span_end ending)
{
	const struct tt_arrival *arrival = &collective->arrival;
	struct tt_span span = { .kind = TT_SPAN_COLLECTIVE,
				.ending = ending,
				.tid = arrival->tid,
				.start = arrival->start,
				.end = TT_MAX(collective->end, arrival->start),
				.name = tt_op_name(process->analysis, arrival->name),
				.bytes = collective->unsized ? 0 : collective->bytes };

	if (process->analysis->observer)
		tt_observe_span(process, &span);
}

static void add_row(struct tt_collective_row *sum, const struct tt_collective_row *part)
{
	sum->count += part->count;
	sum->bytes += part->bytes;
	sum->total_ns += part->total_ns;
	sum->worst_ns = TT_MAX(sum->worst_ns, part->worst_ns);
	sum->unsized += part->unsized;
	sum->timed += part->timed;
	sum->failed += part->failed;
}

static int count(struct tt_process *process, const struct collective *collective)
{
	struct state *state = state_of(process);
	uint32_t name = collective->arrival.name;
	uint64_t length = collective->end - TT_MIN(collective->arrival.start, collective->end);
	struct tt_collective_row *row,
		part = { .count = 1,
			 .bytes = collective->unsized ? 0 : collective->bytes,
			 .total_ns = length,
			 .worst_ns = length,
			 .unsized = collective->unsized,
			 .timed = !collective->untimed };

	if (!collective->failed &&
	    tt_count_for_metrics(process, TT_NAMED_COLLECTIVE, tt_op_name(process->analysis, name),
				 .count = 1, .ns = part.timed ? length : 0, .bytes = part.bytes))
		return -ENOMEM;
	if (tt_map_lacks_room(&state->rows, name, MAX_NAMES))
		name = 0;
	row = tt_map_obtain(&state->rows, name, sizeof(*row));
	if (!row)
		return -ENOMEM;
	add_row(row, collective->failed ? &(struct tt_collective_row){ .failed = 1 } : &part);
	if (collective->numbered && !collective->failed && !collective->untimed)
		tt_ranks_leave(process, &collective->arrival, collective->end);
	observe(process, collective,
		collective->failed    ? TT_SPAN_UNWOUND
		: collective->untimed ? TT_SPAN_JUMPED
				      : TT_SPAN_RETURNED);
	return 0;
}

static int finish_if_done(struct tt_process *process, struct collective *collective)
{
	int result;

	if (!collective->returned || collective->open_transfers)
		return 0;
	result = count(process, collective);
	tt_map_remove(&state_of(process)->open, collective);
	return result;
}

static void add_bytes(struct collective *collective, const struct buffers *buffers)
{
	if (collective->own_size)
		return;
	collective->unsized |= !buffers->seen || buffers->unknown;
	collective->bytes += collective->last_buffer ? buffers->last_bytes : buffers->first_bytes;
}

/* Without an end, its handle has been used again, and it was never waited for. */
static int close_transfer(struct tt_process *process, struct transfer *transfer)
{
	struct state *state = state_of(process);
	struct collective *collective = tt_map_find(&state->open, transfer->collective);

	if (collective) {
		if (!collective->buffers.seen)
			add_bytes(collective, &transfer->buffers);
		collective->end = TT_MAX(collective->end, transfer->end);
		collective->untimed |= !transfer->end;
		collective->failed |= transfer->failed;
		collective->open_transfers--;
	}
	tt_map_remove(&state->transfers, transfer);
	return collective ? finish_if_done(process, collective) : 0;
}

static int adopt_transfer(struct tt_process *process, struct collective *collective,
			  uint64_t handle)
{
	struct state *state = state_of(process);
	struct transfer *transfer = tt_map_find(&state->transfers, handle);

	if (transfer && (transfer->collective || transfer->start < collective->arrival.start) &&
	    close_transfer(process, transfer))
		return -ENOMEM;
	transfer = obtain_open(state, &state->transfers, handle, sizeof(*transfer));
	if (!transfer)
		return -ENOMEM;
	transfer->collective = tt_map_key(collective);
	collective->transfers++;
	collective->open_transfers++;
	return transfer->end ? close_transfer(process, transfer) : 0;
}

/* The record's string, or "". NULL without memory. */
static const char *keep_attachment(const struct tt_hit *hit)
{
	const struct tt_record *record = hit->record;
	char text[TT_SHORT_ATTACHMENT] = "";

	if (tt_hit_has_attachment(hit))
		memcpy(text, &record->values[record->count],
		       TT_MIN(record->attached, sizeof(text) - 1));
	return tt_stream_keep_text(hit->analysis, text, hit->analysis->limits.texts);
}

static struct tt_group_place read_place(const struct tt_call *call)
{
	uint64_t rank, size = tt_call_value(call, TT_OPERAND_GROUP_SIZE);

	if (!tt_call_evaluate(call, TT_OPERAND_GROUP_RANK, &rank) || rank >= size ||
	    size > MAX_GROUP_SIZE)
		return (struct tt_group_place){ 0 };
	return (struct tt_group_place){ rank, size };
}

static int begin(const struct tt_hit *hit, const struct tt_call *call,
		 struct collective *collective)
{
	struct tt_arrival *arrival = &collective->arrival;
	struct state *state = state_of(hit->process);
	uint64_t sequence = 0;

	*arrival = (struct tt_arrival){ .group = keep_attachment(hit),
					.place = read_place(call),
					.name = hit->hook->op,
					.tid = hit->record->thread,
					.start = call->start };
	if (!arrival->group)
		return -ENOMEM;
	if (arrival->place.size > state->place.size)
		state->place = arrival->place;
	collective->own_size = tt_probe_spec_has(&call->known->spec, TT_OPERAND_SIZE);
	collective->last_buffer = tt_call_value(call, TT_OPERAND_LAST_BUFFER);
	collective->numbered =
		arrival->place.size > 1 && tt_call_evaluate(call, TT_OPERAND_SEQUENCE, &sequence);
	arrival->sequence = sequence;
	return collective->numbered ? tt_ranks_arrive(hit->process, arrival) : 0;
}

static int enter_collective(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_call *outer = tt_call_outer(hit->thread, call, TT_EVENT_COLLECTIVE);
	struct state *state = state_of(hit->process);
	struct collective *collective;

	if (outer) {
		call_of(call)->number = call_of(outer)->number;
		collective = tt_map_find(&state->open, call_of(call)->number);
		call_of(call)->transfers = collective ? collective->transfers : 0;
		return 0;
	}
	if (tt_any_driver_is_capturing(hit, call))
		return 0;
	*call_of(call) = (struct call_state){ .number = ++state->last_number, .outermost = true };
	collective = obtain_open(state, &state->open, state->last_number, sizeof(*collective));
	return collective ? begin(hit, call, collective) : -ENOMEM;
}

static int return_from(struct tt_process *process, const struct tt_call *call,
		       struct collective *collective)
{
	const struct tt_probe_spec *spec = &call->known->spec;

	if (collective->own_size)
		collective->unsized = !tt_call_evaluate(call, TT_OPERAND_SIZE, &collective->bytes);
	else if (collective->buffers.seen || !collective->transfers)
		add_bytes(collective, &collective->buffers);
	if (!collective->transfers) {
		collective->end = call->end;
		collective->untimed = call->cut_short ||
				      tt_probe_spec_has(spec, TT_OPERAND_STREAM) ||
				      tt_probe_spec_has(spec, TT_OPERAND_HANDLE);
	}
	collective->failed |= !tt_call_succeeded(call);
	collective->returned = true;
	return finish_if_done(process, collective);
}

static int exit_collective(const struct tt_hit *hit, struct tt_call *call)
{
	struct state *state = state_of(hit->process);
	struct collective *collective = tt_map_find(&state->open, call_of(call)->number);
	uint64_t handle = tt_call_value(call, TT_OPERAND_HANDLE);

	/* An inner call may outlast its outermost one, if it has taken over that one's frame. */
	if (!collective || collective->returned)
		return 0;
	if (call->ending == TT_DROPPED || call->ending == TT_DISMISSED) {
		if (call_of(call)->outermost)
			tt_map_remove(&state->open, collective);
		return 0;
	}
	/* A call that is made of others returns one of their handles, or a wrapper of them. */
	if (handle && tt_call_succeeded(call) &&
	    collective->transfers == call_of(call)->transfers &&
	    adopt_transfer(hit->process, collective, handle))
		return -ENOMEM;
	return call_of(call)->outermost ? return_from(hit->process, call, collective) : 0;
}

static int enter_transfer(const struct tt_hit *hit, struct tt_call *call)
{
	struct state *state = state_of(hit->process);
	uint64_t handle = tt_call_value(call, TT_OPERAND_HANDLE);
	struct transfer *transfer = tt_map_find(&state->transfers, handle);

	*handle_of(hit->thread) = handle;
	if (transfer && transfer->start && close_transfer(hit->process, transfer))
		return -ENOMEM;
	transfer = obtain_open(state, &state->transfers, handle, sizeof(*transfer));
	if (!transfer)
		return -ENOMEM;
	transfer->start = call->start;
	return 0;
}

static int enter_buffer(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_call *outer = tt_call_outer(hit->thread, call, TT_EVENT_COLLECTIVE);
	struct state *state = state_of(hit->process);
	struct transfer *transfer = tt_map_find(&state->transfers, *handle_of(hit->thread));
	struct collective *collective =
		outer ? tt_map_find(&state->open, call_of(outer)->number) : NULL;
	struct buffers *buffers;

	if (!collective && (!transfer || transfer->end))
		return 0;
	buffers = collective ? &collective->buffers : &transfer->buffers;
	buffers->unknown |= !tt_call_evaluate(call, TT_OPERAND_SIZE, &buffers->last_bytes);
	if (!buffers->seen)
		buffers->first_bytes = buffers->last_bytes;
	buffers->seen = true;
	return 0;
}

static int exit_transfer(const struct tt_hit *hit, struct tt_call *call)
{
	struct transfer *transfer = tt_map_find(&state_of(hit->process)->transfers,
						tt_call_value(call, TT_OPERAND_HANDLE));

	if (!transfer || transfer->end || call->ending == TT_DROPPED ||
	    call->ending == TT_DISMISSED || call->ending == TT_STRAY)
		return 0;
	transfer->end = call->end;
	transfer->failed = !tt_call_succeeded(call);
	return transfer->collective ? close_transfer(hit->process, transfer) : 0;
}

static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	const struct tt_probe_spec *spec = &change->known->spec;

	if (spec->event == TT_EVENT_COLLECTIVE && change->status == TT_PROBE_STATUS_PROBED) {
		state_of(process)->probed = true;
		state_of(process)->on_device |= tt_probe_spec_has(spec, TT_OPERAND_STREAM);
	}
	return 0;
}

static void forget_open(struct tt_process *process)
{
	tt_map_clear(&state_of(process)->open);
	tt_map_clear(&state_of(process)->transfers);
}

static int before_end(struct tt_process *process, enum tt_end why)
{
	struct tt_analysis *analysis = process->analysis;
	bool lists = why == TT_END_CAPTURE && !tt_levels_paused(&analysis->levels) &&
		     !tt_process_may_have_lost(process);
	int result = 0;

	tt_map_each(struct collective, collective, &state_of(process)->open) {
		const struct tt_arrival *arrival = &collective->arrival;
		struct tt_open_collective_row row = {
			process->pid,	arrival->tid,	tt_op_name(analysis, arrival->name),
			arrival->group, arrival->place, arrival->start
		};

		collective->end = lists ? tt_stream_capture_end(analysis) : process->last_hit;
		observe(process, collective, TT_SPAN_UNFINISHED);
		if (lists && open_rows_of(analysis)->count < TT_MAX_ROWS)
			result = result ?: tt_vector_push(open_rows_of(analysis), row);
	}
	forget_open(process);
	return result;
}

static int rollup(struct tt_process *sum, const struct tt_process *process)
{
	tt_map_each(const struct tt_collective_row, part, &state_of(process)->rows) {
		struct tt_collective_row *row =
			tt_map_obtain(&state_of(sum)->rows, tt_map_key(part), sizeof(*row));

		if (!row)
			return -ENOMEM;
		add_row(row, part);
	}
	state_of(sum)->probed |= state_of(process)->probed;
	tt_domain_share_misses(&state_of(sum)->coverage, &state_of(process)->coverage);
	return 0;
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	tt_map_each(const struct tt_collective_row, sum, &state_of(process)->rows) {
		const char *name = tt_op_name(process->analysis, tt_map_key(sum));
		struct tt_collective_row row = *sum;

		row.pid = process->pid;
		row.name = tt_report_string(report, *name ? name : TT_OTHER_NAME);
		row.place = state_of(process)->place;
		tt_report_add(report, collectives, row);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_collective_row *a = left, *b = right;

	return strcmp(a->name, b->name) ?: TT_COMPARE(a->place.rank, b->place.rank)
					?: TT_COMPARE(a->pid, b->pid);
}

static void report_collectives(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *domain = &report->domains[TT_DOMAIN_COLLECTIVES];
	bool probed = false, on_device = false;

	tt_vector_sort(&report->collectives, compare_rows);
	tt_vector_each(open, open_rows_of(analysis)) {
		struct tt_open_collective_row row = *open;

		row.name = tt_report_string(report, row.name);
		row.group = tt_report_string(report, row.group);
		tt_report_add(report, open_collectives, row);
	}
	tt_map_each(const struct tt_process, process, &analysis->processes) {
		probed |= state_of(process)->probed;
		on_device |= state_of(process)->on_device;
		tt_domain_share_misses(domain, &state_of(process)->coverage);
	}
	tt_coverage_share_misses(analysis, EVENTS, report, TT_DOMAIN_COLLECTIVES);
	if (on_device && report->quality.opaque_graphs)
		tt_domain_lower(domain, TT_PARTIAL,
				"graphs were launched, and the collectives in them are not seen");
	if (!probed)
		tt_domain_lower(domain, TT_UNAVAILABLE,
				tt_coverage_why_unprobed(analysis, EVENTS, report)
					?: "no collectives were probed");
}

static void destroy_process(struct tt_process *process)
{
	forget_open(process);
	tt_map_clear(&state_of(process)->rows);
}

static void clear(struct tt_analysis *analysis)
{
	tt_vector_clear(open_rows_of(analysis));
}

const struct tt_reducer tt_collectives_reducer = {
	.begin_capture = clear,
	.calls = { { TT_ON(COLLECTIVE), .enter = enter_collective, .exit = exit_collective },
		   { TT_ON(TRANSFER_BEGIN), .enter = enter_transfer },
		   { TT_ON(TRANSFER_BUFFER), .enter = enter_buffer },
		   { TT_ON(TRANSFER_END), .exit = exit_transfer } },
	.probed = probed,
	.lost = forget_open,
	.before_end = before_end,
	.rollup = rollup,
	.report_process = report_process,
	.report = report_collectives,
	.destroy_process = destroy_process,
	.destroy = clear,
};
