/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What happened between two reports of one session. A rate is for a second of the time that was
 * seen, which under a budget is less than the time that passed. What is not known is NAN.
 */
#pragma once

#include "model/hot_sites.h"
#include "model/ops/steps.h"
#include "model/time_spent.h"

enum tt_measure {
	TT_MEASURE_COUNT,  /* calls or allocations, a second */
	TT_MEASURE_AMOUNT, /* their nanoseconds or bytes, a second */
	TT_MEASURE_EACH,   /* the mean of one */
	TT_MEASURE_TOTAL,  /* the count since the session began */
	TT_MEASURE_SPENT,  /* the amount since then */
	TT_MEASURE_FLOW,   /* the tokens of steps or the bytes of collectives, a second */
	TT_MEASURE_FREES,  /* a second */
	TT_MEASURE_LIVE,   /* bytes that were allocated in the open capture, and are held now */
	TT_MEASURE_BLOCKS,
	TT_MEASURE_GROWTH,    /* of the live bytes, a second */
	TT_MEASURE_ALLOCATOR, /* all its bytes, older ones too, as the allocator last told them */
	TT_MEASURE_WAIT,      /* for a CPU or the GIL in an op, which its amount is without */
	TT_MEASURE_ERROR,     /* of an amount that was sampled */
	TT_MEASURE_CHANGE,    /* of resident bytes, since the attach */
	TT_MEASURE_SWAP,
	TT_MEASURE_UNTIMED, /* calls in the interval; with any, its amount is not known */
	TT_MEASURE_NAME,    /* no number: only to sort by */
};

/* The sum over all processes. Its strings are those of the reports. */
struct tt_rate_row {
	const char *name;     /* of the op or the kernel; may be empty */
	struct tt_frame site; /* all zeros without a stack */
	enum tt_phase phase;
	enum tt_tier tier;
	struct tt_place place;
	bool has_heap; /* a tier's live bytes then hold its growth, and a site's lack it */
	const struct tt_hot_site *hot; /* only in TT_RATES_HOT_SITES */
	double values[TT_MEASURE_NAME];
};

typedef TT_VECTOR(struct tt_rate_row) tt_rate_rows;

enum tt_rate_list {
	TT_RATES_MEMORY, /* by tier and place; each tier has a row at least */
	TT_RATES_OPS,
	TT_RATES_SITES,
	TT_RATES_KERNELS,
	TT_RATES_SYNCS,
	TT_RATES_SAMPLED_OPS,
	TT_RATES_HOT_SITES, /* without idle threads, unless there is nothing else */
	TT_RATES_RESIDENT,  /* by kind */
	TT_RATES_HEAP,
	TT_RATES_MAPPINGS,
	TT_RATES_STEPS, /* by module and phase */
	TT_RATES_LAYERS,
	TT_RATES_LABELS,
	TT_RATES_COMPILATIONS,
	TT_RATES_COLLECTIVES,
	TT_RATES_LIST_COUNT
};

struct tt_rates {
	uint64_t span_ns, seen_ns, ops_seen_ns;
	double events, lost_events; /* the latter is a count, and no rate */
	double overhead;	    /* a share of the span */
	double ops, steps;
	double prefill, decode, undivided; /* tokens */
	double fields[TT_FIELD_COUNT];	   /* of the summary's counts and durations */
	double op_waits; /* the part of the ops' self time there that was a wait for a CPU or the
			    GIL */
	double resident_bytes; /* at the last sample */
	tt_rate_rows lists[TT_RATES_LIST_COUNT];

	uint64_t sampled_ns; /* the time that the rest, and the lists of samples, are of; or 0 */
	double spent[TT_SPENT_COUNT]; /* nanoseconds a second */
	tt_hot_sites hot_sites;
};

/* Both reports must outlive @rates, whose earlier contents are cleared. */
int tt_rates_make(struct tt_rates *rates, const struct tt_report *before,
		  const struct tt_report *after);

/*
 * Adds what samples say, after tt_rates_make(). A second has too few of them, so @before may be an
 * earlier report than it was there.
 */
int tt_rates_add_samples(struct tt_rates *rates, const struct tt_report *before,
			 const struct tt_report *after);

/* The same for resident memory, the heap and mappings, whose growth is uneven within a second. */
int tt_rates_add_memory(struct tt_rates *rates, const struct tt_report *before,
			const struct tt_report *after);

/* Sums the rows that have one site, name, tier and place. */
void tt_rates_merge(tt_rate_rows *rows);

/* False if a budget kept the capture paused from one to the other. */
bool tt_rates_saw_any(const struct tt_report *before, const struct tt_report *after);

/* Largest first and unknown last, or by name. */
void tt_rates_sort(tt_rate_rows *rows, enum tt_measure measure);

void tt_rates_clear(struct tt_rates *rates);

/* The rest is for the files of this folder. A side is one of the two reports. */
struct tt_rate_side {
	const struct tt_report *report;
	double sign;
	double present; /* 1 for the later one, else 0 */
	const struct tt_map *running;
};

static inline struct tt_rate_row tt_rate_counted(const struct tt_rate_side *side, const char *name,
						 uint64_t count, uint64_t amount)
{
	return (struct tt_rate_row){
		.name = name,
		.values = { [TT_MEASURE_COUNT] = side->sign * (double)count,
			    [TT_MEASURE_AMOUNT] = side->sign * (double)amount,
			    [TT_MEASURE_TOTAL] = side->present * (double)count,
			    [TT_MEASURE_SPENT] = side->present * (double)amount },
	};
}

/* Adds one side's rows to the lists from TT_RATES_STEPS on. */
int tt_rates_add_model(struct tt_rates *rates, const struct tt_rate_side *side);
