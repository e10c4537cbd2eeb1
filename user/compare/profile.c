/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/profile.h"

#include <math.h>
#include <string.h>

#include "base/fields.h"
#include "packs/document.h"

#define KNOWN_VERSION 1

const cJSON *tt_profile_part(const struct tt_profile *profile, const char *key)
{
	return tt_member(profile->root, key);
}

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

const char *tt_string_in(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(tt_member(object, key)) ?: "";
}

/* To take one that is not known for any of ours would be a guess. */
static int check_statuses(const struct tt_document *document)
{
	const cJSON *coverage = tt_member(document->root, "coverage"), *entry;
	int result = 0, status;

	cJSON_ArrayForEach(entry, coverage)
		result = result
				 ?: tt_document_choice(document, entry, "status",
						       "exact inferred partial unavailable ",
						       &status);
	return result;
}

static int check(const struct tt_profile *profile, const char *origin, struct tt_error *error)
{
	double version = tt_number_in(profile->root, "format_version");

	if (version > KNOWN_VERSION)
		return tt_fail(error, -ENOTSUP,
			       "%s has format_version %g, and this tensortap reads only %d; "
			       "use a newer tensortap",
			       origin, version, KNOWN_VERSION);
	if (version != KNOWN_VERSION)
		return tt_fail(error, -EINVAL, "%s is not a report: it has no valid format_version",
			       origin);
	if (!cJSON_IsObject(tt_profile_part(profile, "summary")) ||
	    !cJSON_IsObject(tt_profile_part(profile, "coverage")))
		return tt_fail(error, -EINVAL,
			       "%s is not a report: it lacks \"summary\" or \"coverage\"", origin);
	return 0;
}

int tt_profile_parse(struct tt_profile *profile, const char *text, size_t length,
		     const char *origin, struct tt_error *error)
{
	struct tt_document document = { .origin = origin, .text = text, .error = error };
	int result = tt_document_parse(&document, length);

	profile->root = document.root;
	if (!result)
		result = check(profile, origin, error) ?: check_statuses(&document);
	if (result)
		tt_profile_clear(profile);
	return result;
}

void tt_profile_clear(struct tt_profile *profile)
{
	cJSON_Delete(TT_TAKE(profile->root));
}

enum tt_status tt_profile_coverage(const struct tt_profile *profile, enum tt_field field,
				   const char **reason)
{
	const cJSON *entry;

	if (field == TT_FIELD_BALANCED)
		field = TT_FIELD_REQUEST_PAIRING;
	if (field == TT_FIELD_SEGMENT_BALANCED)
		field = TT_FIELD_SEGMENT_PAIRING;
	entry = tt_member(tt_profile_part(profile, "coverage"), tt_fields[field].name);
	*reason = tt_string_in(entry, "reason");
	for (enum tt_status status = TT_EXACT; status <= TT_UNAVAILABLE; status++)
		if (!strcmp(tt_string_in(entry, "status"), tt_status_name(status)))
			return status;
	*reason = "the report does not give its coverage";
	return TT_UNAVAILABLE;
}

bool tt_profile_is_cut(const struct tt_profile *profile)
{
	const char *reason;

	tt_profile_coverage(profile, TT_FIELD_WALLCLOCK, &reason);
	return strstr(reason, TT_CUT_SHORT);
}

double tt_profile_window_ns(const struct tt_profile *profile)
{
	const cJSON *captures = tt_profile_part(profile, "captures"), *capture;
	const cJSON *budget = tt_profile_part(profile, "budget");
	double length = 0;

	if (tt_number_in(budget, "unlisted_captures") > 0)
		return fmax(tt_number_in(budget, "seen_ns"), 0);
	cJSON_ArrayForEach(capture, captures)
		length += fmax(tt_number_in(capture, "end_ns") - tt_number_in(capture, "start_ns"),
			       0);
	return length;
}

double tt_profile_seen_share(const struct tt_profile *profile, bool ops)
{
	const cJSON *budget = tt_profile_part(profile, "budget");
	double seen = tt_number_in(budget, ops ? "ops_seen_ns" : "seen_ns");
	double span = tt_number_in(budget, "span_ns");

	return seen < span ? seen / span : 1;
}

const char *tt_profile_op_level(const struct tt_profile *profile)
{
	return tt_string_in(tt_profile_part(profile, "op_choice"), "level");
}

const cJSON *tt_profile_left_out_ops(const struct tt_profile *profile)
{
	return cJSON_GetArrayItem(tt_member(tt_profile_part(profile, "op_choice"), "left_out"), 0);
}
