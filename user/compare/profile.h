/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A parsed report.json. Rules and diffs read nothing else, wherever the report came from. */
#pragma once

#include <cJSON.h>

#include "base/error.h"

struct tt_profile {
	cJSON *root;
};

/* @text has a NUL after its @length bytes. @origin names it in errors. */
int tt_profile_parse(struct tt_profile *profile, const char *text, size_t length,
		     const char *origin, struct tt_error *error);
void tt_profile_clear(struct tt_profile *profile);

const cJSON *tt_profile_part(const struct tt_profile *profile, const char *key);

/* A verdict has the coverage of its pairing. */
enum tt_status tt_profile_coverage(const struct tt_profile *profile, enum tt_field field,
				   const char **reason);

/* Whether it is of a trace file that was cut short. */
bool tt_profile_is_cut(const struct tt_profile *profile);

/* The summed length of the captures. */
double tt_profile_window_ns(const struct tt_profile *profile);

/* What a budget has left of the time, for all probes and for those of ops: 1 if it took nothing. */
double tt_profile_seen_share(const struct tt_profile *profile, bool ops);

/* The value of --ops; "" if the report does not say. */
const char *tt_profile_op_level(const struct tt_profile *profile);

/* The first pattern for the names of ops that were left out by choice, or NULL. */
const cJSON *tt_profile_left_out_ops(const struct tt_profile *profile);

/* @path may have dots. A boolean is 0 or 1, and all else that is no number from 0 up is NaN. */
double tt_number_in(const cJSON *object, const char *path);

/* The same, below 0 too. For both, a NULL @path stands for @object itself. */
double tt_signed_in(const cJSON *object, const char *path);

/* "" if there is none. */
const char *tt_string_in(const cJSON *object, const char *key);
