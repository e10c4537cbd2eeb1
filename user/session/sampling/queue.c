/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/queue.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"

int tt_queue_init(struct tt_queue *queue)
{
	*queue = (struct tt_queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
				    .end = &queue->first,
				    .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	return queue->wake < 0 ? -errno : 0;
}

void tt_queue_put(struct tt_queue *queue, const struct tt_message *head, const void *data,
		  const char *text)
{
	size_t text_size = strlen(text ?: "") + 1;
	struct tt_message *message = malloc(sizeof(*head) + head->size + text_size);

	if (!message) {
		queue->failed = true;
		return;
	}
	*message = *head;
	message->next = NULL;
	if (data)
		memcpy(message->data, data, head->size);
	memcpy(tt_message_text(message), text ?: "", text_size);
	queue->bytes += sizeof(*head) + head->size;
	pthread_mutex_lock(&queue->lock);
	*queue->end = message;
	queue->end = &message->next;
	pthread_mutex_unlock(&queue->lock);
}

void tt_queue_wake(struct tt_queue *queue)
{
	eventfd_write(queue->wake, 1);
}

void tt_queue_close(struct tt_queue *queue)
{
	queue->closed = true;
	tt_queue_wake(queue);
}

void tt_queue_wait(struct tt_queue *queue, int other_fd, uint64_t deadline)
{
	struct pollfd events[] = { { .fd = queue->wake, .events = POLLIN },
				   { .fd = other_fd, .events = POLLIN } };
	uint64_t now = tt_now(), left = deadline > now ? deadline - now : 0;
	struct timespec timeout = { (time_t)(left / TT_SECOND), (long)(left % TT_SECOND) };
	eventfd_t wakes;

	if (ppoll(events, TT_ARRAY_SIZE(events), deadline ? &timeout : NULL, NULL) > 0 &&
	    events[0].revents)
		eventfd_read(queue->wake, &wakes);
}

struct tt_message *tt_queue_take(struct tt_queue *queue)
{
	struct tt_message *message;

	pthread_mutex_lock(&queue->lock);
	message = queue->first;
	if (message)
		queue->first = message->next;
	if (!queue->first)
		queue->end = &queue->first;
	pthread_mutex_unlock(&queue->lock);
	if (message)
		queue->bytes -= sizeof(*message) + message->size;
	return message;
}

void tt_queue_clear(struct tt_queue *queue)
{
	for (struct tt_message *message; (message = tt_queue_take(queue));)
		free(message);
	tt_close(&queue->wake);
}
