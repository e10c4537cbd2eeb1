/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/outside.h"

#include "target/thread.h"

bool tt_outside_read(struct tt_sampler *sampler, const struct tt_record *record,
		     const struct tt_python *python, const struct tt_code_store *store,
		     struct tt_record *whole)
{
	struct tt_stack_copy *copy = (void *)((struct tt_reading *)whole->values + 1);
	pid_t tid = (pid_t)record->thread;
	struct tt_thread_check now;
	uint64_t start;

	memcpy(whole, record, sizeof(*record) + record->attached);
	/* A read of the page below the stack pointer's could make the stack grow. */
	start = TT_MAX(copy->start, copy->stack_pointer & -(uint64_t)getpagesize());
	copy->size = tt_thread_read_memory(tid, start, copy->bytes,
					   copy->size - TT_MIN(start - copy->start, copy->size));
	copy->start = start;
	whole->attached = sizeof(struct tt_reading) + sizeof(*copy) + copy->size;
	memset(&copy->python, 0, tt_python_sample_size(0));
	if (python && tt_python_walk(python, tid, copy->thread_pointer, store, &copy->python))
		return false;
	return tt_sampler_check_thread(sampler, tid, &now) && !now.on_cpu &&
	       now.switches == tt_reading_of(record)->absence.number &&
	       now.program == record->process;
}
