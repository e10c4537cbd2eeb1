/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tt_error_set(struct tt_error *error, const char *format, ...)
{
	va_list arguments;

	if (!error)
		return;
	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
}

void tt_error_prefix(struct tt_error *error, const char *format, ...)
{
	struct tt_error context, cause;
	va_list arguments;

	if (!error)
		return;
	cause = *error;
	va_start(arguments, format);
	vsnprintf(context.message, sizeof(context.message), format, arguments);
	va_end(arguments);
	tt_error_set(error, "%s: %s", context.message, cause.message);
}

int tt_fail_if(struct tt_error *error, int result, const char *what)
{
	return result ? tt_fail(error, result, "%s: %s", what, strerror(-result)) : 0;
}
