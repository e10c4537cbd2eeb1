/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The room in which a probe works out the keys of its stacks. A probe may be preempted, so it takes
 * a walker for itself; a thread mostly gets the one that it had last.
 */
#pragma once

#include "bpf/key_records.h"
#include "bpf/state.h"

#define PYTHON_RING records
#include "bpf/python.h"

#define WALKER_TRIES 16
#define WINDOW_WORDS 256 /* divides a page, so a window can be read whole or not at all */

/* No frame is smaller than a grain, so those that lie in a row never take each other's place. */
#define SEEN_FRAMES 1024
#define SEEN_GRAIN 64

/* A Python frame of an earlier walk. */
struct seen_frame {
	__u64 walk;
	__u64 address, code; /* as they stood in memory */
	__u64 key;	     /* of the code; 0 for a shim */
};

#pragma clang diagnostic ignored "-Wgnu-variable-sized-type-not-at-end"
struct calls {
	struct tt_record record;
	__u64 values[TT_CALLS_VALUES];
	__u64 words[TT_MAX_CALLS + TT_MAX_SCANNED_WORDS];
};

struct python_frames {
	struct tt_record record;
	struct tt_python_frame frames[TT_MAX_PYTHON_FRAMES];
};

struct walker {
	__u64 window[WINDOW_WORDS];
	__u64 taken;
	__u64 thread, time; /* of its last walk */
	__u64 walks;
	__u64 depth;		/* of its Python frames */
	__u64 sole_interpreter; /* then; 0 if there were several */
	__u64 key;
	__u64 keys[TT_KEYS];
	__u64 entry; /* that of the innermost Python frames; see struct tt_python_frame */

	__u64 salt;
	__u64 address, stack_pointer, stack_end;
	__u64 frame_pointer, frame_pointer_slot; /* it is read from there only if a rule needs it */
	__u64 count;				 /* of the words of the calls */
	__u64 runtime_calls;
	__u64 short_key, shortest_key;

	__u64 window_start;
	struct python_walk python;
	struct calls calls;
	struct python_frames frames;
	struct seen_frame seen[SEEN_FRAMES];
} __attribute__((aligned(64)));

/* Set before loading, to a power of two. */
const volatile __u32 walker_count = 1;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* only to align it, which speeds copies up */
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct walker);
} walkers SEC(".maps");

static __always_inline struct walker *take_walker(__u32 thread)
{
	for (__u32 i = 0; i < WALKER_TRIES; i++) {
		__u32 number = (thread + i * i) & (walker_count - 1);
		struct walker *walker = bpf_map_lookup_elem(&walkers, &number);

		if (walker && !__sync_lock_test_and_set(&walker->taken, 1)) {
			walker->window_start = 1;
			return walker;
		}
	}
	return NULL;
}

static __always_inline void release_walker(struct walker *walker)
{
	__sync_lock_test_and_set(&walker->taken, 0);
}

/* Frames lie close together, and a read costs about the same for a word as for many. */
static __always_inline __u64 window_word(struct walker *walker, __u64 address)
{
	__u64 start = address & ~(sizeof(walker->window) - 1);

	if (start != walker->window_start) {
		walker->window_start = start;
		bpf_probe_read_user(walker->window, sizeof(walker->window), (void *)start);
	}
	return walker->window[address / 8 % WINDOW_WORDS];
}
