/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists the moments that the user has named. */
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"

typedef TT_VECTOR(struct tt_mark_row) mark_rows;

TT_ANALYSIS_STATE(marks, mark_rows, marks_of);

static int put_mark(const struct tt_input *input)
{
	mark_rows *marks = marks_of(input->analysis);
	const struct tt_mark_item *data = input->data;

	if (marks->count == TT_MAX_MARKS)
		return -EBADMSG;
	tt_observe_note(input->analysis, NULL, TT_NOTE_MARK, data->time, 0, input->text);
	return tt_vector_push(marks, (struct tt_mark_row){ input->text, data->time });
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
	.items[TT_ITEM_MARK] = put_mark,
	.report = report_marks,
	.destroy = destroy,
};
