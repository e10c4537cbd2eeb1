/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The domains are derived from the losses that such a report does tell of. Where it cannot rule a
 * loss out, the domain is partial. This describes the reports of one release, and so does not
 * follow the analysis: a new domain needs no line here, unless those reports have its table.
 */
#include "compare/migration.h"

#include <string.h>

/* The limits of that release. */
#define MAX_ROWS 1000
#define MAX_NODES 16384
#define MAX_THREADS_OF_PROCESS 256

#define TOO_OLD "the report is from a tensortap that did not look"

struct old_report {
	const cJSON *root;
	const struct tt_coverage *totals;
	struct tt_coverage *domains;
};

static void lower_if(const struct old_report *old, bool lost, enum tt_domain domain,
		     enum tt_status status, const char *reason)
{
	if (lost)
		tt_domain_lower(&old->domains[domain], status, reason);
}

static void share_misses(const struct old_report *old, enum tt_domain domain, enum tt_field total)
{
	tt_domain_share_misses(&old->domains[domain], &old->totals[total]);
}

/* Returns whether a probe of @event has a gap. */
static bool share_gaps(const struct old_report *old, enum tt_domain domain, const char *event)
{
	tt_each_row(gap, old->root, "gaps") {
		if (tt_has_string(gap, "events", event)) {
			lower_if(old, true, domain, TT_PARTIAL, tt_string_in(gap, "reason"));
			return true;
		}
	}
	return false;
}

static bool has(const struct old_report *old, const char *path)
{
	return tt_number_in(old->root, path) > 0;
}

/* With @tier, of its rows alone. */
static double sum_of(const struct old_report *old, const char *list, const char *key,
		     const char *tier)
{
	double sum = 0;

	tt_each_row(row, old->root, list)
		if (!tier || !strcmp(tt_string_in(row, "tier"), tier))
			sum += tt_number_in(row, key);
	return sum;
}

static bool has_row_like(const struct old_report *old, const char *list, const cJSON *like,
			 const char *key)
{
	tt_each_row(row, old->root, list)
		if (tt_number_in(row, key) == tt_number_in(like, key))
			return true;
	return false;
}

/* A total that has missed nothing vouches for steps, unless some process was blind. */
static void migrate_steps(const struct old_report *old)
{
	static const enum tt_field witnesses[] = { TT_FIELD_WALLCLOCK, TT_FIELD_OP_SELF,
						   TT_FIELD_ALLOCATIONS };
	enum tt_status best = TT_UNAVAILABLE;

	for (size_t index = 0; index < TT_ARRAY_SIZE(witnesses); index++)
		best = TT_MIN(best, old->totals[witnesses[index]].status);
	if (best == TT_PARTIAL || tt_length_in(old->root, "blind_intervals"))
		for (size_t index = 0; index < TT_ARRAY_SIZE(witnesses); index++)
			share_misses(old, TT_DOMAIN_STEPS, witnesses[index]);
	for (enum tt_field field = 0; best == TT_UNAVAILABLE && field < TT_FIELD_COUNT; field++)
		share_misses(old, TT_DOMAIN_STEPS, field);
	lower_if(old, has(old, "quality.lost_events"), TT_DOMAIN_STEPS, TT_PARTIAL,
		 "some events were lost");
	share_gaps(old, TT_DOMAIN_STEPS, "step");
}

static void migrate_work(const struct old_report *old, enum tt_domain domain, const char *list,
			 enum tt_field time)
{
	lower_if(old, has(old, "quality.opaque_graphs"), domain, TT_PARTIAL, TT_OPAQUE_GRAPHS);
	if (sum_of(old, list, "timed", NULL) >= sum_of(old, list, "count", NULL))
		share_misses(old, domain, time);
}

static void migrate_devices(const struct old_report *old)
{
	bool sync_gap = share_gaps(old, TT_DOMAIN_DRIVERS, "sync");

	lower_if(old,
		 !sync_gap && old->totals[TT_FIELD_HOST_SYNCS].status == TT_UNAVAILABLE &&
			 old->totals[TT_FIELD_ENQUEUE_BEGINS].status == TT_UNAVAILABLE,
		 TT_DOMAIN_DRIVERS, TT_UNAVAILABLE, "no device was found");
	tt_each_row(gap, old->root, "gaps")
		if (sync_gap || tt_has_string(gap, "events", "enqueue"))
			share_misses(old, TT_DOMAIN_SYNC_TIMES, TT_FIELD_WALLCLOCK);
	migrate_work(old, TT_DOMAIN_KERNELS, "kernels", TT_FIELD_KERNEL);
	migrate_work(old, TT_DOMAIN_COPIES, "copies", TT_FIELD_MEMCPY);
	tt_domain_expect_sum(
		&old->domains[TT_DOMAIN_STREAM_TIMES], sum_of(old, "streams", "device_ns", NULL),
		tt_number_in(old->root, "summary.total_kernel_ns"), TT_UNNAMED_STREAMS);
}

static void migrate_threads(const struct old_report *old)
{
	int of_process = 0, in_all = 0;
	bool has_runtime = false;
	double pid = 0;

	lower_if(old, has(old, "capturing"), TT_DOMAIN_THREADS, TT_UNAVAILABLE, TT_STILL_OPEN);
	tt_each_row(thread, old->root, "threads") {
		of_process = tt_number_in(thread, "pid") == pid ? of_process + 1 : 1;
		pid = tt_number_in(thread, "pid");
		lower_if(old, ++in_all == MAX_ROWS || of_process == MAX_THREADS_OF_PROCESS,
			 TT_DOMAIN_THREADS, TT_PARTIAL, TT_FULL_THREADS);
	}
	old->domains[TT_DOMAIN_OPEN_WAITS] = old->domains[TT_DOMAIN_THREADS];
	lower_if(old, tt_length_in(old->root, "open_waits") >= MAX_ROWS, TT_DOMAIN_OPEN_WAITS,
		 TT_PARTIAL, TT_FULL_LIST);
	tt_each_row(thread, old->root, "threads") {
		bool in_sync = *tt_string_in(thread, "sync");

		if (!has_row_like(old, "open_waits", thread, "tid"))
			lower_if(old, in_sync || !tt_length_in(thread, "stack"),
				 TT_DOMAIN_OPEN_WAITS, TT_PARTIAL,
				 in_sync ? TT_UNSEEN_SYNC : TT_STACKLESS_THREAD);
	}
	tt_each_row(process, old->root, "processes")
		has_runtime |= tt_length_in(process, "packs") > 0;
	lower_if(old, !has_runtime, TT_DOMAIN_THREADS, TT_UNAVAILABLE, "no process has a runtime");
}

static void migrate_stalls(const struct old_report *old)
{
	const char *ops = tt_string_in(tt_member(old->root, "op_choice"), "level");

	share_gaps(old, TT_DOMAIN_STALL_CAUSES, "pause");
	share_gaps(old, TT_DOMAIN_STALL_CAUSES, "pause_begin");
	share_gaps(old, TT_DOMAIN_STALL_CAUSES, "pause_end");
	lower_if(old, !strcmp(ops, "none"), TT_DOMAIN_STALL_CAUSES, TT_PARTIAL, TT_WITHOUT_OPS);
	lower_if(old, has(old, "capturing"), TT_DOMAIN_STALL_CAUSES, TT_PARTIAL, TT_STILL_OPEN);
	old->domains[TT_DOMAIN_STALLS] = old->domains[TT_DOMAIN_STALL_CAUSES];
	share_gaps(old, TT_DOMAIN_STALLS, "step");
}

static void migrate_memory(const struct old_report *old)
{
	const cJSON *first = cJSON_GetArrayItem(tt_member(old->root, "captures"), 0);

	lower_if(old,
		 old->totals[TT_FIELD_REQUEST_PAIRING].status == TT_UNAVAILABLE &&
			 old->totals[TT_FIELD_SEGMENT_PAIRING].status == TT_UNAVAILABLE,
		 TT_DOMAIN_PAIRING, TT_UNAVAILABLE, "no frees were probed");
	tt_domain_expect_sum(&old->domains[TT_DOMAIN_LIVE_REQUESTS],
			     sum_of(old, "live", "allocs", "request"),
			     tt_number_in(old->root, "summary.request_pairing.live_at_end_allocs"),
			     TT_STILL_OPEN);
	tt_domain_expect_sum(&old->domains[TT_DOMAIN_LIVE_SEGMENTS],
			     sum_of(old, "live", "allocs", "segment"),
			     tt_number_in(old->root, "summary.segment_pairing.live_at_end_allocs"),
			     TT_STILL_OPEN);
	tt_each_row(process, old->root, "processes")
		lower_if(old,
			 tt_length_in(process, "packs") &&
				 !has_row_like(old, "ledger", process, "pid"),
			 TT_DOMAIN_LEDGER, TT_PARTIAL, TT_NO_LEDGER);
	tt_each_row(row, old->root, "ledger")
		lower_if(old, tt_number_in(row, "start_ns") > tt_number_in(first, "end_ns"),
			 TT_DOMAIN_GROWTH, TT_PARTIAL, TT_LATE_LEDGER);
}

void tt_migrate_domains(const cJSON *root, const struct tt_coverage *totals,
			struct tt_coverage *domains)
{
	const struct old_report old = { root, totals, domains };

	lower_if(&old, has(&old, "past_limits.folded_processes"), TT_DOMAIN_PROCESSES, TT_PARTIAL,
		 TT_ROLLED_UP);
	lower_if(&old, tt_length_in(root, "nodes") >= MAX_NODES, TT_DOMAIN_NODES, TT_PARTIAL,
		 TT_FULL_LIST);
	lower_if(&old, true, TT_DOMAIN_TIME, TT_UNAVAILABLE, TT_NOT_SAMPLED);
	lower_if(&old, true, TT_DOMAIN_SAMPLES, TT_UNAVAILABLE, TT_NOT_SAMPLED);
	lower_if(&old, true, TT_DOMAIN_RESIDENT, TT_UNAVAILABLE, TOO_OLD);
	lower_if(&old, true, TT_DOMAIN_HEAP, TT_UNAVAILABLE, TOO_OLD);
	lower_if(&old, true, TT_DOMAIN_MAPPINGS, TT_UNAVAILABLE, TOO_OLD);
	for (enum tt_domain each = TT_DOMAIN_LAYERS; each <= TT_DOMAIN_AUTOGRAD; each++)
		lower_if(&old, true, each, TT_UNAVAILABLE, TOO_OLD);
	migrate_steps(&old);
	migrate_devices(&old);
	migrate_threads(&old);
	migrate_stalls(&old);
	migrate_memory(&old);
	tt_domains_finish(domains, totals);
}

int tt_migrate_ops(cJSON *root)
{
	cJSON *op;

	cJSON_ArrayForEach(op, cJSON_GetObjectItemCaseSensitive(root, "ops"))
		if (tt_number_in(op, "self_ns") >= 0 && !tt_member(op, "net_ns") &&
		    !cJSON_AddNumberToObject(op, "net_ns", tt_number_in(op, "self_ns")))
			return -ENOMEM;
	return 0;
}
