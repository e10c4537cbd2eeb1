/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/selector.h"

#include <stdio.h>
#include <string.h>

#include "compare/nearest.h"
#include "compare/profile.h"

char *tt_trim(char *text)
{
	char *end;

	text += strspn(text, " ");
	end = text + strlen(text);
	while (end > text && end[-1] == ' ')
		end--;
	if (end - text >= 2 && strchr("'\"", *text) && end[-1] == *text) {
		text++;
		end--;
	}
	*end = '\0';
	return text;
}

struct tt_selector tt_selector_of(const char *part, const char *metric)
{
	struct tt_selector selector = { .part = tt_part_find(part) };

	selector.metric = tt_metric_find(selector.part, metric);
	return selector;
}

bool tt_selector_allows(const struct tt_selector *selector, enum tt_basis basis)
{
	const struct tt_metric *calls = tt_metric_find(selector->part, "count");

	if (basis == TT_IN_TOTAL)
		return true;
	if (selector->metric->flags & TT_HIGHEST ||
	    tt_metric_unit(selector->metric) == TT_UNIT_VERDICT)
		return false;
	if (basis == TT_PER_CALL)
		return calls && calls != selector->metric;
	return strcmp(selector->part->name, "steps") != 0 || calls != selector->metric;
}

bool tt_selector_chooses(const struct tt_selector *selector, const cJSON *row)
{
	for (size_t index = 0; index < TT_ARRAY_SIZE(selector->keys); index++)
		if (selector->keys[index] &&
		    strcmp(selector->keys[index],
			   tt_string_in(row, selector->part->keys[index].name)) != 0)
			return false;
	return true;
}

const char *tt_selector_op(const struct tt_selector *selector)
{
	for (size_t index = 0; index < TT_ARRAY_SIZE(selector->keys); index++)
		if (selector->keys[index] && !strcmp(selector->part->keys[index].name, "op"))
			return selector->keys[index];
	return strcmp(selector->part->name, "ops") ? NULL : selector->keys[0];
}

bool tt_selector_needs_ops(const struct tt_selector *selector)
{
	enum tt_field field = selector->metric->field;

	return tt_selector_op(selector) || field == TT_FIELD_OP_SELF || field == TT_FIELD_WALLCLOCK;
}

bool tt_selector_is_of_target(const struct tt_selector *selector)
{
	return selector->metric->field != TT_NO_FIELD || selector->part->flags & TT_LIST;
}

static int unknown_field(const char *part_name, const char *metric_name, struct tt_error *error)
{
	char wanted[TT_LONGEST_GUESS], name[TT_LONGEST_GUESS];
	struct tt_nearest nearest = { .wanted = wanted };

	snprintf(wanted, sizeof(wanted), "%s%s%s", part_name, *part_name && *metric_name ? "." : "",
		 metric_name);
	for (const struct tt_part *part = tt_parts; part->name; part++) {
		for (const struct tt_metric *metric = part->metrics; metric->name; metric++) {
			snprintf(name, sizeof(name), "%s.%s", part->name, metric->name);
			tt_nearest_offer(&nearest, part == TT_SUMMARY_PART ? metric->name : name);
		}
	}
	return tt_fail(error, -EINVAL, "unknown field '%s'; the nearest is %s", wanted,
		       nearest.name);
}

static int check_key(const struct tt_row_key *key, const char *given, struct tt_error *error)
{
	char list[128] = "";

	if (!given || !key->values)
		return 0;
	for (const char *const *value = key->values; *value; value++) {
		if (!strcmp(*value, given))
			return 0;
		snprintf(list + strlen(list), sizeof(list) - strlen(list), " %s", *value);
	}
	return tt_fail(error, -EINVAL, "unknown %s '%s'; use one of:%s", key->name, given, list);
}

static int parse_keys(struct tt_selector *selector, char *text, struct tt_error *error)
{
	const struct tt_part *part = selector->part;

	if (!text && part->flags & TT_TIERED)
		return tt_fail(error, -EINVAL,
			       "the tier is missing; write %s[request] or %s[segment]", part->name,
			       part->name);
	if (!text)
		return 0;
	if (!part->keys[0].name)
		return tt_fail(error, -EINVAL, "%s takes no name in brackets", part->name);
	if (part->keys[1].name) {
		selector->keys[0] = tt_trim(strsep(&text, ","));
		selector->keys[1] = text ? tt_trim(text) : NULL;
	} else {
		selector->keys[0] = tt_trim(text);
	}
	return check_key(&part->keys[0], selector->keys[0], error)
		       ?: check_key(&part->keys[1], selector->keys[1], error);
}

static int parse_basis(struct tt_selector *selector, const char *word, struct tt_error *error)
{
	if (!strcmp(word, "call"))
		selector->basis = TT_PER_CALL;
	else if (!strcmp(word, "step"))
		selector->basis = TT_PER_STEP;
	else
		return tt_fail(error, -EINVAL, "'/%s' is neither /call nor /step", word);
	if (!tt_selector_allows(selector, selector->basis))
		return tt_fail(error, -EINVAL, "%s cannot be taken per %s", selector->metric->name,
			       word);
	return 0;
}

/* Takes the part's name off *@rest, if it has one. */
static const char *take_part(char **rest)
{
	char *text = *rest, *dot = strchr(text, '.');

	if (!dot)
		return "";
	*dot = '\0';
	if (tt_part_find(text)) {
		*rest = dot + 1;
		return text;
	}
	*dot = '.';
	return "";
}

int tt_selector_parse(struct tt_selector *selector, char *text, struct tt_error *error)
{
	/* The name of a kernel may hold brackets, dots and slashes of its own. */
	char *open = strchr(text, '['), *close = strrchr(text, ']');
	char *rest = text + (*text == '.');
	const char *part, *metric;

	if (!open != !close || close < open)
		return tt_fail(error, -EINVAL, "its brackets do not match");
	if (open) {
		*open = *close = '\0';
		part = tt_trim(rest);
		rest = close + 1 + (close[1] == '.');
	} else {
		part = take_part(&rest);
	}
	metric = tt_trim(strsep(&rest, "/"));

	*selector = (struct tt_selector){ .part = *part ? tt_part_find(part) : TT_SUMMARY_PART };
	selector->metric = selector->part ? tt_metric_find(selector->part, metric) : NULL;
	if (!selector->metric)
		return unknown_field(selector->part == TT_SUMMARY_PART ? "" : part, metric, error);
	return parse_keys(selector, open ? open + 1 : NULL, error)
		       ?: (rest ? parse_basis(selector, tt_trim(rest), error) : 0);
}
