/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What snapshot.bpf.c writes of a running thread. */
#pragma once

#include "bpf/inspector_records.h"
#include "bpf/python_records.h"

#define TT_MAX_SNAPSHOTS 512 /* that are awaited at once */
#define TT_SNAPSHOT_RING_SIZE (4 << 20)
#define TT_SNAPSHOT_PAGE 4096
#define TT_SNAPSHOT_PAGES 32

/* It follows a struct tt_record, of any kind but TT_RECORD_PYTHON_CODE. */
struct tt_thread_snapshot {
	struct tt_user_registers registers;
	__u64 start, size; /* of the bytes */
	struct tt_python_sample python;
	__u8 bytes[TT_SNAPSHOT_PAGES][TT_SNAPSHOT_PAGE];
};
