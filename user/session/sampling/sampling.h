/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The event loop's side of sampling: it tells the reader of the traced processes, and puts the
 * namer's items into the trace. Each call does nothing if @sampling is NULL.
 */
#pragma once

#include "session/attach/tracee.h"
#include "session/attach/tracer.h"

struct tt_sampling;

/* Running totals, for all targets together. */
struct tt_sampling_cost {
	uint64_t cost_ns; /* an estimate of what sampling has taken from them */
	uint64_t running_ns;
};

/* Leaves NULL if the options ask for none. A kernel that refuses is a note, not an error. */
int tt_sampling_open(struct tt_tracer *tracer, struct tt_sampling **out);

/* Starts to attach to the processes, in the background. */
int tt_sampling_prepare(struct tt_sampling *sampling);

/* Waits until that is done, so that the start itself takes no time. */
int tt_sampling_await_attach(struct tt_sampling *sampling);

int tt_sampling_begin(struct tt_sampling *sampling);

/* Readable when tt_sampling_update() should not wait for the next round; or -1. */
int tt_sampling_fd(const struct tt_sampling *sampling);

/* Takes up new processes, and puts the items that are ready into the trace. It never waits. */
int tt_sampling_update(struct tt_sampling *sampling);

/* Also reads every thread now, and waits a short while for what that gives. */
int tt_sampling_flush(struct tt_sampling *sampling);

void tt_sampling_note_mapping(struct tt_sampling *sampling, const struct tt_tracee *tracee);

/* For a process that has exited. False while items of it are still on their way. */
bool tt_sampling_release(struct tt_sampling *sampling, const struct tt_tracee *tracee);

/* Items that come later are dropped. */
void tt_sampling_forget(struct tt_sampling *sampling, const struct tt_tracee *tracee);

struct tt_sampling_cost tt_sampling_cost(const struct tt_sampling *sampling);
uint64_t tt_sampling_period_ns(const struct tt_sampling *sampling);
int tt_sampling_set_period(struct tt_sampling *sampling, uint64_t period_ns);

/* Takes the last reading of every thread. */
void tt_sampling_stop(struct tt_sampling *sampling);

/* Stops if need be, lets go of the processes, and waits for their last items. */
int tt_sampling_finish(struct tt_sampling *sampling);

/*
 * False if a thread is left behind, since it waits for a target's mmap lock. It may yet go on, so
 * nothing is freed then, and the tracer's catalog must stay too.
 */
bool tt_sampling_close(struct tt_sampling **pointer);
