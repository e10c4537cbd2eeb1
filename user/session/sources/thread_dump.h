/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells the trace where the threads of each silent process are when a capture ends. Such a process
 * may be idle, busy or stuck, and it is not stopped for the answer.
 */
#pragma once

#include "session/sources/source.h"

extern const struct tt_source_type tt_thread_dump_source;
