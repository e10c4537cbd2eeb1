/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks, at a jump through a pointer, that the function it leads to has its exits probed. */
#pragma once

#include "bpf/notices.h"
#include "bpf/state.h"

/* A notice may be lost, and a flood of them would lose others. */
#define REMINDER_NS 1000000000ULL

/*
 * An enum tt_jump_verdict, or else the time of the last notice. An entry that is pushed out costs
 * one more notice.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, struct tt_jump_key);
	__type(value, __u64);
} jumps SEC(".maps");

static __always_inline __u64 read_register(struct pt_regs *registers, __u8 word)
{
	__u64 value = 0;

	if (word)
		bpf_probe_read_kernel(&value, sizeof(value), (__u64 *)registers + word - 1);
	return value;
}

static __always_inline __u64 jump_verdict(const struct tt_jump_key *key)
{
	__u64 *verdict = bpf_map_lookup_elem(&jumps, key);

	return verdict ? *verdict : TT_JUMP_UNKNOWN;
}

/* Where a thread that stands at the jump is about to go, or where that is stored. */
static __always_inline __u64 jump_operand(struct pt_regs *registers, const struct tt_source *source)
{
	return read_register(registers, source->base) +
	       read_register(registers, source->index) * source->scale + source->offset;
}

static __always_inline bool is_followed(__u64 cookie, __u64 address, __u64 stack)
{
	struct tt_jump_key key = { address, TT_COOKIE_PROCESS(cookie), TT_COOKIE_SITE(cookie) };
	__u64 verdict = jump_verdict(&key), time;

	if (verdict == TT_JUMP_FOLLOWED || verdict == TT_JUMP_REFUSED)
		return verdict == TT_JUMP_FOLLOWED;
	time = bpf_ktime_get_ns();
	if (verdict && time - verdict < REMINDER_NS)
		return false;
	bpf_map_update_elem(&jumps, &key, &time, BPF_ANY);
	time = notify_of(TT_NOTICE_JUMP, local_pid(current_task()), 0, &key);
	/* If the wait goes on after this probe, the session answers for what comes of it. */
	return hold_wait(time, stack) || jump_verdict(&key) == TT_JUMP_FOLLOWED;
}
