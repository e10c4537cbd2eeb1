/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/labels/sums.h"

#include "analysis/core/reducer.h"
#include "analysis/ops/histogram.h"
#include "base/text.h"
#include "model/ops/labels.h"
#include "model/placeholders.h"

#define REPLACEMENT "\ufffd"

struct label {
	uint64_t count, unfinished, total_ns, self_ns;
	struct tt_histogram durations;
};

struct labels {
	struct tt_names names;
	struct tt_map figures; /* struct label by number */
};

TT_ANALYSIS_STATE(label_sums, struct labels, labels_of);

const char *tt_label_name(const struct tt_analysis *analysis, uint32_t label)
{
	if (label > TT_LABEL_OTHER)
		return tt_names_text(&labels_of(analysis)->names, label - TT_LABEL_OTHER);
	return label == TT_LABEL_OTHER	   ? TT_OTHER_NAME
	       : label == TT_LABEL_UNKNOWN ? TT_UNKNOWN_NAME
					   : "";
}

/* JSON cannot hold bytes that are not UTF-8, and no two of its rows may have one name. */
static size_t make_valid(const char *text, char valid[TT_LONG_ATTACHMENT])
{
	size_t length = 0;

	while (*text) {
		const char *start = text;
		bool invalid = tt_text_next(&text) == TT_NOT_UTF8;
		size_t size = invalid ? sizeof(REPLACEMENT) - 1 : (size_t)(text - start);

		if (length + size >= TT_LONG_ATTACHMENT)
			break;
		memcpy(valid + length, invalid ? REPLACEMENT : start, size);
		length += size;
	}
	return length;
}

int tt_label_read(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct tt_record *record = hit->record;
	char read[TT_LONG_ATTACHMENT + 1], valid[TT_LONG_ATTACHMENT];
	const char *text = read;
	int number;

	if (!(call->known->spec.flags & TT_PROBE_READS_NAME)) {
		if (!hit->hook->op)
			return TT_LABEL_UNKNOWN;
		text = tt_op_name(hit->analysis, hit->hook->op);
	} else if (tt_hit_has_attachment(hit)) {
		*(char *)mempcpy(read, &record->values[record->count], record->attached) = '\0';
	} else {
		return TT_LABEL_UNKNOWN;
	}
	number = tt_names_add_within(&labels_of(hit->analysis)->names, valid,
				     make_valid(text, valid), TT_MAX_LABEL_NAMES);
	return number < 0 ? number : TT_LABEL_OTHER + number;
}

static struct label *obtain_label(struct tt_analysis *analysis, uint32_t name)
{
	return tt_map_obtain(&labels_of(analysis)->figures, name, sizeof(struct label));
}

int tt_label_count(struct tt_analysis *analysis, uint32_t name, uint64_t total_ns, uint64_t self_ns)
{
	struct label *label = obtain_label(analysis, name);

	if (!label)
		return -ENOMEM;
	label->count++;
	label->total_ns += total_ns;
	label->self_ns += self_ns;
	return tt_histogram_add(&label->durations, total_ns);
}

int tt_label_count_untimed(struct tt_analysis *analysis, uint32_t name)
{
	struct label *label = obtain_label(analysis, name);

	if (label)
		label->count++;
	return label ? 0 : -ENOMEM;
}

void tt_label_count_unfinished(struct tt_analysis *analysis, uint32_t name)
{
	struct label *label = obtain_label(analysis, name);

	if (label)
		label->unfinished++;
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_label_row *a = left, *b = right;

	return TT_COMPARE(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name);
}

static bool has_row(const struct labels *labels, uint32_t name)
{
	const struct label *label = tt_map_find(&labels->figures, name);

	return label && label->count;
}

/* The program may use a name of ours. Where both have a row, the program's says so. */
static const char *report_name(const struct tt_analysis *analysis, uint32_t name,
			       struct tt_report *report)
{
	const char *text = tt_label_name(analysis, name);
	char marked[64];

	for (uint32_t ours = TT_LABEL_UNKNOWN; name > TT_LABEL_OTHER && ours <= TT_LABEL_OTHER;
	     ours++) {
		if (!has_row(labels_of(analysis), ours) ||
		    strcmp(text, tt_label_name(analysis, ours)) != 0)
			continue;
		snprintf(marked, sizeof(marked), "%s, as the program calls it", text);
		return tt_report_string(report, marked);
	}
	return tt_report_string(report, text);
}

static void report_labels(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_map_each(const struct label, label, &labels_of(analysis)->figures) {
		if (!label->count)
			continue;
		tt_report_add(report, labels,
			      (struct tt_label_row){
				      .name = report_name(analysis, tt_map_key(label), report),
				      .placeholder = tt_map_key(label) <= TT_LABEL_OTHER,
				      .count = label->count,
				      .timed = label->durations.count,
				      .unfinished = label->unfinished,
				      .total_ns = label->total_ns,
				      .self_ns = label->self_ns,
				      .p50_ns = tt_histogram_percentile(&label->durations, 50),
				      .p99_ns = tt_histogram_percentile(&label->durations, 99),
				      .worst_ns = label->durations.most,
			      });
	}
	tt_vector_sort(&report->labels, compare_rows);
}

static void destroy(struct tt_analysis *analysis)
{
	struct labels *labels = labels_of(analysis);

	tt_map_each(struct label, label, &labels->figures)
		tt_histogram_clear(&label->durations);
	tt_map_clear(&labels->figures);
	tt_names_clear(&labels->names);
}

const struct tt_reducer tt_label_sums_reducer = { .report = report_labels, .destroy = destroy };
