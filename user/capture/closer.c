/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/closer.h"

#include "base/thread.h"
#include "base/vector.h"

#define MAX_THREADS 16

struct tt_closer {
	pthread_mutex_t lock;
	pthread_cond_t work, idle;
	TT_VECTOR(int) queue;
	size_t unclosed; /* queued, or being closed */
	pthread_t threads[MAX_THREADS];
	size_t thread_count;
	bool ending;
};

int tt_closer_new(struct tt_closer **closer)
{
	*closer = malloc(sizeof(**closer));
	if (!*closer)
		return -ENOMEM;
	**closer = (struct tt_closer){ .lock = PTHREAD_MUTEX_INITIALIZER,
				       .work = PTHREAD_COND_INITIALIZER,
				       .idle = PTHREAD_COND_INITIALIZER };
	return 0;
}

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
	if (closer->thread_count <= closer->unclosed && closer->thread_count < MAX_THREADS &&
	    !tt_thread_start(&closer->threads[closer->thread_count], serve, closer))
		closer->thread_count++;
	queued = closer->thread_count && !tt_vector_push(&closer->queue, fd);
	closer->unclosed += queued;
	pthread_cond_signal(&closer->work);
	pthread_mutex_unlock(&closer->lock);
	if (!queued)
		close(fd);
}

void tt_closer_wait(struct tt_closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	while (closer->unclosed)
		pthread_cond_wait(&closer->idle, &closer->lock);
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

void tt_closer_free(struct tt_closer **closer)
{
	struct tt_closer *gone = *closer;

	if (!gone)
		return;
	pthread_mutex_lock(&gone->lock);
	gone->ending = true;
	pthread_cond_broadcast(&gone->work);
	pthread_mutex_unlock(&gone->lock);
	for (size_t i = 0; i < gone->thread_count; i++)
		pthread_join(gone->threads[i], NULL);
	tt_vector_clear(&gone->queue);
	tt_free(closer);
}
