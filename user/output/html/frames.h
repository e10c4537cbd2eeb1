/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The stacks of a flame graph, as numbers into one list of frames. */
#pragma once

#include "base/names.h"
#include "model/stack.h"
#include "output/writer/json.h"

/* Outermost first. Adds the new ones to @frames. */
int tt_html_write_stack(struct tt_json *json, const char *key, struct tt_stack stack,
			struct tt_names *frames);

/* Each is its kind in one letter, and then its text. */
void tt_html_write_frames(struct tt_json *json, const char *key, const struct tt_names *frames);
