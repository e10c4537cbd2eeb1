/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/json_path.h"

#include <math.h>
#include <string.h>

double tt_signed_in(const cJSON *object, const char *path)
{
	for (const char *dot; path && (dot = strchr(path, '.')); path = dot + 1) {
		tt_autofree char *head = strndup(path, dot - path);

		object = tt_member(object, head);
	}
	if (path)
		object = tt_member(object, path);
	if (cJSON_IsBool(object))
		return cJSON_IsTrue(object);
	if (!cJSON_IsNumber(object) || fabs(object->valuedouble) > 0x1p64)
		return NAN;
	return object->valuedouble;
}

double tt_number_in(const cJSON *object, const char *path)
{
	double number = tt_signed_in(object, path);

	return number < 0 ? NAN : number;
}

double tt_number_or_zero(const cJSON *object, const char *path)
{
	return fmax(tt_number_in(object, path), 0);
}

const char *tt_string_in(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(tt_member(object, key)) ?: "";
}

bool tt_has_string(const cJSON *object, const char *key, const char *wanted)
{
	tt_each_row(item, object, key)
		if (!strcmp(cJSON_GetStringValue(item) ?: "", wanted))
			return true;
	return false;
}
