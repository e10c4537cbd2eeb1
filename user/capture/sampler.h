/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The kernel's side of sampling: its programs, the perf events and the iterator of each process,
 * and the ring. Any thread may call these; only one may read the ring, and add or remove processes.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "bpf/sample_records.h"
#include "capture/ring.h"

struct tt_sampler;

int tt_sampler_open(bool with_children, struct tt_sampler **out, struct tt_error *error);

/* From now on its threads are polled. */
int tt_sampler_add(struct tt_sampler *sampler, pid_t pid);
void tt_sampler_remove(struct tt_sampler *sampler, pid_t pid);

/*
 * Gives the threads of an added process their perf events, in place of any that they have. New
 * threads inherit them. Returns how many there are. After a failure, all are still polled.
 */
int tt_sampler_attach(struct tt_sampler *sampler, pid_t pid, uint64_t timer_ns,
		      struct tt_error *error);

/* Switches the events of a process on or off, the inherited ones too. */
void tt_sampler_enable(struct tt_sampler *sampler, pid_t pid, bool on);

/*
 * How much of a thread's time a stack should stand for, on a CPU and off it; and how long after one
 * poll has looked at a thread for a stack the next may.
 */
void tt_sampler_set_periods(struct tt_sampler *sampler, uint64_t tick_ns, uint64_t absence_ns,
			    uint64_t look_ns);

/* Where the Python frames of @program start, and its GIL if that is known. NULL for nowhere. */
int tt_sampler_set_python(struct tt_sampler *sampler, uint32_t program,
			  const struct tt_python *python, uint64_t gil);

/* Has the code object copied again when a stack next holds it. */
void tt_sampler_forget_code(struct tt_sampler *sampler, uint64_t key);

/* Both take a reading of every thread at once. Nothing is sampled outside a window. */
void tt_sampler_open_window(struct tt_sampler *sampler);
void tt_sampler_close_window(struct tt_sampler *sampler);
bool tt_sampler_is_open(const struct tt_sampler *sampler);

/* Writes readings of its threads into the ring, and asks for the stacks of at most *@sightings. */
void tt_sampler_poll(struct tt_sampler *sampler, pid_t pid, bool everything, int *sightings);

/* False if the thread is gone. */
bool tt_sampler_check_thread(struct tt_sampler *sampler, pid_t tid, struct tt_thread_check *found);

struct tt_ring *tt_sampler_ring(struct tt_sampler *sampler);

/* Asks to be told, once, of a ring that is filling or of new code. Returns the descriptor for it.
 */
int tt_sampler_arm(struct tt_sampler *sampler);

struct tt_sampler_counts tt_sampler_counts(const struct tt_sampler *sampler);

void tt_sampler_close(struct tt_sampler **pointer);

/* Tries all that sampling needs on this process. */
int tt_sampler_check(struct tt_error *error);
