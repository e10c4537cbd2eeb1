/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* As a capture ends, looks for probed code that a process has patched since its last scan. */
#pragma once

#include "session/sources/source.h"

extern const struct tt_source_type tt_late_patches_source;
