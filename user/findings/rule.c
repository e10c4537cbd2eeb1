/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/rule.h"

#include <stdarg.h>
#include <stdio.h>

static int keep(struct tt_check *check, const char **text)
{
	int number = *text ? tt_names_add(&check->messages, *text, strlen(*text)) : 0;

	if (number >= 0 && *text)
		*text = tt_names_text(&check->messages, number);
	return TT_MIN(number, 0);
}

int tt_check_add(struct tt_check *check, struct tt_finding_row finding, const char *format, ...)
{
	va_list arguments;
	int length;
	tt_autofree char *message = NULL;

	va_start(arguments, format);
	length = vasprintf(&message, format, arguments);
	va_end(arguments);
	if (length < 0) {
		message = NULL;
		return -ENOMEM;
	}
	finding.message = message;
	if (keep(check, &finding.message) || keep(check, &finding.advice) ||
	    keep(check, &finding.command))
		return -ENOMEM;
	return tt_vector_push(&check->found, finding);
}

void tt_check_clear(struct tt_check *check)
{
	tt_vector_clear(&check->found);
	tt_names_clear(&check->messages);
}
