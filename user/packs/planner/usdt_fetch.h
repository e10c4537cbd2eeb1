/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Redirects what a probe reads to where a static probe has its arguments. */
#pragma once

#include "packs/probe_spec.h"

/*
 * Turns a fetch from a function's argument into one from where a static probe with these
 * @arguments has it. False if it cannot be had.
 */
bool tt_usdt_fetch(const char *arguments, struct tt_fetch *fetch);
