/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/tensors/records.h"

#include "bpf/tensor_records.h"

/* No script takes so long. The thread was off its CPU, which is not the probe's doing. */
#define LONGEST_READ_NS 20000

int tt_tensor_records_put(struct tt_thread *thread, const struct tt_record *record)
{
	struct tt_record **slot = thread->tensors;

	if (record->count != TT_TENSORS_VALUES)
		return -EBADMSG;
	while (slot < thread->tensors + TT_MAX_READERS - 1 && *slot &&
	       (*slot)->values[TT_TENSORS_SPEC] != record->values[TT_TENSORS_SPEC])
		slot++;
	free(*slot);
	*slot = malloc(tt_record_size(record));
	if (!*slot)
		return -ENOMEM;
	memcpy(*slot, record, tt_record_size(record));
	thread->has_tensors = true;
	return 0;
}

/* Its own hit may have been lost. */
static bool precedes(const struct tt_record *tensors, const struct tt_record *hit)
{
	return tensors && tensors->site == hit->site && tensors->frame == hit->frame &&
	       tensors->losses == hit->losses && tensors->time <= hit->time;
}

struct tt_record *tt_tensor_records_take(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_record **records = hit->thread->tensors;

	for (size_t i = 0; i < TT_MAX_READERS; i++)
		if (precedes(records[i], hit->record) &&
		    records[i]->values[TT_TENSORS_SPEC] == call->known->number)
			return TT_TAKE(records[i]);
	return NULL;
}

uint64_t tt_tensor_records_cost(const struct tt_thread *thread, const struct tt_record *hit)
{
	const struct tt_record *first = thread->tensors[0];

	return precedes(first, hit) ? TT_MIN(hit->time - first->time, LONGEST_READ_NS) : 0;
}

void tt_tensor_records_clear(struct tt_thread *thread)
{
	for (size_t i = 0; i < TT_MAX_READERS; i++)
		tt_free(&thread->tensors[i]);
	thread->has_tensors = false;
}
