/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the session of the changes in a process that may call for new links. */
#pragma once

#include "bpf/hold.h"
#include "bpf/state.h"

/*
 * A hold begins only once its notice has a place, since the notice is what ends it. Returns a time
 * at which the session could already tell that there is a notice, or a lost one.
 */
static __always_inline __u64 notify_of(enum tt_notice_kind kind, __u32 pid, __u32 flags,
				       const struct tt_jump_key *jump)
{
	struct tt_notice *notice = bpf_ringbuf_reserve(&notices, sizeof(*notice), 0);
	__u64 time;

	if (!notice) {
		__sync_fetch_and_add(&lost_notices, 1);
		return bpf_ktime_get_ns();
	}
	time = bpf_ktime_get_ns();
	*notice = (struct tt_notice){ time, pid, local_pid(current_task()), kind, flags };
	if (kind == TT_NOTICE_EXEC || kind == TT_NOTICE_LIBRARY || kind == TT_NOTICE_JUMP)
		hold_begin(pid, time, kind);
	if (jump)
		notice->jump = *jump;
	else
		bpf_get_current_comm(notice->name, sizeof(notice->name));
	bpf_ringbuf_submit(notice, BPF_RB_FORCE_WAKEUP);
	return time;
}

static __always_inline __u64 notify(enum tt_notice_kind kind, __u32 pid, __u32 flags)
{
	return notify_of(kind, pid, flags, NULL);
}

/* The same for the current process, with the change's place marked among the records. */
__noinline __u64 notify_change(enum tt_notice_kind kind, __u32 process, __u32 flags)
{
	struct tt_record record = { .kind = kind == TT_NOTICE_EXEC ? TT_RECORD_EXEC
								   : TT_RECORD_CHANGE };
	__u64 time = notify(kind, local_pid(current_task()), flags);

	/* Also while a budget has the window shut: growth is judged by when code was loaded. */
	if (!process)
		return time;
	stamp(&record, process);
	record.time = time;
	submit(&record, sizeof(record));
	return time;
}
