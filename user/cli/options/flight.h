/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The options of the flight recorder, as an argp child. */
#pragma once

#include "cli/options/options.h"

struct tt_flight_options {
	uint64_t last_ns, size, triggers, stall_ns;
};

extern const struct argp tt_flight_argp;
