/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/selector.h"

#include "base/text.h"
#include "compare/nearest.h"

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

struct tt_selector tt_selector_of(const char *section, const char *path)
{
	return (struct tt_selector){ .figure = tt_schema_figure(tt_report_section(section), path) };
}

bool tt_selector_allows(const struct tt_selector *selector, enum tt_basis basis)
{
	const struct tt_schema_field *section = selector->figure.section;
	const struct tt_schema_field *calls = tt_schema_find(section->members, "count");
	const struct tt_schema_field *field = selector->figure.field;

	if (basis == TT_IN_TOTAL)
		return true;
	if (field->flags & (TT_EXTREME | TT_RATE) || field->unit == TT_UNIT_VERDICT)
		return false;
	if (basis == TT_PER_CALL)
		return calls && calls != field;
	return strcmp(section->name, "steps") != 0 || calls != field;
}

bool tt_selector_chooses(const struct tt_selector *selector, const cJSON *row)
{
	for (size_t index = 0; index < TT_ARRAY_SIZE(selector->keys); index++)
		if (selector->keys[index] &&
		    strcmp(selector->keys[index],
			   tt_string_in(row, selector->figure.section->keys[index])) != 0)
			return false;
	return true;
}

const struct tt_schema_field *tt_selector_last_key(const struct tt_selector *selector,
						   const char **wanted)
{
	const struct tt_schema_field *section = selector->figure.section;
	size_t last = selector->keys[1] ? 1 : 0;

	*wanted = selector->keys[last];
	return *wanted ? tt_schema_find(section->members, section->keys[last]) : NULL;
}

const char *tt_selector_op(const struct tt_selector *selector)
{
	const char *wanted;
	const struct tt_schema_field *key = tt_selector_last_key(selector, &wanted);

	if (selector->figure.section->flags & TT_SAMPLED)
		return NULL;
	if (key && (!strcmp(key->name, "op") || selector->figure.section->flags & TT_OF_OPS))
		return wanted;
	return NULL;
}

bool tt_selector_needs_ops(const struct tt_selector *selector)
{
	enum tt_field total = selector->figure.total;

	return tt_selector_op(selector) || total == TT_FIELD_OP_SELF || total == TT_FIELD_WALLCLOCK;
}

bool tt_selector_is_of_target(const struct tt_selector *selector)
{
	return selector->figure.total != TT_NO_TOTAL || tt_schema_is_list(selector->figure.section);
}

/* A rule leaves out the name of the summary. */
static int unknown_field(const char *section_name, const char *path, struct tt_error *error)
{
	char wanted[TT_LONGEST_GUESS], name[TT_LONGEST_GUESS];
	struct tt_nearest nearest = { .wanted = wanted };
	struct tt_schema_figures figures;

	if (!strcmp(section_name, "summary"))
		section_name = "";
	snprintf(wanted, sizeof(wanted), "%s%s%s", section_name, *section_name && *path ? "." : "",
		 path);
	tt_schema_each(section, tt_report_sections) {
		tt_schema_figures(section, &figures);
		for (size_t index = 0; index < figures.count; index++) {
			const char *known = figures.items[index].path;

			snprintf(name, sizeof(name), "%s.%s", section->name, known);
			tt_nearest_offer(&nearest, strcmp(section->name, "summary") ? name : known);
		}
	}
	return tt_fail(error, -EINVAL, "unknown field '%s'; the nearest is %s", wanted,
		       nearest.name);
}

static int check_key(const struct tt_selector *selector, struct tt_error *error)
{
	const char *given, *choice;
	const struct tt_schema_field *key = tt_selector_last_key(selector, &given);
	char list[128] = "";

	for (unsigned int index = 0; (choice = tt_schema_choice(key, index)); index++) {
		if (!strcmp(choice, given))
			return 0;
		tt_text_append(list, " %s", choice);
	}
	if (!*list)
		return 0;
	return tt_fail(error, -EINVAL, "unknown %s '%s'; use one of:%s", key->name, given, list);
}

/* A figure of the request tier stands for both in the schema. */
static void choose_segments(struct tt_schema_figure *figure)
{
	if (figure->total == TT_FIELD_ALLOCATIONS)
		figure->total = TT_FIELD_SEGMENT_ALLOCATIONS;
	else if (figure->total == TT_FIELD_FREES)
		figure->total = TT_FIELD_SEGMENT_FREES;
	else
		figure->total = TT_FIELD_SEGMENT_PAIRING;
	if (figure->domains & TT_BIT(TT_DOMAIN_LIVE_REQUESTS))
		figure->domains ^=
			TT_BIT(TT_DOMAIN_LIVE_REQUESTS) | TT_BIT(TT_DOMAIN_LIVE_SEGMENTS);
}

static int parse_keys(struct tt_selector *selector, char *text, struct tt_error *error)
{
	const struct tt_schema_field *section = selector->figure.section;
	bool by_tier = !strcmp(section->keys[0] ?: "", "tier");
	int result;

	if (!text && by_tier)
		return tt_fail(error, -EINVAL,
			       "the tier is missing; write %s[request] or %s[segment]",
			       section->name, section->name);
	if (!text)
		return 0;
	if (!section->keys[0])
		return tt_fail(error, -EINVAL, "%s takes no name in brackets", section->name);
	selector->keys[0] = tt_trim(strsep(&text, section->keys[1] ? "," : ""));
	if (by_tier && !strcmp(selector->keys[0], "segment"))
		choose_segments(&selector->figure);
	result = check_key(selector, error);
	if (result || !text)
		return result;
	selector->keys[1] = tt_trim(text);
	return check_key(selector, error);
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
		return tt_fail(error, -EINVAL, "%s cannot be taken per %s", selector->figure.path,
			       word);
	return 0;
}

/* Takes the section's name off *@rest, if it has one. */
static const char *take_section(char **rest)
{
	char *text = *rest, *dot = strchr(text, '.');

	if (!dot)
		return "";
	*dot = '\0';
	if (tt_report_section(text)) {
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
	const char *name, *path;
	const struct tt_schema_field *section;

	if (!open != !close || close < open)
		return tt_fail(error, -EINVAL, "its brackets do not match");
	if (open) {
		*open = *close = '\0';
		name = tt_trim(rest);
		rest = close + 1 + (close[1] == '.');
	} else {
		name = take_section(&rest);
	}
	path = tt_trim(strsep(&rest, "/"));

	section = tt_report_section(*name ? name : "summary");
	*selector = (struct tt_selector){ 0 };
	if (section)
		selector->figure = tt_schema_figure(section, path);
	if (!selector->figure.field)
		return unknown_field(name, path, error);
	return parse_keys(selector, open ? open + 1 : NULL, error)
		       ?: (rest ? parse_basis(selector, tt_trim(rest), error) : 0);
}
