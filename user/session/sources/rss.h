/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Puts the RSS of each process into the trace. Breakpoints copy the pages that they are in, so the
 * first sample must be taken with the probes on. A budget's pauses are sampled too, since a leak
 * goes on in them.
 */
#pragma once

#include "session/sources/source.h"

extern const struct tt_source_type tt_rss_source;
