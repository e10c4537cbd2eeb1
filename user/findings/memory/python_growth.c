/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds Python objects that pile up. Small ones lie in Python's arenas, and the rest in malloc. */
#include <inttypes.h>
#include <stdio.h>

#include "findings/memory/leaks.h"

#define SHOWN_TYPES 3
#define LEAST_SHARE 16 /* of the arenas, for a type to be named */

/* A count from a sample of pools is good to two digits at best. */
static uint64_t rounded(uint64_t count)
{
	uint64_t unit = 1;

	while (count / unit >= 100)
		unit *= 10;
	return (count + unit / 2) / unit * unit;
}

static struct tt_leak_text list_types(const struct tt_report *report, uint32_t pid,
				      uint64_t arena_bytes)
{
	struct tt_leak_text list = { "" };
	size_t shown = 0, length = 0;

	tt_vector_each(type, &report->python_types)
		if (type->pid == pid && *type->name && type->bytes >= arena_bytes / LEAST_SHARE &&
		    shown < SHOWN_TYPES)
			length += snprintf(list.text + length, sizeof(list.text) - length,
					   "%s%s of %.60s", shown++ ? ", " : ", with about ",
					   tt_format_count(rounded(type->count)).text, type->name);
	return list;
}

static int add(const struct tt_report *report, struct tt_check *check,
	       const struct tt_ledger_row *row, const struct tt_leak *leak)
{
	struct tt_call_site_text native = tt_frame_text(tt_heap_native_site(leak->stack));
	bool is_named = *native.text && *native.text != '+';
	bool is_guess = leak->mapping && leak->stack.frames == leak->mapping->stack.frames;
	struct tt_finding_row finding = {
		.pid = row->pid,
		.stack = leak->stack,
		.advice =
			is_guess
				? "this line needed the new arenas, so the objects come from it "
				  "or from the same request. Find the list, dict or cache that "
				  "keeps them, with gc.get_referrers() on one, and bound it"
				: "find the list, dict or cache that keeps the objects of this "
				  "line, and clear it or give it a bound, such as a deque's maxlen "
				  "or an lru_cache's maxsize",
	};

	if (leak->arena_bytes >= leak->bytes / 4)
		return tt_growth_add(check, row, finding,
				     "Python objects pile up in process %" PRIu32 ": %s came %s%s",
				     row->pid, tt_format_bytes(leak->bytes).text,
				     tt_leak_history(leak).text,
				     list_types(report, row->pid, leak->arena_bytes).text);
	return tt_growth_add(
		check, row, finding, "%s in process %" PRIu32 ": %s in %s block%s%s%s came %s",
		leak->is_buffer ? "a Python container keeps growing"
				: "large Python objects pile up",
		row->pid, tt_format_bytes(leak->bytes).text, tt_format_count(leak->blocks).text,
		tt_plural(leak->blocks), is_named ? " from " : "", is_named ? native.text : "",
		tt_leak_history(leak).text);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	return tt_leaks_judge(report, check, TT_LEAK_PYTHON, add);
}

const struct tt_finding_rule tt_python_growth_rule = { .kind = "python_growth",
						       .find = find,
						       .needs_no_events = true };
