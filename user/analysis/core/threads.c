/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Nothing tells of a call that an exception, a longjmp or a fibre switch has left, so each record
 * first ends the calls whose frames it shows to be gone.
 *
 * Self time is not a difference: the time between two records of a thread goes to its innermost
 * span. So it adds up, and is never negative, in whatever order calls end.
 */
#include "analysis/core/threads.h"

#include "analysis/core/coverage.h"
#include "analysis/core/heap_hits.h"
#include "analysis/core/reducer.h"
#include "analysis/core/tensors/records.h"

#define FILTER_BITS 10
#define SPARE_THREADS 256
#define MOST_UNCONFIRMED 1024 /* calls, after which the end of a tracing is taken to be missed */

#define ENDLESS_TRACING                                                                            \
	"the end of a compiler's tracing was not seen, so some calls may have been taken for its " \
	"own"

static struct tt_map *threads_of(struct tt_process *process, bool of_heap)
{
	return of_heap ? &tt_heap_hits_of(process)->threads : &process->threads;
}

static size_t *swept_count_of(struct tt_process *process, bool of_heap)
{
	return of_heap ? &tt_heap_hits_of(process)->swept_count : &process->swept_count;
}

static int run_entries(const struct tt_hit *hit, struct tt_call *call)
{
	tt_call_fn *const *next = tt_dispatch.events[call->known->spec.event].enter;
	int result = 0;

	while (*next && !result && !call->transparent)
		result = (*next++)(hit, call);
	return result;
}

static int run_exits(const struct tt_hit *hit, struct tt_call *call)
{
	tt_call_fn *const *next = tt_dispatch.events[call->known->spec.event].exit;
	int result = 0;

	while (*next && !result)
		result = (*next++)(hit, call);
	return result;
}

static uint32_t *filter_count(const struct tt_process *process, uint64_t frame,
			      const struct tt_known_spec *known)
{
	uint64_t hash = (frame ^ (uint64_t)known->number << 48) * 0x9e3779b97f4a7c15ULL;

	return &process->filter[hash >> (64 - FILTER_BITS)];
}

static void add_self_time(struct tt_thread *thread, size_t depth, uint64_t time, uint64_t probe_ns)
{
	while (depth--) {
		struct tt_call *call = &thread->calls.items[depth];

		if (!call->span)
			continue;
		/* A pause is not the doing of the span that it interrupts. */
		if (call->start < thread->paused_since)
			return;
		call->self_ns += time;
		call->probe_ns += TT_MIN(probe_ns, time);
		return;
	}
}

/* A single step comes after its record, so a hit is charged to the time that follows it. */
static void advance(struct tt_thread *thread, uint64_t time)
{
	if (time <= thread->seen)
		return;
	add_self_time(thread, thread->calls.count, time - thread->seen, thread->last_cost_ns);
	thread->seen = time;
}

static enum tt_ending apply_condition(const struct tt_call *call, enum tt_ending ending)
{
	if (call->transparent || (call->undecided && tt_call_denies(call, TT_OPERAND_WHEN)))
		return ending == TT_RETURNED ? TT_DISMISSED : TT_DROPPED;
	return ending;
}

/* Leaves the call on the stack, as a lingering one. */
static int finish(const struct tt_hit *hit, size_t depth, enum tt_ending ending, uint64_t time)
{
	struct tt_call *call = &hit->thread->calls.items[depth];

	int result;

	if (call->lingering)
		return 0;
	call->ending = apply_condition(call, ending);
	if (call->ending == TT_DISMISSED && call->absorbed)
		tt_coverage_lower(hit->process, call->known->fields, TT_PARTIAL,
				  "a call was taken for part of an outer one, which did not count");
	call->end = TT_MAX(time, hit->thread->seen);
	result = run_exits(hit, call);
	if (call->inputs) {
		tt_free(&call->inputs);
		tt_free(&call->output);
	}
	if (!call->span && call->self_ns)
		add_self_time(hit->thread, depth, call->self_ns, call->probe_ns);
	if (call->span && tt_call_is_wait(call))
		hit->thread->waited_ns += call->self_ns;
	(*call->filter_count)--;
	call->span = false;
	call->lingering = true;
	return result;
}

static int end_call(const struct tt_hit *hit, size_t depth, enum tt_ending ending, uint64_t time)
{
	int result = finish(hit, depth, ending, time);

	/* Nearly always it is the innermost, and nothing needs to move. */
	if (depth == hit->thread->calls.count - 1)
		hit->thread->calls.count--;
	else
		tt_vector_remove(&hit->thread->calls, depth);
	return result;
}

static bool is_marker(const struct tt_known_spec *known)
{
	return known->spec.flags & TT_PROBE_MARKER;
}

static bool survives_at_own_frame(const struct tt_call *call, const struct tt_known_site *site)
{
	if (site->catches)
		return false;
	return !site->enters || is_marker(call->known) || (call->tail_calls && call->site != site);
}

static int unwind(const struct tt_hit *hit, const struct tt_known_site *site)
{
	enum tt_ending ending = site->catches ? TT_CAUGHT : TT_ABANDONED;
	struct tt_thread *thread = hit->thread;
	uint64_t frame = hit->record->frame;
	int result = 0;

	for (size_t depth = thread->calls.count; !result && depth--;) {
		const struct tt_call *call = &thread->calls.items[depth];

		if (call->implied)
			continue;
		if (call->frame > frame)
			break;
		if (call->frame == frame && survives_at_own_frame(call, site))
			continue;
		if (is_marker(call->known) && (site->marks || !site->enters)) {
			advance(thread, hit->record->time);
			result = end_call(hit, depth, TT_RETURNED, thread->seen);
		} else {
			result = end_call(hit, depth, ending, thread->seen);
		}
	}
	return result;
}

static uint32_t innermost_op(const struct tt_thread *thread)
{
	for (size_t depth = thread->calls.count; depth--;)
		if (!thread->calls.items[depth].lingering)
			return thread->calls.items[depth].op;
	return 0;
}

/* A compiler runs the model to learn what it does, which is no work of the model's. */
static void check_tracing(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_thread *thread = hit->thread;
	bool is_op = call->known->spec.event == TT_EVENT_OP;

	/* Layers and steps count too, since ops may not be probed. */
	if (thread->tracing && (is_op || !call->transparent) && !call->traces &&
	    ++thread->unconfirmed > MOST_UNCONFIRMED) {
		thread->tracing = 0;
		tt_coverage_lower(hit->process, tt_events[TT_EVENT_OP].fields[0], TT_PARTIAL,
				  ENDLESS_TRACING);
		hit->analysis->misses[TT_EVENT_STEP] = ENDLESS_TRACING;
	}
	if (thread->tracing || call->traces)
		call->transparent = call->traces = true;
	else if (is_op)
		thread->worked_at = call->start;
}

static int enter(const struct tt_hit *hit, const struct tt_known_site *site)
{
	const struct tt_site_hook *hook = hit->hook;
	struct tt_thread *thread = hit->thread;
	uint32_t op = innermost_op(thread);
	struct tt_call *call;
	uint64_t condition = 1;

	if (thread->calls.count == TT_MAX_DEPTH) {
		tt_coverage_miss(hit->process, hook->known,
				 "calls were nested too deeply to follow");
		return 0;
	}
	if (tt_vector_reserve(&thread->calls, thread->calls.count + 1))
		return -ENOMEM;
	call = &thread->calls.items[thread->calls.count++];
	/* Most states are small, and a clearing of constant size takes a few stores. */
	memset(call, 0, offsetof(struct tt_call, state) + TT_SMALL_STATE);
	if (tt_dispatch.events[hook->known->spec.event].large)
		memset(call->state, 0, sizeof(call->state));
	if (call > thread->calls.items) {
		call->outer_events = call[-1].outer_events | tt_call_event_bit(call - 1);
		call->traces = call[-1].traces;
	}
	hit->process->called_packs |= UINT64_C(1) << hook->known->spec.pack % 64;
	call->known = hook->known;
	call->site = site;
	call->frame = hit->record->frame;
	call->start = thread->seen;
	call->op = op;
	call->stack = hit->analysis->stacks.next;
	call->tail_calls = hook->hook.flags & TT_HOOK_TAIL_CALLS;
	call->thread_stream = hook->hook.flags & TT_HOOK_THREAD_STREAM;
	tt_values_read(&call->values, &hook->hook, hit->record);
	if (thread->has_tensors)
		call->inputs = tt_tensor_records_take(hit, call);
	call->filter_count = filter_count(hit->process, call->frame, call->known);
	(*call->filter_count)++;

	if (tt_probe_spec_has(&call->known->spec, TT_OPERAND_WHEN))
		call->undecided = !tt_call_evaluate(call, TT_OPERAND_WHEN, &condition);
	call->transparent = !call->undecided && !condition;
	if (tt_call_event_bit(call) & (TT_ON(OP) | TT_ON(LAYER) | TT_ON(STEP)))
		check_tracing(hit, call);
	return run_entries(hit, call);
}

/* The call's entry was seen, so what it kept for this exit has been pushed out since. */
static void note_lost_arguments(const struct tt_hit *hit, const struct tt_site_hook *hook)
{
	const struct tt_record *record = hit->record;

	for (unsigned int index = 0; record->unreadable && index < TT_MAX_VALUES; index++) {
		unsigned int slot = hook->hook.slots[index];

		if (slot >= record->count || !(record->unreadable & TT_BIT(slot)) ||
		    record->values[slot] != TT_NOT_KEPT)
			continue;
		hit->analysis->past_limits.lost_arguments++;
		tt_coverage_miss(hit->process, hook->known,
				 "too many calls were open at once to keep all their arguments");
	}
}

static bool is_unfollowed(const struct tt_hit *hit, const struct tt_site_hook *hook)
{
	return hook->hook.flags & TT_HOOK_IMPORT && hit->record->unreadable & TT_UNFOLLOWED_JUMP;
}

static int return_from(const struct tt_hit *hit, size_t depth, const struct tt_site_hook *hook)
{
	struct tt_call *call = &hit->thread->calls.items[depth];
	uint32_t flags = hook->hook.flags;

	call->stack = call->stack ?: hit->analysis->stacks.next;
	if (!(flags & TT_HOOK_ENTRY)) {
		tt_values_read(&call->values, &hook->hook, hit->record);
		note_lost_arguments(hit, hook);
		if (call->inputs && hit->thread->has_tensors)
			call->output = tt_tensor_records_take(hit, call);
	}
	if (is_unfollowed(hit, hook) && !call->transparent &&
	    tt_coverage_set_status(
		    hit->process, call->known,
		    call->known->spec.late ? TT_PROBE_STATUS_FLAWED : TT_PROBE_STATUS_UNTIMED,
		    "a call ended in a jump through a pointer to code that was not probed"))
		return -ENOMEM;
	call->cut_short =
		flags & TT_HOOK_LEAVES && tt_coverage_loses_time(hit->process, call->known);
	if (!(flags & (TT_HOOK_LEAVES | TT_HOOK_ENTRY)) ||
	    !tt_dispatch.events[call->known->spec.event].lingers)
		return end_call(hit, depth, TT_RETURNED, hit->record->time);
	if (flags & TT_HOOK_LEAVES)
		call->tail_calls = true;
	return finish(hit, depth, TT_RETURNED, hit->record->time);
}

/*
 * One return ends all the calls that took over a frame from each other, but a whole act only its
 * own. Returns whether any matched, or a negative errno.
 */
static inline int return_in_thread(const struct tt_hit *hit, const struct tt_site_hook *hook)
{
	struct tt_thread *thread = hit->thread;
	bool matched = false;

	for (size_t depth = thread->calls.count; depth--;) {
		const struct tt_call *call = &thread->calls.items[depth];
		int result;

		if (call->implied)
			continue;
		if (call->frame > hit->record->frame)
			break;
		if (call->frame < hit->record->frame || call->known != hook->known ||
		    call->lingering)
			continue;
		/* A fibre that has moved was last seen on this thread some time ago. */
		if (depth == thread->calls.count - 1)
			advance(thread, hit->record->time);
		result = return_from(hit, depth, hook);
		if (result)
			return result;
		matched = true;
		if (hook->hook.flags & TT_HOOK_ENTRY)
			break;
	}
	return matched;
}

static int return_in_any_thread(const struct tt_hit *hit, const struct tt_site_hook *hook)
{
	int matched = return_in_thread(hit, hook);
	struct tt_hit elsewhere = *hit;

	if (matched || !*filter_count(hit->process, hit->record->frame, hook->known))
		return matched;
	tt_map_each(struct tt_thread, thread, threads_of(hit->process, hit->thread->of_heap)) {
		elsewhere.thread = thread;
		matched = return_in_thread(&elsewhere, hook);
		if (matched)
			break;
	}
	return matched;
}

static int stray(const struct tt_hit *hit, const struct tt_site_hook *hook)
{
	struct tt_call call = { .known = hook->known,
				.frame = hit->record->frame,
				.ending = TT_STRAY };

	tt_values_read(&call.values, &hook->hook, hit->record);
	return run_exits(hit, &call);
}

/* A marker has just been entered. It stays open, and ends the one before it. */
static int pass_marker(const struct tt_hit *hit, const struct tt_site_hook *hook)
{
	struct tt_thread *thread = hit->thread;
	size_t depth = thread->calls.count;

	if (!depth-- || thread->calls.items[depth].known != hook->known)
		return 0;
	if (thread->calls.items[depth].transparent)
		return end_call(hit, depth, TT_RETURNED, thread->seen);
	while (depth-- && (thread->calls.items[depth].lingering ||
			   is_marker(thread->calls.items[depth].known)))
		if (!thread->calls.items[depth].lingering)
			return end_call(hit, depth, TT_RETURNED, thread->seen);
	return 0;
}

static int leave(const struct tt_hit *hit, const struct tt_site_hook *hook)
{
	int matched;

	if (is_marker(hook->known))
		return pass_marker(hit, hook);
	/* The true exit will come from the function that is jumped to. */
	if (hook->hook.flags & TT_HOOK_IMPORT && !is_unfollowed(hit, hook) &&
	    !(tt_coverage_flaws(hit->process, hook->known) & TT_BIT(TT_PROBE_STATUS_UNFOLLOWED)))
		return 0;
	matched = return_in_any_thread(hit, hook);
	return matched ? TT_MIN(matched, 0) : stray(hit, hook);
}

static int drop_calls(struct tt_process *process, struct tt_thread *thread, bool ops_only)
{
	struct tt_hit hit = { .analysis = process->analysis, .process = process, .thread = thread };
	int result = 0;

	for (size_t depth = thread->calls.count; depth--;)
		if (!ops_only || thread->calls.items[depth].known->spec.event == TT_EVENT_OP)
			result = end_call(&hit, depth, TT_DROPPED, thread->seen) ?: result;
	if (!ops_only) {
		tt_tensor_records_clear(thread);
		tt_vector_clear(&thread->calls);
		tt_map_remove(threads_of(process, thread->of_heap), thread);
	}
	return result;
}

static int drop_threads(struct tt_process *process, bool of_heap, bool ops_only)
{
	int result = 0;

	tt_map_each(struct tt_thread, thread, threads_of(process, of_heap))
		result = drop_calls(process, thread, ops_only) ?: result;
	if (!ops_only)
		*swept_count_of(process, of_heap) = 0;
	if (!tt_map_count(threads_of(process, false)) && !tt_map_count(threads_of(process, true)))
		tt_free(&process->filter);
	return result;
}

int tt_threads_drop(struct tt_process *process, bool ops_only)
{
	int result = drop_threads(process, false, ops_only);

	tt_reducers_tell(dropped, process);
	return result;
}

int tt_threads_drop_heap(struct tt_process *process)
{
	return drop_threads(process, true, false);
}

static bool is_busy(const struct tt_thread *thread)
{
	tt_vector_each(call, &thread->calls)
		if (!call->lingering)
			return true;
	return false;
}

/* No record says that a thread has ended, so the idle ones are forgotten now and then. */
static int sweep(struct tt_process *process, bool of_heap)
{
	struct tt_map *threads = threads_of(process, of_heap);
	bool crowded = *swept_count_of(process, of_heap) > TT_MAX_THREADS;
	int result = 0;

	tt_map_each(struct tt_thread, thread, threads) {
		if (is_busy(thread) && (!crowded || tt_map_count(threads) <= TT_MAX_THREADS))
			continue;
		tt_vector_each(call, &thread->calls)
			if (!call->lingering)
				tt_coverage_miss(process, call->known,
						 "too many threads had calls open at once");
		/* A free that is forgotten here could meet its own inner layer as a repetition. */
		if (thread->calls.count && !of_heap)
			process->missed_until = TT_MAX(process->missed_until, thread->seen + 1);
		result = drop_calls(process, thread, false) ?: result;
	}
	*swept_count_of(process, of_heap) = tt_map_count(threads);
	return result;
}

static struct tt_thread *obtain_thread(struct tt_process *process, uint32_t tid, bool of_heap)
{
	struct tt_map *threads = threads_of(process, of_heap);
	struct tt_thread *thread = tt_map_find(threads, tid);

	if (thread)
		return thread;
	if (!process->filter)
		process->filter = calloc(TT_BIT(FILTER_BITS), sizeof(*process->filter));
	if (!process->filter)
		return NULL;
	if (tt_map_count(threads) >= 2 * *swept_count_of(process, of_heap) + SPARE_THREADS &&
	    sweep(process, of_heap))
		return NULL;
	thread = tt_map_obtain(threads, tid, tt_dispatch.thread_size);
	if (thread)
		thread->of_heap = of_heap;
	return thread;
}

/* A hit does not count while its probes are out, or on their way out or in. */
static bool counts(const struct tt_hit *hit, const struct tt_site_hook *hook)
{
	const struct tt_process *process = hit->process;

	if (hit->thread->of_heap)
		return !tt_heap_hits_of(process)->withdrawn;
	if (hook->known->spec.event == TT_EVENT_OP)
		return hit->record->time >= hit->analysis->levels.ops_from &&
		       !process->ops_withdrawn;
	return TT_CALL_EVENTS >> hook->known->spec.event & 1 && !process->rest_withdrawn;
}

/* They end where the thread was last seen inside them. */
static int leave_implied(const struct tt_hit *hit)
{
	struct tt_thread *thread = hit->thread;
	int result = 0;

	thread->placed = true;
	for (size_t depth = 0; !result && depth < thread->calls.count;) {
		if (thread->calls.items[depth].implied)
			result = end_call(hit, depth, TT_RETURNED, thread->seen);
		else
			depth++;
	}
	return result;
}

static int follow(struct tt_process *process, struct tt_thread *thread,
		  const struct tt_known_site *site, const struct tt_record *record)
{
	struct tt_hit hit = { process->analysis, process, thread, record, NULL };
	const struct tt_site_hook *hooks = site->hooks.items;
	size_t count = site->hooks.count;
	int result = record->unreadable & TT_LEFT_IMPLIED ? leave_implied(&hit) : 0;

	if (site->catches)
		advance(thread, record->time);
	result = result ?: unwind(&hit, site);
	advance(thread, record->time);
	thread->last_cost_ns = 0;

	for (size_t index = 0; site->enters && !result && index < count; index++) {
		hit.hook = &hooks[index];
		if (hit.hook->hook.flags & TT_HOOK_ENTRY && counts(&hit, hit.hook))
			result = enter(&hit, site);
	}
	for (size_t index = 0; site->exits && !result && index < count; index++)
		if (hooks[index].hook.flags & TT_HOOK_EXIT && counts(&hit, &hooks[index]))
			result = leave(&hit, &hooks[index]);
	return result;
}

/* Either may be NULL. The spans of @thread bear the hits of the heap too. */
static void pay(struct tt_process *process, struct tt_thread *thread, struct tt_thread *of_heap,
		const struct tt_known_site *site, uint64_t time)
{
	uint64_t resumed = TT_MAX(thread ? thread->resumed : 0, of_heap ? of_heap->resumed : 0);
	uint64_t cost = tt_cost_add_hit(&process->analysis->cost, &process->paid, site, time,
					time - TT_MIN(time, resumed));

	process->probe_ns += cost;
	if (thread) {
		thread->last_cost_ns += cost;
		thread->resumed = TT_MAX(time, thread->seen) + cost;
	}
	if (of_heap)
		of_heap->resumed = time + cost;
}

/* Tensors are read before a hit's time is taken, so the time up to it bears their cost. */
static void pay_for_tensors(struct tt_process *process, struct tt_thread *thread,
			    const struct tt_known_site *site, const struct tt_record *record)
{
	uint64_t cost = tt_tensor_records_cost(thread, record);

	tt_cost_add(&process->analysis->cost, &process->paid, site, record->time, cost);
	process->probe_ns += cost;
	thread->last_cost_ns += cost;
}

int tt_threads_put_tensors(struct tt_process *process, const struct tt_record *record)
{
	struct tt_thread *thread = obtain_thread(process, record->thread, false);

	return thread ? tt_tensor_records_put(thread, record) : -ENOMEM;
}

/* The heap comes first: a block that the same hit reports as a tensor is then known. */
int tt_threads_put(struct tt_process *process, const struct tt_known_site *site,
		   const struct tt_record *record)
{
	const struct tt_known_site *parts[2] = { site->hooks.count ? site : NULL, site->heap };
	struct tt_thread *threads[2];
	int result = 0;

	for (int of_heap = 1; of_heap >= 0; of_heap--) {
		if (!parts[of_heap]) {
			threads[of_heap] =
				tt_map_find(threads_of(process, of_heap), record->thread);
			continue;
		}
		threads[of_heap] = obtain_thread(process, record->thread, of_heap);
		if (!threads[of_heap])
			return -ENOMEM;
		if (threads[of_heap]->has_tensors)
			pay_for_tensors(process, threads[of_heap], site, record);
		result = result ?: follow(process, threads[of_heap], parts[of_heap], record);
		if (threads[of_heap]->has_tensors)
			tt_tensor_records_clear(threads[of_heap]);
	}
	pay(process, threads[false], threads[true], site, record->time);
	return result;
}

int tt_threads_put_collected(struct tt_process *process, const struct tt_known_site *site,
			     const struct tt_record *record)
{
	int result = 0;

	tt_vector_each(hook, &site->hooks) {
		struct tt_hit hit = { process->analysis, process, NULL, record, hook };
		struct tt_call call = { .known = hook->known };

		tt_values_read(&call.values, &hook->hook, record);
		if (!result && tt_event_is_collected(hook->known->spec.event) &&
		    !tt_call_denies(&call, TT_OPERAND_WHEN))
			result = run_entries(&hit, &call);
	}
	return result;
}
