/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists the moments that the user has named. */
#include "analysis/core/observe.h"
#include "analysis/reducers.h"

struct marks {
	TT_VECTOR(struct tt_mark_row) rows;
};

static int put_mark(const struct tt_input *input)
{
	struct marks *marks = tt_analysis_state(input->analysis, marks);
	const struct tt_mark_item *data = input->data;
	struct tt_mark_row row = { tt_stream_keep_text(input->analysis, input->text), data->time };

	if (!input->text || marks->rows.count == TT_MAX_MARKS)
		return -EBADMSG;
	if (!row.name || tt_vector_push(&marks->rows, row))
		return -ENOMEM;
	return tt_observe_note(input->analysis, NULL, TT_NOTE_MARK, row.time_ns, 0, row.name);
}

static int report_marks(const struct tt_analysis *analysis, struct tt_report *report)
{
	const struct marks *marks = tt_analysis_state(analysis, marks);

	tt_vector_each(mark, &marks->rows) {
		struct tt_mark_row row = { tt_report_string(report, mark->name), mark->time_ns };

		if (tt_vector_push(&report->marks, row))
			return -ENOMEM;
	}
	return 0;
}

static void destroy(struct tt_analysis *analysis)
{
	struct marks *marks = tt_analysis_state(analysis, marks);

	tt_vector_clear(&marks->rows);
}

const struct tt_reducer tt_marks_reducer = {
	.size.analysis = sizeof(struct marks),
	.items[TT_ITEM_MARK] = put_mark,
	.report = report_marks,
	.destroy = destroy,
};
