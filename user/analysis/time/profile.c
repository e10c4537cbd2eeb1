/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/time/profile.h"

#include <math.h>

#include "model/time_spent.h"

/* How the total of one state is handed out. */
struct division {
	unsigned __int128 weight_so_far;
	uint64_t given_ns;
	enum tt_time_state source; /* whose samples divide it */
};

struct weights {
	unsigned __int128 sum;
	double squares;
};

int tt_spots_add(void *map, union tt_spot spot, const struct tt_estimate *time)
{
	struct tt_estimate *sum = tt_map_obtain(map, spot.key, sizeof(*sum));

	if (!sum)
		return -ENOMEM;
	tt_estimate_add(sum, time);
	return 0;
}

int tt_profile_add_sample(struct tt_profile *profile, union tt_spot spot, uint64_t ns,
			  uint64_t samples)
{
	double grain = (double)ns / (double)(samples ?: 1);

	profile->calls_model |= !spot.in_pool && (spot.op || spot.use == TT_USE_MODEL);
	return tt_spots_add(&profile->weights, spot,
			    &(struct tt_estimate){ ns, samples, grain * (double)ns, grain });
}

int tt_profile_move(struct tt_profile *sum, struct tt_profile *profile, uint32_t states)
{
	tt_map_each(struct tt_estimate, weight, &profile->weights) {
		union tt_spot spot = { .key = tt_map_key(weight) };

		if (!(states & TT_BIT(spot.state)))
			continue;
		/* The running time that shows it to be a caller may stay behind. */
		spot.of_caller |= profile->calls_model;
		if (tt_spots_add(&sum->weights, spot, weight))
			return -ENOMEM;
		tt_map_remove(&profile->weights, weight);
	}
	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++) {
		if (!(states & TT_BIT(state)))
			continue;
		sum->ns[state] += profile->ns[state];
		profile->ns[state] = 0;
	}
	sum->calls_model |= profile->calls_model && states & TT_BIT(TT_STATE_RUNNING);
	return 0;
}

/* The kernel shows a throttled thread as runnable, so a sample of one is as good for the other. */
static enum tt_time_state source_of(enum tt_time_state state, const struct weights *weights)
{
	if (weights[state].sum || (state != TT_STATE_RUNNABLE && state != TT_STATE_THROTTLED))
		return state;
	return state == TT_STATE_RUNNABLE ? TT_STATE_THROTTLED : TT_STATE_RUNNABLE;
}

static struct tt_estimate next_part(struct division *division, uint64_t total,
				    const struct weights *all, const struct tt_estimate *weight)
{
	double scale = (double)total / (double)all->sum,
	       share = (double)weight->ns / (double)all->sum;
	double others = fmax(all->squares - weight->variance, 0);
	struct tt_estimate part = { .samples = weight->samples };

	division->weight_so_far += weight->ns;
	part.ns = division->weight_so_far * total / all->sum - division->given_ns;
	division->given_ns += part.ns;
	/* That of a ratio of weighted sums. With equal weights it is the binomial's. */
	part.variance = scale * scale *
			(weight->variance * (1 - share) * (1 - share) + others * share * share);
	part.grain = scale *
		     fmax(weight->variance / (double)weight->ns, all->squares / (double)all->sum);
	return part;
}

/* A sleep inside a call of the model holds that call up, however little its thread has run. */
static bool is_idle(const struct tt_profile *profile, union tt_spot spot)
{
	if (spot.state != TT_STATE_BLOCKED || (spot.op && !spot.in_pool) ||
	    spot.use == TT_USE_MODEL || spot.use == TT_USE_COMPILE)
		return false;
	return spot.use == TT_USE_IDLE || spot.in_pool || spot.use == TT_USE_SPIN ||
	       tt_thread_is_idle(profile->ns);
}

static int give(const struct tt_profile *profile, union tt_spot spot, enum tt_time_state state,
		struct tt_estimate part, tt_spot_fn *take, void *context)
{
	spot.state = state;
	spot.of_caller = (spot.of_caller || profile->calls_model) && !spot.in_pool;
	spot.idle = is_idle(profile, spot);
	return part.ns ? take(context, spot, &part) : 0;
}

int tt_profile_divide(const struct tt_profile *profile, tt_spot_fn *take, void *context)
{
	struct division divisions[TT_STATE_COUNT] = { 0 };
	struct weights all[TT_STATE_COUNT] = { 0 };
	int result = 0;

	tt_map_each(const struct tt_estimate, weight, &profile->weights) {
		union tt_spot spot = { .key = tt_map_key(weight) };

		all[spot.state].sum += weight->ns;
		all[spot.state].squares += weight->variance;
	}
	for (enum tt_time_state state = 0; state < TT_STATE_COUNT && !result; state++) {
		divisions[state].source = source_of(state, all);
		if (!all[divisions[state].source].sum)
			result = give(profile, (union tt_spot){ .use = TT_USE_UNKNOWN }, state,
				      (struct tt_estimate){ .ns = profile->ns[state] }, take,
				      context);
	}
	tt_map_each(const struct tt_estimate, weight, &profile->weights) {
		union tt_spot spot = { .key = tt_map_key(weight) };

		for (enum tt_time_state state = 0; state < TT_STATE_COUNT && !result; state++)
			if (divisions[state].source == spot.state && weight->ns)
				result = give(profile, spot, state,
					      next_part(&divisions[state], profile->ns[state],
							&all[spot.state], weight),
					      take, context);
	}
	return result;
}
