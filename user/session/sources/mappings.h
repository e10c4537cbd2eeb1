/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Under --heap, checks what the probes say is mapped against what each process really has. */
#pragma once

#include "session/sources/source.h"

extern const struct tt_source_type tt_mappings_source;
