/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/resident_round.h"

#include "base/clock.h"
#include "base/thread.h"
#include "capture/features.h"

/* In pages whose first bytes are tried for a header, at a microsecond each. */
#define PAGE_BUDGET_OF_A_ROUND (1 << 19)
#define LEAST_PAGE_BUDGET (1 << 14)

#define RETRIES 2
#define LONGEST_RETRIED (50 * TT_MILLISECOND)
#define LONGEST_JOIN (100 * TT_MILLISECOND)

/* In a longer absence all of tensortap may have been stopped, and the thread with it. */
#define LONGEST_LOOK (250 * TT_MILLISECOND)

void tt_resident_cache_clear(struct tt_resident_cache *cache)
{
	tt_vector_clear(&cache->ownerless);
	tt_controller_clear(&cache->controller);
}

static void release(struct tt_resident_round *round)
{
	if (atomic_fetch_sub(&round->owners, 1) > 1)
		return;
	tt_vector_each(task, &round->tasks) {
		tt_resident_cache_clear(&task->cache);
		tt_reading_clear(&task->reading);
	}
	tt_vector_clear(&round->tasks);
	free(round);
}

/* Pages that a first try has put into the set are not new to the second, so only the first may. */
static void read_task(struct tt_resident_round *round, struct tt_resident_task *task,
		      struct tt_page_set *counted)
{
	struct tt_reading_options options = {
		.progress = &round->progress,
		.counted = counted,
		.ownerless = &task->cache.ownerless,
		.page_budget = TT_MAX(PAGE_BUDGET_OF_A_ROUND / round->tasks.count,
				      (size_t)LEAST_PAGE_BUDGET),
		.may_scan = tt_feature_is_allowed("pagemap_scan"),
	};
	int retries = task == round->tasks.items ? RETRIES : 0;
	uint64_t start = tt_now();

	task->result = tt_reading_take(task->pid, &options, &task->reading);
	while (!task->result && task->reading.changed && retries-- &&
	       tt_now() - start < LONGEST_RETRIED) {
		tt_reading_clear(&task->reading);
		tt_page_set_empty(counted);
		task->result = tt_reading_take(task->pid, &options, &task->reading);
	}
	task->time = tt_now();
}

static void *run(void *context)
{
	struct tt_resident_round *round = context;
	struct tt_memory_bounds bounds = { 0 };
	struct tt_page_set counted;

	tt_page_set_open(&counted, tt_feature_is_allowed("page_frames"));
	round->has_frames = counted.zero_frame;
	tt_vector_each(task, &round->tasks) {
		task->result = -ECANCELED;
		if (!round->progress.cancelled)
			read_task(round, task, &counted);
		if (!task->result)
			task->bound =
				tt_memory_bound_of(task->pid, &task->cache.controller, &bounds);
		round->cpu_ns = tt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		round->done++;
	}
	tt_page_set_close(&counted);
	tt_map_clear(&bounds.by_cgroup);
	release(round);
	return tt_thread_end();
}

int tt_resident_round_start(struct tt_resident_round *round)
{
	int result;

	round->started_at = round->seen_at = tt_now();
	round->owners = 2;
	result = tt_thread_start(&round->thread, run, round);
	if (result) {
		round->owners = 1;
		round->started_at = 0;
	}
	return result;
}

bool tt_resident_round_await(struct tt_resident_round *round, uint64_t deadline)
{
	while (round->done < round->tasks.count && tt_now() < deadline)
		usleep(500);
	return round->done == round->tasks.count;
}

uint64_t tt_resident_round_idle_ns(struct tt_resident_round *round)
{
	uint64_t steps = round->progress.steps + round->done, now = tt_now();

	round->idle_ns += TT_MIN(now - round->seen_at, LONGEST_LOOK);
	if (steps != round->steps_seen)
		round->idle_ns = 0;
	round->steps_seen = steps;
	round->seen_at = now;
	return round->idle_ns;
}

void tt_resident_round_cancel(struct tt_resident_round *round)
{
	round->progress.cancelled = true;
}

void tt_resident_round_free(struct tt_resident_round **pointer)
{
	struct tt_resident_round *round = TT_TAKE(*pointer);
	uint64_t deadline;

	if (!round)
		return;
	deadline = round->progress.cancelled ? 0 : tt_now() + LONGEST_JOIN;
	tt_resident_round_cancel(round);
	if (round->started_at && tt_resident_round_await(round, deadline))
		pthread_join(round->thread, NULL);
	else if (round->started_at)
		pthread_detach(round->thread);
	release(round);
}
