/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a probed function means, in a form that names no runtime and holds no pointer: a pack is
 * compiled into probe specs, a trace carries them, and the analysis needs nothing else of the pack.
 * The enums are append-only.
 */
#pragma once

#include "packs/events.h"

enum tt_tier {
	TT_TIER_REQUEST,
	TT_TIER_SEGMENT,
	TT_TIER_COUNT
};

enum tt_operand {
	TT_OPERAND_WHEN,
	TT_OPERAND_OK,
	TT_OPERAND_REFUSED,
	TT_OPERAND_ID,
	TT_OPERAND_SIZE,
	TT_OPERAND_DEVICE,
	TT_OPERAND_ALLOCATED,
	TT_OPERAND_RESERVED,
	TT_OPERAND_STREAM,
	TT_OPERAND_HANDLE,
	TT_OPERAND_KERNEL,
	TT_OPERAND_SAME_AS,
	TT_OPERAND_DIRECTION,
	TT_OPERAND_BLOCKING,
	TT_OPERAND_INDEPENDENT,
	TT_OPERAND_UNORDERED,
	TT_OPERAND_START,
	TT_OPERAND_END,
	TT_OPERAND_STATE,
	TT_OPERAND_KEY,
	TT_OPERAND_ENQUEUED,
	TT_OPERAND_STACK,
	TT_OPERAND_OLD,
	TT_OPERAND_ARENA,
	TT_OPERAND_OLD_SIZE,
	TT_OPERAND_GROUP_RANK,
	TT_OPERAND_GROUP_SIZE,
	TT_OPERAND_SEQUENCE,
	TT_OPERAND_LAST_BUFFER,
	TT_OPERAND_TOKENS,
	TT_OPERAND_SEQUENCES,
	TT_OPERAND_DECODES,
	TT_OPERAND_PART,
	TT_OPERAND_COUNT
};

enum tt_memory_kind {
	TT_MEMORY_HOST,
	TT_MEMORY_PINNED,
	TT_MEMORY_DEVICE,
	TT_MEMORY_MANAGED,
	TT_MEMORY_KIND_COUNT
};

enum tt_work {
	TT_WORK_OTHER,
	TT_WORK_KERNEL,
	TT_WORK_COPY,
	TT_WORK_FILL,
	TT_WORK_GRAPH,
	TT_WORK_HOST, /* a function that the stream calls back: also a notification */
	TT_WORK_COUNT
};

/* The values of TT_OPERAND_DIRECTION, which a pack's expressions know by name. */
enum tt_direction {
	TT_DIRECTION_UNKNOWN,
	TT_HOST_TO_DEVICE,
	TT_DEVICE_TO_HOST,
	TT_DEVICE_TO_DEVICE,
	TT_HOST_TO_HOST,
	TT_DIRECTION_COUNT
};

/* Stream 0 is one of these two, as the hook says. */
#define TT_DEFAULT_STREAM 1
#define TT_THREAD_STREAM 2

enum tt_opcode {
	TT_CODE_CONSTANT,
	TT_CODE_VALUE,
	TT_CODE_UNSIGNED, /* keep as many bits as the argument says */
	TT_CODE_SIGNED,
	TT_CODE_ADD,
	TT_CODE_SUBTRACT,
	TT_CODE_MULTIPLY,
	TT_CODE_MASK,
	TT_CODE_SHIFT,
	TT_CODE_EQUAL,
	TT_CODE_UNEQUAL,
	TT_CODE_LESS,
	TT_CODE_AT_MOST,
	TT_CODE_MORE,
	TT_CODE_AT_LEAST,
	TT_CODE_AND,
	TT_CODE_OR,
	TT_CODE_CHOOSE,
};

enum tt_probe_spec_flag {
	TT_PROBE_RANGE = TT_BIT(0), /* blocks are page ranges, which a free may split or cover */
	TT_PROBE_UNPROVABLE = TT_BIT(1),    /* the space has allocators that may go unseen */
	TT_PROBE_READS_NAME = TT_BIT(2),    /* the name is the record's attachment */
	TT_PROBE_READS_HANDLES = TT_BIT(3), /* the attachment lists the handles that it waits for */
	TT_PROBE_COUNTED = TT_BIT(4), /* blocks have a count of references, which starts at 1 */
	TT_PROBE_GUESS = TT_BIT(5),   /* the name is read from where no interface promises one */
	TT_PROBE_PUSH = TT_BIT(6),    /* a switch that a later pop undoes */
	TT_PROBE_POP = TT_BIT(7),
	TT_PROBE_MARKER = TT_BIT(8),  /* the op lasts until the next one, or its parent's end */
	TT_PROBE_NAMED = TT_BIT(9),   /* the pack gives it a name */
	TT_PROBE_HELPER = TT_BIT(10), /* it is of a helper pack, and so of no runtime */
	/* Traces of version 1 may have bit 11, which means nothing. */
	TT_PROBE_UNPROBED = TT_BIT(12),	 /* no op, but a sign of some; its name says of which */
	TT_PROBE_BEFORE = TT_BIT(13),	 /* of a library: it is yet to be mapped */
	TT_PROBE_COMPANION = TT_BIT(14), /* it is of a pack that has only collectives */
};

#define TT_MAX_STEPS 128
#define TT_MAX_LABEL 32
#define TT_MAX_OWNERS 2

struct tt_probe_spec {
	uint8_t event;
	uint8_t tier;
	uint16_t pack;
	uint16_t flags;
	uint16_t late; /* bit N: value N is read at the exit */
	uint8_t memory;
	uint8_t work;
	uint8_t unused[4];	      /* so that there is no hidden padding */
	char space[TT_MAX_LABEL];     /* identities pair within one space of one tier */
	char name_like[TT_MAX_LABEL]; /* a name that was read must match this, if set */
	/* Spaces that, where they are probed, own these acts. */
	char yields_to[TT_MAX_OWNERS][TT_MAX_LABEL];

	/* Each operand is a run of steps for a stack machine; an empty run is an absent operand. */
	struct {
		uint8_t first, count;
	} operands[TT_OPERAND_COUNT];
	uint8_t codes[TT_MAX_STEPS];
	int64_t arguments[TT_MAX_STEPS];
};

/* The values that one call has yielded so far. */
struct tt_values {
	uint64_t items[TT_MAX_VALUES];
	uint16_t known;
};

enum tt_hook_flag {
	TT_HOOK_ENTRY = TT_BIT(0),
	TT_HOOK_EXIT = TT_BIT(1),
	TT_HOOK_TAIL_CALLS = TT_BIT(2), /* on an entry: another function may take over its frame */
	TT_HOOK_LEAVES = TT_BIT(3),	/* the exit is a jump away: the call is not quite over */
	TT_HOOK_IMPORT = TT_BIT(4), /* and the function jumped to may have exit hooks of its own */
	TT_HOOK_ATTACHMENT = TT_BIT(5),	   /* the record's attachment is this hook's */
	TT_HOOK_RETURN_PROBE = TT_BIT(6),  /* only in traces of version 1 */
	TT_HOOK_THREAD_STREAM = TT_BIT(7), /* in this function, stream 0 is the thread's own */
};

#define TT_NO_SLOT 0xff

/* One thing that a hit of a site means. Tail calls and overloaded entry points give it several. */
struct tt_hook {
	uint32_t spec;
	uint32_t flags;
	uint8_t slots[TT_MAX_VALUES]; /* where in the record each of the spec's values is */
};

static inline bool tt_probe_spec_has(const struct tt_probe_spec *spec, enum tt_operand operand)
{
	return spec->operands[operand].count;
}

/* False if the operand is absent, or hangs on a value that is not known. */
bool tt_probe_spec_evaluate(const struct tt_probe_spec *spec, enum tt_operand operand,
			    const struct tt_values *values, uint64_t *result);

/* Whether the operand needs a value that is read at the exit. */
bool tt_probe_spec_is_late(const struct tt_probe_spec *spec, enum tt_operand operand);

/* The summary fields, as bits of enum tt_field, that events of this spec feed; or TT_HEAP_FIELD. */
uint32_t tt_probe_spec_fields(const struct tt_probe_spec *spec);

const char *tt_tier_name(enum tt_tier tier);
const char *tt_memory_kind_name(enum tt_memory_kind kind);
const char *tt_direction_name(enum tt_direction direction);
