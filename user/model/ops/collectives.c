/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/collectives.h"

#include <string.h>

#include "model/report.h"
#include "model/schema_macros.h"

static bool is_same_group(const struct tt_rank_row *a, const struct tt_rank_row *b)
{
	return a->first_pid == b->first_pid && a->place.size == b->place.size &&
	       !strcmp(a->group, b->group);
}

/* Some rank is always last. That matters if it is mostly one, and waiting is most of the time. */
bool tt_rank_is_straggler(const struct tt_report *report, const struct tt_rank_row *row)
{
	uint64_t others_ns = 0, most_ns = 0;

	tt_vector_each(other, &report->ranks) {
		if (other == row || !is_same_group(row, other))
			continue;
		others_ns += other->awaited_ns;
		most_ns = TT_MAX(most_ns, other->total_ns);
	}
	return row->awaited_ns > 3 * others_ns && row->awaited_ns > most_ns / 2;
}

static bool straggler(struct tt_value *value)
{
	value->number = tt_rank_is_straggler(value->report, value->row);
	return true;
}

/* clang-format off */
#define PLACE_IN(group)                                                                     \
	{ "rank", "Its rank in " group ". Null if that is not known.", OF(place.rank),      \
	  IF(place.size), .flags = TT_OR_NULL },                                            \
	{ "group_size", "The ranks of that group, or null.", OF(place.size), IF(place.size), \
	  .flags = TT_OR_NULL }
#define GROUP_NAME FIELD(group, "The runtime's name for the group, or `\"\"`.")

#define ROW struct tt_collective_row
SHARED_FIELDS(collective,
	PID,
	FIELD(name, "The collective, such as `all_reduce`."),
	COUNT(count, "Those that began and succeeded in the window."),
	BYTES(bytes, "What this rank gave to all but the unsized ones, or got if it only receives.",
	      .flags = TT_SIZED),
	TIME(total_ns, "Their summed durations, from the call until the data had been exchanged. "
	     "Of one that is not timed, only the call that enqueued it.", .flags = TT_TIMED),
	TIME(worst_ns, "The longest.", .flags = TT_HIGHEST | TT_TIMED),
	COUNT(unsized, "Those whose size is not known."),
	COUNT(timed, "Those whose end was seen. One that runs on a device is not timed."),
	COUNT(failed, "Those that threw or returned an error. They are in no other figure."),
	PLACE_IN("the largest group that the process used"));
#undef ROW

#define ROW struct tt_rank_row
SHARED_FIELDS(rank,
	PID,
	GROUP_NAME,
	PLACE_IN("this group"),
	COUNT(traced, "How many of those were traced and could be matched, with this one.",
	      .flags = TT_LOWEST),
	FIELD(first_pid, "The lowest pid among them, which tells two jobs' groups apart."),
	COUNT(count, "The collectives that it entered, without sends and receives."),
	COUNT(matched, "Those that were seen from start to end in all the traced ranks."),
	TIME(total_ns, "Their summed durations in this rank."),
	COUNT(last, "Those that it entered last, while another rank was waiting in them."),
	TIME(awaited_ns, "How long the first rank had been waiting then, summed."),
	TIME(waited_ns, "How long it was in the others before the last rank came."),
	{ "straggler", "Whether the others wait mostly for it, and for most of their time in "
	  "collectives.", COMPUTED(BOOL, straggler) });
#undef ROW

#define ROW struct tt_open_collective_row
SHARED_FIELDS(open_collective,
	PID,
	TID,
	FIELD(name, "The collective."),
	GROUP_NAME,
	PLACE_IN("that group"),
	START,
	ROW_COUNT(.flags = TT_AT_END));
#undef ROW
/* clang-format on */
