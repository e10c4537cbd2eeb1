/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads the tensors of a call, by running scripts. Where a tensor lies hangs on what was read
 * before, as in a list or a small vector, so the fixed chains of a recipe cannot say it.
 * No page is ever faulted in: what is not resident is unknown.
 */
#pragma once

#include "bpf/state.h"
#include "bpf/tensor_records.h"

#define READERS 256
#define READER_TRIES 16
#define MAX_OPERATIONS 8192 /* that one hit runs */
#define LARGEST_TENSOR (sizeof(struct tt_tensor_head) + TT_MAX_RANK * sizeof(__u64))
#define KEPT_FOR_OUTPUT (1U << 31)

/* Under 1% of a CPU. It is spent in one run, so that all the nodes of a graph have their turn. */
#define RATION 512
#define RATIONS 256
#define RATION_PERIOD_BITS 29 /* of nanoseconds */

/* By process, so that a busy one does not spend the turn of a slow one. */
static struct ration {
	__u64 period, asked;
} __attribute__((aligned(64))) rations[RATIONS];

/* The first is never run, so that 0 stands for no script. */
struct tt_operation scripts[TT_SCRIPT_ROOM];

/* Where among those the layout of a process's tensors begins. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 2 * TT_MAX_PROCESSES);
	__type(key, struct tt_layout_key);
	__type(value, __u32);
} layouts SEC(".maps");

/* The call that a script runs for. */
struct tensor_call {
	__u64 arguments[REGISTER_ARGUMENTS];
	__u64 returned;
	__u64 registers;
	struct kept_key key;
};

#pragma clang diagnostic ignored "-Wgnu-variable-sized-type-not-at-end"
struct tensor_reader {
	__u64 taken;
	struct tensor_call call;
	__u64 value, loaded, stack[TT_SCRIPT_DEPTH];
	__u32 unknown, depth;
	__u32 next, resume, layout; /* operations */
	__u32 tensors;		    /* in the record */
	__u64 index, count;	    /* of a loop */

	__u64 tensor, elements, has_elements;
	struct tt_tensor_head head;
	__u64 window_start, window_size;
	__u8 window[TT_TENSOR_WINDOW + LARGEST_TENSOR];

	struct tt_record record;
	__u64 values[TT_TENSORS_VALUES];
	__u8 attachment[TT_LONG_ATTACHMENT + LARGEST_TENSOR];
} __attribute__((aligned(64)));

/* A probe may be preempted, so it takes one for itself. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, READERS);
	__type(key, __u32);
	__type(value, struct tensor_reader);
} tensor_readers SEC(".maps");

static __always_inline void load_value(struct tensor_reader *reader, __u64 address, __u64 bits)
{
	__u64 offset = address - reader->window_start, size = bits / 8;

	barrier_var(offset);
	barrier_var(size);
	reader->loaded = 0;
	if (offset < TT_TENSOR_WINDOW && offset + size <= reader->window_size)
		reader->loaded = *(__u64 *)(reader->window + offset);
	else if (reader->unknown || size > sizeof(__u64) ||
		 bpf_probe_read_user(&reader->loaded, size, (void *)address))
		reader->unknown = true;
	reader->value = reader->loaded << (-bits & 63) >> (-bits & 63);
}

static __always_inline __u64 combine(__u8 action, __u64 a, __u64 b)
{
	switch (action) {
	case TT_DO_ADD:
		return a + b;
	case TT_DO_SUBTRACT:
		return a - b;
	case TT_DO_MULTIPLY:
		return a * b;
	case TT_DO_MASK:
		return a & b;
	case TT_DO_SHIFT:
		return b < 64 ? a >> b : 0;
	case TT_DO_EQUAL:
		return a == b;
	case TT_DO_UNEQUAL:
		return a != b;
	case TT_DO_LESS:
		return (__s64)a < (__s64)b;
	case TT_DO_AT_MOST:
		return (__s64)a <= (__s64)b;
	case TT_DO_MORE:
		return (__s64)a > (__s64)b;
	default:
		return (__s64)a >= (__s64)b;
	}
}

static __always_inline void calculate(struct tensor_reader *reader, struct tt_operation operation)
{
	__u64 number = (__s64)operation.number, value = reader->value;
	__u64 shift = -(__u64)operation.bits & 63;

	/* Most operations are these. */
	if (operation.action == TT_DO_MEMBER) {
		load_value(reader, reader->tensor + number, operation.bits);
		return;
	}
	switch (operation.action) {
	case TT_DO_CONSTANT:
		value = number;
		break;
	case TT_DO_ARGUMENT:
		barrier_var(number);
		if (number < REGISTER_ARGUMENTS) {
			value = reader->call.arguments[number];
			break;
		}
		value = reader->call.key.frame + STACK_ARGUMENTS_OFFSET;
		number = (number - REGISTER_ARGUMENTS) * sizeof(__u64);
		operation.bits = 64;
		/* fallthrough */
	case TT_DO_LOAD:
		load_value(reader, value + number, operation.bits);
		return;
	case TT_DO_RETURN:
		value = reader->call.returned;
		break;
	case TT_DO_REGISTER:
		bpf_probe_read_kernel(&reader->value, sizeof(value),
				      (__u64 *)reader->call.registers + number);
		return;
	case TT_DO_INDEX:
		value = reader->index;
		break;
	case TT_DO_TENSOR:
		value = reader->tensor + number;
		break;
	case TT_DO_UNKNOWN:
		reader->unknown = true;
		break;
	case TT_DO_UNSIGNED:
		value = value << shift >> shift;
		break;
	case TT_DO_SIGNED:
		value = (__s64)(value << shift) >> shift;
		break;
	case TT_DO_PUSH:
		reader->stack[reader->depth++ % TT_SCRIPT_DEPTH] = value;
		break;
	case TT_DO_JUMP:
		reader->next += number;
		break;
	case TT_DO_JUMP_IF_ZERO:
		reader->next += value ? 0 : number;
		break;
	case TT_DO_JUMP_IF_SET:
		reader->next += value ? number : 0;
		break;
	default:
		if (!operation.immediate) {
			number = value;
			value = reader->stack[--reader->depth % TT_SCRIPT_DEPTH];
		}
		value = combine(operation.action, value, number);
	}
	reader->value = value;
}

/* Adds the tensor to the record, and goes on with the script of the site. */
static __always_inline void end_tensor(struct tensor_reader *reader, enum tt_tensor_outcome outcome)
{
	__u64 rank = outcome == TT_TENSOR_WAS_READ ? reader->head.rank : 0;
	__u64 at = reader->record.attached, size = sizeof(reader->head) + rank * sizeof(__u64);
	bool is_input = !(reader->head.flags & TT_TENSOR_IS_OUTPUT);

	reader->head.outcome = outcome;
	reader->head.rank = rank;
	reader->next = reader->resume;
	reader->window_size = 0;
	/* Once one input is left out, a later one would seem to be in its place. */
	if (at + size > TT_LONG_ATTACHMENT ||
	    (is_input && (reader->values[TT_TENSORS_MORE] || reader->tensors++ >= TT_MAX_INPUTS))) {
		reader->values[TT_TENSORS_MORE] = true;
		return;
	}
	barrier_var(at);
	if (at <= TT_LONG_ATTACHMENT)
		*(struct tt_tensor_head *)(reader->attachment + at) = reader->head;
	reader->record.attached += size;
}

/* They go straight to their place in the record. */
static __always_inline enum tt_tensor_outcome read_sizes(struct tensor_reader *reader)
{
	__u64 rank = reader->head.rank, product = 1, signs = 0;
	__u64 at = reader->record.attached, offset = reader->value - reader->window_start;
	bool in_window = offset + rank * sizeof(__u64) <= reader->window_size;
	__u64 *sizes, *source;

	barrier_var(rank);
	barrier_var(at);
	barrier_var(offset);
	if (rank > TT_MAX_RANK || at > TT_LONG_ATTACHMENT)
		return TT_TENSOR_WAS_UNREADABLE;
	source = sizes = (__u64 *)(reader->attachment + at + sizeof(reader->head));
	if (in_window && offset < TT_TENSOR_WINDOW)
		source = (__u64 *)(reader->window + offset);
	else if (bpf_probe_read_user(sizes, rank * sizeof(__u64), (void *)reader->value))
		return TT_TENSOR_WAS_UNREADABLE;
	for (__u64 i = 0; i < TT_MAX_RANK && i < rank; i++) {
		sizes[i] = source[i];
		product *= sizes[i];
		signs |= sizes[i];
	}
	return (__s64)signs < 0 || (reader->has_elements && product != reader->elements)
		       ? TT_TENSOR_WAS_UNSOUND
		       : TT_TENSOR_WAS_READ;
}

/* Returns the outcome of the tensor, or -1 if that is still open. */
static __always_inline int describe(struct tensor_reader *reader, struct tt_operation operation,
				    bool unknown)
{
	__u64 value = reader->value, size = (__u32)operation.number;

	if (unknown && operation.action != TT_DO_DATA)
		return TT_TENSOR_WAS_UNREADABLE;
	switch (operation.action) {
	case TT_DO_LAYOUT:
		reader->values[TT_TENSORS_LAYOUT] = operation.number;
		return -1;
	case TT_DO_WINDOW:
		barrier_var(size);
		reader->window_start = value;
		if (size <= TT_TENSOR_WINDOW &&
		    !bpf_probe_read_user(reader->window, size, (void *)value))
			reader->window_size = size;
		return -1;
	case TT_DO_PRESENT:
		return value ? -1 : TT_TENSOR_WAS_NONE;
	case TT_DO_CHECK:
		return value ? -1 : TT_TENSOR_WAS_REFUSED;
	case TT_DO_TYPE:
		reader->head.type = value;
		return -1;
	case TT_DO_RANK:
		reader->head.rank = value;
		return value <= TT_MAX_RANK ? -1 : TT_TENSOR_WAS_REFUSED;
	case TT_DO_ELEMENTS:
		reader->elements = value;
		reader->has_elements = true;
		return -1;
	case TT_DO_DATA:
		reader->head.data = unknown ? 0 : value;
		return -1;
	case TT_DO_ON_HOST:
		reader->head.flags |= value ? 0 : TT_TENSOR_IS_OFF_HOST;
		return -1;
	default:
		reader->head.flags |= operation.number;
		return read_sizes(reader);
	}
}

static __always_inline int begin_tensor(struct tensor_reader *reader, bool is_output, bool unknown)
{
	reader->head = (struct tt_tensor_head){ .flags = is_output ? TT_TENSOR_IS_OUTPUT : 0 };
	reader->tensor = reader->value;
	reader->has_elements = false;
	reader->resume = reader->next;
	reader->next = reader->layout;
	if (unknown)
		return TT_TENSOR_WAS_UNREADABLE;
	if (!reader->tensor)
		return TT_TENSOR_WAS_NONE;
	return reader->layout ? -1 : TT_TENSOR_HAD_NO_LAYOUT;
}

static __always_inline void begin_record(struct tensor_reader *reader, __u32 number)
{
	struct tt_layout_key key = { reader->call.key.process, number >> 16 };
	__u32 *layout = bpf_map_lookup_elem(&layouts, &key);

	reader->layout = layout ? *layout : 0;
	reader->tensors = reader->record.attached = 0;
	reader->values[TT_TENSORS_SPEC] = number & 0xffff;
	reader->values[TT_TENSORS_LAYOUT] = reader->values[TT_TENSORS_MORE] = 0;
	stamp(&reader->record, key.process);
}

static __always_inline void pass_argument(struct tensor_reader *reader,
					  struct tt_operation operation)
{
	__u64 number = (__u32)operation.number, *argument, *found;

	barrier_var(number);
	if (number >= REGISTER_ARGUMENTS)
		return;
	argument = &reader->call.arguments[number];
	reader->call.key.tag = KEPT_FOR_OUTPUT | reader->values[TT_TENSORS_SPEC] << 4 | number;
	if (operation.action == TT_DO_KEEP &&
	    !bpf_map_update_elem(&kept, &reader->call.key, argument, BPF_ANY))
		return;
	found = bpf_map_lookup_elem(&kept, &reader->call.key);
	reader->value = 0;
	if (!found)
		return;
	reader->value = 1;
	*argument = *found;
	bpf_map_delete_elem(&kept, &reader->call.key);
}

static __always_inline struct ration *ration_of(__u32 process)
{
	struct ration *ration = &rations[process % RATIONS];
	__u64 period = bpf_ktime_get_ns() >> RATION_PERIOD_BITS;

	if (period != ration->period)
		*ration = (struct ration){ .period = period };
	return ration;
}

static __always_inline int direct(struct tensor_reader *reader, struct tt_operation operation,
				  bool unknown)
{
	__u64 size = reader->record.attached;

	switch (operation.action) {
	case TT_DO_BEGIN:
		begin_record(reader, operation.number);
		break;
	case TT_DO_GUARD:
		reader->next += unknown || reader->value ? 0 : operation.number;
		break;
	case TT_DO_RATION:
		reader->value = ration_of(reader->call.key.process)->asked++ < RATION;
		break;
	case TT_DO_KEEP:
	case TT_DO_RECALL:
		pass_argument(reader, operation);
		break;
	case TT_DO_COUNT:
		reader->index = 0;
		reader->count = unknown ? 0 : reader->value;
		reader->values[TT_TENSORS_MORE] |= unknown;
		reader->next += reader->count ? 0 : operation.number;
		break;
	case TT_DO_UNTIL:
		unknown |= reader->value < reader->count;
		reader->index = reader->value - reader->count;
		reader->count = reader->value;
		reader->values[TT_TENSORS_MORE] |= unknown;
		reader->next += unknown ? operation.number : 0;
		break;
	case TT_DO_NEXT:
		if (++reader->index < reader->count && !reader->values[TT_TENSORS_MORE])
			reader->next += operation.number;
		break;
	case TT_DO_UNREAD:
		reader->values[TT_TENSORS_MORE] = true;
		break;
	case TT_DO_SUBMIT:
		barrier_var(size);
		if (size <= TT_LONG_ATTACHMENT)
			submit(&reader->record,
			       sizeof(reader->record) + sizeof(reader->values) + size);
		break;
	default:
		return begin_tensor(reader, operation.action == TT_DO_OUTPUT, unknown);
	}
	return -1;
}

static long run_operation(__u32 turn, struct tensor_reader **context)
{
	struct tensor_reader *reader = *context;
	struct tt_operation operation = scripts[reader->next++ % TT_SCRIPT_ROOM];
	bool unknown = reader->unknown;
	int outcome;

	(void)turn;
	if (operation.action == TT_DO_END)
		return 1;
	if (operation.action < TT_DO_BEGIN) {
		calculate(reader, operation);
		return 0;
	}
	reader->unknown = false;
	outcome = operation.action < TT_DO_LAYOUT ? direct(reader, operation, unknown)
						  : describe(reader, operation, unknown);
	if (outcome >= 0)
		end_tensor(reader, outcome);
	return 0;
}

/* Writes a record for each probe at @site that reads tensors there. */
__noinline int read_tensors(const struct tensor_call *call, const struct tt_recipe *recipe,
			    __u32 site)
{
	struct tensor_reader *reader = NULL;
	__u32 number = bpf_get_smp_processor_id();

	/* Not before a call has been refused, so that the last to be read gets its output too. */
	if (!call || !recipe || (recipe->rationed && ration_of(call->key.process)->asked > RATION))
		return 0;
	for (__u32 i = 0; !reader; i++) {
		if (i == READER_TRIES)
			return 0;
		number = (number + i * 37) % READERS;
		reader = bpf_map_lookup_elem(&tensor_readers, &number);
		if (reader && __sync_lock_test_and_set(&reader->taken, 1))
			reader = NULL;
	}
	reader->call = *call;
	reader->next = recipe->script;
	reader->unknown = false;
	reader->window_size = 0;
	reader->record.frame = call->key.frame;
	reader->record.site = site;
	reader->record.kind = TT_RECORD_TENSORS;
	reader->record.count = TT_TENSORS_VALUES;
	bpf_loop(MAX_OPERATIONS, run_operation, &(struct tensor_reader *){ reader }, 0);
	__sync_lock_test_and_set(&reader->taken, 0);
	return 0;
}
