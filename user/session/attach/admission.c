/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/admission.h"

#include "base/clock.h"
#include "session/attach/coverage_items.h"
#include "session/attach/preattach.h"
#include "session/attach/suspend.h"
#include "target/process.h"

#define TIGHT_PERIOD (20 * TT_MILLISECOND)
#define AMPLE_PERIOD (200 * TT_MILLISECOND)

/*
 * For each site of each link, the kernel takes the mmap lock of every process that maps the file,
 * going in and coming out. This many locks take it about half a minute: 50 PyTorch processes.
 */
#define MAX_MMAP_LOCKS (1 << 24)
#define TOO_MANY_PROCESSES                                                                         \
	"ops were not probed in all of so many processes, since the kernel would take minutes to " \
	"place and remove their breakpoints"

typedef TT_VECTOR(struct tt_tracee *) workers;

static int compare_workers(const void *first, const void *second)
{
	const struct tt_tracee *const *a = first, *const *b = second;

	return TT_COMPARE((*b)->cpu_ns, (*a)->cpu_ns) ?: TT_COMPARE((*a)->number, (*b)->number);
}

static int list_busiest_first(const struct tt_tracer *tracer, workers *list)
{
	tt_map_each(struct tt_tracee, tracee, tracer->tracees) {
		tracee->cpu_ns = tt_process_cpu_ns(tracee->pid);
		tracee->cpu_ns -= TT_MIN(tracee->cpu_ns, tracee->cpu_before_ns);
		if (tt_vector_push(list, tracee))
			return -ENOMEM;
	}
	tt_vector_sort(list, compare_workers);
	return 0;
}

static uint64_t count_op_sites(const struct tt_tracee *tracee)
{
	return tt_tracee_sites(tracee, TT_DENY_NOTHING).ops;
}

static bool is_within_lock_limit(const struct tt_tracer *tracer, struct tt_tracee *tracee,
				 uint64_t more)
{
	uint64_t sites = more, processes = 0;

	tt_map_each(const struct tt_tracee, other, tracer->tracees) {
		uint64_t count = count_op_sites(other);

		processes += count || other == tracee;
		sites += other->denial ? 0 : count;
	}
	if (!more || sites * processes <= MAX_MMAP_LOCKS)
		return true;
	if (!*tracee->denial_reason.message || !tracee->denial)
		tt_error_set(&tracee->denial_reason, TOO_MANY_PROCESSES);
	return false;
}

static int deny(struct tt_tracer *tracer, struct tt_tracee *tracee, enum tt_denial denial)
{
	tracee->denial = denial;
	tt_suspend_links(tracer, tracee);
	tt_warn(&tracer->warnings, tracee->denial_reason.message);
	return tt_emit_denial(tracer, tracee);
}

/* Hits count from when the last of the probes is in. */
static int readmit(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tracee->denial = TT_DENY_NOTHING;
	return tt_resume_links(tracer, tracee)
		       ?: tt_capture_drain(tracer->capture)
				  ?: tt_emit_denial(tracer, tracee);
}

int tt_admission_request(struct tt_tracer *tracer, struct tt_tracee *tracee,
			 const struct tt_site_list *sites)
{
	if (tt_is_denied(tracee->denial, sites) || tt_preattach_has(tracee, sites) ||
	    ((!sites->ops || is_within_lock_limit(tracer, tracee, sites->count)) &&
	     tt_probe_memory_reserve(&tracer->memory, tracee, sites->bytes, sites->ops,
				     &tracee->denial_reason)))
		return 0;
	return deny(tracer, tracee, sites->ops ? TT_DENY_OPS : TT_DENY_ALL);
}

void tt_admission_defer_ops(struct tt_tracer *tracer)
{
	bool many = tt_map_count(tracer->tracees) > 1;

	tt_map_each(struct tt_tracee, tracee, tracer->tracees) {
		tracee->denial = many ? TT_DENY_OPS : TT_DENY_NOTHING;
		*tracee->denial_reason.message = '\0';
		tracee->cpu_before_ns = tt_process_cpu_ns(tracee->pid);
	}
}

int tt_admission_grant_ops(struct tt_tracer *tracer, struct tt_error *error)
{
	workers list = { 0 };
	int result = list_busiest_first(tracer, &list);

	tt_vector_each(worker, &list) {
		struct tt_tracee *tracee = *worker;

		if (result || !tracee->denial || *tracee->denial_reason.message)
			continue;
		if (is_within_lock_limit(tracer, tracee, count_op_sites(tracee)) &&
		    tt_probe_memory_reserve(&tracer->memory, tracee, tt_denied_bytes(tracee), true,
					    &tracee->denial_reason))
			result = readmit(tracer, tracee);
		else
			result = deny(tracer, tracee, TT_DENY_OPS);
	}
	tt_vector_clear(&list);
	return tt_fail_if(error, result, TT_CANNOT_RESUME);
}

static int reclaim(struct tt_tracer *tracer, const workers *list, enum tt_denial denial)
{
	int result = 0;

	for (size_t i = list->count; !result && i--;) {
		struct tt_tracee *tracee = list->items[i];

		if (tt_probe_memory_reclaim(&tracer->memory, tracee, denial,
					    &tracee->denial_reason))
			result = deny(tracer, tracee, denial);
	}
	return result;
}

/* The busiest alone, since each keeps the loop from the ring for a moment. */
static int restore(struct tt_tracer *tracer, const workers *list)
{
	tt_vector_each(worker, list) {
		struct tt_tracee *tracee = *worker;
		int result;

		if (!tracee->denial || tracee->gone_at)
			continue;
		if (!is_within_lock_limit(tracer, tracee, count_op_sites(tracee)))
			return 0;
		if (!tt_probe_memory_restore(&tracer->memory, tracee))
			continue;
		result = readmit(tracer, tracee);
		tt_warn(&tracer->warnings, "there is room again for probes that were left out");
		return result;
	}
	return 0;
}

static bool is_any_denied(const struct tt_tracer *tracer)
{
	tt_map_each(const struct tt_tracee, tracee, tracer->tracees)
		if (tracee->denial)
			return true;
	return false;
}

int tt_admission_check(struct tt_tracer *tracer, struct tt_error *error)
{
	workers list = { 0 };
	int result;

	if (tt_now() < tracer->memory.checked_at + tt_admission_timeout(tracer) / 2)
		return 0;
	tracer->memory.checked_at = tt_now();
	tt_probe_memory_measure(&tracer->memory);
	if (!tracer->memory.is_tight && !is_any_denied(tracer))
		return 0;
	result = list_busiest_first(tracer, &list) ?: reclaim(tracer, &list, TT_DENY_OPS);
	result = result ?: reclaim(tracer, &list, TT_DENY_ALL) ?: restore(tracer, &list);
	tt_vector_clear(&list);
	return tt_fail_if(error, result, TT_CANNOT_RESUME);
}

uint64_t tt_admission_timeout(const struct tt_tracer *tracer)
{
	return tracer->memory.is_tight ? TIGHT_PERIOD : AMPLE_PERIOD;
}
