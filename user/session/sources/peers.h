/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells which traced processes are connected, and so may be ranks of one job. */
#pragma once

#include "session/sources/source.h"

extern const struct tt_source_type tt_peers_source;
