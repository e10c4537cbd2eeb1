/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/diff/verdict.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "compare/figures.h"

struct tt_figure tt_verdict_format(const struct tt_time_change *change, double value)
{
	struct tt_figure figure;

	if (change->work.unit != TT_WORK_WINDOW)
		return tt_format_amount(TT_UNIT_TIME, value);
	snprintf(figure.text, sizeof(figure.text), "%.1f%%", fmin(100 * value, 1e9));
	return figure;
}

struct tt_figure tt_verdict_format_gap(const struct tt_time_change *change, double gap)
{
	struct tt_figure figure;

	if (change->work.unit != TT_WORK_WINDOW)
		return tt_format_amount(TT_UNIT_TIME, gap);
	snprintf(figure.text, sizeof(figure.text), "%.1f points", fmin(100 * gap, 1e9));
	return figure;
}

struct tt_figure tt_verdict_format_growth(const struct tt_time_change *change, double growth)
{
	struct tt_figure figure;

	snprintf(figure.text, sizeof(figure.text), "%c%.30s", growth < 0 ? '-' : '+',
		 tt_verdict_format_gap(change, fabs(growth)).text);
	return figure;
}

const char *tt_verdict_basis(const struct tt_time_change *change)
{
	static const char *const words[] = {
		[TT_WORK_STEPS] = "per step",
		[TT_WORK_OPS] = "for the same number of ops",
		[TT_WORK_RUNS] = "for the whole run",
		[TT_WORK_WINDOW] = "as a share of the window",
	};

	return words[change->work.unit];
}

static void tell_site(struct tt_verdict_text *out, const struct tt_time_change *change)
{
	if (change->sites.count)
		tt_text_append(out->text, " What grew most%s is %.300s.",
			       change->sites.items->place == TT_SPENT_BACKGROUND
				       ? ", on another thread,"
				       : "",
			       change->sites.items->name);
}

static void tell_causes(struct tt_verdict_text *out, const struct tt_time_change *change)
{
	tt_vector_each(place, &change->causes) {
		const struct tt_time_pair *pair = &change->spent[*place];

		tt_text_append(out->text, "%s%s went from %s to %s",
			       place == change->causes.items		  ? ""
			       : place == tt_vector_last(&change->causes) ? ", and "
									  : ", ",
			       tt_time_label(*place), tt_verdict_format(change, pair->before).text,
			       tt_verdict_format(change, pair->after).text);
	}
	tt_text_append(out->text, ".");
}

static void tell_whole(struct tt_verdict_text *out, const struct tt_time_change *change)
{
	const struct tt_time_pair *whole = &change->whole;

	tt_text_append(out->text, "The time %s went from %s to %s (%s)", tt_verdict_basis(change),
		       tt_verdict_format(change, whole->before).text,
		       tt_verdict_format(change, whole->after).text,
		       tt_format_change(whole->before, whole->after).text);
}

static const char *headline_of(unsigned int place)
{
	if (place == TT_SPENT_THROTTLED)
		return "waiting for its CPU quota";
	if (place == TT_SPENT_COMPILE)
		return tt_time_label(place);
	if (place == TT_SPENT_BLOCKED)
		return "waiting, asleep";
	return place >= TT_SPENT_RUNNABLE && place <= TT_SPENT_SYNC ? tt_time_label(place)
								    : tt_time_group(place);
}

static void tell_shares(struct tt_verdict_text *out, const struct tt_time_change *change)
{
	if (change->causes.count) {
		unsigned int chief = *change->causes.items;

		tt_text_append(out->text, "AFTER spends %s of its time in %s. Of the window, ",
			       tt_time_growth(&change->spent[chief]) > 0 ? "more" : "less",
			       headline_of(chief));
		tell_causes(out, change);
	} else if (change->sites.count) {
		tt_text_append(out->text, "The time of AFTER has moved within %s.",
			       headline_of(change->sites.items->place));
	} else {
		tt_text_append(out->text, "Both spend their time alike.");
	}
	tell_site(out, change);
	if (change->work.stopped)
		tt_text_append(out->text, " AFTER ran no op at all.");
	else
		tt_text_append(
			out->text,
			" Only shares can be compared, and not speed: that takes steps or ops "
			"that probes counted on both sides.");
}

struct tt_verdict_text tt_verdict_describe(const struct tt_time_change *change)
{
	const char *word = change->verdict == TT_VERDICT_SLOWER ? "slower" : "faster";
	struct tt_verdict_text out = { "" };

	if (change->verdict == TT_VERDICT_UNKNOWN) {
		tt_text_append(
			out.text,
			"Whether a change is in ops, in other code or in waiting is not known: %s. "
			"The time of an op may hold waits for a CPU.",
			change->unsampled);
		return out;
	}
	if (change->work.unit == TT_WORK_WINDOW) {
		tell_shares(&out, change);
		return out;
	}
	if (change->verdict == TT_VERDICT_SAME)
		tt_text_append(out.text, "AFTER is not notably slower or faster. ");
	else if (change->verdict == TT_VERDICT_SHIFTED)
		tt_text_append(out.text,
			       "AFTER is not notably slower or faster, but its time has moved. ");
	else if (change->causes.count)
		tt_text_append(out.text, "AFTER is %s, in %s. ", word,
			       headline_of(*change->causes.items));
	else
		tt_text_append(out.text,
			       "AFTER is %s, and the samples are too few to say in what. ", word);
	tell_whole(&out, change);
	tt_text_append(out.text, change->causes.count ? ": " : ".");
	if (change->causes.count)
		tell_causes(&out, change);
	tell_site(&out, change);
	return out;
}
