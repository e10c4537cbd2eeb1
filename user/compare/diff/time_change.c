/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/diff/time_change.h"

#include <math.h>
#include <stdio.h>

#include "base/map.h"
#include "base/names.h"
#include "compare/diff/site_key.h"

/* Two runs of one program differ by less than this share of their time, on a quiet machine. */
#define NOTABLE 0.1
#define NOTABLE_SITE 0.03

/* A cause explains at least this share of what the chief one does. */
#define MINOR_CAUSE 0.2

#define PLACES (TT_SPENT_BACKGROUND + 1)

/* Time as one side's rows give it. */
struct sum {
	double ns, variance, grain;
};

struct site {
	struct tt_site_change change;
	struct sum sums[2];
	struct site *function; /* that a line is in; NULL for a function */
	double best_growth;    /* among a function's lines */
};

struct comparison {
	struct tt_time_change *change;
	const struct tt_saved_report *reports[2];
	struct sum spent[2][PLACES];
	double active_ns[2];
	double probe_ns[2];  /* that only this side may have paid */
	double busy, active; /* of BEFORE, for a unit of work: without blocked time, and with */
	struct tt_names names;
	struct tt_map sites; /* by place, whether it is a line, and the number of the name */
};

const char *tt_time_group(unsigned int place)
{
	if (place == TT_SPENT_OPS || place == TT_SPENT_POOL || place == TT_SPENT_SPIN)
		return "ops";
	return place < TT_SPENT_RUNNABLE || place == TT_SPENT_BACKGROUND ? "other code" : "waiting";
}

const char *tt_time_key(unsigned int place)
{
	return place == TT_SPENT_BACKGROUND ? "background" : tt_spent_names[place];
}

const char *tt_time_label(unsigned int place)
{
	/* See place_of(): a sleep at a barrier counts here too. */
	if (place == TT_SPENT_SPIN)
		return "a pool's spins and waits";
	return place == TT_SPENT_BACKGROUND ? "other threads' code" : tt_spent_label(place);
}

static bool is_on(const cJSON *row, const char *thread)
{
	return !strcmp(tt_string_in(row, "thread"), thread);
}

static bool has_callers(const struct tt_saved_report *report)
{
	tt_each_row(row, report->root, "hotspots")
		if (is_on(row, "model"))
			return true;
	return false;
}

static enum tt_spent spent_of(const cJSON *row)
{
	enum tt_spent spent = 0;

	while (spent < TT_SPENT_IDLE &&
	       strcmp(tt_spent_names[spent], tt_string_in(row, "spent")) != 0)
		spent++;
	return spent;
}

/* Where the time of @row counts; PLACES if nowhere. */
static unsigned int place_of(const struct comparison *comparison, const cJSON *row, bool names_ops)
{
	enum tt_spent spent = spent_of(row);
	bool in_op = *tt_string_in(row, "op") ||
		     (!names_ops && !strcmp(tt_string_in(row, "use"), "model"));

	if (comparison->change->of_callers && !is_on(row, "model"))
		return tt_spent_is_running(spent) && !is_on(row, "pool") ? TT_SPENT_BACKGROUND
									 : PLACES;
	/* An op takes as long as its thread is in it, asleep or at a barrier too. */
	if (in_op && (spent == TT_SPENT_BLOCKED || spent == TT_SPENT_MODEL))
		return !strcmp(tt_string_in(row, "use"), "spin") ? TT_SPENT_SPIN : TT_SPENT_OPS;
	return spent;
}

static void add_row(struct sum *sum, const cJSON *row)
{
	double ns = tt_number_or_zero(row, "ns"), samples = tt_number_or_zero(row, "samples");

	sum->ns += ns;
	if (samples < 1)
		return;
	sum->variance += ns * ns / samples;
	sum->grain = fmax(sum->grain, ns / samples);
}

static struct site *obtain_site(struct comparison *comparison, unsigned int place, bool is_line,
				const char *name, size_t length)
{
	int number = tt_names_add(&comparison->names, name, length);

	return number < 0 ? NULL
			  : tt_map_obtain(&comparison->sites,
					  (uint64_t)number << 8 | place << 1 | is_line,
					  sizeof(struct site));
}

/* Lines move from one release to the next, so it is functions that are compared. */
static int add_site(struct comparison *comparison, int side, unsigned int place, const cJSON *row)
{
	bool by_op = place == TT_SPENT_OPS && *tt_string_in(row, "op");
	const char *name = tt_string_in(row, by_op ? "op" : "site");
	struct tt_site_key key = tt_site_key(name);
	struct site *function, *line;

	/* Where a thread stood when it lost its CPU or the GIL is not why it lost it. */
	if (!*name || (place >= TT_SPENT_SPIN && place <= TT_SPENT_GIL) || place == TT_SPENT_IDLE)
		return 0;
	if (by_op)
		snprintf(key.text, sizeof(key.text), "%s", name);
	function = obtain_site(comparison, place, false, key.text, strlen(key.text));
	line = obtain_site(comparison, place, true, name, strlen(name));
	if (!function || !line)
		return -ENOMEM;
	line->function = function;
	line->change.name = name;
	function->change.place = place;
	add_row(&function->sums[side], row);
	add_row(&line->sums[side], row);
	return 0;
}

/* While a pool's thread waits for a CPU, the caller waits for it at the barrier. */
static void blame_spinning(struct sum spent[PLACES], const double pool_ns[TT_SPENT_COUNT])
{
	double waits = pool_ns[TT_SPENT_RUNNABLE] + pool_ns[TT_SPENT_THROTTLED];
	double lost = fmin(spent[TT_SPENT_SPIN].ns, waits);

	if (lost <= 0)
		return;
	spent[TT_SPENT_RUNNABLE].ns += lost * pool_ns[TT_SPENT_RUNNABLE] / waits;
	spent[TT_SPENT_THROTTLED].ns += lost * pool_ns[TT_SPENT_THROTTLED] / waits;
	spent[TT_SPENT_SPIN].ns -= lost;
}

static int read_side(struct comparison *comparison, int side)
{
	const cJSON *root = comparison->reports[side]->root;
	/* Some runtimes give the name of an op only to a probe. */
	bool names_ops = tt_length_in(root, "sampled_ops") || !tt_length_in(root, "ops");
	double pool_ns[TT_SPENT_COUNT] = { 0 };

	tt_each_row(row, root, "hotspots") {
		unsigned int place = place_of(comparison, row, names_ops);

		if (place == PLACES) {
			pool_ns[spent_of(row)] +=
				is_on(row, "pool") ? tt_number_or_zero(row, "ns") : 0;
			continue;
		}
		add_row(&comparison->spent[side][place], row);
		if (place < TT_SPENT_IDLE)
			comparison->active_ns[side] += tt_number_or_zero(row, "ns");
		if (add_site(comparison, side, place, row))
			return -ENOMEM;
	}
	blame_spinning(comparison->spent[side], pool_ns);
	return 0;
}

static bool is_kernel_total(const struct tt_saved_report *report, unsigned int place)
{
	if (place == TT_SPENT_GIL)
		return report->domains[TT_DOMAIN_TIME].status != TT_INFERRED;
	return place == TT_SPENT_RUNNABLE || place == TT_SPENT_THROTTLED;
}

static double error_of(const struct comparison *comparison, int side, const struct sum *sum,
		       unsigned int place)
{
	/* The samples of a thread share a total that is known. */
	double rest = place == TT_SPENT_BACKGROUND
			      ? 1
			      : 1 - sum->ns / fmax(comparison->active_ns[side], 1);
	struct tt_estimate estimate = { .variance = sum->variance * fmax(rest, 0),
					.grain = sum->grain };

	if (is_kernel_total(comparison->reports[side], place))
		return 0;
	/* What no sample found may still have run. */
	if (!sum->ns && (tt_spent_is_running(place) || place == TT_SPENT_BACKGROUND))
		estimate.grain =
			tt_number_or_zero(comparison->reports[side]->root, "sampling.period_ns");
	return (double)tt_estimate_error(&estimate) +
	       (place < TT_SPENT_RUNNABLE ? comparison->probe_ns[side] : 0);
}

static struct tt_time_pair pair_of(const struct comparison *comparison, const struct sum *before,
				   const struct sum *after, unsigned int place, double least)
{
	const struct tt_work_done *work = &comparison->change->work;
	struct tt_time_pair pair = { before->ns / work->before, .after = after->ns / work->after };

	pair.error = hypot(error_of(comparison, 0, before, place) / work->before,
			   error_of(comparison, 1, after, place) / work->after) +
		     work->error * fmin(pair.before, pair.after);
	pair.notable = fabs(tt_time_growth(&pair)) > fmax(pair.error, least);
	return pair;
}

static void compare_places(struct comparison *comparison)
{
	struct tt_time_change *change = comparison->change;

	for (unsigned int place = 0; place < TT_SPENT_IDLE; place++) {
		double before = comparison->spent[0][place].ns / change->work.before;

		comparison->busy += place == TT_SPENT_BLOCKED ? 0 : before;
		comparison->active += before;
	}
	for (unsigned int place = 0; place < PLACES; place++)
		change->spent[place] =
			pair_of(comparison, &comparison->spent[0][place],
				&comparison->spent[1][place], place,
				NOTABLE * (place == TT_SPENT_BLOCKED ? comparison->active
								     : comparison->busy));
}

/* The sum of the places before @end. The kernel's totals make it, so samples add no error. */
static struct tt_time_pair whole_of(const struct comparison *comparison, unsigned int end)
{
	const struct tt_time_change *change = comparison->change;
	struct tt_time_pair whole = { 0 };

	for (unsigned int place = 0; place < end; place++) {
		whole.before += change->spent[place].before;
		whole.after += change->spent[place].after;
	}
	whole.error = change->work.error * fmin(whole.before, whole.after) +
		      comparison->probe_ns[0] / change->work.before +
		      comparison->probe_ns[1] / change->work.after;
	whole.notable = fabs(tt_time_growth(&whole)) > fmax(whole.error, NOTABLE * whole.before);
	return whole;
}

/* A thread that feeds the model is slower, and the model's own only wait longer for it. */
static bool is_held_up_by_background(const struct comparison *comparison)
{
	const struct tt_time_change *change = comparison->change;
	double before_span = tt_sampled_span(comparison->reports[0]),
	       after_span = tt_sampled_span(comparison->reports[1]);
	const struct tt_time_pair *background = &change->spent[TT_SPENT_BACKGROUND];

	return background->notable && tt_time_growth(background) > 0 &&
	       comparison->spent[1][TT_SPENT_BACKGROUND].ns > after_span / 2 &&
	       after_span / change->work.after >
		       (1 + NOTABLE + change->work.error) * before_span / change->work.before;
}

/*
 * How far @place moved in the direction of @sign, of itself. Where CPUs are short, each second of
 * running brings its share of waiting, so that much of a longer wait is the doing of what runs.
 */
static double own_growth(const struct tt_time_change *change, double sign, unsigned int place)
{
	const struct tt_time_pair *pair = &change->spent[place];
	double growth = sign * tt_time_growth(pair), running = 0, more = 0;

	if (change->verdict == TT_VERDICT_SHIFTED ||
	    (place != TT_SPENT_RUNNABLE && place != TT_SPENT_THROTTLED))
		return growth;
	for (enum tt_spent spent = 0; tt_spent_is_running(spent); spent++) {
		const struct tt_time_pair *run = &change->spent[spent];

		running += sign > 0 ? run->before : run->after;
		if (fabs(tt_time_growth(run)) > run->error)
			more += sign * tt_time_growth(run);
	}
	if (running <= 0 || more <= 0)
		return growth;
	return growth - (sign > 0 ? pair->before : pair->after) * more / running;
}

/* Lists what moved in the direction of @sign, largest first. */
static int find_causes(struct tt_time_change *change, double sign, unsigned int end)
{
	double ceiling = INFINITY, chief = 0;

	for (unsigned int count = 0; count < end; count++) {
		unsigned int best = end;
		double most = 0;

		for (unsigned int place = 0; place < end; place++) {
			const struct tt_time_pair *pair = &change->spent[place];
			double growth = own_growth(change, sign, place);

			if (growth > fmax(most, pair->error) && growth <= ceiling &&
			    (pair->notable || change->verdict != TT_VERDICT_SHIFTED) &&
			    !tt_vector_contains(&change->causes, place)) {
				best = place;
				most = growth;
			}
		}
		chief = fmax(chief, most);
		if (best == end || most < MINOR_CAUSE * chief)
			break;
		if (tt_vector_push(&change->causes, best))
			return -ENOMEM;
		ceiling = most;
	}
	return 0;
}

static int judge(struct comparison *comparison)
{
	struct tt_time_change *change = comparison->change;
	const struct tt_time_pair *blocked = &change->spent[TT_SPENT_BLOCKED];
	struct tt_time_pair busy = whole_of(comparison, TT_SPENT_BLOCKED);
	unsigned int end = TT_SPENT_IDLE;
	int result;

	change->whole = whole_of(comparison, TT_SPENT_IDLE);
	/* A server that sleeps between requests sleeps less when they take longer. */
	if (busy.notable && !(blocked->notable && tt_time_growth(blocked) > 0) &&
	    !(blocked->notable && tt_time_growth(&busy) < 0)) {
		change->whole = busy;
		end = TT_SPENT_BLOCKED;
	}
	if (change->work.unit != TT_WORK_WINDOW && change->whole.notable) {
		double sign = copysign(1, tt_time_growth(&change->whole));

		change->verdict = sign > 0 ? TT_VERDICT_SLOWER : TT_VERDICT_FASTER;
		return find_causes(change, sign, end);
	}
	if (change->work.unit != TT_WORK_WINDOW && is_held_up_by_background(comparison)) {
		change->verdict = TT_VERDICT_SLOWER;
		change->whole.before += change->spent[TT_SPENT_BACKGROUND].before;
		change->whole.after += change->spent[TT_SPENT_BACKGROUND].after;
		return tt_vector_push(&change->causes, TT_SPENT_BACKGROUND);
	}
	change->verdict = TT_VERDICT_SHIFTED;
	result = find_causes(change, 1, TT_SPENT_IDLE);
	if (!result && !change->causes.count)
		result = find_causes(change, -1, TT_SPENT_IDLE);
	if (!change->causes.count)
		change->verdict = TT_VERDICT_SAME;
	return result;
}

static int most_growth_first(const void *left, const void *right)
{
	const struct tt_site_change *a = left, *b = right;

	return TT_COMPARE(tt_time_growth(&b->time), tt_time_growth(&a->time))
		       ?: strcmp(a->name, b->name);
}

/* Other threads matter when they hold what the model's threads wait for. */
static bool background_matters(const struct tt_time_change *change)
{
	return tt_vector_contains(&change->causes, TT_SPENT_BACKGROUND) ||
	       tt_vector_contains(&change->causes, TT_SPENT_GIL) ||
	       tt_vector_contains(&change->causes, TT_SPENT_RUNNABLE) ||
	       tt_vector_contains(&change->causes, TT_SPENT_THROTTLED);
}

/* One op or function may have taken another's time, which leaves each place as it was. */
static bool has_sites_to_list(const struct tt_time_change *change, unsigned int place)
{
	if (place == TT_SPENT_BACKGROUND)
		return background_matters(change);
	return change->verdict == TT_VERDICT_SAME ? tt_spent_is_running(place)
						  : tt_vector_contains(&change->causes, place);
}

static int list_sites(struct comparison *comparison)
{
	struct tt_time_change *change = comparison->change;
	const struct tt_work_done *work = &change->work;
	double least = (change->verdict == TT_VERDICT_SAME ? NOTABLE : NOTABLE_SITE) *
		       fmax(change->whole.before, tt_time_growth(&change->whole));

	tt_map_each(const struct site, line, &comparison->sites) {
		double growth = line->sums[1].ns / work->after - line->sums[0].ns / work->before;

		if (!line->function ||
		    (line->function->change.name && growth <= line->function->best_growth))
			continue;
		line->function->change.name = line->change.name;
		line->function->best_growth = growth;
	}
	tt_map_each(struct site, site, &comparison->sites) {
		unsigned int place = site->change.place;
		struct tt_site_change *row = &site->change;

		if (site->function || !has_sites_to_list(change, place))
			continue;
		row->time = pair_of(comparison, &site->sums[0], &site->sums[1], place, least);
		if (row->time.notable && tt_time_growth(&row->time) > 0 &&
		    tt_vector_push(&change->sites, *row))
			return -ENOMEM;
	}
	tt_vector_sort(&change->sites, most_growth_first);
	if (change->verdict == TT_VERDICT_SAME && change->sites.count)
		change->verdict = TT_VERDICT_SHIFTED;
	return 0;
}

static bool is_sampled(const struct tt_saved_report *report)
{
	return report->domains[TT_DOMAIN_TIME].status != TT_UNAVAILABLE &&
	       tt_length_in(report->root, "hotspots");
}

int tt_time_change_make(struct tt_time_change *change, const struct tt_probing *probing)
{
	const struct tt_saved_report *before = probing->before, *after = probing->after;
	struct comparison comparison = { change, .reports = { before, after } };
	int result;

	if (!is_sampled(before) || !is_sampled(after)) {
		change->unsampled = is_sampled(after)	 ? "BEFORE has no samples"
				    : is_sampled(before) ? "AFTER has no samples"
							 : "neither side has samples";
		return 0;
	}
	change->of_callers = has_callers(before) && has_callers(after);
	comparison.probe_ns[0] = tt_probing_unlike_ns(probing, before);
	comparison.probe_ns[1] = tt_probing_unlike_ns(probing, after);
	result = tt_work_compare(&change->work, before, after) ?: read_side(&comparison, 0) ?: read_side(&comparison, 1);
	if (!result) {
		compare_places(&comparison);
		result = judge(&comparison) ?: list_sites(&comparison);
	}
	tt_names_clear(&comparison.names);
	tt_map_clear(&comparison.sites);
	return result;
}

void tt_time_change_clear(struct tt_time_change *change)
{
	tt_vector_clear(&change->causes);
	tt_vector_clear(&change->sites);
}
