/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/time/cpu_shortage.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"

/* Shares of the time in which the threads ran, or waited for that one cause. */
#define THROTTLED 0.1
#define CROWDED 0.25
#define STARVED 0.27 /* one busy process more than there are CPUs takes a third, on two */

#define TOO_MANY_ANYWAY 2 /* busy threads for each CPU: more are told beside any other load */

#define LEAST_THROTTLED_PERIODS 3
#define LEAST_LOSS (200 * TT_MILLISECOND)
#define LEAST_LOSS_OF_WINDOW 0.1
#define BUSY 0.2     /* of what the busiest thread of the group wanted */
#define POLLING 0.02 /* of what it ran: one that wakes only to poll also waits long in a crowd */

struct judge {
	const struct tt_report *report;
	bool by_quota;
	bool *throttled; /* for each row of cpus */
	bool *member;	 /* of the group whose turn it is, likewise */
};

static uint64_t less(uint64_t a, uint64_t b)
{
	return a - TT_MIN(a, b);
}

/* False unless @first is the first of its group. */
static bool gather(const struct judge *judge, const struct tt_cpu_row *first)
{
	const struct tt_cpu_row *rows = judge->report->cpus.items;

	for (size_t i = 0; i < judge->report->cpus.count; i++) {
		if (judge->by_quota)
			judge->member[i] =
				rows[i].quota_cpus > 0 && rows[i].cgroup == first->cgroup;
		else
			judge->member[i] =
				!judge->throttled[i] && rows[i].cpu_set == first->cpu_set;
		if (judge->member[i] && &rows[i] < first)
			return false;
	}
	return judge->member[first - rows];
}

struct busiest {
	uint64_t wanted_ns, running_ns;
};

struct passing {
	uint64_t threads, running_ns, wanted_ns;
};

/* Threads that came and went count as no more than ran at once. */
static size_t count_passing(const struct judge *judge, const struct tt_cpu_group *group,
			    const struct passing *passing)
{
	uint64_t span_ns =
		judge->by_quota ? group->span_ns : passing->running_ns / group->limits->cpus;

	return TT_MIN(passing->threads, (passing->wanted_ns + span_ns / 2) / TT_MAX(span_ns, 1));
}

static uint64_t add_process(const struct judge *judge, struct tt_cpu_group *group, uint32_t pid,
			    struct busiest busiest, struct passing *passing)
{
	uint64_t waiting_ns = 0;
	bool any_busy = false;

	tt_vector_each(row, &judge->report->time) {
		bool busy =
			tt_share(tt_wanted_ns(row), busiest.wanted_ns) >= BUSY &&
			(double)row->ns[TT_STATE_RUNNING] >= POLLING * (double)busiest.running_ns;

		if (row->pid != pid)
			continue;
		group->running_ns += row->ns[TT_STATE_RUNNING];
		group->spinning_ns += row->use_ns[TT_USE_SPIN];
		waiting_ns += row->ns[TT_STATE_RUNNABLE] +
			      (judge->by_quota ? row->ns[TT_STATE_THROTTLED] : 0);
		any_busy |= busy;
		if (row->tid && !row->exited) {
			group->busy_threads += busy;
		} else if (busy) {
			passing->threads += TT_MAX(row->threads, 1);
			passing->running_ns += row->ns[TT_STATE_RUNNING];
			passing->wanted_ns += tt_wanted_ns(row);
		}
	}
	group->waiting_ns += waiting_ns;
	group->busy_processes += any_busy;
	return waiting_ns;
}

static struct busiest busiest_thread(const struct judge *judge)
{
	const struct tt_report *report = judge->report;
	struct busiest busiest = { 0 };

	tt_vector_each(cpu, &report->cpus) {
		if (!judge->member[cpu - report->cpus.items])
			continue;
		tt_vector_each(row, &report->time) {
			uint64_t wanted_ns = tt_wanted_ns(row) / TT_MAX(row->threads, 1);

			if (row->pid == cpu->pid && wanted_ns > busiest.wanted_ns)
				busiest = (struct busiest){ wanted_ns,
							    row->ns[TT_STATE_RUNNING] /
								    TT_MAX(row->threads, 1) };
		}
	}
	return busiest;
}

static struct tt_cpu_group add_up(const struct judge *judge, const struct tt_cpu_row *first)
{
	const struct tt_report *report = judge->report;
	struct busiest busiest = busiest_thread(judge);
	uint64_t longest = 0;
	struct tt_cpu_group group = { .limits = first };
	struct passing passing = { 0 };

	tt_vector_each(cpu, &report->cpus) {
		uint64_t waiting_ns;

		if (!judge->member[cpu - report->cpus.items])
			continue;
		waiting_ns = add_process(judge, &group, cpu->pid, busiest, &passing);
		group.span_ns = TT_MAX(group.span_ns, tt_watched_ns(report, cpu->pid));
		if (waiting_ns > longest) {
			longest = waiting_ns;
			group.limits = cpu;
		}
	}
	group.busy_threads += count_passing(judge, &group, &passing);
	return group;
}

static bool is_felt(const struct tt_cpu_group *group, uint64_t lost_ns, double least)
{
	return lost_ns >= LEAST_LOSS && tt_share(lost_ns, group->span_ns) >= LEAST_LOSS_OF_WINDOW &&
	       tt_share(lost_ns, group->running_ns + lost_ns) >= least;
}

/* The cgroup's counter may be that of other processes in it, so these must have waited too. */
static enum tt_shortage judge_quota(struct tt_cpu_group *group)
{
	group->lost_ns = TT_MIN(group->limits->throttled_ns, group->waiting_ns);
	return group->limits->throttled_periods >= LEAST_THROTTLED_PERIODS &&
			       is_felt(group, group->lost_ns, THROTTLED)
		       ? TT_SHORTAGE_QUOTA
		       : TT_SHORTAGE_NONE;
}

/*
 * While no more threads want to run than there are CPUs, each second that one waits is a second
 * that another process runs. So waiting beyond all that others ran proves too many threads, even if
 * they come in bursts, and threads that only take turns prove nothing however many they are.
 */
static enum tt_shortage judge_cpus(struct tt_cpu_group *group, enum tt_shortage wanted)
{
	const struct tt_cpu_row *limits = group->limits;
	double scale = limits->span_ns ? (double)group->span_ns / (double)limits->span_ns : 0;
	uint64_t used = less(limits->cpus * group->span_ns, (double)limits->idle_ns * scale);
	uint64_t foreign = less(used, group->running_ns);
	uint64_t own = less(group->waiting_ns, foreign);
	bool crowded = group->busy_threads > limits->cpus && is_felt(group, own, CROWDED);
	bool overcrowded = crowded && group->busy_threads > TOO_MANY_ANYWAY * (size_t)limits->cpus;

	group->others_ns = less(foreign, (double)limits->tracer_ns * scale);
	group->lost_ns =
		TT_MIN(less(group->waiting_ns, foreign - group->others_ns), group->others_ns);
	if (is_felt(group, group->lost_ns, STARVED) &&
	    (!crowded || group->others_ns > group->running_ns) &&
	    !(overcrowded && wanted == TT_SHORTAGE_OWN_THREADS))
		return TT_SHORTAGE_OTHERS;
	group->lost_ns = own;
	return crowded ? TT_SHORTAGE_OWN_THREADS : TT_SHORTAGE_NONE;
}

/*
 * A thread mostly waits for a CPU where it has just woken, so that counts only if none was seen to
 * run. A pool's threads do not show who gave them their work.
 */
static uint64_t weigh_work(const struct tt_site_evidence *site, const void *unused)
{
	uint64_t weight = site->running_ns + site->queued_ns / 1000;

	(void)unused;
	return site->task == TT_TASK_POOL ? weight / 1000 : weight;
}

static int tell_of(const struct tt_report *report, struct tt_check *check,
		   struct tt_cpu_group *group, tt_cpu_group_fn *tell)
{
	struct tt_finding_row finding = {
		.pid = group->limits->pid,
		.lost = tt_share(group->lost_ns, group->running_ns + group->waiting_ns),
	};
	size_t others = less(group->busy_processes, 1);

	tt_vector_each(process, &report->process_evidence) {
		const struct tt_site_evidence *site =
			process->pid == finding.pid ? tt_heaviest_site(process, weigh_work, NULL)
						    : NULL;

		if (site)
			finding.stack = site->stack;
	}
	snprintf(group->subject, sizeof(group->subject),
		 others ? "process %" PRIu32 " and %zu other%s" : "process %" PRIu32, finding.pid,
		 others, tt_plural(others));
	return tell(group, finding, check);
}

static int judge_groups(const struct judge *judge, struct tt_check *check, enum tt_shortage wanted,
			tt_cpu_group_fn *tell)
{
	const struct tt_report *report = judge->report;

	tt_vector_each(first, &report->cpus) {
		struct tt_cpu_group group;
		enum tt_shortage cause;

		if (!gather(judge, first))
			continue;
		group = add_up(judge, first);
		cause = judge->by_quota ? judge_quota(&group) : judge_cpus(&group, wanted);
		for (size_t i = 0; cause == TT_SHORTAGE_QUOTA && i < report->cpus.count; i++)
			judge->throttled[i] |= judge->member[i];
		if (cause == wanted && tell_of(report, check, &group, tell))
			return -ENOMEM;
	}
	return 0;
}

int tt_find_cpu_shortage(const struct tt_report *report, struct tt_check *check,
			 enum tt_shortage cause, tt_cpu_group_fn *tell)
{
	tt_autofree bool *marks = calloc(2 * report->cpus.count + 1, sizeof(*marks));
	struct judge judge = { .report = report, .by_quota = true, .throttled = marks };

	if (!marks)
		return -ENOMEM;
	if (!tt_is_sampled(report, check))
		return 0;
	if (!report->cpus.count)
		check->unchecked = "the limits on CPUs were not read";
	judge.member = marks + report->cpus.count;
	if (judge_groups(&judge, check, cause, tell))
		return -ENOMEM;
	judge.by_quota = false;
	return judge_groups(&judge, check, cause, tell);
}
