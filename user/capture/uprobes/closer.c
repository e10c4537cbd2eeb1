/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/uprobes/closer.h"

#include "base/clock.h"
#include "base/thread.h"

static void *serve(void *context)
{
	struct tt_closer *closer = context;

	pthread_mutex_lock(&closer->lock);
	while (closer->queue.count || !closer->ending) {
		int fd;

		if (!closer->queue.count) {
			pthread_cond_wait(&closer->work, &closer->lock);
			continue;
		}
		fd = closer->queue.items[--closer->queue.count];
		pthread_mutex_unlock(&closer->lock);
		close(fd);
		pthread_mutex_lock(&closer->lock);
		closer->moved_at = tt_now();
		if (!--closer->unclosed)
			pthread_cond_broadcast(&closer->idle);
	}
	pthread_mutex_unlock(&closer->lock);
	return NULL;
}

void tt_closer_put(struct tt_closer *closer, int fd)
{
	bool queued;

	pthread_mutex_lock(&closer->lock);
	if (closer->thread_count <= closer->unclosed &&
	    closer->thread_count < TT_ARRAY_SIZE(closer->threads) &&
	    !tt_thread_start(&closer->threads[closer->thread_count], serve, closer))
		closer->thread_count++;
	queued = closer->thread_count && !tt_vector_push(&closer->queue, fd);
	if (!closer->unclosed)
		closer->moved_at = tt_now();
	closer->unclosed += queued;
	pthread_cond_signal(&closer->work);
	pthread_mutex_unlock(&closer->lock);
	if (!queued)
		close(fd);
}

void tt_closer_wait(struct tt_closer *closer, uint64_t timeout)
{
	pthread_mutex_lock(&closer->lock);
	for (uint64_t end; closer->unclosed && tt_now() < (end = closer->moved_at + timeout);) {
		struct timespec deadline = { (time_t)(end / TT_SECOND), (long)(end % TT_SECOND) };

		pthread_cond_clockwait(&closer->idle, &closer->lock, CLOCK_MONOTONIC, &deadline);
	}
	pthread_mutex_unlock(&closer->lock);
}

bool tt_closer_is_idle(struct tt_closer *closer)
{
	bool idle;

	pthread_mutex_lock(&closer->lock);
	idle = !closer->unclosed;
	pthread_mutex_unlock(&closer->lock);
	return idle;
}

void tt_closer_finish(struct tt_closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	closer->ending = true;
	pthread_cond_broadcast(&closer->work);
	pthread_mutex_unlock(&closer->lock);
	for (size_t i = 0; i < closer->thread_count; i++)
		pthread_join(closer->threads[i], NULL);
	tt_vector_clear(&closer->queue);
}
