/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Usage: launch LIBCUDA
 * Answers a number with the nanoseconds of one of so many launches. The export hands each to the
 * rest of the driver through a pointer, which is turned to a function that only reports success.
 * So the export runs its own path of success, and no GPU is needed or touched.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define EXPORT_SIZE 64

typedef int launch_kernel(const void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
			  unsigned block_x, unsigned block_y, unsigned block_z,
			  unsigned shared_bytes, void *stream, void **parameters, void **extra);

/* A real function points at its name too, which tensortap must be made to read. */
static const char *const kernel[] = { NULL, "_Z11gemm_kernelPKfS0_Pfiii" };

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int succeed(void)
{
	return 0;
}

/* call *DISPLACEMENT(%rip) */
static void cut_off_the_device(const char *export)
{
	const char *call = memmem(export, EXPORT_SIZE, "\xff\x15", 2);
	int32_t displacement;

	if (!call)
		errx(1, "this cuLaunchKernel makes no call through a pointer");
	memcpy(&displacement, call + 2, sizeof(displacement));
	*(int (**)(void))(call + 2 + sizeof(displacement) + displacement) = succeed;
}

int main(int count, char **arguments)
{
	void *driver = count > 1 ? dlopen(arguments[1], RTLD_NOW) : NULL;
	launch_kernel *launch = driver ? (launch_kernel *)dlsym(driver, "cuLaunchKernel") : NULL;
	char line[32];

	if (!launch)
		errx(1, "no cuLaunchKernel: %s", dlerror());
	cut_off_the_device((const char *)launch);
	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		long launches = strtol(line, NULL, 10);
		double start = now();

		for (long i = 0; i < launches; i++) {
			int status = launch(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);

			if (status)
				errx(1, "a launch gave status %d", status);
		}
		printf("%f\n", (now() - start) / (double)launches);
	}
	return 0;
}
