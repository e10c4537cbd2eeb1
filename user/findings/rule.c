/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/rule.h"

#include <stdarg.h>
#include <stdio.h>

int tt_check_add(struct tt_check *check, struct tt_finding_row finding, const char *format, ...)
{
	va_list arguments;
	int length, number;
	char *message;

	va_start(arguments, format);
	length = vasprintf(&message, format, arguments);
	va_end(arguments);
	if (length < 0)
		return -ENOMEM;
	number = tt_names_add(&check->messages, message, length);
	free(message);
	if (number < 0)
		return number;
	finding.message = tt_names_text(&check->messages, number);
	return tt_vector_push(&check->found, finding);
}

void tt_check_clear(struct tt_check *check)
{
	tt_vector_clear(&check->found);
	tt_names_clear(&check->messages);
}
