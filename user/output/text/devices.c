/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The work on devices, as text. */
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_KERNELS 10
#define SHOWN_STREAMS 6
#define SHOWN_SYNCS 5

static void add_time(struct tt_table *table, uint64_t timed, uint64_t total_ns)
{
	tt_table_text(table, timed ? tt_format_duration(total_ns).text : "n/a");
	tt_table_text(table, timed ? tt_format_duration(total_ns / timed).text : "");
}

void tt_section_kernels(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = {
		.page = page,
		.heading = "Top kernels",
		.most_rows = SHOWN_KERNELS,
		.columns = {
			{ "kernel", TT_COLUMN_NAME },
			{ "count", TT_COLUMN_NUMBER },
			{ "time", TT_COLUMN_NUMBER },
			{ "mean", TT_COLUMN_NUMBER },
			{ NULL, TT_COLUMN_WORD },
		},
	};

	tt_table_each(&table, kernel, &report->kernels) {
		tt_table_text(&table, kernel->name);
		tt_table_text(&table, tt_format_count(kernel->count).text);
		add_time(&table, kernel->timed, kernel->total_ns);
		tt_table_text(&table, kernel->guessed ? "name guessed" : "");
	}
	tt_table_print(&table);
}

void tt_section_copies(struct tt_page *page, const struct tt_report *report)
{
	static const char *const directions[TT_DIRECTION_COUNT] = {
		"unknown", "host to device", "device to host", "device to device", "host to host",
	};
	struct tt_table table = {
		.page = page,
		.heading = "Copies",
		.columns = {
			{ "direction", TT_COLUMN_WORD },
			{ "count", TT_COLUMN_NUMBER },
			{ "size", TT_COLUMN_NUMBER },
			{ "time", TT_COLUMN_NUMBER },
			{ "mean", TT_COLUMN_NUMBER },
			{ NULL, TT_COLUMN_WORD },
		},
	};

	tt_vector_each(copy, &report->copies) {
		tt_table_text(&table, directions[copy->direction]);
		tt_table_text(&table, tt_format_count(copy->count).text);
		if (copy->unsized == copy->count)
			tt_table_text(&table, "n/a");
		else
			tt_table_cell(&table, "%s%s", copy->unsized ? "at least " : "",
				      tt_format_bytes(copy->bytes).text);
		add_time(&table, copy->timed, copy->total_ns);
		if (copy->timed && copy->timed < copy->count)
			tt_table_cell(&table, "%s timed", tt_format_count(copy->timed).text);
		else
			tt_table_text(&table, "");
	}
	tt_table_print(&table);
}

void tt_section_streams(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = {
		.page = page,
		.heading = "Streams",
		.most_rows = SHOWN_STREAMS,
		.columns = {
			{ "stream", TT_COLUMN_WORD },
			{ "device", TT_COLUMN_NUMBER },
			{ "begins", TT_COLUMN_NUMBER },
			{ "ends", TT_COLUMN_NUMBER },
			{ "syncs", TT_COLUMN_NUMBER },
			{ "waits", TT_COLUMN_NUMBER },
			{ "busy", TT_COLUMN_NUMBER },
			{ "pid", TT_COLUMN_NUMBER },
		},
	};

	tt_table_each(&table, stream, &report->streams) {
		tt_table_text(&table, tt_stream_row_name(stream).text);
		tt_table_text(&table,
			      stream->device < 0 ? "" : tt_format_count(stream->device).text);
		tt_table_text(&table, tt_format_count(stream->begins).text);
		tt_table_text(&table, tt_format_count(stream->ends).text);
		tt_table_text(&table, tt_format_count(stream->syncs).text);
		tt_table_text(&table, tt_format_count(stream->waits).text);
		tt_table_text(&table,
			      stream->device_ns ? tt_format_duration(stream->device_ns).text : "");
		tt_table_pid(&table, report, stream->pid);
	}
	tt_table_print(&table);
}

void tt_section_syncs(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = {
		.page = page,
		.heading = "Host syncs",
		.most_rows = SHOWN_SYNCS,
		.columns = {
			{ "site", TT_COLUMN_NAME },
			{ "waited in", TT_COLUMN_NAME },
			{ "count", TT_COLUMN_NUMBER },
			{ "blocked", TT_COLUMN_NUMBER },
			{ "pid", TT_COLUMN_NUMBER },
		},
	};

	tt_table_each(&table, sync, &report->syncs) {
		tt_table_text(&table, tt_stack_text(sync->stack).text);
		tt_table_text(&table, tt_op_label(sync->op));
		tt_table_text(&table, tt_format_count(sync->count).text);
		tt_table_text(&table, tt_format_duration(sync->blocked_ns).text);
		tt_table_pid(&table, report, sync->pid);
	}
	tt_table_print(&table);
}
