/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/batch.h"

#define MOST_TOKENS (1 << 28) /* more is no count, but a misread */

static uint32_t count_of(const struct tt_call *call, enum tt_operand operand)
{
	uint64_t value = tt_call_value(call, operand);

	return value <= MOST_TOKENS ? value : 0;
}

/*
 * The offsets are where each sequence starts, and then the end. They are believed only if they
 * lead from 0 to the number of tokens, which also confirms the layout that they were read by.
 */
static void divide_by_offsets(struct tt_batch *batch, const struct tt_record *record)
{
	const char *list = (const char *)&record->values[record->count];
	uint32_t decodes = 0, start = 0;

	if (((uint64_t)batch->sequences + 1) * sizeof(uint32_t) > record->attached)
		return;
	for (size_t index = 0; index <= batch->sequences; index++) {
		uint32_t next;

		memcpy(&next, list + index * sizeof(next), sizeof(next));
		if (index ? next < start : next)
			return;
		decodes += next - start == 1;
		start = next;
	}
	batch->divided = start == batch->tokens;
	batch->decodes = decodes;
}

static struct tt_batch read_batch(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_batch batch = { count_of(call, TT_OPERAND_TOKENS),
				  count_of(call, TT_OPERAND_SEQUENCES), .told = true };
	uint64_t decodes;

	if (batch.sequences > batch.tokens)
		batch.sequences = 0;
	/* A single token that is left over would be a decode too. */
	if (tt_call_evaluate(call, TT_OPERAND_DECODES, &decodes) && decodes <= batch.tokens &&
	    decodes + 1 != batch.tokens) {
		batch.decodes = decodes;
		batch.divided = true;
	} else if (tt_hit_has_attachment(hit)) {
		divide_by_offsets(&batch, hit->record);
	}
	return batch;
}

/* The first batch of a step stands. One of another size is about something else. */
static void complete(struct tt_batch *batch, const struct tt_batch *later)
{
	if (!batch->told)
		*batch = *later;
	if (batch->tokens != later->tokens)
		return;
	batch->sequences = batch->sequences ?: later->sequences;
	if (batch->divided)
		return;
	batch->divided = later->divided;
	batch->decodes = later->decodes;
}

/* The tail of a prompt may be alone in a later part, so only the first can tell of decodes. */
static void append(struct tt_batch *sum, const struct tt_batch *part)
{
	if (!sum->told) {
		*sum = *part;
	} else if (!sum->tokens || !part->tokens || sum->tokens + part->tokens > MOST_TOKENS) {
		*sum = (struct tt_batch){ .told = true };
	} else {
		sum->tokens += part->tokens;
		sum->sequences =
			sum->sequences && part->sequences ? sum->sequences + part->sequences : 0;
	}
}

void tt_batches_add(struct tt_batches *batches, const struct tt_hit *hit,
		    const struct tt_call *call)
{
	struct tt_batch batch = read_batch(hit, call);

	/* Its condition could not be read, so what it guards may be anything. */
	if (call->undecided)
		return;
	if (tt_call_value(call, TT_OPERAND_PART))
		append(&batches->parts, &batch);
	else
		complete(&batches->whole, &batch);
}

struct tt_batch tt_batches_sum(const struct tt_batches *batches)
{
	struct tt_batch batch = batches->whole;

	complete(&batch, &batches->parts);
	return batch;
}

enum tt_phase tt_batch_phase(const struct tt_batch *batch)
{
	if (!batch->tokens)
		return TT_PHASE_OTHER;
	if (batch->sequences == batch->tokens ||
	    (batch->divided && batch->decodes == batch->tokens))
		return TT_PHASE_DECODE;
	if (batch->sequences == 1 || (batch->divided && !batch->decodes))
		return TT_PHASE_PREFILL;
	return batch->sequences || batch->divided ? TT_PHASE_MIXED : TT_PHASE_UNKNOWN;
}
