/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds a rank that stands in a collective to which another does not come. A job that hangs fires
 * no probe, so this goes by where the threads were sampled, and by which processes are connected.
 * Probes add the ranks' numbers, and how long a collective usually takes.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "findings/sampled.h"
#include "model/ops/collectives.h"

#define ROLE(name) TT_BIT(TT_ROLE_##name)

/* A peer that sleeps by a timer, works, or is not traced, may yet come by itself. */
#define FOR_A_SLEEPER (2500 * TT_MILLISECOND)
#define FOR_A_WORKER (30 * TT_SECOND)
#define TIMES_THE_LONGEST 4 /* of the like collectives of its process that ended */
#define AT_WORK 0.03	    /* of its time on a CPU */

/* What a peer does while a rank waits. The last of these among the peers decides. */
enum activity {
	UNTRACED,
	WAITING, /* in the same collective, by all signs */
	APART,	 /* in one of the same name, at another line */
	ELSEWHERE,
	IDLE,
	SLEEPING,
	WORKING,
	LOADING,
};

struct rank {
	uint32_t pid;
	const struct tt_thread_evidence *thread; /* that speaks for it */
	const char *collective;			 /* in which that waits; or NULL */
	const struct tt_open_collective_row *open;
	bool receives; /* only, which may be how it waits for work */
};

static bool has_python(const struct tt_thread_evidence *thread)
{
	const struct tt_frame *site = tt_stack_call_site(thread->stack);

	return site && site->python;
}

static const struct tt_frame *outermost_exchange(struct tt_stack stack)
{
	for (size_t depth = stack.count; depth--;)
		if (TT_BIT(stack.frames[depth].role) & (ROLE(COLLECTIVE) | ROLE(RECEIVE)))
			return &stack.frames[depth];
	return NULL;
}

/* The backend's own thread that stands in a collective of @pid. */
static const struct tt_thread_evidence *backend_of(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(thread, &report->thread_evidence)
		if (thread->pid == pid && thread->still_ns >= TT_HUNG_NS / 2 &&
		    outermost_exchange(thread->stack) &&
		    !tt_stack_find_role(thread->stack, ROLE(SYNC)))
			return thread;
	return NULL;
}

static const char *last_word(const char *function)
{
	const char *colon = strrchr(function, ':');

	return colon ? colon + 1 : function;
}

/* A wait for a handle shows no more than that, so the backend's thread tells what it is for. */
static bool read_wait(const struct tt_report *report, const struct tt_thread_evidence *thread,
		      struct rank *rank)
{
	const struct tt_thread_evidence *backend = backend_of(report, thread->pid);
	const struct tt_frame *call = outermost_exchange(thread->stack), *kind;

	if (!thread->still_ns || !tt_stack_find_role(thread->stack, ROLE(SYNC)) ||
	    (!call && !backend))
		return false;
	kind = tt_stack_find_role(thread->stack, ROLE(COLLECTIVE) | ROLE(RECEIVE));
	if (backend && !(kind && kind->role == TT_ROLE_COLLECTIVE) && (!kind || kind->python))
		kind = tt_stack_find_role(backend->stack, ROLE(COLLECTIVE) | ROLE(RECEIVE));
	*rank = (struct rank){
		.pid = thread->pid,
		.thread = thread,
		.collective = last_word((call ?: outermost_exchange(backend->stack))->function),
		.receives = kind->role == TT_ROLE_RECEIVE &&
			    !tt_stack_find_role(thread->stack, ROLE(MODEL) | ROLE(REQUEST)),
	};
	tt_vector_each(open, &report->open_collectives)
		if (open->pid == thread->pid && open->tid == thread->tid &&
		    (!rank->open || !strcmp(open->name, rank->collective)))
			rank->open = open;
	if (rank->open && !(call && call->python))
		rank->collective = rank->open->name;
	return true;
}

/* How well a thread that is in no collective stands for its process. */
static int weight_of(const struct tt_report *report, const struct tt_thread_evidence *thread)
{
	bool joins = thread->flags & TT_SAMPLE_FUTEX && !thread->calls_model;

	tt_vector_each(row, &report->ranks)
		if (row->pid == thread->pid && row->tid == thread->tid)
			return 8;
	return 4 * has_python(thread) + 2 * !joins + (thread->tid == thread->pid);
}

/* A forked child has its parent's connections, but not the threads that serve them. */
static bool read_rank(const struct tt_report *report, uint32_t pid, struct rank *rank)
{
	const struct tt_thread_evidence *best = NULL;
	bool member = false;

	*rank = (struct rank){ .pid = pid };
	tt_vector_each(thread, &report->thread_evidence) {
		struct rank waiter;

		if (thread->pid != pid)
			continue;
		member |= !!tt_stack_find_role(thread->stack, ROLE(RANK));
		if (read_wait(report, thread, &waiter) &&
		    (!rank->thread || rank->receives > waiter.receives ||
		     (rank->receives == waiter.receives &&
		      rank->thread->still_ns < thread->still_ns)))
			*rank = waiter;
		if (thread->stack.count &&
		    (!best || weight_of(report, thread) > weight_of(report, best)))
			best = thread;
	}
	rank->thread = rank->thread ?: best;
	return rank->thread && (member || rank->collective);
}

/* A thread that only wakes now and then seems to work if it must wait for a CPU. */
static bool really_works(const struct tt_report *report, const struct tt_thread_evidence *thread)
{
	tt_vector_each(row, &report->time)
		if (row->pid == thread->pid && row->tid == thread->tid)
			return thread->works && tt_share(row->ns[TT_STATE_RUNNING],
							 tt_watched_ns(report, row->pid)) > AT_WORK;
	return false;
}

static enum activity compare_waits(const struct rank *one, const struct rank *other)
{
	if (one->open && other->open)
		return strcmp(one->open->name, other->open->name) ||
				       strcmp(one->open->group, other->open->group)
			       ? ELSEWHERE
			       : WAITING;
	if (strcmp(one->collective, other->collective) != 0)
		return ELSEWHERE;
	return tt_stack_compare_call_sites(one->thread->stack, other->thread->stack) ? APART
										     : WAITING;
}

static enum activity activity_of(const struct tt_report *report, const struct rank *waiter,
				 const struct rank *peer)
{
	const struct tt_thread_evidence *own = peer->thread;
	enum activity activity = IDLE;

	if (peer->collective)
		return own->still_ns >= TT_HUNG_NS ? compare_waits(waiter, peer) : WORKING;
	if (tt_task_of(own->stack, own->op) != TT_TASK_IDLE &&
	    (own->still_ns < TT_HUNG_NS || own->flags & TT_SAMPLE_TIMED))
		activity = SLEEPING;
	tt_vector_each(thread, &report->thread_evidence) {
		enum tt_task task;

		if (thread->pid != peer->pid)
			continue;
		task = tt_task_of(thread->stack, thread->op);
		if (task == TT_TASK_LOAD || task == TT_TASK_IMPORT)
			return LOADING;
		if ((thread->rests ? really_works(report, thread) : thread->works) &&
		    task != TT_TASK_IDLE &&
		    (thread == own || thread->calls_model ||
		     (has_python(thread) && !thread->rests)))
			activity = WORKING;
	}
	return activity;
}

static const struct tt_rank_row *row_in(const struct tt_report *report, uint32_t pid,
					const struct tt_open_collective_row *open)
{
	tt_vector_each(row, &report->ranks)
		if (open && row->pid == pid && !strcmp(row->group, open->group) &&
		    row->place.size == open->place.size)
			return row;
	return NULL;
}

/* Where probes have shown the whole group, the rest of the job has no part in the wait. */
static bool may_share_group(const struct tt_report *report, const struct rank *waiter, uint32_t pid)
{
	const struct tt_rank_row *row = row_in(report, waiter->pid, waiter->open);

	return !row || row->traced < row->place.size || row_in(report, pid, waiter->open);
}

static struct tt_thread_text name_of(const struct tt_report *report, const struct rank *rank)
{
	struct tt_group_place place = rank->open ? rank->open->place : (struct tt_group_place){ 0 };
	struct tt_thread_text name;

	tt_vector_each(row, &report->collectives)
		if (row->pid == rank->pid && row->place.size > place.size)
			place = row->place;
	if (place.size)
		snprintf(name.text, sizeof(name.text), "rank %" PRIu32 " (process %" PRIu32 ")",
			 place.rank, rank->pid);
	else
		snprintf(name.text, sizeof(name.text), "the rank in process %" PRIu32, rank->pid);
	return name;
}

static uint64_t allowed_wait(const struct tt_report *report, const struct rank *waiter,
			     enum activity activity)
{
	const char *name = waiter->open ? waiter->open->name : waiter->collective;
	uint64_t longest = 0;

	if (activity == LOADING)
		return UINT64_MAX;
	if (activity == ELSEWHERE)
		return TT_HUNG_NS;
	tt_vector_each(row, &report->collectives)
		if (row->pid == waiter->pid && !strcmp(row->name, name))
			longest = row->worst_ns;
	return TT_MAX(longest * TIMES_THE_LONGEST, activity == IDLE	 ? TT_HUNG_NS
						   : activity == WORKING ? FOR_A_WORKER
									 : FOR_A_SLEEPER);
}

static int tell(const struct tt_report *report, struct tt_check *check, const struct rank *waiter,
		const struct rank *peer, enum activity activity)
{
	struct tt_finding_row finding = {
		.pid = waiter->pid,
		.advice = "make every rank call the same collectives in the same order, also after "
			  "an error or an early return",
		.stack = waiter->thread->stack,
	};
	char cause[512];

	if (activity == ELSEWHERE) {
		snprintf(cause, sizeof(cause), "%s waits in %s%.64s instead, at %s",
			 name_of(report, peer).text,
			 strcmp(peer->collective, waiter->collective) ? "" : "another ",
			 peer->collective, tt_stack_text(peer->thread->stack).text);
	} else if (activity == APART) {
		snprintf(cause, sizeof(cause),
			 "%s waits in one at %s: they use different groups, or a rank that is not "
			 "traced has not come",
			 name_of(report, peer).text, tt_stack_text(peer->thread->stack).text);
	} else if (activity > ELSEWHERE) {
		snprintf(cause, sizeof(cause), "%s has not entered it: it %s at %s",
			 name_of(report, peer).text,
			 activity == WORKING	? "works"
			 : activity == SLEEPING ? "sleeps"
						: "waits",
			 tt_stack_text(peer->thread->stack).text);
	} else {
		snprintf(cause, sizeof(cause), "%s",
			 activity == WAITING
				 ? "so have all the traced ranks: one that is not traced "
				   "may not have entered it"
				 : "no other rank is traced: one of them may not have "
				   "entered it");
		finding.advice = "trace all ranks of this host together, and run tensortap dump on "
				 "those of other hosts, to find the one that stands elsewhere";
	}
	return tt_check_add(check, finding, "%s has waited at least %s in %.64s, at %s, and %s",
			    name_of(report, waiter).text,
			    tt_format_duration(waiter->thread->still_ns).text, waiter->collective,
			    tt_stack_text(waiter->thread->stack).text, cause);
}

/* A large collective keeps its caller as still as a hang does, but not the backend's threads. */
static bool moves_data(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(thread, &report->thread_evidence) {
		if (thread->pid != pid || !thread->works ||
		    tt_stack_find_role(thread->stack, ROLE(SYNC)))
			continue;
		if (outermost_exchange(thread->stack) && !backend_of(report, pid))
			return true;
		if (tt_stack_find_role(thread->stack, ROLE(RANK)) && really_works(report, thread))
			return true;
	}
	return false;
}

static bool is_told(const struct tt_check *check, uint32_t pid)
{
	tt_vector_each(finding, &check->found)
		if (finding->pid == pid)
			return true;
	return false;
}

static int judge(const struct tt_report *report, struct tt_check *check, uint32_t pid)
{
	enum activity worst = UNTRACED;
	struct rank waiter, absent = { 0 };

	if (!read_rank(report, pid, &waiter) || !waiter.collective || waiter.receives ||
	    tt_is_explained(report, pid, "stuck_wait", 0))
		return 0;
	tt_vector_each(link, &report->peers) {
		struct rank peer;
		enum activity activity;

		if (link->pid != pid || !may_share_group(report, &waiter, link->peer) ||
		    !read_rank(report, link->peer, &peer))
			continue;
		/* One hang stops a whole job. */
		if (is_told(check, peer.pid))
			return 0;
		activity = activity_of(report, &waiter, &peer);
		if (activity > worst) {
			worst = activity;
			absent = peer;
		}
	}
	if (worst <= APART && moves_data(report, pid))
		return 0;
	if (waiter.thread->still_ns >= allowed_wait(report, &waiter, worst))
		return tell(report, check, &waiter, &absent, worst);
	if (waiter.thread->still_ns > TT_MIN(TT_HUNG_NS, report->sampling.span_ns / 2))
		check->unchecked = "a rank waits in a collective, for a peer that may yet come";
	return 0;
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	if (!tt_is_sampled(report, check))
		return 0;
	tt_vector_each(process, &report->processes)
		if (judge(report, check, process->pid))
			return -ENOMEM;
	return 0;
}

const struct tt_finding_rule tt_skipped_collective_rule = { "skipped_collective", find,
							    .needs_no_events = true };
