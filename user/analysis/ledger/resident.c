/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ledger/resident.h"

#include <inttypes.h>

#include "analysis/core/reducer.h"
#include "analysis/ledger/history.h"
#include "analysis/ledger/readings.h"
#include "model/memory/sums.h"

#define MOST_LISTED_ROWS 64 /* of one process, beside one of others for each kind */
#define LEAST_GROWTH (1 << 20)
#define LEAST_FOR_A_ROW (64 << 20) /* of a child with no runtime that exits */
#define EXITS_IN_FULL 16
#define OLD_READING (2 * TT_SECOND)

struct resident {
	uint64_t window; /* the start of the one that all this is of */
	struct tt_readings readings;
	struct tt_resident_item first, last; /* the former is all zeros for a newcomer */
	struct tt_resident_item next;	     /* counts its rows down */
	const char *failure;		     /* since the last reading */
	uint64_t gone_at;
};

struct totals {
	uint64_t window;
	struct tt_resident_total total;
	struct tt_resident_total_item last;
	size_t exits;
};

TT_PROCESS_STATE(resident, struct resident, resident_of);
TT_ANALYSIS_STATE(resident, struct totals, totals_of);

static bool was_read(const struct tt_process *process)
{
	const struct resident *resident = resident_of(process);

	return resident->last.time && resident->window == process->analysis->window_start;
}

static int put_reading(const struct tt_input *input)
{
	struct tt_analysis *analysis = input->analysis;
	struct resident *resident = resident_of(input->process);
	const struct tt_resident_item *item = input->data;

	if (item->rows > TT_MAX_READ_ROWS + TT_RESIDENT_KIND_COUNT)
		return -EBADMSG;
	if (resident->window != analysis->window_start) {
		tt_readings_clear(&resident->readings);
		*resident = (struct resident){ .window = analysis->window_start };
	}
	tt_readings_begin(&resident->readings);
	resident->next = item->time > resident->last.time ? *item : (struct tt_resident_item){ 0 };
	if (!input->text)
		return 0;
	resident->failure = tt_stream_keep_text(analysis, input->text, analysis->limits.texts);
	return resident->failure ? 0 : -ENOMEM;
}

/* A flight recording may begin among the rows of a reading. */
static int put_row(const struct tt_input *input)
{
	struct resident *resident = resident_of(input->process);
	const struct tt_resident_item *next = &resident->next;
	bool is_start = !resident->last.time && next->since < resident->window;
	uint64_t history = input->analysis->keeps_metrics ? TT_MONITOR_HISTORY : next->time;
	int result;

	if (!next->rows)
		return 0;
	result = tt_readings_add(&resident->readings, input->data, input->text);
	if (result || --resident->next.rows)
		return result;
	if (resident->last.time < input->process->started_at)
		tt_readings_restart(&resident->readings);
	/* With no probe in the linker, nothing else tells of a dlopen(). */
	if (input->analysis->sample_only && resident->last.time &&
	    next->libraries > resident->last.libraries)
		input->process->loaded_at = TT_MAX(input->process->loaded_at, next->time);
	if (is_start)
		resident->first = *next;
	resident->last = *next;
	resident->failure = NULL;
	input->process->held_much |= next->rss_bytes >= LEAST_FOR_A_ROW;
	result = tt_readings_commit(&resident->readings, next->time, is_start,
				    next->time - TT_MIN(next->time, history));
	for (enum tt_resident_kind kind = 0; !result && kind < TT_RESIDENT_KIND_COUNT; kind++)
		result = tt_history_put_kind(input->process, kind, next->time,
					     resident->readings.resident[kind].last);
	return result;
}

static int put_total(const struct tt_input *input)
{
	const struct tt_resident_total_item *item = input->data;
	struct totals *totals = totals_of(input->analysis);

	if (totals->window != input->analysis->window_start)
		*totals = (struct totals){ .window = input->analysis->window_start,
					   .total.start_bytes = item->bytes };
	totals->total.peak_bytes = TT_MAX(totals->total.peak_bytes, item->bytes);
	totals->total.end_bytes = item->bytes;
	totals->total.swap_bytes = item->swap_bytes;
	totals->last = *item;
	return 0;
}

static int end(struct tt_process *process, enum tt_end why)
{
	struct resident *resident = resident_of(process);

	if (why != TT_END_EXIT)
		return 0;
	resident->gone_at =
		process->exited_at ?: TT_MAX(process->analysis->probed_until, UINT64_C(1));
	if (!was_read(process) || ++totals_of(process->analysis)->exits <= EXITS_IN_FULL)
		return 0;
	return tt_readings_fold(&resident->readings, resident->last.rss_bytes / 32);
}

/* The pages of these are there already, in a file or with another process. */
static bool is_paged_in(const struct tt_readings *readings, enum tt_resident_kind kind,
			uint64_t since, int64_t rise)
{
	return (kind == TT_RESIDENT_FILE || kind == TT_RESIDENT_SHARED ||
		kind == TT_RESIDENT_DEVICE) &&
	       tt_lazy_series_gain(&readings->mapped[kind], since) < rise / 2;
}

/* A large process has too few readings for a trend. The ledger's samples then vouch for one. */
static int64_t growth_of(const struct tt_readings *readings, enum tt_resident_kind kind,
			 const struct tt_ledger_row *row, struct tt_interval served)
{
	struct tt_interval settled = { row->end_ns - row->settled_ns, row->end_ns };
	const struct tt_lazy_series *trend = &readings->resident[kind];
	int64_t rise = tt_lazy_series_rise(trend, settled) ?: tt_lazy_series_rise(trend, served);
	int64_t gain = tt_lazy_series_gain(trend, settled.start_ns);
	int64_t vouched =
		row->lines[kind == TT_RESIDENT_SHARED ? TT_LINE_SHARED : TT_LINE_ANONYMOUS].rise;

	if (!rise && kind != TT_RESIDENT_FILE && kind != TT_RESIDENT_DEVICE && gain >= vouched / 4)
		rise = TT_MIN(gain, vouched);
	return rise < LEAST_GROWTH || is_paged_in(readings, kind, settled.start_ns, rise) ? 0
											  : rise;
}

static int64_t gain_of(const struct tt_tracked_row *row, enum tt_resident_kind kind, uint64_t since)
{
	return row->end.kind == kind && strcmp(row->name, TT_OTHER_ROWS)
		       ? tt_lazy_series_gain(&row->trend, since)
		       : 0;
}

/* A leak of files gives each a name of its own. */
static const char *name_growth(const struct tt_readings *readings, const struct tt_outlook *outlook,
			       uint64_t since, struct tt_report *report)
{
	const char *name = TT_OTHER_ROWS;
	char pattern[256];
	int64_t most = 0;
	size_t common;

	tt_map_each(const struct tt_tracked_row, row, &readings->rows)
		if (gain_of(row, outlook->kind, since) > most) {
			most = gain_of(row, outlook->kind, since);
			name = row->name;
		}
	common = strlen(name);
	tt_map_each(const struct tt_tracked_row, row, &readings->rows)
		while (gain_of(row, outlook->kind, since) > most / 2 &&
		       strncmp(name, row->name, common))
			common--;
	if (most >= (int64_t)outlook->growth_bytes / 2 || *name != '/' || !name[common])
		return tt_report_string(report, name);
	/* A serial number has leading digits in common. */
	while (common && name[common - 1] >= '0' && name[common - 1] <= '9')
		common--;
	snprintf(pattern, sizeof(pattern), "%.*s*", (int)TT_MIN(common, sizeof(pattern) - 2), name);
	return tt_report_string(report, pattern);
}

void tt_resident_fill_outlook(const struct tt_process *process, struct tt_interval served,
			      struct tt_ledger_row *row, struct tt_report *report)
{
	const struct resident *resident = resident_of(process);
	const struct tt_resident_item *last = &resident->last;
	struct tt_outlook *outlook = &row->outlook;
	int64_t rise = row->lines[TT_LINE_ANONYMOUS].rise;

	*outlook = (struct tt_outlook){ .name = "", .exited = process->exited };
	if (!was_read(process))
		return;
	for (enum tt_resident_kind kind = 0; kind < TT_RESIDENT_KIND_COUNT; kind++) {
		outlook->kind_growth[kind] = growth_of(&resident->readings, kind, row, served);
		if (outlook->kind_growth[kind] <= outlook->growth_bytes)
			continue;
		outlook->growth_bytes = outlook->kind_growth[kind];
		outlook->kind = kind;
	}
	if (report && outlook->growth_bytes)
		outlook->name = name_growth(&resident->readings, outlook,
					    row->end_ns - row->settled_ns, report);
	outlook->has_headroom = last->headroom_bytes != UINT64_MAX;
	outlook->headroom_bytes = outlook->has_headroom ? last->headroom_bytes : 0;
	outlook->host_binds = last->flags & TT_READING_HOST_BINDS;
	outlook->cgroup = outlook->host_binds ? 0 : last->cgroup;
	/* The pages of a file can be dropped, and so bring no limit nearer. */
	rise += (int64_t)outlook->kind_growth[TT_RESIDENT_SHARED];
	if (rise >= LEAST_GROWTH && row->settled_ns)
		outlook->bytes_per_second = (double)rise * TT_SECOND / (double)row->settled_ns;
}

static uint64_t weight(const struct tt_resident_row *row)
{
	return TT_MAX(row->start_bytes, row->end_bytes + row->swap_bytes + row->hugetlb_bytes);
}

/* Devices come first, to be kept. */
static int compare_weights(const void *left, const void *right)
{
	const struct tt_resident_row *a = left, *b = right;

	return TT_COMPARE(b->kind == TT_RESIDENT_DEVICE, a->kind == TT_RESIDENT_DEVICE)
		       ?: TT_COMPARE(weight(b), weight(a)) ?: strcmp(a->name, b->name);
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_resident_row *a = left, *b = right;

	return TT_COMPARE(a->pid, b->pid)
		       ?: TT_COMPARE(b->end_bytes, a->end_bytes)
		       ?: TT_COMPARE(a->kind, b->kind) ?: strcmp(a->name, b->name);
}

static struct tt_resident_row make_row(const struct tt_process *process,
				       const struct tt_tracked_row *tracked)
{
	const struct resident *resident = resident_of(process);
	const struct tt_resident_row_item *end = &tracked->end;
	struct tt_interval settled = { process->loaded_at, resident->last.time };
	bool is_in_total = resident->last.time >= totals_of(process->analysis)->last.time;
	int64_t rise = tt_lazy_series_rise(&tracked->trend, settled);

	return (struct tt_resident_row){
		.pid = process->pid,
		.kind = end->kind,
		.name = tracked->name,
		.deleted = end->deleted,
		.start_bytes = tracked->start_bytes,
		.end_bytes = end->sizes.resident,
		.unique_bytes = is_in_total ? end->sizes.unique : 0,
		.copied_bytes = end->sizes.copied,
		.swap_bytes = end->sizes.swap,
		.hugetlb_bytes = end->sizes.hugetlb,
		.mapped_bytes = end->sizes.mapped,
		.rise = is_paged_in(&resident->readings, end->kind, settled.start_ns, rise) ? 0
											    : rise,
	};
}

static void report_rows(const struct tt_process *process, struct tt_report *report)
{
	struct tt_resident_sum others[TT_RESIDENT_KIND_COUNT] = { 0 };
	TT_VECTOR(struct tt_resident_row) rows = { 0 };
	size_t listed = 0;

	tt_map_each(const struct tt_tracked_row, tracked, &resident_of(process)->readings.rows)
		tt_report_push(report, &rows, make_row(process, tracked));
	tt_vector_sort(&rows, compare_weights);
	tt_vector_each(row, &rows) {
		if (!weight(row) && !(row->kind == TT_RESIDENT_DEVICE && row->mapped_bytes))
			continue;
		if (!strcmp(row->name, TT_OTHER_ROWS) || listed++ >= MOST_LISTED_ROWS) {
			tt_resident_sum_add(&others[row->kind], row);
			continue;
		}
		row->name = tt_report_string(report, row->name);
		tt_report_add(report, resident, *row);
	}
	for (size_t kind = 0; kind < TT_RESIDENT_KIND_COUNT; kind++) {
		others[kind].row.kind = kind;
		others[kind].row.name = TT_OTHER_ROWS;
		if (others[kind].rows)
			tt_report_add(report, resident, others[kind].row);
	}
	tt_vector_clear(&rows);
}

static struct tt_resident_reading_row describe(const struct tt_process *process)
{
	const struct resident *resident = resident_of(process);
	const struct tt_resident_item *first = &resident->first, *last = &resident->last;
	const struct tt_analysis *analysis = process->analysis;
	uint64_t until =
		resident->gone_at
			?: TT_MAX(tt_stream_capture_end(analysis), analysis->levels.level.time);

	return (struct tt_resident_reading_row){
		.pid = process->pid,
		.start_ns = first->time,
		.end_ns = last->time,
		.age_ns = until - TT_MIN(until, last->time),
		.exited = process->exited,
		.start_rss_bytes = first->rss_bytes,
		.end_rss_bytes = last->rss_bytes,
		.swap_bytes = last->swap_bytes,
		.hugetlb_bytes = last->hugetlb_bytes,
		.start_threads = first->threads,
		.end_threads = last->threads,
		.limit_bytes = last->limit_bytes,
		.cgroup_bytes = last->cgroup_bytes,
	};
}

static void lower(struct tt_report *report, enum tt_status status, const struct tt_process *process,
		  const char *what, const char *why)
{
	char reason[256];

	snprintf(reason, sizeof(reason), "the memory of process %" PRIu32 " %s%s", process->pid,
		 what, why);
	tt_domain_lower(&report->domains[TT_DOMAIN_RESIDENT], status,
			tt_report_string(report, reason));
}

static void judge(const struct tt_process *process, const struct tt_resident_reading_row *row,
		  struct tt_report *report)
{
	const struct resident *resident = resident_of(process);
	uint32_t flags = resident->first.flags | resident->last.flags;
	char age[64];

	snprintf(age, sizeof(age), "%s before %s", tt_format_duration(row->age_ns).text,
		 process->exited ? "it exited" : "the end");
	if (resident->failure)
		lower(report, TT_PARTIAL, process, "was not read at the end: ", resident->failure);
	else if (process->exited || row->age_ns > OLD_READING)
		lower(report, TT_INFERRED, process, "was last read ", age);
	if (row->start_ns > resident->window + TT_SECOND && resident->first.time == row->end_ns)
		lower(report, TT_PARTIAL, process, "was read only once, ", "and not at the start");
	if (flags & TT_READING_CHANGED)
		lower(report, TT_INFERRED, process, "changed while it was read", "");
	if (flags & TT_READING_DEDUCED)
		lower(report, TT_INFERRED, process, "was placed in part by the kernel's totals, ",
		      "and not page by page");
}

/* Those that were gone before the window have nothing to say about it. */
static void report_process(const struct tt_process *process, struct tt_report *report)
{
	const struct resident *resident = resident_of(process);
	struct tt_resident_reading_row row = describe(process);

	if (was_read(process)) {
		report_rows(process, report);
		tt_report_add(report, resident_readings, row);
		judge(process, &row, report);
	} else if (resident->failure) {
		lower(report, TT_PARTIAL, process, "was not read: ", resident->failure);
	} else if (!process->exited || resident->gone_at >= process->analysis->window_start) {
		lower(report, TT_PARTIAL, process, "was not read",
		      process->exited ? " before it exited" : "");
	}
}

static void report_totals(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *domain = &report->domains[TT_DOMAIN_RESIDENT];
	const struct totals *totals = totals_of(analysis);

	tt_vector_sort(&report->resident, compare_rows);
	if (!report->resident_readings.count)
		tt_domain_lower(domain, TT_UNAVAILABLE,
				domain->reason ?: "the memory of no process was read");
	if (totals->window != analysis->window_start)
		return;
	report->resident_total = totals->total;
	if (totals->last.without_frames && report->resident_readings.count > 1)
		tt_domain_lower(domain, TT_INFERRED,
				"without CAP_SYS_ADMIN, shared pages are told by their files and "
				"addresses, so the total may be low");
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	const struct resident *resident = resident_of(process);

	metrics->has_kinds = was_read(process) && !resident->failure;
	metrics->swap_bytes = resident->last.swap_bytes;
	tt_map_each(const struct tt_tracked_row, row, &resident->readings.rows)
		metrics->kind_bytes[row->end.kind] += row->end.sizes.resident;
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_readings_clear(&resident_of(process)->readings);
}

const struct tt_reducer tt_resident_reducer = {
	.items[TT_ITEM_RESIDENT] = put_reading,
	.items[TT_ITEM_RESIDENT_ROW] = put_row,
	.items[TT_ITEM_RESIDENT_TOTAL] = put_total,
	.end = end,
	.report_process = report_process,
	.report = report_totals,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
