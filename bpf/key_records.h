/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What bpf/stack_keys.h is taught about code, and what it writes to explain a key. */
#pragma once

#include "bpf/records.h"

/* In "unreadable": the hit's last two values are the keys of its stacks, or 0 for none. */
#define TT_STACK_KEYS (1 << 13)

enum tt_stack_key {
	TT_PYTHON_KEY,
	TT_NATIVE_KEY,
	TT_KEYS
};

#define TT_KNOWN_KEYS 16384
#define TT_MAX_CALLS 128
#define TT_MAX_SCANNED_BYTES 32768
#define TT_MAX_SCANNED_WORDS 1024

/* Under Python, the many layers of a runtime's dispatcher cost more than all else, and say little.
 */
#define TT_MAX_RUNTIME_CALLS 5

/* The depths to which new stacks are cut when room gets short, and then shorter. */
#define TT_SHORT_STACK 16
#define TT_SHORTEST_STACK 6

/*
 * The values of TT_RECORD_NATIVE_KEY. The attachment has the address of each frame, innermost
 * first: the probe's, then the last byte of each call. Scanned words may follow.
 */
enum tt_calls_value {
	TT_CALLS_COUNT,
	TT_CALLS_EPOCH,
	TT_CALLS_TO_PYTHON, /* they end where the innermost Python frames run */
	/* If the last frame has no rule: its registers, and how much of the stack was scanned. */
	TT_CALLS_STACK_POINTER,
	TT_CALLS_FRAME_POINTER,
	TT_CALLS_SCANNED_BYTES,
	TT_CALLS_OF_RUNTIMES, /* how many of the frames before it count as such */
	TT_CALLS_NEW_CODE,    /* when some was mapped that has no bits yet; else 0 */
	TT_CALLS_VALUES
};

/* A scanned word has its place above the stack pointer in the bits that no address uses. */
#define TT_ADDRESS_BITS 48

/* A span of time in which a process has unmapped no code, so that an address means one thing. */
struct tt_epoch {
	__u64 start; /* 0 for the first */
	__u64 code_pages;
	__u64 grown_at; /* when it was last seen to have mapped more */
};

enum tt_frame_base {
	TT_FRAME_UNKNOWN, /* though it may be known to be a runtime's */
	TT_FRAME_LAST,
	TT_FRAME_FROM_STACK_POINTER,
	TT_FRAME_FROM_FRAME_POINTER,
	/* Its end is stored so many words below the frame pointer, and the caller's is right at it.
	 */
	TT_FRAME_REALIGNED,
};

#define TT_FRAME_POINTER_LOST 255
#define TT_MAX_FRAME_WORDS ((1 << 20) - 1)

/* One word, since it changes while probes read it. The return address is a frame's last word. */
union tt_frame_rule {
	__u64 word;
	struct {
		__u32 tag;
		__u32 base : 3;
		__u32 saved : 8; /* words from the caller's frame pointer to the end; 0 if kept */
		__u32 of_runtime : 1;
		__u32 words : 20; /* from the base to the frame's end */
	};
};

#define TT_RULE_BUCKETS (1 << 15)
#define TT_RULE_WAYS 4
#define TT_CODE_BITS (1 << 23)
#define TT_CODE_GRAIN (16 << 10)

/* Tensortap writes this through a mapping. All processes share it. */
struct tt_code_facts {
	union tt_frame_rule rules[TT_RULE_BUCKETS][TT_RULE_WAYS];
	__u8 code[TT_CODE_BITS / 8]; /* a bit for each grain of addresses that may hold code */
	__u64 marked_at[TT_MAX_PROCESSES]; /* by process number, modulo: the time of its bits */
};

static inline __u64 tt_key_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static inline __u64 tt_epoch_salt(__u32 process, __u64 epoch)
{
	return tt_key_mix(tt_key_mix(0, process), epoch);
}

/* Of the hash of an epoch's salt and an address. */
#define TT_RULE_BUCKET(hash) ((hash) >> 32 & (TT_RULE_BUCKETS - 1))
#define TT_RULE_TAG(hash) ((__u32)(hash))

#define TT_CODE_BIT(address) ((address) / TT_CODE_GRAIN % TT_CODE_BITS)
