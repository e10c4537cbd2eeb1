/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The processes that were traced, as text: in a line or two, and in a table if there are several.
 */
#include "base/text.h"
#include "output/text/cells.h"
#include "output/text/first_screen.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 40

static struct tt_call_site_text format_end(const struct tt_process_row *process)
{
	const struct tt_command_outcome *outcome = &process->outcome;
	struct tt_call_site_text end = { "" };

	if (outcome->signal)
		snprintf(end.text, sizeof(end.text), "killed by signal %d (%s)", outcome->signal,
			 strsignal(outcome->signal));
	else if (outcome->ended)
		snprintf(end.text, sizeof(end.text), "exited with status %d", outcome->exit_status);
	else if (process->exited)
		snprintf(end.text, sizeof(end.text), "exited");
	return end;
}

/* To be freed; NULL if it has none. */
static char *list_packs(struct tt_page *page, const struct tt_process_row *process)
{
	char *packs = NULL;

	tt_vector_each(pack, &process->packs)
		tt_page_join(page, &packs, *pack);
	return packs;
}

/* Where nothing is probed, a process has no packs even if its runtime is known. */
static void print_process(struct tt_page *page, const struct tt_report *report, const char *label,
			  const struct tt_process_row *process, size_t others)
{
	tt_autofree char *packs = list_packs(page, process);
	const char *runtime = packs ?: report->sampling.only ? "" : "no known runtime";
	char rest[sizeof(struct tt_call_site_text) + 64] = "";

	if (process->outcome.signal || (!others && *format_end(process).text))
		tt_text_append(rest, "; %s", format_end(process).text);
	if (others)
		tt_text_append(rest, ", and %zu more", others);
	tt_page_item(page, process->outcome.signal ? TT_STYLE_ALARM : TT_STYLE_PLAIN, label,
		     "%s (pid %u)%s%s%s", process->name, process->pid, *runtime ? " with " : "",
		     runtime, rest);
}

static uint64_t time_in(const struct tt_report *report, uint32_t pid, enum tt_time_state state)
{
	uint64_t ns = 0;

	tt_vector_each(row, &report->time)
		ns += row->pid == pid ? row->ns[state] : 0;
	return ns;
}

/* The first with a runtime, so that neither a launcher nor a script's children hide it. */
static const struct tt_process_row *foremost_process(const struct tt_report *report)
{
	const struct tt_process_row *busiest = report->processes.items;
	uint64_t most_ns = 0;

	tt_vector_each(process, &report->processes)
		if (process->packs.count)
			return process;
	tt_vector_each(process, &report->processes) {
		uint64_t ns = time_in(report, process->pid, TT_STATE_RUNNING);

		if (ns > most_ns) {
			most_ns = ns;
			busiest = process;
		}
	}
	return busiest;
}

void tt_write_processes(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_process_row *foremost = foremost_process(report), *killed = NULL;
	size_t count = report->processes.count, kills = 0;

	if (!count)
		return;
	print_process(page, report, count > 1 ? "Processes " : "Process   ", foremost, count - 1);
	tt_vector_each(process, &report->processes)
		if (process != foremost && process->outcome.signal && !kills++)
			killed = process;
	if (killed)
		print_process(page, report, "Killed    ", killed, kills - 1);
}

static void add_process(struct tt_table *table, const struct tt_report *report,
			const struct tt_process_row *process)
{
	tt_autofree char *packs = list_packs(table->page, process);
	uint64_t running_ns = time_in(report, process->pid, TT_STATE_RUNNING);
	uint64_t waiting_ns = time_in(report, process->pid, TT_STATE_RUNNABLE) +
			      time_in(report, process->pid, TT_STATE_THROTTLED);
	struct tt_figure rss = { "" };

	tt_vector_each(row, &report->ledger)
		if (row->pid == process->pid && row->lines[TT_LINE_RSS].basis)
			rss = tt_format_bytes(row->lines[TT_LINE_RSS].end);
	tt_table_cell(table, TT_COLUMN_NUMBER, "pid", "%u", process->pid);
	tt_table_name(table, "name", process->name);
	tt_table_name(table, "runtime", packs ?: "");
	tt_table_number(table, "running", tt_format_any_time(running_ns).text);
	tt_table_number(table, "CPU wait", tt_format_any_time(waiting_ns).text);
	tt_table_number(table, "RSS", rss.text);
	tt_table_name(table, "end", format_end(process).text);
}

/* Those with a runtime come first, so that a script's many small children cannot hide them. */
void tt_section_processes(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Processes", SHOWN_ROWS);

	if (report->processes.count < 2)
		return;
	tt_vector_each(process, &report->processes)
		if (process->packs.count && tt_table_begin_row(&table))
			add_process(&table, report, process);
	tt_vector_each(process, &report->processes)
		if (!process->packs.count && tt_table_begin_row(&table))
			add_process(&table, report, process);
	tt_table_print(&table);
}
