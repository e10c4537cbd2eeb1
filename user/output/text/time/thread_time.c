/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The time of each thread by state and by use, and the CPUs that it was allowed, as text. */
#include <ctype.h>
#include <math.h>

#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 16
#define SHOWN_NAMES 6
#define MOST_GROUPS 256
#define NEGLIGIBLE 100 /* a hundredth */
#define ALIKE 0.15     /* how far the shares of a state may differ in one row */

/* Threads with one name, but for a number at its end, that spent their time alike. */
struct group {
	const struct tt_time_row *first;
	uint64_t threads, ns[TT_STATE_COUNT], use_ns[TT_USE_COUNT];
	bool several_processes;
};

typedef TT_VECTOR(struct group) groups_t;

static uint64_t sum_of(const uint64_t ns[TT_STATE_COUNT])
{
	uint64_t sum = 0;

	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		sum += ns[state];
	return sum;
}

static size_t stem_length(const char *name)
{
	size_t length = strlen(name);

	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	return length;
}

static bool are_near(uint64_t part, uint64_t whole, uint64_t other_part, uint64_t other_whole)
{
	return fabs((double)part / (double)(whole ?: 1) -
		    (double)other_part / (double)(other_whole ?: 1)) <= ALIKE;
}

static uint64_t pool_ns(const struct tt_time_row *row)
{
	return row->use_ns[TT_USE_POOL] + row->use_ns[TT_USE_SPIN];
}

static bool are_alike(const struct tt_time_row *a, const struct tt_time_row *b)
{
	size_t stem = stem_length(a->name);

	if (stem != stem_length(b->name) || strncmp(a->name, b->name, stem) ||
	    (a->tid == a->pid) != (b->tid == b->pid))
		return false;
	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		if (!are_near(a->ns[state], sum_of(a->ns), b->ns[state], sum_of(b->ns)))
			return false;
	return (pool_ns(a) > a->ns[TT_STATE_RUNNING] / 2) ==
	       (pool_ns(b) > b->ns[TT_STATE_RUNNING] / 2);
}

static bool is_idle(const struct tt_time_row *row)
{
	return sum_of(row->ns) - TT_MIN(row->idle_ns, sum_of(row->ns)) <=
	       sum_of(row->ns) / NEGLIGIBLE;
}

/* Only the latest groups are tried, which bounds the time that thousands of threads take. */
static struct group *group_of(groups_t *groups, const struct tt_time_row *row)
{
	for (size_t index = groups->count - TT_MIN(groups->count, MOST_GROUPS);
	     index < groups->count; index++)
		if (are_alike(groups->items[index].first, row))
			return &groups->items[index];
	return tt_vector_push(groups, (struct group){ .first = row }) ? NULL
								      : tt_vector_last(groups);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return TT_COMPARE(sum_of(b->ns) - b->ns[TT_STATE_BLOCKED],
			  sum_of(a->ns) - a->ns[TT_STATE_BLOCKED])
		       ?: TT_COMPARE(a->first, b->first);
}

static groups_t group_busy_threads(struct tt_page *page, const struct tt_report *report)
{
	groups_t groups = { 0 };

	tt_vector_each(row, &report->time) {
		struct group *group = is_idle(row) ? NULL : group_of(&groups, row);

		page->out_of_memory |= !group && !is_idle(row);
		if (!group)
			continue;
		group->threads += row->threads;
		group->several_processes |= row->pid != group->first->pid;
		for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
			group->ns[state] += row->ns[state];
		for (enum tt_use use = 0; use < TT_USE_COUNT; use++)
			group->use_ns[use <= TT_USE_COMPILE ? use : TT_USE_OTHER] +=
				row->use_ns[use];
	}
	tt_vector_sort(&groups, compare_groups);
	return groups;
}

static void add_names(struct tt_table *table, const struct group *group)
{
	const struct tt_time_row *first = group->first;

	tt_table_cell(table, TT_COLUMN_NAME, "name", "%s%s", first->name,
		      first->tid == first->pid ? " (main)" : "");
	if (group->threads == 1 && first->tid)
		tt_table_cell(table, TT_COLUMN_NUMBER, "thread", "%u", first->tid);
	else
		tt_table_cell(table, TT_COLUMN_NUMBER, "thread", "%s alike",
			      tt_format_count(group->threads).text);
}

static void print_idle_threads(struct tt_page *page, const struct tt_report *report)
{
	const char *names[SHOWN_NAMES];
	tt_autofree char *list = NULL;
	size_t count = 0;
	uint64_t threads = 0;
	bool more = false;

	tt_vector_each(row, &report->time) {
		bool known = !is_idle(row);

		threads += is_idle(row) ? row->threads : 0;
		for (size_t index = 0; index < count && !known; index++)
			known = !strncmp(names[index], row->name, stem_length(row->name));
		more |= !known && count == SHOWN_NAMES;
		if (!known && count < SHOWN_NAMES)
			tt_page_join(page, &list, names[count++] = row->name);
	}
	if (threads)
		tt_page_item(page, TT_STYLE_FAINT, "  ", "%s %s thread%s: %s%s",
			     tt_format_count(threads).text,
			     tt_hangs_at(report, NULL) ? "sleeping" : "idle", tt_plural(threads),
			     list ?: "", more ? " and others" : "");
}

static bool is_estimate(const struct tt_report *report, enum tt_time_state state)
{
	return state == TT_STATE_SYNC ||
	       (state == TT_STATE_GIL && report->domains[TT_DOMAIN_TIME].status == TT_INFERRED);
}

void tt_section_thread_states(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = { .page = page, .most_rows = SHOWN_ROWS };
	groups_t groups = group_busy_threads(page, report);

	if (groups.count)
		tt_page_heading(page, "Threads, by state (shares of the row's time)");
	else if (report->time.count)
		tt_page_heading(page, "Threads, by state");
	tt_table_each(&table, group, &groups) {
		uint64_t all_ns = sum_of(group->ns);

		add_names(&table, group);
		tt_table_time(&table, "time", all_ns);
		for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
			tt_table_cell(&table, TT_COLUMN_NUMBER, tt_state_names[state], "%s%s",
				      group->ns[state] && is_estimate(report, state) ? "~" : "",
				      group->ns[state]
					      ? tt_format_share(group->ns[state], all_ns).text
					      : "");
		tt_table_pids(&table, report, group->several_processes ? 0 : group->first->pid);
	}
	tt_table_print(&table);
	print_idle_threads(page, report);
	tt_vector_clear(&groups);
}

/* That of a share of one half, which is the largest. */
static double error_points(const struct tt_report *report, uint64_t running_ns)
{
	double grain = (double)report->sampling.period_ns;
	struct tt_estimate half = { .variance = grain * (double)running_ns / 4, .grain = grain };

	return fmin(ceil(100.0 * (double)tt_estimate_error(&half) / (double)running_ns), 100);
}

void tt_section_thread_uses(struct tt_page *page, const struct tt_report *report)
{
	static const char *const titles[TT_USE_COUNT] = {
		[TT_USE_OP] = "in ops",	      [TT_USE_POOL] = "pool work",
		[TT_USE_SPIN] = "spinning",   [TT_USE_MODEL] = "between ops",
		[TT_USE_COMPILE] = "compile", [TT_USE_OTHER] = "other",
	};
	struct tt_table table = tt_table_on(
		page, "Work and spinning (~ sampled shares of the row's running time)", SHOWN_ROWS);
	groups_t groups = { 0 };
	bool telling = false;

	tt_vector_each(row, &report->time)
		telling |= row->use_ns[TT_USE_OP] || pool_ns(row);
	if (telling)
		groups = group_busy_threads(page, report);
	tt_vector_each(group, &groups) {
		uint64_t running_ns = group->ns[TT_STATE_RUNNING];
		double points = running_ns ? error_points(report, running_ns) : 100;

		if (points >= 100 || !tt_table_begin_row(&table))
			continue;
		add_names(&table, group);
		tt_table_time(&table, "running", running_ns);
		for (enum tt_use use = 0; use < TT_USE_COUNT; use++) {
			double percent = 100.0 * (double)group->use_ns[use] / (double)running_ns;

			tt_table_cell(&table, TT_COLUMN_NUMBER, titles[use],
				      percent < 0.5 ? "%.0s" : "%s",
				      tt_format_real("~%.0f%%", percent).text);
		}
		tt_table_number(&table, "error",
				points < TT_VAGUE_POINTS ? tt_format_real("+-%.0f", points).text
							 : TT_FEW_SAMPLES);
	}
	tt_table_print(&table);
	tt_vector_clear(&groups);
}

static bool shares_limits(const struct tt_report *report, const struct tt_cpu_row *row)
{
	for (const struct tt_cpu_row *other = report->cpus.items; other < row; other++)
		if (other->cgroup == row->cgroup && other->cpu_set == row->cpu_set)
			return true;
	return false;
}

void tt_section_cpus(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "CPU quotas", SHOWN_ROWS);

	tt_vector_each(row, &report->cpus) {
		if (!row->quota_cpus || shares_limits(report, row) || !tt_table_begin_row(&table))
			continue;
		tt_table_number(&table, "quota", tt_format_real("%.3g CPUs", row->quota_cpus).text);
		tt_table_count(&table, "CPUs to run on", row->cpus);
		tt_table_count(&table, "periods", row->periods);
		tt_table_number(&table, "throttled, of the periods",
				tt_format_share(row->throttled_periods, row->periods).text);
		tt_table_pid(&table, report, row->pid);
	}
	tt_table_print(&table);
}
