/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps a process from loading a file that has been rewritten in place while a link is still on it.
 * The kernel would put the old breakpoints into the new code, and run the old instructions there.
 * The session closes such a link within milliseconds of the unload, but a target can be quicker.
 */
#pragma once

#include "bpf/notices.h"
#include "bpf/state.h"

#define GUARDED_FILES 24

struct guarded_files {
	struct {
		struct inode *inode; /* NULL for none. Its link may be gone, and so may it */
		__u64 modified;
	} files[GUARDED_FILES];
	__u64 added;
};

/* By process number. Those that are gone make room. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, TT_MAX_PROCESSES);
	__type(key, __u32);
	__type(value, struct guarded_files);
} guarded SEC(".maps");

static const struct guarded_files no_files;

static __always_inline __u64 modified_at(struct inode *inode)
{
	struct inode___before_6_11 *later = (void *)inode;
	struct inode___before_6_7 *earlier = (void *)inode;

	if (bpf_core_field_exists(inode->i_mtime_sec))
		return BPF_CORE_READ(inode, i_mtime_sec) << 32 | BPF_CORE_READ(inode, i_mtime_nsec);
	if (bpf_core_field_exists(later->__i_mtime))
		return BPF_CORE_READ(later, __i_mtime.tv_sec) << 32 |
		       BPF_CORE_READ(later, __i_mtime.tv_nsec);
	return BPF_CORE_READ(earlier, i_mtime.tv_sec) << 32 |
	       BPF_CORE_READ(earlier, i_mtime.tv_nsec);
}

/* Run by tensortap for each link, with the process's number and a descriptor of the file. */
SEC("raw_tp")
int guard_file(struct bpf_raw_tracepoint_args *context)
{
	struct inode *inode = inode_of(context->args[1]);
	__u32 process = context->args[0];
	struct guarded_files *list;
	__u64 slot;

	bpf_map_update_elem(&guarded, &process, &no_files, BPF_NOEXIST);
	list = bpf_map_lookup_elem(&guarded, &process);
	if (!list)
		return 0;
	for (slot = 0; slot < GUARDED_FILES && list->files[slot].inode != inode; slot++)
		continue;
	if (slot == GUARDED_FILES)
		slot = list->added++ % GUARDED_FILES;
	barrier_var(slot);
	if (slot < GUARDED_FILES) {
		list->files[slot].modified = modified_at(inode);
		list->files[slot].inode = inode;
	}
	return 0;
}

/* Each rewrite is told of once. Global, so that the verifier checks it by itself. */
__noinline int has_rewritten_file(__u32 number)
{
	__u32 process = number;
	struct guarded_files *list = bpf_map_lookup_elem(&guarded, &process);

	for (int i = 0; list && i < GUARDED_FILES; i++) {
		struct inode *inode = list->files[i].inode;

		if (inode && modified_at(inode) != list->files[i].modified) {
			list->files[i].inode = NULL;
			return true;
		}
	}
	return false;
}

/* This is the one wait of a process that tensortap did not launch. */
static __always_inline void before_loading(__u32 process, __u64 stack)
{
	__u64 time;

	if (!has_rewritten_file(process))
		return;
	time = notify_change(TT_NOTICE_LIBRARY, process, 0);
	if (hold.ticket == time) {
		hold.rewritten = time;
		hold_wait(time, stack);
	} else {
		await_closing(time, stack);
	}
}
