/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What allocators say of themselves. Unlike the books, this includes what predates the window. */
#include "analysis/core/stream.h"

static void read_gauge(struct tt_gauge *gauge, const struct tt_call *call, enum tt_operand operand)
{
	uint64_t bytes;

	if (tt_call_evaluate(call, operand, &bytes))
		*gauge = (struct tt_gauge){ true, bytes, TT_MAX(gauge->peak_bytes, bytes) };
}

static int tell_ledger(const struct tt_hit *hit, const struct tt_call *call, struct tt_place place,
		       enum tt_line line, const struct tt_gauge *gauge)
{
	if (!gauge->known)
		return 0;
	return tt_ledger_put_total(hit->process, place, call->known->spec.pack, line, gauge->bytes)
		       ?: tt_observed(hit->analysis,
				      tt_observe_total(hit, place, line, gauge->bytes));
}

static int exit_totals(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	struct tt_allocator_row *row;
	struct tt_place place;
	uint64_t key;

	if (ending != TT_RETURNED)
		return 0;
	place = tt_place_of(hit, call);
	key = (uint64_t)call->known->spec.pack << TT_ALLOCATOR_PACK_SHIFT | tt_place_key(place);
	row = tt_map_obtain(&hit->process->memory.allocators, key, sizeof(*row));
	if (!row)
		return -ENOMEM;
	row->place = place;
	read_gauge(&row->allocated, call, TT_OPERAND_ALLOCATED);
	read_gauge(&row->reserved, call, TT_OPERAND_RESERVED);
	return tell_ledger(hit, call, place, TT_LINE_TENSORS, &row->allocated)
		       ?: tell_ledger(hit, call, place, TT_LINE_POOL, &row->reserved);
}

const struct tt_handler tt_totals_handler = { .exit = exit_totals };
