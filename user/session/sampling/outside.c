/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/outside.h"

#include "symbols/python_walk.h"
#include "target/memory/peek.h"

static int send_code(void *context, const struct tt_python_code *code, size_t lines_size)
{
	struct tt_outside *outside = context;
	size_t size = sizeof(*code) + lines_size;
	tt_autofree struct tt_record *record = malloc(sizeof(*record) + size);

	if (!record || !tt_map_obtain(&outside->sent_codes, code->key, 1))
		return -ENOMEM;
	*record = (struct tt_record){ .kind = TT_RECORD_PYTHON_CODE, .attached = size };
	memcpy(record->values, code, size);
	tt_queue_put(
		&outside->pipeline->records,
		&(struct tt_message){ .kind = TT_MESSAGE_RECORD, .size = sizeof(*record) + size },
		record, NULL);
	return 0;
}

static bool has_stood_still(struct tt_sampler *sampler, const struct tt_record *record)
{
	struct tt_thread_check now;

	return tt_sampler_check_thread(sampler, (pid_t)record->thread, &now) && !now.on_cpu &&
	       now.switches == tt_reading_of(record)->absence.number &&
	       now.program == record->process;
}

const struct tt_record *tt_outside_read(struct tt_outside *outside, const struct tt_record *record,
					const struct tt_python *python)
{
	struct tt_code_store store = { &outside->sent_codes, send_code, outside };
	pid_t tid = (pid_t)record->thread;
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(tid);
	struct tt_stack_copy *copy;
	uint64_t start;

	outside->whole = outside->whole ?: malloc(TT_BARE_SIZE + sizeof(*copy) + TT_MAX_STACK_COPY);
	if (!outside->whole)
		return NULL;
	memcpy(outside->whole, record, TT_BARE_SIZE + TT_REGISTERS_ONLY);
	copy = (void *)((char *)outside->whole + TT_BARE_SIZE);

	/* A read of the page below the stack pointer's could make the stack grow. */
	start = TT_MAX(copy->start, copy->stack_pointer & -(uint64_t)getpagesize());
	copy->size = tt_peek_resident(&peek, start, copy->bytes,
				      copy->size - TT_MIN(start - copy->start, copy->size));
	copy->start = start;
	outside->whole->attached = sizeof(struct tt_reading) + sizeof(*copy) + copy->size;
	memset(&copy->python, 0, tt_python_sample_size(0));
	if (python && tt_python_walk(python, tid, copy->thread_pointer, &store, &copy->python))
		return NULL;
	return has_stood_still(outside->pipeline->sampler, record) ? outside->whole : NULL;
}

void tt_outside_clear(struct tt_outside *outside)
{
	tt_map_clear(&outside->sent_codes);
	tt_free(&outside->whole);
}
