/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One call of a probed function, on the stack of its thread, and what a handler may ask of it. */
#pragma once

#include "analysis/core/process.h"
#include "base/clock.h"

#define TT_MAX_DEPTH 1024
#define TT_CALL_STATE_SIZE 200
#define TT_SMALL_STATE 32 /* so much of it always starts as zeros */
#define TT_MAX_READERS 4  /* the probes of one site whose tensors are kept */
#define TT_SHORTEST_STALL (20 * TT_MILLISECOND)

enum tt_ending {
	TT_RETURNED,  /* or jumped away, and then its late values are unknown */
	TT_CAUGHT,    /* an exception crossed it */
	TT_ABANDONED, /* its thread was seen outside it */
	TT_DROPPED,   /* its end cannot be seen: it counts as nothing */
	TT_DISMISSED, /* it returned, but its condition was false */
	TT_STRAY,     /* an exit of no open call */
};

struct tt_call {
	const struct tt_known_spec *known;
	const struct tt_known_site *site;
	uint32_t *filter_count; /* where its process counts it as open */
	uint64_t outer_events;	/* as bits: at least those of the calls around it */
	uint64_t frame;
	uint64_t start, end;
	uint64_t self_ns;
	uint64_t probe_ns; /* the part of that which is taken to be the probes' */
	uint32_t op;	/* its own name if it is an op, else that of the innermost op around it */
	uint32_t stack; /* taken at its entry or its exit; 0 for none */
	enum tt_ending ending; /* at its exit */

	bool transparent; /* its condition was false at the entry, so no handler entered it */
	bool traces;	  /* the calls inside it are a compiler's; a handler may set it */
	bool undecided;	  /* its condition waits for the exit */
	bool tail_calls;
	bool cut_short; /* it left by a jump through a pointer, so @end is not its end */
	bool thread_stream;
	bool span;	/* set by a handler: time accrues to it, and not to the spans around it */
	bool failed;	/* set by a handler: it was counted as a failed allocation */
	bool absorbed;	/* an act inside it was taken for a part of its own */
	bool implied;	/* set by a handler: it has no frame, and lasts until TT_LEFT_IMPLIED */
	bool lingering; /* it has ended, but its code may still be running */

	struct tt_record *inputs, *output; /* see inputs.h; may be NULL */
	struct tt_values values;
	_Alignas(uint64_t) char state[TT_CALL_STATE_SIZE];
};

/* Defines @getter, which finds the state of a call. That belongs to the owner of its event. */
#define TT_CALL_STATE(type, getter)                            \
	static inline type *getter(const struct tt_call *call) \
	{                                                      \
		return (type *)call->state;                    \
	}                                                      \
	_Static_assert(sizeof(type) <= TT_CALL_STATE_SIZE, "raise TT_CALL_STATE_SIZE")

struct tt_thread {
	TT_VECTOR(struct tt_call) calls; /* outermost first, so frames never rise */
	uint64_t seen;
	bool placed;	       /* it has been seen outside all calls that could be implied */
	bool of_heap;	       /* see heap_hits.h */
	uint64_t last_cost_ns; /* of its last hit, and of those of the heap since */
	uint64_t resumed;      /* when it had paid for its last hit */
	uint64_t waited_ns;    /* in all its waits */
	uint64_t compiled_ns;  /* in all its compilations that have ended */
	uint64_t worked_at;    /* the entry of its last op that was not traced */
	uint32_t tracing;     /* modes, as bits; set by a handler, any makes its ops a compiler's */
	uint32_t unconfirmed; /* calls since a mode last began */
	uint64_t paused_since; /* or 0; set by a handler, it stops the time of the open spans */
	bool has_tensors;
	struct tt_record *tensors[TT_MAX_READERS]; /* that its next hit may take */
};

/* Where and when a handler runs. */
struct tt_hit {
	struct tt_analysis *analysis;
	struct tt_process *process;
	struct tt_thread *thread;
	const struct tt_record *record;	 /* NULL for TT_DROPPED */
	const struct tt_site_hook *hook; /* at an entry */
};

static inline uint64_t tt_call_event_bit(const struct tt_call *call)
{
	return UINT64_C(1) << call->known->spec.event;
}

void tt_values_read(struct tt_values *values, const struct tt_hook *hook,
		    const struct tt_record *record);

/* False if the operand is absent or unknown. */
bool tt_call_evaluate(const struct tt_call *call, enum tt_operand operand, uint64_t *result);

/* 0 in those cases. */
uint64_t tt_call_value(const struct tt_call *call, enum tt_operand operand);

/* Whether it is known to be 0. */
bool tt_call_denies(const struct tt_call *call, enum tt_operand operand);

/* False, with *@device left alone, unless its "device" is one. */
bool tt_call_device(const struct tt_call *call, int32_t *device);

/* Its op and its stack, as one number: see stacks.h. */
uint32_t tt_call_origin(const struct tt_hit *hit, const struct tt_call *call);

/* It returned, and did not say that it failed. */
bool tt_call_succeeded(const struct tt_call *call);

/* A sync, or an enqueue that blocks. */
bool tt_call_is_wait(const struct tt_call *call);

/* At an entry: the record's string or list is this hook's, and could be read. */
bool tt_hit_has_attachment(const struct tt_hit *hit);

/* The next call around @call that is not transparent, and has this event and the same tier. */
struct tt_call *tt_call_outer(const struct tt_thread *thread, const struct tt_call *call,
			      enum tt_event event);
