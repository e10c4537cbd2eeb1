/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the system call that a thread is in, among the registers with which it left user space. */
#pragma once

#include "base/common.h"

struct tt_system_call {
	int64_t number; /* negative outside any */
	uint64_t arguments[6];
};

/* @registers are the words of struct pt_regs. */
struct tt_system_call tt_system_call_in(const uint64_t *registers);
