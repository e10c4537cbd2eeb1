/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the trace which CPUs each process may use, and how often a quota has held it back. */
#pragma once

#include "session/sources/source.h"

extern const struct tt_source_type tt_cpu_limits_source;
