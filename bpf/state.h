/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the programs share with one another and with user/capture/. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/pids.h"
#include "bpf/records.h"

/* Set before loading. */
const volatile bool may_fault;
const volatile bool with_tracefs;
const volatile bool with_stacks;
const volatile bool with_heap;
const volatile bool with_holds;
const volatile __u64 wake_level;

/* Nothing is recorded while this is 0, so all probes start and stop at one instant. */
volatile __u32 window_open;

/* As the kernel numbers it, whatever the namespace. */
int own_tgid;

/* An address, which says whether tensortap is stopped. */
__u64 own_signal;

/* The notices up to this time have been followed, and the links given up for them are closed. */
volatile __u64 closed_until;

__u64 lost_records;
__u64 lost_notices;

/* What the target has paid for and no record shows. */
__u64 outside_hits; /* of a window */
__u64 passed_hits;  /* of a branch that went the other way */
__u64 stacks_ns;

/* From then on the heap's hits were left out, to save the others; 0 if they are not. */
volatile __u64 heap_shed_at;

/* The reader sets this before it sleeps, and is woken once, when the ring has filled enough. */
volatile __u32 wants_waking;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 << 10);
} notices SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TT_MAX_RECIPES);
	__type(key, __u32);
	__type(value, struct tt_recipe);
} recipes SEC(".maps");

/* From a pid to its process number, which is 0 for a child that the session has yet to meet. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TT_MAX_PROCESSES);
	__type(key, __u32);
	__type(value, __u32);
} watched SEC(".maps");

/* The frame names a call better than the thread does: a fibre may return on another thread. */
struct kept_key {
	__u64 frame;
	__u32 process;
	__u32 tag;
};

/* A throw leaves its entries behind, so the oldest make room. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, struct kept_key);
	__type(value, __u64);
} kept SEC(".maps");

static __always_inline __u64 wake_flag(void)
{
	if (!wants_waking || bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) < wake_level)
		return BPF_RB_NO_WAKEUP;
	wants_waking = 0;
	return BPF_RB_FORCE_WAKEUP;
}

/*
 * The count of losses is read before the record takes its place in the ring. So a record that
 * stands before a loss never shows it, and one that the lost event led to always does.
 */
static __always_inline void stamp(struct tt_record *record, __u32 process)
{
	record->time = bpf_ktime_get_ns();
	record->process = process;
	record->thread = own_level ? local_id(current_task()) : (__u32)bpf_get_current_pid_tgid();
	record->losses = lost_records;
}

static __always_inline void submit(void *record, __u64 size)
{
	if (bpf_ringbuf_output(&records, record, size, wake_flag()))
		__sync_fetch_and_add(&lost_records, 1);
}
