/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Passes messages from one thread to another, in order. The taker is woken only when asked for. */
#pragma once

#include <pthread.h>

#include "base/common.h"

/* How likely a stack was to be taken, at the time of a record. */
struct tt_odds {
	uint64_t absence_ns;  /* that a stack off the CPU stands for */
	uint64_t sighting_ns; /* from one poll that looks at a thread's stack to the next */
	double duty;	      /* the part of the time in which perf events are on */
};

struct tt_message {
	struct tt_message *next;
	uint32_t kind;
	uint32_t process; /* its number, or 0 */
	uint64_t value;
	struct tt_odds odds; /* of a record */
	size_t size;
	uint64_t data[];
};

struct tt_queue {
	pthread_mutex_t lock;
	struct tt_message *first, **end;
	_Atomic size_t bytes;
	_Atomic bool closed; /* nothing more will be put */
	_Atomic bool failed; /* memory ran out, so a message is missing */
	int wake;	     /* readable from a tt_queue_wake() until the next tt_queue_wait() */
};

/* It must be cleared even after a failure. */
int tt_queue_init(struct tt_queue *queue);

/* Takes a copy of @head, with head->size bytes of @data and then @text, which may be NULL. */
void tt_queue_put(struct tt_queue *queue, const struct tt_message *head, const void *data,
		  const char *text);

void tt_queue_wake(struct tt_queue *queue);
void tt_queue_close(struct tt_queue *queue);

/* Until it is woken, @other_fd is readable, or it is @deadline. They may be -1 and 0 for none. */
void tt_queue_wait(struct tt_queue *queue, int other_fd, uint64_t deadline);

/* The oldest message, for the caller to free; NULL if there is none. */
struct tt_message *tt_queue_take(struct tt_queue *queue);

static inline char *tt_message_text(struct tt_message *message)
{
	return (char *)message->data + message->size;
}

void tt_queue_clear(struct tt_queue *queue);
