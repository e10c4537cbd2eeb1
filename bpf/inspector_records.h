/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the kernel knows of a blocked thread, and /proc does not tell. */
#pragma once

#include "bpf/records.h"

struct tt_inspection {
	__u64 switches; /* how often it has left a CPU */
	__u64 thread_pointer, frame_pointer;
};
