/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the one line or function, outside the model, that takes most of a server's busy time. It
 * must take turns with the model, which what a program does once, as it starts, does not.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "findings/sampled.h"

#define MOST 0.6 /* of the busy time; and by two standard errors, more than half */
#define LEAST_SAMPLES 20
#define LEAST_OF_WINDOW 0.1
#define LEAST_SPAN (700 * TT_MILLISECOND)
#define LEAST_TURNS 2	  /* slots in which the model ran, between the site's first and last */
#define TIMES_THE_MODEL 9 /* else the rest is taken for the cost of calling the model there */
#define TRIED_STACKS 4

/* A part of the program, with all that it calls. Without a frame, it is all loading of models. */
struct suspect {
	const struct tt_frame *frame;
	bool (*matches)(const struct tt_frame *a, const struct tt_frame *b);
	const struct tt_site_evidence *heaviest;
	uint64_t when, starting_when, ns, loading_ns, starting_ns;
	double share, model_share;
};

static bool is_outside(const struct tt_site_evidence *site)
{
	return site->task == TT_TASK_OTHER || site->task == TT_TASK_LOAD ||
	       site->task == TT_TASK_IMPORT;
}

static bool is_under(const struct suspect *suspect, const struct tt_site_evidence *site)
{
	if (!suspect->frame)
		return site->task == TT_TASK_LOAD;
	for (size_t i = 0; i < site->stack.count; i++)
		if (suspect->matches(suspect->frame, &site->stack.frames[i]))
			return true;
	return false;
}

/* False if it leads to the model or to the wait for requests, as a server's main loop does. */
static bool add_up(struct suspect *suspect, const struct tt_process_evidence *process)
{
	uint64_t model_ns = 0, direct_ns = 0;
	bool leads_on = false;

	tt_vector_each(site, &process->sites) {
		bool direct;

		if (!is_under(suspect, site))
			continue;
		direct = !suspect->frame ||
			 suspect->matches(suspect->frame, tt_stack_call_site(site->stack));
		if (!is_outside(site)) {
			model_ns += site->task == TT_TASK_IDLE ? 0 : site->busy_ns;
			leads_on |= !direct || (site->task == TT_TASK_IDLE &&
						suspect->matches == tt_is_same_line);
			continue;
		}
		suspect->when |= site->when;
		suspect->starting_when |= site->task != TT_TASK_OTHER ? site->when : 0;
		suspect->ns += site->busy_ns;
		suspect->loading_ns += site->task == TT_TASK_LOAD ? site->busy_ns : 0;
		suspect->starting_ns += site->task != TT_TASK_OTHER ? site->busy_ns : 0;
		direct_ns += direct ? site->busy_ns : 0;
		if (!suspect->heaviest || site->busy_ns > suspect->heaviest->busy_ns)
			suspect->heaviest = site;
	}
	if (leads_on && suspect->matches == tt_is_same_function)
		suspect->ns = direct_ns;
	return suspect->when && suspect->ns / TIMES_THE_MODEL >= model_ns &&
	       (!leads_on || suspect->matches == tt_is_same_function);
}

/* The slots from its first to its last. */
static uint64_t span_of(uint64_t when)
{
	return (UINT64_MAX >> __builtin_clzll(when)) & (UINT64_MAX << __builtin_ctzll(when));
}

/* Of the time while it went on. A pool's threads work beside their caller, and add no delay. */
static bool takes_most(struct suspect *suspect, const struct tt_process_evidence *process)
{
	uint64_t busy_ns = 0, model_ns = 0, samples = 0;
	double lead;

	tt_vector_each(site, &process->sites) {
		if (site->task == TT_TASK_POOL || !(site->when & span_of(suspect->when)))
			continue;
		busy_ns += site->busy_ns;
		model_ns += tt_task_is_inference(site->task) ? site->busy_ns : 0;
		samples += site->samples;
	}
	suspect->share = tt_share(suspect->ns, busy_ns);
	suspect->model_share = tt_share(model_ns, busy_ns);
	lead = suspect->share - 0.5;
	return suspect->share >= MOST && samples >= LEAST_SAMPLES &&
	       lead * lead * (double)samples > 4 * suspect->share * (1 - suspect->share);
}

/* Imports and loads run ops as well, so only whole calls of the model count beside those. */
static uint64_t model_when(const struct tt_process_evidence *process, bool by_ops)
{
	uint64_t calls = process->steps_when, ops = process->ops_when;

	tt_vector_each(site, &process->sites) {
		calls |= site->task == TT_TASK_MODEL ? site->when : 0;
		ops |= site->task == TT_TASK_OP ? site->when : 0;
	}
	return by_ops ? calls | ops : calls;
}

/* If it is mostly imports and loads, those must recur, and not just some line after them. */
static bool takes_turns(const struct suspect *suspect, const struct tt_process_evidence *process)
{
	bool starts = suspect->starting_when && suspect->starting_ns >= suspect->ns / 2;
	uint64_t model = model_when(process, !starts);
	uint64_t span = span_of(starts ? suspect->starting_when : suspect->when);
	uint64_t inside = span & span << 1 & span >> 1;
	int later = __builtin_popcountll(model & ~(span | span << 1 | (span - 1)));
	int turns = __builtin_popcountll(model & inside);

	return __builtin_popcountll(span) * process->slot_ns >= LEAST_SPAN &&
	       turns >= LEAST_TURNS && later <= turns / 2;
}

/* The innermost part of the program, on the way to @site, that takes most of the time. */
static bool find_around(const struct tt_process_evidence *process,
			const struct tt_site_evidence *site, struct suspect *suspect)
{
	const struct tt_frame *first = tt_stack_call_site(site->stack);
	const struct tt_frame *end = first ? site->stack.frames + site->stack.count : NULL;

	for (const struct tt_frame *frame = first; frame && frame < end; frame++) {
		if (frame->role == TT_ROLE_LOOP || frame->launcher)
			break;
		if (frame != first && (frame->python != first->python ||
				       !(frame->own || (frame->package && !first->own))))
			continue;
		for (int whole = 0; whole <= 1; whole++) {
			*suspect = (struct suspect){ .frame = frame,
						     .matches = whole ? tt_is_same_function
								      : tt_is_same_line };
			if (add_up(suspect, process) && takes_most(suspect, process))
				return true;
		}
	}
	return false;
}

static bool find_suspect(const struct tt_process_evidence *process, struct suspect *suspect)
{
	uint64_t below = UINT64_MAX;

	for (int tried = 0; tried < TRIED_STACKS; tried++) {
		const struct tt_site_evidence *next = NULL;

		tt_vector_each(site, &process->sites)
			if (is_outside(site) && site->busy_ns < below &&
			    site->busy_ns > (next ? next->busy_ns : 0))
				next = site;
		if (!next)
			break;
		if (find_around(process, next, suspect) && takes_turns(suspect, process))
			return true;
		below = next->busy_ns;
	}
	*suspect = (struct suspect){ 0 };
	return add_up(suspect, process) && takes_most(suspect, process) &&
	       takes_turns(suspect, process);
}

/* Says where the model was seen too seldom to know whether the rest took turns with it. */
static void note_unseen_model(struct tt_check *check, const struct tt_process_evidence *process,
			      uint64_t watched_ns)
{
	uint64_t outside_ns = 0, loading_ns = 0;

	tt_vector_each(site, &process->sites) {
		outside_ns += is_outside(site) ? site->busy_ns : 0;
		loading_ns += site->task == TT_TASK_LOAD ? site->busy_ns : 0;
	}
	if (tt_share(outside_ns, watched_ns) >= 0.5 &&
	    __builtin_popcountll(model_when(process, loading_ns < outside_ns / 2)) < LEAST_TURNS)
		check->unchecked = "a busy process was not seen to run a model";
}

static int judge(const struct tt_report *report, struct tt_check *check,
		 const struct tt_process_evidence *process)
{
	uint64_t watched_ns = tt_watched_ns(report, process->pid);
	struct tt_finding_row finding = { .pid = process->pid };
	struct tt_frame place;
	struct suspect suspect;
	double of_window;
	bool reloads;

	if (!find_suspect(process, &suspect)) {
		note_unseen_model(check, process, watched_ns);
		return 0;
	}
	of_window = tt_share(suspect.ns, watched_ns);
	if (of_window < LEAST_OF_WINDOW || !suspect.heaviest->stack.count ||
	    tt_is_explained(report, process->pid, "gil_contention", 0) ||
	    tt_is_explained(report, process->pid, "blocked_event_loop", of_window) ||
	    tt_is_explained(report, process->pid, "stalls", of_window))
		return 0;
	reloads = suspect.loading_ns > suspect.ns / 2;
	place = *(suspect.frame ?: tt_stack_call_site(suspect.heaviest->stack));
	place.line = suspect.matches == tt_is_same_function ? 0 : place.line;
	finding.stack = suspect.heaviest->stack;
	finding.lost = suspect.share;
	finding.advice =
		reloads ? "load the model or create its session once, at start, and "
			  "reuse it for every request"
			: "make this code cheaper, cache its result, or move it out of the "
			  "request's path: a faster model would gain little";
	return tt_check_add(check, finding,
			    "process %" PRIu32 " spends %s of its busy time %s %s %s, and %s "
			    "running the model",
			    process->pid, tt_percent(suspect.share).text,
			    reloads ? "loading a model again and again," : "outside the model,",
			    place.line ? "at" : "in", tt_frame_text(&place).text,
			    tt_percent(TT_MAX(suspect.model_share, 0.001)).text);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	return tt_judge_processes(report, check, judge);
}

const struct tt_finding_rule tt_outside_model_rule = { "outside_model", find,
						       .needs_no_events = true, .merges = true };
