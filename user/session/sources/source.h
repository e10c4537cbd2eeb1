/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The interface of a source: something that is polled, and adds what it reads to the trace. */
#pragma once

#include "analysis/analysis.h"
#include "session/attach/tracer.h"

/* The moments of a capture at which sources are polled. Any drain may end it: see ending.h. */
enum tt_poll {
	TT_POLL_OPENING, /* the window is about to open, on targets that run already */
	TT_POLL_EDGE,  /* the window has just opened, a pause begins, or the capture ends in one */
	TT_POLL_ROUND, /* each round of the loop, in a budget's pauses too */
	TT_POLL_EXIT,  /* a process has exited, and is about to be forgotten */
	/* The window is about to shut for good. This may come amid a drain, and must not drain. */
	TT_POLL_LAST_LOOK,
	TT_POLL_WITHDRAWAL, /* amid a drain too: the probes come out, since it takes long */
	TT_POLL_END,	    /* the ring is drained up to the last look, which may be long ago */
	TT_POLL_SHUT,	    /* the capture is over, so a source may take its time */
	TT_POLL_COUNT
};

/* Each source has its own. */
struct tt_source_state {
	struct tt_tracer *tracer;
	const struct tt_analysis *analysis;
	uint64_t polled_at;	 /* for the source to pace itself by */
	struct tt_map processes; /* by number: what it keeps of each, until that one is gone */
	void *own;		 /* all else that it keeps; starts as zeros */
};

/* Any of these may be NULL. */
struct tt_source_type {
	int (*poll[TT_POLL_COUNT])(struct tt_source_state *state);
	void (*clear_process)(void *process); /* a value of @processes */
	size_t own_size;
	void (*clear)(void *own);
};
