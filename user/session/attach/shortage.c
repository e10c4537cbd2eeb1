/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/shortage.h"

#include "base/clock.h"
#include "session/attach/cover.h"
#include "session/attach/preattach.h"
#include "session/attach/shedding.h"
#include "target/process.h"

#define TIGHT_PERIOD (20 * TT_MILLISECOND)
#define AMPLE_PERIOD (200 * TT_MILLISECOND)

/*
 * For each site of each link, the kernel takes the mmap lock of every process that maps the file,
 * going in and coming out. This many visits take it about half a minute: 50 PyTorch processes.
 */
#define MAX_VISITS (1 << 24)
#define TOO_MANY_PROCESSES                                                                         \
	"ops were not probed in all of so many processes, since the kernel would take minutes to " \
	"place and remove their breakpoints"

struct worker {
	struct tt_tracee *tracee;
	uint64_t cpu_ns;
};

typedef TT_VECTOR(struct worker) workers;

static int compare_workers(const void *first, const void *second)
{
	const struct worker *a = first, *b = second;

	return TT_COMPARE(b->cpu_ns, a->cpu_ns) ?: TT_COMPARE(a->tracee->number, b->tracee->number);
}

static int list_busiest_first(const struct tt_tracer *tracer, workers *list)
{
	tt_map_each(struct tt_tracee, tracee, tracer->room.tracees) {
		uint64_t cpu_ns = tt_process_cpu_ns(tracee->pid);

		if (tt_vector_push(
			    list, (struct worker){
					  tracee, cpu_ns - TT_MIN(cpu_ns, tracee->cpu_before_ns) }))
			return -ENOMEM;
	}
	tt_vector_sort(list, compare_workers);
	return 0;
}

static uint64_t count_op_sites(const struct tt_tracee *tracee)
{
	return tt_shedding_count_one(tracee, TT_SHORT_OF_NOTHING).ops;
}

static bool has_time_for(const struct tt_tracer *tracer, struct tt_tracee *tracee, uint64_t more)
{
	uint64_t sites = more, processes = 0;

	tt_map_each(const struct tt_tracee, other, tracer->room.tracees) {
		uint64_t count = count_op_sites(other);

		processes += count || other == tracee;
		sites += other->shortage ? 0 : count;
	}
	if (!more || sites * processes <= MAX_VISITS)
		return true;
	if (!*tracee->shortage_reason.message || !tracee->shortage)
		tt_error_set(&tracee->shortage_reason, TOO_MANY_PROCESSES);
	return false;
}

static int impose(struct tt_tracer *tracer, struct tt_tracee *tracee, enum tt_shortage shortage)
{
	tracee->shortage = shortage;
	tt_shedding_apply(tracer, tracee);
	tt_cover_warn(tracer, tracee->shortage_reason.message);
	return tt_cover_shortage(tracer, tracee);
}

/* Hits count from when the last of the probes is in. */
static int lift(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tracee->shortage = TT_SHORT_OF_NOTHING;
	return tt_shedding_undo(tracer, tracee)
		       ?: tt_capture_drain(tracer->capture)
				  ?: tt_cover_shortage(tracer, tracee);
}

int tt_shortage_admit(struct tt_tracer *tracer, struct tt_tracee *tracee,
		      const struct tt_site_list *sites)
{
	if (tt_shortage_excludes(tracee->shortage, sites) || tt_preattach_has(tracee, sites) ||
	    ((!sites->ops || has_time_for(tracer, tracee, sites->count)) &&
	     tt_room_take(&tracer->room, tracee, sites, &tracee->shortage_reason)))
		return 0;
	return impose(tracer, tracee, sites->ops ? TT_SHORT_OF_OPS : TT_SHORT_OF_ALL);
}

void tt_shortage_defer_ops(struct tt_tracer *tracer)
{
	bool many = tt_map_count(tracer->room.tracees) > 1;

	tt_map_each(struct tt_tracee, tracee, tracer->room.tracees) {
		tracee->shortage = many ? TT_SHORT_OF_OPS : TT_SHORT_OF_NOTHING;
		*tracee->shortage_reason.message = '\0';
		tracee->cpu_before_ns = tt_process_cpu_ns(tracee->pid);
	}
}

int tt_shortage_grant_ops(struct tt_tracer *tracer)
{
	workers list = { 0 };
	int result = list_busiest_first(tracer, &list);

	tt_vector_each(worker, &list) {
		struct tt_tracee *tracee = worker->tracee;

		if (result || !tracee->shortage || *tracee->shortage_reason.message)
			continue;
		if (has_time_for(tracer, tracee, count_op_sites(tracee)) &&
		    tt_room_take_ops(&tracer->room, tracee, &tracee->shortage_reason))
			result = lift(tracer, tracee);
		else
			result = impose(tracer, tracee, TT_SHORT_OF_OPS);
	}
	tt_vector_clear(&list);
	return result;
}

static int reclaim(struct tt_tracer *tracer, const workers *list, enum tt_shortage shortage)
{
	int result = 0;

	for (size_t i = list->count; !result && i--;) {
		struct tt_tracee *tracee = list->items[i].tracee;

		if (tt_room_reclaim(&tracer->room, tracee, shortage, &tracee->shortage_reason))
			result = impose(tracer, tracee, shortage);
	}
	return result;
}

/* The busiest alone, since each keeps the loop from the ring for a moment. */
static int restore(struct tt_tracer *tracer, const workers *list)
{
	tt_vector_each(worker, list) {
		struct tt_tracee *tracee = worker->tracee;
		int result;

		if (!tracee->shortage || tracee->gone_at)
			continue;
		if (!has_time_for(tracer, tracee, count_op_sites(tracee)))
			return 0;
		if (!tt_room_restore(&tracer->room, tracee))
			continue;
		result = lift(tracer, tracee);
		tt_cover_warn(tracer, "there is room again for probes that were left out");
		return result;
	}
	return 0;
}

static bool is_anyone_short(const struct tt_tracer *tracer)
{
	tt_map_each(const struct tt_tracee, tracee, tracer->room.tracees)
		if (tracee->shortage)
			return true;
	return false;
}

int tt_shortage_look(struct tt_tracer *tracer)
{
	workers list = { 0 };
	int result;

	if (tt_now() < tracer->room_looked_at + tt_shortage_patience(tracer) / 2)
		return 0;
	tracer->room_looked_at = tt_now();
	tt_room_measure(&tracer->room);
	if (!tracer->room.is_tight && !is_anyone_short(tracer))
		return 0;
	result = list_busiest_first(tracer, &list) ?: reclaim(tracer, &list, TT_SHORT_OF_OPS);
	result = result ?: reclaim(tracer, &list, TT_SHORT_OF_ALL) ?: restore(tracer, &list);
	tt_vector_clear(&list);
	return result;
}

uint64_t tt_shortage_patience(const struct tt_tracer *tracer)
{
	return tracer->room.is_tight ? TIGHT_PERIOD : AMPLE_PERIOD;
}
