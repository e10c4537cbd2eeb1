/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kinds of event that a probe can stand for, each described once. */
#pragma once

#include <sys/syscall.h>

#include "base/common.h"
#include "bpf/records.h"

/* Traces hold these numbers, so the list is append-only. */
enum tt_event {
	TT_EVENT_OP,
	TT_EVENT_ALLOC,
	TT_EVENT_FREE,
	TT_EVENT_FAILED_ALLOC,
	TT_EVENT_CATCH,
	TT_EVENT_LIBRARY,
	TT_EVENT_RETAIN,
	TT_EVENT_TOTALS,
	TT_EVENT_CONTEXT,
	TT_EVENT_SWITCH,
	TT_EVENT_STREAM,
	TT_EVENT_ENQUEUE,
	TT_EVENT_SYNC,
	TT_EVENT_QUERY,
	TT_EVENT_RECORD,
	TT_EVENT_WAIT,
	TT_EVENT_CALLBACK,
	TT_EVENT_NOTIFICATION,
	TT_EVENT_GRAPH_BEGIN,
	TT_EVENT_GRAPH_END,
	TT_EVENT_KERNEL_NAME,
	TT_EVENT_SUBMIT,
	TT_EVENT_DEVICE_BEGIN,
	TT_EVENT_DEVICE_END,
	TT_EVENT_DEVICE_SPAN,
	TT_EVENT_COLLECTOR,
	TT_EVENT_STEP,
	TT_EVENT_PAUSE,
	TT_EVENT_PAUSE_BEGIN,
	TT_EVENT_PAUSE_END,
	TT_EVENT_WITNESS,
	TT_EVENT_HEAP_ALLOC,
	TT_EVENT_HEAP_FREE,
	TT_EVENT_OTHER_HEAP,
	TT_EVENT_MAPPING_BEGIN,
	TT_EVENT_MAPPING_END,
	TT_EVENT_LAYER,
	TT_EVENT_LABEL_BEGIN,
	TT_EVENT_LABEL_END,
	TT_EVENT_COMPILE,
	TT_EVENT_COLLECTIVE,
	TT_EVENT_TENSOR,
	TT_EVENT_COMPILE_BEGIN,
	TT_EVENT_COMPILE_NAME,
	TT_EVENT_COMPILE_END,
	TT_EVENT_TRACING_BEGIN,
	TT_EVENT_TRACING_END,
	TT_EVENT_TRANSFER_BEGIN,
	TT_EVENT_TRANSFER_BUFFER,
	TT_EVENT_TRANSFER_END,
	TT_EVENT_LABEL_REPEAT,
	TT_EVENT_AUTOGRAD_NODE,
	TT_EVENT_AUTOGRAD_SAVE,
	TT_EVENT_AUTOGRAD_RELEASE,
	TT_EVENT_BATCH,
	TT_EVENT_COUNT
};

/* Where there is a value for each tier, an event without tiers has only the first. */
struct tt_event_info {
	const char *name;
	const char *help;
	const char *required; /* keys, each followed by a space */
	const char *allowed;  /* besides those, and those of every probe */
	bool span;	      /* its duration matters, so it always needs its exit */
	bool heap;	      /* it is probed only with --heap */
	enum tt_stack_need stack[2];
	uint32_t fields[2]; /* of the summary that it always feeds, as bits of enum tt_field */
};

extern const struct tt_event_info tt_events[TT_EVENT_COUNT];

static inline const char *tt_event_name(enum tt_event event)
{
	return tt_events[event].name;
}

/* The events of a collector, which come some time after what they tell of. */
static inline bool tt_event_is_collected(enum tt_event event)
{
	return event == TT_EVENT_DEVICE_SPAN || event == TT_EVENT_COLLECTOR;
}

static inline bool tt_event_is_of_label(enum tt_event event)
{
	return event == TT_EVENT_LABEL_BEGIN || event == TT_EVENT_LABEL_END ||
	       event == TT_EVENT_LABEL_REPEAT;
}

/* These stand on both sides of a system call's instruction, and read its registers. */
static inline bool tt_event_is_of_mapping(enum tt_event event)
{
	return event == TT_EVENT_MAPPING_BEGIN || event == TT_EVENT_MAPPING_END;
}

/* The numbers of those calls, as bits. Two more are too high for that, and get no stack. */
#define TT_MAPPING_CALLS                                                                   \
	(UINT64_C(1) << SYS_mmap | UINT64_C(1) << SYS_munmap | UINT64_C(1) << SYS_mremap | \
	 UINT64_C(1) << SYS_mprotect | UINT64_C(1) << SYS_shmat)

static inline bool tt_system_call_maps(uint64_t number)
{
	return number < 64 ? TT_MAPPING_CALLS >> number & 1
			   : number == SYS_shmdt || number == SYS_pkey_mprotect;
}
