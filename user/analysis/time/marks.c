/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists the moments that the user has named. */
#include "analysis/core/observe.h"
#include "analysis/reducers.h"

typedef TT_VECTOR(struct tt_mark_row) mark_rows;

TT_ANALYSIS_STATE(marks, mark_rows, marks_of);

static int put_mark(const struct tt_input *input)
{
	mark_rows *marks = marks_of(input->analysis);
	const struct tt_mark_item *data = input->data;
	struct tt_mark_row row = { tt_stream_keep_text(input->analysis, input->text), data->time };

	if (marks->count == TT_MAX_MARKS)
		return -EBADMSG;
	if (!row.name)
		return -ENOMEM;
	tt_observe_note(input->analysis, NULL, TT_NOTE_MARK, row.time_ns, 0, row.name);
	return tt_vector_push(marks, row);
}

static void report_marks(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_vector_each(mark, marks_of(analysis))
		tt_report_add(report, marks,
			      (struct tt_mark_row){ tt_report_string(report, mark->name),
						    mark->time_ns });
}

static void destroy(struct tt_analysis *analysis)
{
	tt_vector_clear(marks_of(analysis));
}

const struct tt_reducer tt_marks_reducer = {
	.size.analysis = sizeof(mark_rows),
	.items[TT_ITEM_MARK] = put_mark,
	.report = report_marks,
	.destroy = destroy,
};
