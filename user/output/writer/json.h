/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The syntax of JSON, for those who write it. */
#pragma once

#include <stdio.h>

#include "base/common.h"

/*
 * Writes JSON as it goes, with 64-bit integers intact. Set the stream, and leave the rest zero.
 * @key is NULL for the document, and in an array. Errors stay in the stream.
 */
struct tt_json {
	FILE *stream;
	bool in_html; /* so '<' is escaped too */
	unsigned int depth;
	unsigned int row_depth; /* of the outermost open row; 0 if there is none */
	bool needs_comma;
};

void tt_json_object(struct tt_json *json, const char *key);

/* An object on one line, with all that it holds. */
void tt_json_row(struct tt_json *json, const char *key);
void tt_json_end_object(struct tt_json *json);

void tt_json_array(struct tt_json *json, const char *key);
void tt_json_end_array(struct tt_json *json);

/* Bytes that are not UTF-8 become U+FFFD. */
void tt_json_string(struct tt_json *json, const char *key, const char *value);
void tt_json_number(struct tt_json *json, const char *key, uint64_t value);
void tt_json_signed(struct tt_json *json, const char *key, int64_t value);

/* What is not finite becomes null. */
void tt_json_real(struct tt_json *json, const char *key, double value);
void tt_json_bool(struct tt_json *json, const char *key, bool value);
void tt_json_null(struct tt_json *json, const char *key);
