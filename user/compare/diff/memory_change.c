/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Pids, addresses, lines and directories differ from one run to the next, so rows are gathered into
 * groups by what stays: a site's file and function, or a file's name.
 */
#include "compare/diff/memory_change.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "compare/diff/site_key.h"
#include "compare/figures.h"

/* Two runs of one program differ by less than both of these. */
#define NOTABLE_SHARE 0.1
#define NOTABLE_BYTES (1 << 20)
#define NOTABLE_RESIDENT_BYTES (8 << 20)

static const char *const sections[TT_DELTA_LIST_COUNT] = { "resident", "resident", "heap",
							   "mappings" };

/* The rows that have one kind and one name, or one site down to its line. */
struct part {
	struct tt_memory_delta delta;
	bool seen[2];
};

/* The parts that count as the same on both sides. */
struct group {
	struct tt_memory_delta delta; /* named by its key */
	size_t suspects;	      /* those that are large enough to be behind the change */
	const char *suspect;
};

struct gathering {
	enum tt_memory_delta_list list;
	const char *field; /* of the rows */
	const struct tt_saved_report *reports[2];
	struct tt_names *names;
	struct tt_map parts, groups; /* by the numbers of the kind and the name */
};

static bool is_resident(enum tt_memory_delta_list list)
{
	return list <= TT_DELTA_NAMES;
}

/* The value starts with its delta. NULL if memory runs out. */
static void *obtain(struct gathering *gathering, struct tt_map *map, size_t size, const char *kind,
		    const char *name)
{
	int kind_number = tt_names_add(gathering->names, kind, strlen(kind));
	int number = tt_names_add(gathering->names, name, strlen(name));
	struct tt_memory_delta *delta;

	if (kind_number < 0 || number < 0)
		return NULL;
	delta = tt_map_obtain(map, (uint64_t)kind_number << 32 | number, size);
	if (delta) {
		delta->kind = kind;
		delta->name = tt_names_text(gathering->names, number);
	}
	return delta;
}

/* What is resident is read through a budget's pauses. */
static double seconds_of(const struct tt_saved_report *report, enum tt_memory_delta_list list)
{
	double ns = report->window_ns / (is_resident(list) ? report->seen_share : 1);

	return ns > 0 ? ns / TT_SECOND : NAN;
}

/* A mapping that an allocator made for itself is only the room for its blocks. */
static const char *kind_of(const cJSON *row)
{
	const char *mapper = tt_string_in(row, "mapper");

	return *mapper && strcmp(mapper, "program") ? mapper : tt_string_in(row, "kind");
}

static int add_row(struct gathering *gathering, int side, const cJSON *row)
{
	enum tt_memory_delta_list list = gathering->list;
	const char *name = list == TT_DELTA_KINDS ? ""
			   : is_resident(list)	  ? tt_string_in(row, "name")
						  : tt_string_in(row, "site");
	struct part *part = obtain(gathering, &gathering->parts, sizeof(*part), kind_of(row), name);
	double bytes = tt_number_or_zero(row, gathering->field), gained = bytes;

	if (!part)
		return -ENOMEM;
	if (is_resident(list))
		gained = tt_number_in(row, "end_bytes") - tt_number_in(row, "start_bytes");
	part->seen[side] = true;
	part->delta.bytes[side] += bytes;
	part->delta.growth[side] += gained / seconds_of(gathering->reports[side], list);
	return 0;
}

/* A path that only one side has may be a file that has moved, as into a new release's directory. */
static struct group *group_of(struct gathering *gathering, const struct part *part)
{
	const char *name = part->delta.name;
	struct tt_site_key site = tt_site_key(name);

	if (!is_resident(gathering->list))
		name = site.text;
	else if (*name == '/' && !(part->seen[0] && part->seen[1]))
		name = basename(name);
	return obtain(gathering, &gathering->groups, sizeof(struct group), part->delta.kind, name);
}

static int make_groups(struct gathering *gathering)
{
	tt_map_each(const struct part, part, &gathering->parts) {
		struct group *group = group_of(gathering, part);

		if (!group)
			return -ENOMEM;
		for (int side = 0; side <= 1; side++) {
			group->delta.bytes[side] += part->delta.bytes[side];
			group->delta.growth[side] += part->delta.growth[side];
		}
	}
	/* A line or a whole path is named only if no other could be the one that changed. */
	tt_map_each(const struct part, part, &gathering->parts) {
		struct group *group = group_of(gathering, part);
		double change = group->delta.bytes[1] - group->delta.bytes[0];
		int side = change >= 0;

		if (part->seen[side] &&
		    part->delta.bytes[side] - part->delta.bytes[!side] >= fabs(change) / 2) {
			group->suspects++;
			group->suspect = part->delta.name;
		}
	}
	return 0;
}

/* How much more work AFTER did. */
static double scale_of(const struct tt_probing *probing)
{
	double before = tt_query_steps(probing->before).value;
	double after = tt_query_steps(probing->after).value;

	if (before >= 1 && after >= 1)
		return after / before;
	/* Each ended with its work, however long that took. */
	if (tt_member(probing->before->root, "command") &&
	    tt_member(probing->after->root, "command"))
		return 1;
	return probing->after->window_ns / fmax(probing->before->window_ns, 1);
}

/*
 * What leaks grows with the window, and what is in use does not. One capture cannot tell which a
 * site holds, so anything between the two counts as no change.
 */
static void judge(struct tt_memory_delta *delta, enum tt_memory_delta_list list, double scale)
{
	double before = delta->bytes[0], after = delta->bytes[1];
	double scaled = is_resident(list) ? before : before * scale;
	double nearest = fmin(fmax(after, fmin(before, scaled)), fmax(before, scaled));

	delta->change = after - nearest;
	delta->notable = fabs(delta->change) >=
			 fmax(NOTABLE_SHARE * nearest,
			      is_resident(list) ? NOTABLE_RESIDENT_BYTES : NOTABLE_BYTES);
}

static int largest_first(const void *left, const void *right)
{
	const struct tt_memory_delta *a = left, *b = right;
	int order = TT_COMPARE(fabs(b->change), fabs(a->change))
			    ?: TT_COMPARE(b->bytes[1], a->bytes[1]);

	return order ?: strcmp(a->kind, b->kind) ?: strcmp(a->name, b->name);
}

static void clear_gathering(struct gathering *gathering)
{
	tt_map_clear(&gathering->parts);
	tt_map_clear(&gathering->groups);
}

static int compare_list(struct tt_memory_change *change, enum tt_memory_delta_list list,
			const struct tt_probing *probing)
{
	const char *resident = change->adds_processes ? "end_bytes" : "unique_bytes";
	const char *field = is_resident(list) ? resident : "bytes";
	struct tt_selector total = tt_selector_of(sections[list], field);
	struct tt_memory_deltas *deltas = &change->lists[list];
	double scale = scale_of(probing);
	tt_cleanup(clear_gathering) struct gathering gathering = {
		.list = list,
		.field = field,
		.reports = { probing->before, probing->after },
		.names = &change->names,
	};

	deltas->total.before = tt_query(probing->before, &total);
	deltas->total.after = tt_query(probing->after, &total);
	if (tt_pair_status(&deltas->total) == TT_UNAVAILABLE)
		return 0;
	for (int side = 0; side <= 1; side++)
		tt_each_row(row, gathering.reports[side]->root, sections[list])
			if (add_row(&gathering, side, row))
				return -ENOMEM;
	if (make_groups(&gathering))
		return -ENOMEM;
	tt_map_each(struct group, group, &gathering.groups) {
		if (group->suspects == 1)
			group->delta.name = group->suspect;
		judge(&group->delta, list, scale);
		if (tt_vector_push(&deltas->rows, group->delta))
			return -ENOMEM;
	}
	tt_vector_sort(&deltas->rows, largest_first);
	return 0;
}

/* They go one by one, so the total at the end has only the last, which may be a shell. */
static bool have_all_exited(const struct tt_saved_report *report)
{
	tt_each_row(row, report->root, "resident_readings")
		if (!tt_number_or_zero(row, "exited"))
			return false;
	return tt_length_in(report->root, "resident_readings") > 1;
}

int tt_memory_change_make(struct tt_memory_change *change, const struct tt_probing *probing)
{
	change->adds_processes =
		have_all_exited(probing->before) || have_all_exited(probing->after);
	for (enum tt_memory_delta_list list = 0; list < TT_DELTA_LIST_COUNT; list++)
		if (compare_list(change, list, probing))
			return -ENOMEM;
	return 0;
}

void tt_memory_change_clear(struct tt_memory_change *change)
{
	for (enum tt_memory_delta_list list = 0; list < TT_DELTA_LIST_COUNT; list++)
		tt_vector_clear(&change->lists[list].rows);
	tt_names_clear(&change->names);
}

/* The largest notable change that goes the way of @sign, or NULL. */
static const struct tt_memory_delta *largest_of(const struct tt_memory_deltas *deltas, double sign)
{
	tt_vector_each(row, &deltas->rows)
		if (row->notable && row->change * sign > 0 && strcmp(row->kind, "malloc"))
			return row;
	return NULL;
}

static void tell_resident(struct tt_memory_verdict *out, const struct tt_memory_change *change)
{
	const struct tt_pair *total = &change->lists[TT_DELTA_KINDS].total;
	struct tt_memory_delta whole = { .bytes = { total->before.value, total->after.value } };
	const struct tt_memory_delta *kind, *name;

	judge(&whole, TT_DELTA_KINDS, 1);
	if (tt_pair_status(total) == TT_UNAVAILABLE || !whole.notable)
		return;
	kind = largest_of(&change->lists[TT_DELTA_KINDS], whole.change);
	name = largest_of(&change->lists[TT_DELTA_NAMES], whole.change);
	tt_text_append(out->text, "AFTER holds %s memory: %s went to %s (%s).",
		       whole.change > 0 ? "more" : "less",
		       tt_format_amount(TT_UNIT_BYTES, whole.bytes[0]).text,
		       tt_format_amount(TT_UNIT_BYTES, whole.bytes[1]).text,
		       tt_format_change(whole.bytes[0], whole.bytes[1]).text);
	if (!kind)
		return;
	tt_text_append(out->text, " The kind that changed most is %s (%s)", kind->kind,
		       tt_format_difference(TT_UNIT_BYTES, kind->change).text);
	if (name && *name->name && !strcmp(name->kind, kind->kind) &&
	    fabs(name->change) >= fabs(kind->change) / 2)
		tt_text_append(out->text, ", in %.250s", name->name);
	tt_text_append(out->text, ".");
}

struct tt_memory_verdict tt_memory_change_describe(const struct tt_memory_change *change)
{
	const struct tt_memory_delta *heap = largest_of(&change->lists[TT_DELTA_HEAP], 1);
	const struct tt_memory_delta *site =
		heap ?: largest_of(&change->lists[TT_DELTA_MAPPINGS], 1);
	struct tt_memory_verdict out = { "" };

	tell_resident(&out, change);
	if (site && *site->name)
		tt_text_append(out.text, "%sAFTER leaves more %s behind at %.250s: %s went to %s.",
			       *out.text ? " " : "", heap ? "heap" : "mappings", site->name,
			       tt_format_amount(TT_UNIT_BYTES, site->bytes[0]).text,
			       tt_format_amount(TT_UNIT_BYTES, site->bytes[1]).text);
	return out;
}
