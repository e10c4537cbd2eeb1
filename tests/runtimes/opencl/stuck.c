/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * On its first line, waits for an event that nobody completes: in a "sync", in a blocking read for
 * "enqueue", or beside a "busy" thread. For "kernel", it waits for one that runs until SIGUSR1.
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static __attribute__((noinline)) void await_the_result(cl_command_queue queue, cl_mem buffer,
						       cl_bool blocking, cl_event never)
{
	int result;

	clEnqueueReadBuffer(queue, buffer, blocking, 0, sizeof(result), &result, 1, &never, NULL);
	clFinish(queue);
	abort();
}

static _Alignas(4096) volatile sig_atomic_t enough;

static void say_enough(int number)
{
	enough = number;
}

static void *spin(void *result)
{
	while (!enough)
		;
	return result;
}

static int run_long_kernel(cl_context context, cl_command_queue queue)
{
	const char *source = "kernel void run(global volatile int *enough) { while (!*enough); }";
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	cl_mem flag =
		clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof(enough), (void *)&enough, NULL);
	cl_kernel kernel;
	size_t one = 1;

	signal(SIGUSR1, say_enough);
	clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
	kernel = clCreateKernel(program, "run", NULL);
	return clSetKernelArg(kernel, 0, sizeof(flag), &flag) ||
	       clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL) ||
	       puts("enqueued") < 0 || fflush(stdout) || clFinish(queue);
}

int main(void)
{
	pthread_t thread;
	cl_command_queue queue;
	cl_platform_id platform;
	cl_device_id device;
	cl_context context;
	cl_mem buffer;
	char line[16];

	if (clGetPlatformIDs(1, &platform, NULL) ||
	    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
		return 1;
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(int), NULL, NULL);
	puts("ready");
	fflush(stdout);
	if (!fgets(line, sizeof(line), stdin))
		return 0;
	if (*line == 'k')
		return run_long_kernel(context, queue);
	if (*line == 'b')
		pthread_create(&thread, NULL, spin, NULL);
	await_the_result(queue, buffer, *line == 'e', clCreateUserEvent(context, NULL));
	return 0;
}
