/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The mock takes a grid's width for the kernel's length, in microseconds. */
#include <cuda.h>
#include <stddef.h>

int main(void)
{
	CUfunction kernel;
	CUcontext context;

	return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
	       cuModuleGetFunction(&kernel, NULL, "softmax") ||
	       cuLaunchKernel(kernel, 300, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) ||
	       cuStreamSynchronize(NULL);
}
