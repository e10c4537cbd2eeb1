/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files behind capture.h share. No other file includes this. */
#pragma once

#include "base/names.h"
#include "bpf/tensor_records.h"
#include "capture/capture.h"
#include "capture/ring.h"
#include "capture/uprobes/closer.h"
#include "capture/uprobes/tracefs.h"
#include "tap.skel.h"

struct tt_capture {
	struct tt_features features;
	struct tt_tap_bpf *bpf;
	struct tt_tracefs *tracefs; /* NULL with uprobe_multi */
	struct tt_closer closer;
	struct tt_ring records, notices;
	struct tt_code_facts *facts; /* mapped; NULL without the heap */
	struct tt_names recipes;
	struct tt_capture_options options;
	struct tt_hit_costs costs;
	int calibration; /* its link, kept since closing one is slow */
	int rewrites;	 /* an inotify descriptor, open while there may be links on targets */
	int epoll;
	uint64_t shut_at;
	bool shut_untold; /* the sink has yet to learn of it */
	int (*amid_drain)(void *context);
	void *amid_drain_context;
};
