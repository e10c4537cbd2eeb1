/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/report.h"

#include <inttypes.h>
#include <string.h>

const struct tt_tier_fields tt_tier_fields[TT_TIER_COUNT] = {
	[TT_TIER_REQUEST] = { TT_FIELD_ALLOCATIONS, TT_FIELD_FREES, TT_FIELD_REQUEST_PAIRING,
			      TT_FIELD_BALANCED },
	[TT_TIER_SEGMENT] = { TT_FIELD_SEGMENT_ALLOCATIONS, TT_FIELD_SEGMENT_FREES,
			      TT_FIELD_SEGMENT_PAIRING, TT_FIELD_SEGMENT_BALANCED },
};

const char *const tt_stall_kind_names[] = { "gap", "step", "pause", NULL };
const char *const tt_cause_names[] = {
	"unknown", "pause", "throttling", "sync", "compilation", NULL
};
const char *const tt_device_progress_names[] = { "unseen", "running", "completing", NULL };

const char *tt_report_string(struct tt_report *report, const char *text)
{
	int number = tt_names_add(&report->strings, text, strlen(text));

	report->out_of_memory |= number < 0;
	return tt_names_text(&report->strings, number < 0 ? 0 : number);
}

uint64_t tt_summary_value(const struct tt_profile_summary *summary, enum tt_field field)
{
	const void *value = (const char *)summary + tt_fields[field].offset;

	if (tt_fields[field].kind == TT_KIND_VERDICT)
		return *(const bool *)value;
	return tt_fields[field].kind == TT_KIND_COUNT ? *(const size_t *)value
						      : *(const uint64_t *)value;
}

void tt_summary_add_pairing(struct tt_allocation_pairing *sum,
			    const struct tt_allocation_pairing *part)
{
	sum->live_at_end_allocs += part->live_at_end_allocs;
	sum->live_at_end_bytes += part->live_at_end_bytes;
	sum->freed_pre_window += part->freed_pre_window;
	sum->double_frees += part->double_frees;
	sum->unattributed_allocs += part->unattributed_allocs;
	sum->unattributed_frees += part->unattributed_frees;
}

void tt_summary_add(struct tt_profile_summary *sum, const struct tt_profile_summary *part,
		    uint32_t fields)
{
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		const void *from = (const char *)part + tt_fields[field].offset;
		void *to = (char *)sum + tt_fields[field].offset;

		if (!(fields & TT_BIT(field)))
			continue;
		switch (tt_fields[field].kind) {
		case TT_KIND_DURATION:
			*(uint64_t *)to += *(const uint64_t *)from;
			break;
		case TT_KIND_COUNT:
			*(size_t *)to += *(const size_t *)from;
			break;
		case TT_KIND_PAIRING:
			tt_summary_add_pairing(to, from);
			break;
		case TT_KIND_VERDICT:
			*(bool *)to &= *(const bool *)from;
			break;
		}
	}
}

int tt_kernel_row_compare(const void *left, const void *right)
{
	const struct tt_kernel_row *a = left, *b = right;

	if (a->total_ns != b->total_ns)
		return TT_COMPARE(b->total_ns, a->total_ns);
	return TT_COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

struct tt_figure tt_stream_row_name(const struct tt_stream_row *stream)
{
	struct tt_figure name = { "default" };

	if (!stream->id)
		snprintf(name.text, sizeof(name.text), "(other)");
	else if (stream->id == TT_THREAD_STREAM)
		snprintf(name.text, sizeof(name.text), "thread %u", stream->thread);
	else if (stream->id != TT_DEFAULT_STREAM)
		snprintf(name.text, sizeof(name.text), "0x%" PRIx64, stream->id);
	return name;
}

void tt_sync_row_add(struct tt_sync_row *sum, const struct tt_sync_row *part)
{
	sum->count += part->count;
	sum->blocked_ns += part->blocked_ns;
	sum->after_kernels += part->after_kernels;
	sum->after_rest += part->after_rest;
}

void tt_live_row_add(struct tt_live_row *sum, const struct tt_live_row *part)
{
	sum->least_bytes =
		sum->allocs ? TT_MIN(sum->least_bytes, part->least_bytes) : part->least_bytes;
	sum->first_ns = sum->allocs ? TT_MIN(sum->first_ns, part->first_ns) : part->first_ns;
	sum->newest_age_ns =
		sum->allocs ? TT_MIN(sum->newest_age_ns, part->newest_age_ns) : part->newest_age_ns;
	sum->oldest_age_ns = TT_MAX(sum->oldest_age_ns, part->oldest_age_ns);
	sum->most_bytes = TT_MAX(sum->most_bytes, part->most_bytes);
	sum->last_ns = TT_MAX(sum->last_ns, part->last_ns);
	tt_block_set_merge(&sum->all, &part->all);
	tt_block_set_merge(&sum->lasting, &part->lasting);
	sum->has_steps |= part->has_steps;
	sum->young_bytes += part->young_bytes;
	sum->graph_bytes += part->graph_bytes;
	sum->allocs += part->allocs;
	sum->bytes += part->bytes;
}

uint64_t tt_report_age(const struct tt_report *report, uint64_t time_ns)
{
	uint64_t end = report->captures.count ? tt_vector_last(&report->captures)->end_ns : 0;

	return end - TT_MIN(end, time_ns);
}
