/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copies go to one queue and kernels to another. Tensors come from a pool of OpenCL buffers. */
#include "runtime.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <err.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What pack.json names must stay a function that is called as written, as in a shared library. */
#ifdef __clang__
#define RUNTIME_API __attribute__((noinline))
#else
#define RUNTIME_API __attribute__((noipa))
#endif

enum {
	POOL_SLOTS = 32,
	MAX_PLATFORMS = 8,
	MAX_KERNELS = 8,
	MAX_COMMANDS = 32,
};

struct tensor {
	cl_mem buffer;
	size_t size;
};

extern const char kernel_source[];
asm(".pushsection .rodata; kernel_source: .incbin \"kernels.cl\"; .byte 0; .popsection");

static cl_context context;
static cl_command_queue transfer, compute;
static cl_program program;
static struct tensor *pool[POOL_SLOTS];
static sem_t callbacks;

/* The commands since the last runtime_wait(). */
static struct command {
	cl_command_queue queue;
	cl_event event;
} commands[MAX_COMMANDS];
static size_t command_count;

static struct {
	size_t allocations, frees, segment_allocations, segment_frees;
	size_t kernels, copies, syncs, waits, notifications;
	size_t kernel_ns, memcpy_ns;
} counters;

static void check(cl_int status, const char *what)
{
	if (status != CL_SUCCESS)
		errx(1, "%s: OpenCL error %d", what, status);
}

static struct tensor *pool_take(size_t size)
{
	for (size_t slot = 0; slot < POOL_SLOTS; slot++) {
		struct tensor *tensor = pool[slot];

		if (tensor && tensor->size == size) {
			pool[slot] = NULL;
			return tensor;
		}
	}
	return NULL;
}

RUNTIME_API struct tensor *tensor_alloc(size_t size)
{
	struct tensor *tensor = pool_take(size);
	cl_int status;

	counters.allocations++;
	if (tensor)
		return tensor;
	tensor = malloc(sizeof(*tensor));
	if (!tensor)
		err(1, "allocating a tensor");
	*tensor = (struct tensor){ clCreateBuffer(context, 0, size, NULL, &status), size };
	check(status, "allocating a buffer");
	counters.segment_allocations++;
	return tensor;
}

RUNTIME_API void tensor_free(struct tensor *tensor)
{
	size_t slot = 0;

	while (slot < POOL_SLOTS && pool[slot])
		slot++;
	if (slot == POOL_SLOTS) {
		slot = counters.segment_frees++ % POOL_SLOTS;
		check(clReleaseMemObject(pool[slot]->buffer), "releasing a buffer");
		free(pool[slot]);
	}
	pool[slot] = tensor;
	counters.frees++;
}

/* Where a command goes: it follows the one before it, which takes an event across queues. */
struct place {
	cl_uint wait_count;
	cl_event *waits_for, *event;
};

static struct place next_place(cl_command_queue queue)
{
	struct command *command = &commands[command_count];

	if (command_count == MAX_COMMANDS)
		errx(1, "too many commands in flight");
	command->queue = queue;
	if (!command_count++ || command[-1].queue == queue)
		return (struct place){ 0, NULL, &command->event };
	check(clFlush(command[-1].queue), "flushing a queue");
	counters.waits++;
	return (struct place){ 1, &command[-1].event, &command->event };
}

static cl_kernel kernel_named(const char *name)
{
	static const char *names[MAX_KERNELS];
	static cl_kernel kernels[MAX_KERNELS];
	cl_int status = CL_SUCCESS;
	size_t slot = 0;

	while (names[slot] && strcmp(names[slot], name) != 0)
		if (++slot == MAX_KERNELS)
			errx(1, "too many kernels");
	if (!names[slot])
		kernels[slot] = clCreateKernel(program, name, &status);
	check(status, name);
	names[slot] = name;
	return kernels[slot];
}

RUNTIME_API struct tensor *run_op(const char *name, size_t tokens, struct tensor *in,
				  struct tensor *operand)
{
	size_t row = WIDTH, values = tokens * WIDTH;
	struct tensor *out = tensor_alloc(values * sizeof(float));
	cl_mem arguments[] = { out->buffer, in->buffer, operand ? operand->buffer : NULL };
	struct place place = next_place(compute);
	cl_kernel kernel = kernel_named(name);

	for (cl_uint i = 0; i < 3; i++)
		check(clSetKernelArg(kernel, i, sizeof(cl_mem), &arguments[i]), name);
	check(clEnqueueNDRangeKernel(compute, kernel, 1, NULL, &values, &row, place.wait_count,
				     place.waits_for, place.event),
	      name);
	counters.kernels++;
	return out;
}

struct tensor *upload(const void *data, size_t size)
{
	struct tensor *tensor = tensor_alloc(size);
	struct place place = next_place(transfer);

	check(clEnqueueWriteBuffer(transfer, tensor->buffer, CL_FALSE, 0, size, data,
				   place.wait_count, place.waits_for, place.event),
	      "uploading");
	counters.copies++;
	return tensor;
}

void download(struct tensor *tensor, void *data)
{
	struct place place = next_place(transfer);

	check(clEnqueueReadBuffer(transfer, tensor->buffer, CL_FALSE, 0, tensor->size, data,
				  place.wait_count, place.waits_for, place.event),
	      "downloading");
	counters.copies++;
}

static void on_complete(cl_event event, cl_int status, void *semaphore)
{
	(void)event;
	check(status, "a command");
	counters.notifications++;
	sem_post(semaphore);
}

static cl_ulong time_of(cl_event event, cl_profiling_info moment)
{
	cl_ulong time;

	check(clGetEventProfilingInfo(event, moment, sizeof(time), &time, NULL), "profiling");
	return time;
}

void runtime_wait(void)
{
	cl_event last = commands[command_count - 1].event;

	check(clSetEventCallback(last, CL_COMPLETE, on_complete, &callbacks), "setting a callback");
	check(clWaitForEvents(1, &last), "waiting");
	counters.syncs++;
	while (sem_wait(&callbacks))
		continue;

	while (command_count) {
		struct command *command = &commands[--command_count];

		*(command->queue == compute ? &counters.kernel_ns : &counters.memcpy_ns) +=
			time_of(command->event, CL_PROFILING_COMMAND_END) -
			time_of(command->event, CL_PROFILING_COMMAND_START);
		clReleaseEvent(command->event);
	}
}

/* PoCL's, because it shows when each command runs, and because any machine can have it. */
static cl_device_id find_device(void)
{
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_device_id device;
	cl_uint count = 0;

	clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
	for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
		char name[256] = "";

		clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof(name), name, NULL);
		if (!strcmp(name, "Portable Computing Language") &&
		    !clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL))
			return device;
	}
	errx(1, "PoCL, the OpenCL driver for CPUs, was not found");
}

void runtime_start(void)
{
	cl_device_id device = find_device();
	const char *source = kernel_source;
	cl_int status;

	sem_init(&callbacks, 0, 0);
	context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
	check(status, "creating a context");
	transfer = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
	check(status, "creating a queue");
	compute = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
	check(status, "creating a queue");
	program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
	check(status ?: clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "building the kernels");
}

void runtime_print_counters(void)
{
	printf("{ \"allocations\": %zu, \"frees\": %zu, \"segment_allocations\": %zu, "
	       "\"segment_frees\": %zu, \"kernels\": %zu, \"copies\": %zu, \"host_syncs\": %zu, "
	       "\"waits\": %zu, \"notifications\": %zu, \"kernel_ns\": %zu, \"memcpy_ns\": %zu }\n",
	       counters.allocations, counters.frees, counters.segment_allocations,
	       counters.segment_frees, counters.kernels, counters.copies, counters.syncs,
	       counters.waits, counters.notifications, counters.kernel_ns, counters.memcpy_ns);
	fflush(stdout);
}
