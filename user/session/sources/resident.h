/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Puts what each process holds in memory into the trace: at both edges of the window, and in
 * between as often as is cheap, since a process may be gone by the end.
 */
#pragma once

#include "session/sources/source.h"

extern const struct tt_source_type tt_resident_source;
