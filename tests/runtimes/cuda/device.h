/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Two pretend GPUs, behind the mocks for libcuda and libamdhip64. Each stream has a worker
 * thread, and all that happens is written in the log. No data is moved.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DEVICE_COUNT 2
#define DEVICE_LEGACY_STREAM ((void *)1)
#define DEVICE_THREAD_STREAM ((void *)2)

/* As CUDA and HIP both number them. */
enum device_status {
	DEVICE_OK = 0,
	DEVICE_INVALID_VALUE = 1,
	DEVICE_OUT_OF_MEMORY = 2,
	DEVICE_INVALID_HANDLE = 400,
	DEVICE_NOT_READY = 600,
	DEVICE_CAPTURING = 900,
};

/* One work item, and once it has run, when. */
struct device_run {
	const char *work;      /* kernel, copy, fill, graph or host */
	const char *name;      /* of a kernel */
	const char *direction; /* of a copy: h2d, d2h, d2d, h2h or unknown */
	uint64_t bytes;
	uint64_t duration_ns; /* the least that it takes */
	void (*function)(void *data);
	void *data; /* for the function; or the graph */
	int device;
	unsigned int stream; /* from 1, in the order of creation */
	uint64_t start, end; /* CLOCK_MONOTONIC */
	uint32_t call;	     /* the number of the one that enqueued it, or launched its graph */
};

struct device_kernel {
	uint64_t unused;
	const char *name; /* where the real driver is said to keep it */
};

/* The device of the calling thread. */
extern __thread int device_current;

/* The function that it enqueues through. */
extern __thread const char *device_function;

int device_allocate(void *result, size_t bytes, const char *memory, int device, void *stream);
int device_retain(uint64_t address);
int device_free(uint64_t address, void *stream);
int device_map(uint64_t address, uint64_t handle);
int device_unmap(uint64_t address, size_t bytes);

int device_create_stream(void *result, bool independent);
int device_enqueue(void *stream, struct device_run run);
int device_launch(void *stream, const void *kernel, unsigned int microseconds);
int device_copy(void *stream, const char *direction, size_t bytes, bool blocking);
int device_sync_stream(void *stream);
int device_sync_all(int device);
int device_query_stream(void *stream);

int device_create_event(void *result);
int device_record(void *event, void *stream);
int device_wait(void *stream, void *event);
int device_sync_event(void *event);
int device_query_event(void *event);

int device_begin_capture(void *stream);
int device_end_capture(void *stream, void *graph);
int device_create_kernel(void *result, const char *name);

/* Prints, on one line and as a Python list, all that has happened since the last call. */
void mock_print_log(void);

/*
 * @observer is told of each kernel, copy and fill that has run, those inside graphs too, on the
 * stream's worker and before any sync can return. NULL ends that.
 */
void mock_observe(void (*observer)(const struct device_run *run));

/* @listener is called inside each function that enqueues, first and last. It numbers the calls. */
void mock_listen(void (*listener)(const char *function, bool leaving, uint32_t *call));

/* For the two halves of the device. */
__attribute__((format(printf, 1, 2))) void device_log(const char *format, ...);
bool device_is_capturing(void *stream);
