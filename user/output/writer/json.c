/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/writer/json.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"

/*
 * Escapes more than JSON demands, since JSON is read on terminals too. And Perfetto refuses a whole
 * file for one string that ends in the short escape of a backslash.
 */
static void quote(const struct tt_json *json, const char *text)
{
	FILE *stream = json->stream;

	fputc('"', stream);
	while (*text) {
		const char *start = text;
		uint32_t code = tt_text_next(&text);

		if (code == TT_NOT_UTF8)
			fputs("\\ufffd", stream);
		else if (tt_text_is_control(code) || (code == '\\' && !*text) ||
			 (code == '<' && json->in_html))
			fprintf(stream, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(stream, "\\%c", (char)code);
		else
			fwrite(start, 1, text - start, stream);
	}
	fputc('"', stream);
}

static void new_line(struct tt_json *json)
{
	fprintf(json->stream, "\n%*s", (int)(2 * json->depth), "");
}

static void begin_value(struct tt_json *json, const char *key)
{
	if (json->needs_comma)
		fputs(json->row_depth ? ", " : ",", json->stream);
	if (json->depth && !json->row_depth)
		new_line(json);
	if (key) {
		quote(json, key);
		fputs(": ", json->stream);
	}
	json->needs_comma = true;
}

static void open_bracket(struct tt_json *json, const char *key, char bracket)
{
	begin_value(json, key);
	fputc(bracket, json->stream);
	json->depth++;
	json->needs_comma = false;
}

static void close_bracket(struct tt_json *json, char bracket)
{
	json->depth--;
	if (json->needs_comma && !json->row_depth)
		new_line(json);
	fputc(bracket, json->stream);
	if (json->depth < json->row_depth)
		json->row_depth = 0;
	if (!json->depth)
		fputc('\n', json->stream);
	json->needs_comma = json->depth;
}

void tt_json_object(struct tt_json *json, const char *key)
{
	open_bracket(json, key, '{');
}

void tt_json_row(struct tt_json *json, const char *key)
{
	open_bracket(json, key, '{');
	if (!json->row_depth)
		json->row_depth = json->depth;
}

void tt_json_end_object(struct tt_json *json)
{
	close_bracket(json, '}');
}

void tt_json_array(struct tt_json *json, const char *key)
{
	open_bracket(json, key, '[');
}

void tt_json_end_array(struct tt_json *json)
{
	close_bracket(json, ']');
}

void tt_json_string(struct tt_json *json, const char *key, const char *value)
{
	begin_value(json, key);
	quote(json, value);
}

void tt_json_number(struct tt_json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	fprintf(json->stream, "%" PRIu64, value);
}

void tt_json_signed(struct tt_json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	fprintf(json->stream, "%" PRId64, value);
}

void tt_json_real(struct tt_json *json, const char *key, double value)
{
	begin_value(json, key);
	if (!isfinite(value))
		fputs("null", json->stream);
	else if (value == floor(value))
		fprintf(json->stream, "%.0f", value);
	else
		fputs(tt_format_real("%.12g", value).text, json->stream);
}

void tt_json_bool(struct tt_json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs(value ? "true" : "false", json->stream);
}

void tt_json_null(struct tt_json *json, const char *key)
{
	begin_value(json, key);
	fputs("null", json->stream);
}
