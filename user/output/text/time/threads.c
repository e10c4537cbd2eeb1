/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What had not moved at the end, as text. */
#include "output/text/cells.h"
#include "output/text/first_screen.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 16

/* By its threads alone, such a rank looks idle. */
static bool awaits_a_rank(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(finding, &report->findings)
		if (finding->pid == pid && !strcmp(finding->kind, "skipped_collective"))
			return true;
	return false;
}

/* @thread is the one that says most of its process. */
static void print_silence(struct tt_page *page, const struct tt_report *report, const char *label,
			  const struct tt_thread_row *thread, const char *others)
{
	static const char *const verdicts[] = {
		[TT_ACTIVITY_LOCKED] = "every thread waits for a lock or a condition",
		[TT_ACTIVITY_IDLE] = "it is idle",
		[TT_ACTIVITY_CONTENDING] = "a thread waits for a lock that is held",
		[TT_ACTIVITY_BLOCKED] = "it is blocked",
		[TT_ACTIVITY_BUSY] = "it is busy",
		[TT_ACTIVITY_WAITING] = "it waits for a device",
		[TT_ACTIVITY_STOPPED] = "it is stopped",
	};
	enum tt_activity activity = thread->activity;
	bool awaits = activity <= TT_ACTIVITY_IDLE && awaits_a_rank(report, thread->pid);
	bool calm = (activity == TT_ACTIVITY_IDLE && !awaits) || thread->progress;
	const char *where = "";

	if (activity == TT_ACTIVITY_BUSY)
		where = *thread->op ? thread->op : "code that has no probes";
	if (activity == TT_ACTIVITY_BLOCKED)
		where = *thread->op ? thread->op : thread->system_call;
	tt_page_item(page, calm ? TT_STYLE_PLAIN : TT_STYLE_CAUTION, label,
		     "pid %u hit no probe for %s%s: %s%s%s%s%s", thread->pid,
		     tt_format_duration(thread->silent_ns).text,
		     report->budget.ends_without_ops ? ", with its ops shed" : "",
		     awaits ? "it waits in a collective" : verdicts[activity], *where ? " in " : "",
		     where, thread->progress ? ", which is at work" : "", others);
}

static bool ends_process(const struct tt_report *report, const struct tt_thread_row *thread)
{
	return thread == tt_vector_last(&report->threads) || thread[1].pid != thread->pid;
}

static size_t count_silent(const struct tt_report *report)
{
	size_t count = 0;

	tt_vector_each(thread, &report->threads)
		count += ends_process(report, thread);
	return count;
}

/* The thread that says most of the process that *@next is of. Moves on to the next process. */
static const struct tt_thread_row *take_foremost(const struct tt_report *report, size_t *next)
{
	const struct tt_thread_row *foremost = &report->threads.items[*next], *thread;

	do {
		thread = &report->threads.items[(*next)++];
		if (thread->activity > foremost->activity)
			foremost = thread;
	} while (!ends_process(report, thread));
	return foremost;
}

/* An idle parent must not hide a worker whose threads all wait for each other. */
static int concern_of(const struct tt_thread_row *foremost)
{
	return foremost->activity == TT_ACTIVITY_IDLE ? -1 : (int)foremost->activity;
}

void tt_write_silence(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_thread_row *foremost = NULL;
	size_t count = count_silent(report);
	char others[64] = "";

	for (size_t next = 0; next < report->threads.count;) {
		const struct tt_thread_row *thread = take_foremost(report, &next);

		if (!foremost || concern_of(thread) > concern_of(foremost))
			foremost = thread;
	}
	if (count > 1)
		snprintf(others, sizeof(others), "; %zu more below", count - 1);
	if (foremost)
		print_silence(page, report, "Silent    ", foremost, others);
}

void tt_section_silence(struct tt_page *page, const struct tt_report *report)
{
	size_t count = count_silent(report), next = 0;

	if (count < 2)
		return;
	tt_page_heading(page, "Silent at the end");
	for (size_t shown = 0; shown < TT_MIN(count, SHOWN_ROWS); shown++)
		print_silence(page, report, "  ", take_foremost(report, &next), "");
	tt_page_more(page, SHOWN_ROWS, count);
}

void tt_section_open_waits(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Still waiting at the end", SHOWN_ROWS);

	tt_table_each(&table, wait, &report->open_waits) {
		tt_table_cell(&table, TT_COLUMN_NUMBER, "thread", "%u", wait->tid);
		tt_table_word(&table, "in a", wait->enqueue ? "blocking enqueue" : "sync");
		tt_table_time(&table, "for", tt_report_age(report, wait->start_ns));
		tt_table_word(&table, "device",
			      wait->progress ? tt_device_progress_names[wait->progress] : "");
		tt_table_name(&table, "op", wait->op);
		tt_table_name(&table, "site", tt_stack_text(wait->stack).text);
		tt_table_pid(&table, report, wait->pid);
	}
	tt_table_print(&table);
}

static void add_thread(struct tt_table *table, const struct tt_report *report,
		       const struct tt_thread_row *thread)
{
	tt_table_cell(table, TT_COLUMN_NUMBER, "thread", "%u", thread->tid);
	tt_table_name(table, "name", thread->name);
	tt_table_word(table, "state", thread->state);
	tt_table_name(table, "in", *thread->system_call ? thread->system_call : thread->channel);
	tt_table_name(table, "sync", thread->sync);
	tt_table_name(table, "site", tt_stack_text(thread->stack).text);
	tt_table_pid(table, report, thread->pid);
}

static bool is_held_up(const struct tt_thread_row *thread)
{
	return *thread->sync || thread->at_lock;
}

/* Those that are held up come first, so that a pool of sleeping workers cannot hide them. */
void tt_section_threads(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Where the threads stand", SHOWN_ROWS);

	tt_vector_each(thread, &report->threads)
		if (is_held_up(thread) && tt_table_begin_row(&table))
			add_thread(&table, report, thread);
	tt_vector_each(thread, &report->threads)
		if (!is_held_up(thread) && tt_table_begin_row(&table))
			add_thread(&table, report, thread);
	tt_table_print(&table);
}
