/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The options of the flight recorder, as an argp child that fills a struct tt_session_options. */
#pragma once

#include <argp.h>

extern const struct argp tt_flight_recorder_argp;
