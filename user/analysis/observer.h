/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a report sums up, one value at a time, for outputs that need more than the sums. */
#pragma once

#include "model/report.h"

/* A value lasts for the call, and its strings as long as the analysis. Many are the target's. */

struct tt_subject {
	uint32_t pid;
	const char *name; /* NULL for the trace as a whole */
};

enum tt_span_kind {
	TT_SPAN_OP,
	TT_SPAN_STEP,
	TT_SPAN_LAYER,
	TT_SPAN_LABEL,
	TT_SPAN_ENQUEUE,
	TT_SPAN_SYNC,
	TT_SPAN_PAUSE,
	TT_SPAN_COMPILE,
	TT_SPAN_COLLECTIVE, /* it may outlast the call, and so nests with nothing */
	TT_SPAN_DEVICE,	    /* a work item, as the device has timed it */
};

enum tt_span_end {
	TT_SPAN_RETURNED,
	TT_SPAN_UNWOUND,
	TT_SPAN_JUMPED,	    /* it went on past @end, unseen */
	TT_SPAN_UNFINISHED, /* its end was not seen, so it counts in no figure of the report */
};

/* Those of a thread come as they end, and nest unless one says that it does not. */
struct tt_span {
	struct tt_subject process;
	enum tt_span_kind kind;
	enum tt_span_end ending;
	uint32_t tid; /* on a device: of the enqueue, or 0 if that is not known */
	uint64_t start, end, self_ns;
	bool straddles;	    /* a span that began inside it is still open, as after a fibre switch */
	const char *name;   /* of the op, pause, step's pack, kernel or backend; or "" */
	const char *node;   /* or "" */
	const char *inputs; /* as text that lasts only for the call; NULL if they were not read */
	const char *const *ops; /* those around it, outermost first */
	size_t depth;

	struct {
		const char *module; /* or "" */
		enum tt_phase phase;
		uint64_t tokens;
	} step;

	/* Of enqueues, syncs and the device. */
	enum tt_work work;
	enum tt_direction direction;
	uint64_t bytes;	      /* 0 if not known */
	uint64_t enqueued_at; /* with @tid: the start of that span */
	bool guessed;	      /* the name */
	bool recorded;	      /* into a graph, so that it did not run */
	struct {
		uint64_t id; /* as in struct tt_stream_row; 0 if not known */
		uint64_t context;
		uint32_t thread;
		uint32_t number, device; /* in their place: the device's own names, or 0 */
	} stream;
};

enum tt_meter {
	TT_METER_REQUESTS, /* live, of those that this capture has allocated */
	TT_METER_SEGMENTS,
	TT_METER_SEGMENTS_AND_HEAP, /* in place of the last, where calls such as sbrk are probed */
	TT_METER_ALLOCATED,	    /* as the allocator says of itself */
	TT_METER_RESERVED,
	TT_METER_RSS,
	TT_METER_HEAP,	/* live blocks of this capture from malloc, other than tensors */
	TT_METER_KINDS, /* plus a kind of resident memory: that part of the RSS */
};

struct tt_meter_reading {
	struct tt_subject process;
	enum tt_meter meter;
	struct tt_place place;
	uint64_t time, bytes;
};

enum tt_note_kind {
	TT_NOTE_CAPTURE, /* comes at its end, after all else of it */
	TT_NOTE_UNSEEN,
	TT_NOTE_LOSS,	/* of @count events, somewhere in that time */
	TT_NOTE_MARK,	/* the user's */
	TT_NOTE_MOMENT, /* ours */
};

struct tt_note {
	struct tt_subject process;
	enum tt_note_kind kind;
	uint64_t start, end, count;
	const char *text;
};

enum tt_sum_kind {
	TT_SUM_REQUESTS, /* bytes, live at the end */
	TT_SUM_SEGMENTS,
	TT_SUM_BLOCKED, /* nanoseconds in syncs */
};

/* What one op and one whole stack account for. A report keeps only one stack of each site. */
struct tt_sum {
	struct tt_subject process;
	enum tt_sum_kind kind;
	struct tt_place place; /* of bytes */
	const char *op;	       /* or "" */
	struct tt_stack stack;
	uint64_t amount;
};

/* Each may be NULL. An error, which is a negative errno, ends the analysis. */
struct tt_observer {
	int (*begin)(void *context, uint64_t time); /* of each capture */
	int (*span)(void *context, const struct tt_span *span);
	int (*reading)(void *context, const struct tt_meter_reading *reading);
	int (*note)(void *context, const struct tt_note *note);
	int (*sum)(void *context, const struct tt_sum *sum);
	void *context;
};
