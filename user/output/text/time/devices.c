/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The work on devices, as text. */
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_KERNELS 10
#define SHOWN_STREAMS 6
#define SHOWN_SYNCS 5

static void add_time(struct tt_table *table, uint64_t timed, uint64_t total_ns)
{
	tt_table_number(table, "time", timed ? tt_format_duration(total_ns).text : "n/a");
	tt_table_number(table, "mean", timed ? tt_format_duration(total_ns / timed).text : "");
}

void tt_section_kernels(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Top kernels", SHOWN_KERNELS);

	tt_table_each(&table, kernel, &report->kernels) {
		tt_table_name(&table, "kernel", kernel->name);
		tt_table_count(&table, "count", kernel->count);
		add_time(&table, kernel->timed, kernel->total_ns);
		tt_table_word(&table, NULL, kernel->guessed ? "name guessed" : "");
	}
	tt_table_print(&table);
}

void tt_section_copies(struct tt_page *page, const struct tt_report *report)
{
	static const char *const directions[TT_DIRECTION_COUNT] = {
		"unknown", "host to device", "device to host", "device to device", "host to host",
	};
	struct tt_table table = tt_table_on(page, "Copies", 0);

	tt_table_each(&table, copy, &report->copies) {
		tt_table_word(&table, "direction", directions[copy->direction]);
		tt_table_count(&table, "count", copy->count);
		if (copy->unsized == copy->count)
			tt_table_number(&table, "size", "n/a");
		else
			tt_table_cell(&table, TT_COLUMN_NUMBER, "size", "%s%s",
				      copy->unsized ? "at least " : "",
				      tt_format_bytes(copy->bytes).text);
		add_time(&table, copy->timed, copy->total_ns);
		if (copy->timed && copy->timed < copy->count)
			tt_table_cell(&table, TT_COLUMN_WORD, NULL, "%s timed",
				      tt_format_count(copy->timed).text);
	}
	tt_table_print(&table);
}

void tt_section_streams(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Streams", SHOWN_STREAMS);

	tt_table_each(&table, stream, &report->streams) {
		tt_table_word(&table, "stream", tt_stream_row_name(stream).text);
		tt_table_number(&table, "device",
				stream->device < 0 ? "" : tt_format_count(stream->device).text);
		tt_table_count(&table, "begins", stream->begins);
		tt_table_count(&table, "ends", stream->ends);
		tt_table_count(&table, "syncs", stream->syncs);
		tt_table_count(&table, "waits", stream->waits);
		tt_table_number(&table, "busy",
				stream->device_ns ? tt_format_duration(stream->device_ns).text
						  : "");
		tt_table_pid(&table, report, stream->pid);
	}
	tt_table_print(&table);
}

void tt_section_syncs(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Host syncs", SHOWN_SYNCS);

	tt_table_each(&table, sync, &report->syncs) {
		tt_table_name(&table, "site", tt_stack_text(sync->stack).text);
		tt_table_name(&table, "waited in", tt_caption_op(sync->op));
		tt_table_count(&table, "count", sync->count);
		tt_table_time(&table, "blocked", sync->blocked_ns);
		tt_table_pid(&table, report, sync->pid);
	}
	tt_table_print(&table);
}
