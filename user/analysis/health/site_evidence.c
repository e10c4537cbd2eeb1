/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Notes for each site when it was at work, how long it held the GIL while other threads wanted it,
 * and how long it kept an event loop from its other callbacks.
 */
#include "analysis/core/reducer.h"
#include "base/clock.h"

#define MAX_SITES 2048 /* of a process; past this, a task's new sites share one with no stack */
#define MAX_ALL_SITES 32768
#define MAX_LOOPS 256
#define FIRST_SLOT (TT_SECOND / 16)

/* The samples of different threads come in no order, so "at the same time" is this near. */
#define MEANWHILE (250 * TT_MILLISECOND)

struct site {
	struct tt_site_evidence row;
	uint32_t stack;
};

/* The one that a thread's event loop is running. */
struct callback {
	uint32_t turn;
	uint64_t since; /* of its sleep, which tells it apart where the turn is unknown */
	uint64_t seen_at;
	uint64_t length_ns; /* less its waits for a CPU or the GIL, which have other causes */
	/* What its samples stand for: a short sleep stands for others too. */
	uint64_t ns, asleep_ns;
};

struct state {
	struct tt_process_evidence row; /* but for its sites */
	struct tt_map sites, callbacks;
	uint64_t origin; /* of the slots */
	uint64_t gil_wanted_at;
};

TT_PROCESS_STATE(site_evidence, struct state, state_of);
TT_ANALYSIS_STATE(site_evidence, size_t, all_sites_of);

static void merge_slots(uint64_t *when)
{
	uint64_t merged = 0;

	for (unsigned int slot = 0; slot < 64; slot++)
		merged |= (*when >> slot & 1) << slot / 2;
	*when = merged;
}

static void mark(struct state *state, uint64_t *when, uint64_t time)
{
	if (!state->row.slot_ns || time < state->origin)
		return;
	while ((time - state->origin) / state->row.slot_ns >= 64) {
		state->row.slot_ns *= 2;
		merge_slots(&state->row.ops_when);
		merge_slots(&state->row.steps_when);
		tt_map_each(struct site, site, &state->sites)
			merge_slots(&site->row.when);
	}
	*when |= UINT64_C(1) << (time - state->origin) / state->row.slot_ns;
}

static struct site *obtain_site(const struct tt_input *input, struct tt_stack stack)
{
	const struct tt_sample_item *sample = input->data;
	enum tt_task task = tt_task_of(stack, input->text ?: "");
	struct tt_map *sites = &state_of(input->process)->sites;
	size_t *all = all_sites_of(input->analysis), count = tt_map_count(sites);
	uint64_t key = tt_stack_site_key(stack) + task;
	struct site *site = tt_map_find(sites, key);
	bool full = count >= MAX_SITES || *all >= MAX_ALL_SITES;

	if (site)
		return site;
	site = tt_map_obtain(sites, full ? task : key, sizeof(*site));
	if (!site)
		return NULL;
	*all += tt_map_count(sites) - count;
	site->row.task = task;
	site->stack = full ? 0 : sample->stack;
	return site;
}

static void note_gil(const struct state *state, struct tt_site_evidence *site,
		     const struct tt_sample_item *sample)
{
	if (!(sample->flags & TT_SAMPLE_HOLDS_GIL) || !state->gil_wanted_at ||
	    sample->time > state->gil_wanted_at + MEANWHILE)
		return;
	site->gil_ns += sample->ns;
	site->several_holders |= site->holder && site->holder != sample->tid;
	site->holder = sample->tid;
}

/* Threads sleep briefly on futexes all the time: to hand over the GIL, or to join a parallel op. */
static bool sleeps_by_choice(const struct tt_site_evidence *site, struct tt_stack stack,
			     const struct tt_sample_item *sample)
{
	return site->task == TT_TASK_OTHER &&
	       (!(sample->flags & TT_SAMPLE_FUTEX) ||
		tt_stack_find_role(stack, TT_BIT(TT_ROLE_POLL) | TT_BIT(TT_ROLE_LOCK)));
}

/* A callback's time so far goes to the site at which it turns out to be long. */
static int note_callback(struct state *state, struct tt_site_evidence *site, struct tt_stack stack,
			 const struct tt_sample_item *sample)
{
	struct callback *callback = tt_map_find(&state->callbacks, sample->tid);
	uint64_t asleep_ns = sample->state == TT_STATE_RUNNING ? 0 : sample->ns;
	uint64_t began;
	bool was_long;

	if (!tt_stack_is_in_callback(stack)) {
		if (callback)
			tt_map_remove(&state->callbacks, callback);
		return 0;
	}
	if (!sample->turn && !asleep_ns) {
		state->row.untold_callback_ns += sample->ns;
		return 0;
	}
	callback = tt_map_obtain_evicting(&state->callbacks, sample->tid, sizeof(*callback),
					  MAX_LOOPS);
	if (!callback)
		return -ENOMEM;
	if (sample->turn != callback->turn || (!sample->turn && sample->since != callback->since))
		*callback = (struct callback){ .turn = sample->turn, .since = sample->since };
	was_long = callback->length_ns >= TT_LONG_CALLBACK_NS;
	began = TT_MIN(TT_MAX(sample->since, callback->seen_at), sample->time);
	callback->length_ns += asleep_ns ? TT_MIN(asleep_ns, sample->time - began) : sample->ns;
	callback->seen_at = sample->time;
	callback->ns += sample->ns;
	callback->asleep_ns += asleep_ns;
	if (callback->length_ns < TT_LONG_CALLBACK_NS) {
		site->short_asleep_ns += sleeps_by_choice(site, stack, sample) ? asleep_ns : 0;
		return 0;
	}
	if (!was_long)
		site->short_asleep_ns -=
			TT_MIN(site->short_asleep_ns, callback->asleep_ns - asleep_ns);
	site->long_callback_ns += was_long ? sample->ns : callback->ns;
	site->long_asleep_ns += was_long ? asleep_ns : callback->asleep_ns;
	state->row.long_callbacks += !was_long;
	state->row.longest_callback_ns =
		TT_MAX(state->row.longest_callback_ns, callback->length_ns);
	return 0;
}

static int put_sample(const struct tt_input *input)
{
	const struct tt_sample_item *sample = input->data;
	struct state *state = state_of(input->process);
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack stack;
	struct site *site;

	if (!state->row.slot_ns) {
		state->row.slot_ns = FIRST_SLOT;
		state->origin = sample->time - TT_MIN(sample->time, MEANWHILE);
	}
	mark(state, &state->row.ops_when, input->process->wallclock.end);
	if (sample->state == TT_STATE_GIL) {
		state->gil_wanted_at = TT_MAX(state->gil_wanted_at, sample->time);
		return 0;
	}
	stack = tt_stacks_view(&input->analysis->stacks, sample->stack, frames);
	site = obtain_site(input, stack);
	if (!site)
		return -ENOMEM;
	if (sample->state == TT_STATE_RUNNABLE || sample->state == TT_STATE_THROTTLED) {
		site->row.queued_ns += sample->ns;
		return 0;
	}
	if (sample->state == TT_STATE_RUNNING || tt_task_is_inference(site->row.task) ||
	    site->row.task == TT_TASK_LOAD) {
		site->row.busy_ns += sample->ns;
		site->row.samples += sample->samples;
		mark(state, &site->row.when, sample->time);
	}
	site->row.running_ns += sample->state == TT_STATE_RUNNING ? sample->ns : 0;
	note_gil(state, &site->row, sample);
	return stack.count ? note_callback(state, &site->row, stack, sample) : 0;
}

static int exit_step(const struct tt_hit *hit, struct tt_call *call)
{
	struct state *state = state_of(hit->process);

	if (!call->transparent)
		mark(state, &state->row.steps_when, call->end);
	return 0;
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	const struct state *state = state_of(process);
	struct tt_process_evidence *evidence;

	if (!tt_map_count(&state->sites))
		return;
	evidence = tt_vector_add(&report->process_evidence);
	report->out_of_memory |= !evidence;
	if (!evidence)
		return;
	*evidence = state->row;
	evidence->pid = process->pid;
	tt_map_each(const struct site, site, &state->sites) {
		struct tt_site_evidence row = site->row;

		row.stack = tt_stacks_report(&process->analysis->stacks, site->stack, report);
		tt_report_push(report, &evidence->sites, row);
	}
}

static void destroy_process(struct tt_process *process)
{
	struct state *state = state_of(process);

	*all_sites_of(process->analysis) -= tt_map_count(&state->sites);
	tt_map_clear(&state->sites);
	tt_map_clear(&state->callbacks);
}

const struct tt_reducer tt_site_evidence_reducer = {
	.items[TT_ITEM_SAMPLE] = put_sample,
	.calls = { { TT_ON(STEP), .exit = exit_step } },
	.report_process = report_process,
	.destroy_process = destroy_process,
};
