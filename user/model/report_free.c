/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Frees a report: the lists that its schema describes, and then the rest. */
#include "model/report.h"
#include "model/report_schema.h"

void tt_report_free(struct tt_report **report)
{
	struct tt_report *gone = *report;

	if (!gone)
		return;
	tt_vector_each(row, &gone->time)
		tt_vector_clear(&row->slots);
	tt_schema_free_lists(tt_report_sections, gone);

	/* The rest is not in report.json. */
	tt_vector_clear(&gone->live_paths);
	tt_vector_clear(&gone->heap_paths);
	tt_vector_clear(&gone->peers);
	tt_vector_clear(&gone->holders);
	tt_vector_clear(&gone->thread_hotspots);
	tt_vector_clear(&gone->modules);
	tt_vector_each(evidence, &gone->process_evidence)
		tt_vector_clear(&evidence->sites);
	tt_vector_clear(&gone->process_evidence);
	tt_vector_clear(&gone->thread_evidence);
	tt_vector_each(process, &gone->heavy_ops) {
		tt_vector_each(group, &process->groups)
			tt_vector_clear(&group->members);
		tt_vector_clear(&process->groups);
	}
	tt_vector_clear(&gone->heavy_ops);
	tt_vector_each(curve, &gone->curves)
		tt_vector_clear(&curve->points);
	tt_vector_clear(&gone->curves);
	tt_vector_each(frames, &gone->frames)
		free(*frames);
	tt_vector_clear(&gone->frames);
	tt_map_clear(&gone->frame_texts);
	tt_launchers_clear(&gone->launchers);
	tt_names_clear(&gone->strings);
	tt_free(report);
}
