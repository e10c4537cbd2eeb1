/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Coverage by domain: what a table of the report may have missed, even where the total that it is
 * part of is exact. The reducer that knows of a loss lowers the domain, the schema says which
 * figures lie in it, and rules only look it up.
 */
#pragma once

#include "base/fields.h"

struct tt_coverage {
	enum tt_status status;
	const char *reason;
};

#define TT_TOTAL(constant) TT_BIT(TT_FIELD_##constant)

/* X(constant, name, totals, help). A domain is never better than the best of its totals. */
#define TT_DOMAINS(X)                                                                             \
	X(PROCESSES, processes, 0, "Partial if processes that exited have no rows of their own.") \
	X(STEPS, steps, 0,                                                                        \
	  "Partial if events were lost, calls were missed, or a probe of steps has a gap.")       \
	X(NODES, nodes, TT_TOTAL(OP_SELF), "Partial if the list of nodes is full.")               \
	X(LAYERS, layers, 0,                                                                      \
	  "Unavailable if no layer was probed, and partial if calls were missed.")                \
	X(LABELS, labels, 0, "The same for labels.")                                              \
	X(OP_LINES, op_lines, 0, "Inferred if the lines of ops come from samples.")               \
	X(TOKENS, tokens, 0,                                                                      \
	  "Unavailable if no step's tokens were read. Inferred at best, as phases are.")          \
	X(SHAPES, shapes, 0, "Unavailable without `--shapes`, or if no layout was confirmed.")    \
	X(COMPILATIONS, compilations, 0,                                                          \
	  "Unavailable if no compiler was probed, and partial if calls were missed.")             \
	X(COLLECTIVES, collectives, 0, "The same for collectives.")                               \
	X(RANKS, ranks, 0,                                                                        \
	  "Unavailable if no collective was matched, and partial if some ranks were not traced.") \
	X(AUTOGRAD, autograd, TT_TOTAL(REQUEST_PAIRING),                                          \
	  "Unavailable if no saving of tensors was probed, and partial past the limit of nodes.") \
	X(DRIVERS, drivers, 0,                                                                    \
	  "Unavailable if no device was found, and partial if a probe of syncs has a gap.")       \
	X(KERNELS, kernels, TT_TOTAL(ENQUEUE_BEGINS) | TT_TOTAL(KERNEL),                          \
	  "Partial if a graph hid kernels, or the device counted them and missed some.")          \
	X(COPIES, copies, TT_TOTAL(ENQUEUE_BEGINS) | TT_TOTAL(MEMCPY), "The same for copies.")    \
	X(STREAM_TIMES, stream_times, TT_TOTAL(KERNEL),                                           \
	  "Partial if the device named the stream of only some kernels, unavailable if of none.") \
	X(SYNC_TIMES, sync_times, TT_TOTAL(HOST_SYNCS),                                           \
	  "Partial if a sync went on unseen, behind a jump through a pointer.")                   \
	X(OPEN_WAITS, open_waits, TT_TOTAL(HOST_SYNCS),                                           \
	  "Partial if a list is full, or a silent thread may stand in a sync whose start was "    \
	  "not seen. Unavailable during a capture.")                                              \
	X(THREADS, threads, 0,                                                                    \
	  "Partial if the list is full. Unavailable during a capture, or without a runtime.")     \
	X(STALL_CAUSES, stall_causes, TT_TOTAL(WALLCLOCK),                                        \
	  "Partial during a capture, with `--ops none`, or if a probe of pauses has a gap.")      \
	X(STALLS, stalls, TT_TOTAL(WALLCLOCK), "The same, or if a probe of steps has a gap.")     \
	X(PAIRING, pairing, 0, "Unavailable if neither tier has a pairing.")                      \
	X(LIVE_REQUESTS, live_requests, TT_TOTAL(REQUEST_PAIRING),                                \
	  "Partial if `live` lacks the blocks of an open capture, unavailable if it has none.")   \
	X(LIVE_SEGMENTS, live_segments, TT_TOTAL(SEGMENT_PAIRING), "The same for segments.")      \
	X(LEDGER, ledger, 0, "Partial if a process with a runtime has no ledger.")                \
	X(GROWTH, growth, 0, "Partial if the ledger covers only the last of several captures.")   \
	X(RESIDENT, resident, 0, "Partial if the memory of some process was not read.")           \
	X(HEAP, heap, 0,                                                                          \
	  "Unavailable without `--heap`, and partial if an allocator or a call went unseen.")     \
	X(MAPPINGS, mappings, 0, "The same for the calls that map memory.")                       \
	X(TIME, time, 0,                                                                          \
	  "Unavailable without sampling, and partial if the time of some process was not read. "  \
	  "Inferred if waits for the GIL had to be estimated.")                                   \
	X(SAMPLES, samples, 0,                                                                    \
	  "What samples divide is inferred at best. Partial if some were refused or lost, or if " \
	  "a table was full.")

enum tt_domain {
#define TT_CONSTANT(constant, name, totals, help) TT_DOMAIN_##constant,
	TT_DOMAINS(TT_CONSTANT)
#undef TT_CONSTANT
	TT_DOMAIN_COUNT
};

/* Reasons, which reports without domains get too. */
#define TT_STILL_OPEN "the report was made during a capture, and this is known only at its end"
#define TT_ROLLED_UP "some processes that exited have no rows of their own"
#define TT_FULL_LIST "the list is full"
#define TT_FULL_THREADS "the list of threads is full"
#define TT_OPAQUE_GRAPHS "what a graph holds is not seen without timing on the device"
#define TT_UNNAMED_STREAMS "the device did not name the stream of every kernel"
#define TT_UNSEEN_SYNC \
	"a thread stands in a sync whose start was not seen; findings[stuck_wait] covers those"
#define TT_STACKLESS_THREAD "a silent thread has no stack, and may stand in a sync"
#define TT_WITHOUT_OPS "ops were left out by --ops none"
#define TT_SAMPLE_ONLY "--sample-only places no probe"
#define TT_NOT_SAMPLED "nothing was sampled"
#define TT_NO_RUNTIME "no runtime was probed in the target"
#define TT_NO_LEDGER "a process with a runtime has no ledger"
#define TT_LATE_LEDGER "the ledger covers only the last of several captures"

const char *tt_domain_name(enum tt_domain domain);

/* The worst status stands, with the first reason that was given for it. @reason is borrowed. */
void tt_domain_lower(struct tt_coverage *domain, enum tt_status status, const char *reason);

/* Makes @domain partial if @total is: whatever hid calls from the one hid them from the other. */
void tt_domain_share_misses(struct tt_coverage *domain, const struct tt_coverage *total);

/* For rows that should add up to @total: partial if they have less, unavailable if nothing. */
void tt_domain_expect_sum(struct tt_coverage *domain, double listed, double total,
			  const char *reason);

/* Lowers each of @domains to its totals, whose coverage is @totals. Then all have a reason. */
void tt_domains_finish(struct tt_coverage *domains, const struct tt_coverage *totals);
