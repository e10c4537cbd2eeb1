/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The name of one number of a report, such as "ops[MatMul].self_ns/step". */
#pragma once

#include "compare/json_path.h"
#include "model/report_schema.h"

enum tt_basis {
	TT_IN_TOTAL,
	TT_PER_CALL,
	TT_PER_STEP,
	TT_BASIS_COUNT,
};

struct tt_selector {
	struct tt_schema_figure figure;
	const char *keys[2]; /* NULL takes all rows */
	enum tt_basis basis;
};

/* Cuts @text up, and borrows from it. */
int tt_selector_parse(struct tt_selector *selector, char *text, struct tt_error *error);

/* Of all rows, in total. The names must exist. */
struct tt_selector tt_selector_of(const char *section, const char *path);

bool tt_selector_allows(const struct tt_selector *selector, enum tt_basis basis);

bool tt_selector_chooses(const struct tt_selector *selector, const cJSON *row);

/* The field of its last key, with the name that is asked of it in *@wanted; NULL without keys. */
const struct tt_schema_field *tt_selector_last_key(const struct tt_selector *selector,
						   const char **wanted);

/* The op that it names, or NULL. */
const char *tt_selector_op(const struct tt_selector *selector);

/* Whether the figure would be another with other ops probed. */
bool tt_selector_needs_ops(const struct tt_selector *selector);

/* Whether the figure tells of the target, and not of the tracing. */
bool tt_selector_is_of_target(const struct tt_selector *selector);

/* Cuts off the blanks at both ends, and a pair of quotes within them. */
char *tt_trim(char *text);
