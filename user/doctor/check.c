/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "doctor/check.h"

#include <stdarg.h>
#include <string.h>

#define LABEL_FORMAT "  %-5s %-12s "

void tt_doctor_print(struct tt_doctor *doctor, enum tt_health health, const char *subject,
		     const char *fix, const char *format, ...)
{
	static const struct {
		const char *word;
		enum tt_style style;
	} marks[] = {
		[TT_HEALTH_GOOD] = { "ok", TT_STYLE_PLAIN },
		[TT_HEALTH_UNKNOWN] = { "?", TT_STYLE_FAINT },
		[TT_HEALTH_LIMITED] = { "warn", TT_STYLE_CAUTION },
		[TT_HEALTH_BROKEN] = { "FAIL", TT_STYLE_ALARM },
	};
	char label[64], text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	doctor->counts[health]++;
	snprintf(label, sizeof(label), LABEL_FORMAT, marks[health].word, subject);
	tt_page_item(doctor->page, marks[health].style, label, "%s", text);
	snprintf(label, sizeof(label), LABEL_FORMAT "fix: ", "", "");
	if (fix)
		tt_page_item(doctor->page, TT_STYLE_PLAIN, label, "%s", fix);
}

void tt_doctor_print_error(struct tt_doctor *doctor, enum tt_health health, const char *subject,
			   const char *message)
{
	const char *end = strstr(message, "; ");

	tt_doctor_print(doctor, health, subject, end ? end + 2 : NULL, "%.*s",
			(int)(end ? (size_t)(end - message) : strlen(message)), message);
}

void tt_doctor_join(char *list, size_t size, const char *word)
{
	size_t length = strlen(list);

	snprintf(list + length, size - length, "%s%s", length ? ", " : "", word);
}
