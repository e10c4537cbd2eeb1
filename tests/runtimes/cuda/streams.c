/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The pretend device's streams, events and graphs. One lock guards them all. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "device.h"

#define MAX_STREAMS 64

struct item {
	struct item *next;
	struct device_run run;	     /* without work, it is a mere marker */
	uint64_t after[MAX_STREAMS]; /* how many items each stream must have finished */
};

struct queue {
	struct item *first, *last;
};

struct stream {
	char label[32];
	int device;
	bool independent;
	struct queue queue, *graph;
	uint64_t submitted, finished;
};

struct event {
	struct stream *stream;
	struct queue *graph;
	uint64_t position;
};

__thread int device_current;
__thread const char *device_function;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct stream streams[MAX_STREAMS], *legacy[DEVICE_COUNT];
static __thread struct stream *own[DEVICE_COUNT];
static size_t stream_count;
static void (*_Atomic observer)(const struct device_run *run);
static void (*_Atomic listener)(const char *function, bool leaving, uint32_t *call);

static void unlock(const int *unused)
{
	(void)unused;
	pthread_mutex_unlock(&lock);
}

#define HOLD_LOCK() __attribute__((cleanup(unlock), unused)) int held = pthread_mutex_lock(&lock)

void mock_observe(void (*function)(const struct device_run *run))
{
	observer = function;
}

void mock_listen(void (*function)(const char *function, bool leaving, uint32_t *call))
{
	listener = function;
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void execute(const struct stream *stream, struct device_run run, uint32_t call)
{
	void (*tell)(const struct device_run *run);

	if (!run.work)
		return;
	run.device = stream->device;
	run.stream = stream - streams + 1;
	run.call = call;
	run.start = now();
	if (run.function)
		run.function(run.data);
	else
		usleep(run.duration_ns / 1000);
	run.end = now();
	device_log("'what': 'run', 'work': '%s', 'name': '%s', 'direction': '%s', 'bytes': %lu, "
		   "'ns': %lu, 'track': 'device %d stream %u'",
		   run.work, run.name ?: "", run.direction ?: "", run.bytes, run.end - run.start,
		   run.device, run.stream);
	tell = observer;
	if (tell && !run.function)
		tell(&run);
}

static void run_item(const struct stream *stream, const struct item *item)
{
	const struct queue *graph = item->run.function ? NULL : item->run.data;

	if (!graph)
		execute(stream, item->run, item->run.call);
	for (const struct item *node = graph ? graph->first : NULL; node; node = node->next)
		execute(stream, node->run, item->run.call);
	if (item->run.work)
		device_log("'what': 'end', 'stream': '%s', 'device': %d", stream->label,
			   stream->device);
}

static bool is_ready(const struct item *item)
{
	for (size_t i = 0; item && i < stream_count; i++)
		if (streams[i].finished < item->after[i])
			return false;
	return item;
}

static void *work(void *argument)
{
	struct stream *stream = argument;

	pthread_mutex_lock(&lock);
	for (;;) {
		struct item *item;

		while (!is_ready(item = stream->queue.first))
			pthread_cond_wait(&changed, &lock);
		pthread_mutex_unlock(&lock);
		run_item(stream, item);
		pthread_mutex_lock(&lock);
		stream->queue.first = item->next;
		stream->finished++;
		free(item);
		pthread_cond_broadcast(&changed);
	}
	return NULL;
}

static struct stream *start_stream(bool independent)
{
	struct stream *stream = &streams[stream_count++];
	pthread_t worker;

	*stream = (struct stream){ .device = device_current, .independent = independent };
	snprintf(stream->label, sizeof(stream->label), "%p", (void *)stream);
	if (stream_count == MAX_STREAMS || pthread_create(&worker, NULL, work, stream))
		abort();
	return stream;
}

static struct stream *find_stream(void *handle)
{
	int device = device_current;

	if (handle == DEVICE_LEGACY_STREAM) {
		legacy[device] = legacy[device] ?: start_stream(false);
		strcpy(legacy[device]->label, "default");
		return legacy[device];
	}
	if (handle == DEVICE_THREAD_STREAM) {
		own[device] = own[device] ?: start_stream(false);
		snprintf(own[device]->label, sizeof(own[device]->label), "thread %d", gettid());
		return own[device];
	}
	for (size_t i = 0; i < stream_count; i++)
		if (handle == &streams[i])
			return handle;
	return NULL;
}

static struct item *append(struct queue *queue, struct device_run run)
{
	struct item *item = calloc(1, sizeof(*item));

	item->run = run;
	*(queue->first ? &queue->last->next : &queue->first) = item;
	return queue->last = item;
}

/* The legacy stream, and the streams that are not independent of it, wait for each other. */
static struct item *submit(struct stream *stream, struct device_run run)
{
	struct item *item = append(&stream->queue, run);

	for (size_t i = 0; i < stream_count && !stream->independent; i++)
		if (streams[i].device == stream->device && !streams[i].independent &&
		    (stream == legacy[stream->device] || &streams[i] == legacy[stream->device]))
			item->after[i] = streams[i].submitted;
	stream->submitted++;
	pthread_cond_broadcast(&changed);
	return item;
}

static void await(const struct stream *stream, uint64_t position)
{
	while (stream && stream->finished < position)
		pthread_cond_wait(&changed, &lock);
}

int device_create_stream(void *result, bool independent)
{
	HOLD_LOCK();

	*(void **)result = start_stream(independent);
	return DEVICE_OK;
}

static int put_on_stream(void *handle, struct device_run run, bool blocking)
{
	HOLD_LOCK();
	struct stream *stream = find_stream(handle);

	if (!stream)
		return DEVICE_INVALID_HANDLE;
	if (stream->graph) {
		append(stream->graph, run);
		return DEVICE_OK;
	}
	device_log("'what': 'begin', 'stream': '%s', 'device': %d, 'work': '%s', 'name': '%s', "
		   "'direction': '%s', 'bytes': %lu",
		   stream->label, stream->device, run.work, run.name ?: "", run.direction ?: "",
		   run.bytes);
	submit(stream, run);
	await(stream, blocking ? stream->submitted : 0);
	if (blocking)
		device_log("'what': 'blocked', 'direction': '%s', 'ns': %lu", run.direction,
			   run.duration_ns);
	if (blocking && !strcmp(run.direction, "d2h"))
		device_log("'what': 'sync'");
	return DEVICE_OK;
}

static int enqueue(void *handle, struct device_run run, bool blocking)
{
	void (*tell)(const char *function, bool leaving, uint32_t *call) = listener;
	int status;

	if (tell)
		tell(device_function, false, &run.call);
	status = put_on_stream(handle, run, blocking);
	if (tell)
		tell(device_function, true, &run.call);
	return status;
}

int device_enqueue(void *stream, struct device_run run)
{
	return enqueue(stream, run, false);
}

int device_launch(void *stream, const void *kernel, unsigned int microseconds)
{
	struct device_run run = { .work = "kernel", .duration_ns = microseconds * 1000ULL };

	if (!kernel)
		return DEVICE_INVALID_HANDLE;
	run.name = ((const struct device_kernel *)kernel)->name;
	return enqueue(stream, run, false);
}

/* A copy takes a nanosecond a byte. */
int device_copy(void *stream, const char *direction, size_t bytes, bool blocking)
{
	struct device_run run = {
		.work = "copy", .direction = direction, .bytes = bytes, .duration_ns = bytes
	};

	return enqueue(stream, run, blocking && strcmp(direction, "d2d") != 0);
}

int device_sync_stream(void *handle)
{
	HOLD_LOCK();
	struct stream *stream = find_stream(handle);

	if (!stream || stream->graph)
		return stream ? DEVICE_CAPTURING : DEVICE_INVALID_HANDLE;
	if (stream == legacy[stream->device])
		submit(stream, (struct device_run){ 0 });
	await(stream, stream->submitted);
	device_log("'what': 'sync'");
	return DEVICE_OK;
}

int device_sync_all(int device)
{
	HOLD_LOCK();

	for (size_t i = 0; i < stream_count; i++)
		if (streams[i].device == device)
			await(&streams[i], streams[i].submitted);
	device_log("'what': 'sync'");
	return DEVICE_OK;
}

int device_query_stream(void *handle)
{
	HOLD_LOCK();
	const struct stream *stream = find_stream(handle);

	if (!stream)
		return DEVICE_INVALID_HANDLE;
	return stream->finished < stream->submitted ? DEVICE_NOT_READY : DEVICE_OK;
}

int device_create_event(void *result)
{
	*(void **)result = calloc(1, sizeof(struct event));
	return DEVICE_OK;
}

int device_record(void *event, void *handle)
{
	HOLD_LOCK();
	struct stream *stream = find_stream(handle);

	if (!stream || !event)
		return DEVICE_INVALID_HANDLE;
	if (!stream->graph)
		submit(stream, (struct device_run){ 0 });
	*(struct event *)event = (struct event){ stream, stream->graph, stream->submitted };
	return DEVICE_OK;
}

int device_wait(void *handle, void *event_handle)
{
	HOLD_LOCK();
	struct stream *stream = find_stream(handle);
	const struct event *event = event_handle;

	if (!stream || !event)
		return DEVICE_INVALID_HANDLE;
	if (event->graph) {
		stream->graph = event->graph;
	} else if (event->stream && event->stream != stream) {
		submit(stream, (struct device_run){ 0 })->after[event->stream - streams] =
			event->position;
		device_log("'what': 'wait', 'stream': '%s', 'device': %d", stream->label,
			   stream->device);
	}
	return DEVICE_OK;
}

int device_sync_event(void *handle)
{
	HOLD_LOCK();
	const struct event *event = handle;

	if (!event)
		return DEVICE_INVALID_HANDLE;
	await(event->stream, event->position);
	device_log("'what': 'sync'");
	return DEVICE_OK;
}

int device_query_event(void *handle)
{
	HOLD_LOCK();
	const struct event *event = handle;

	return event->stream && event->stream->finished < event->position ? DEVICE_NOT_READY
									  : DEVICE_OK;
}

bool device_is_capturing(void *handle)
{
	HOLD_LOCK();
	const struct stream *stream = find_stream(handle);

	return stream && stream->graph;
}

int device_begin_capture(void *handle)
{
	HOLD_LOCK();
	struct stream *stream = find_stream(handle);

	if (!stream || handle == DEVICE_LEGACY_STREAM)
		return DEVICE_CAPTURING;
	stream->graph = calloc(1, sizeof(*stream->graph));
	return DEVICE_OK;
}

int device_end_capture(void *handle, void *result)
{
	HOLD_LOCK();
	const struct stream *stream = find_stream(handle);
	struct queue *graph = stream ? stream->graph : NULL;

	if (!graph)
		return DEVICE_INVALID_HANDLE;
	for (size_t i = 0; i < stream_count; i++)
		if (streams[i].graph == graph)
			streams[i].graph = NULL;
	*(void **)result = graph;
	return DEVICE_OK;
}

int device_create_kernel(void *result, const char *name)
{
	struct device_kernel *kernel = calloc(1, sizeof(*kernel));

	kernel->name = strdup(name);
	*(void **)result = kernel;
	return DEVICE_OK;
}
