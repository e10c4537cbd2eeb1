/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Drives the mock libcuda. */
#define __CUDA_API_VERSION_INTERNAL /* declares every form under its own name */
#include <assert.h>
#include <cuda.h>
#include <dlfcn.h>

#include "device.h"

#define OK(call) assert(!(call))
#define API(name) cu##name
#define OWN(name) cu##name##_ptsz

typedef CUstream stream_t;
typedef CUevent event_t;
typedef CUdeviceptr address_t;
typedef CUgraph graph_t;
typedef CUgraphExec executable_t;
typedef CUmemAllocationProp properties_t;
typedef CUmemGenericAllocationHandle physical_t;

#define create_stream cuStreamCreate
#define create_event cuEventCreate
#define allocate_device cuMemAlloc_v2
#define allocate_pinned cuMemHostAlloc
#define allocate_managed cuMemAllocManaged
#define allocate_async cuMemAllocAsync
#define free_device cuMemFree_v2
#define free_pinned cuMemFreeHost
#define free_async cuMemFreeAsync
#define synchronize cuCtxSynchronize
#define begin_capture cuStreamBeginCapture_v2
#define launch(stream, kernel) cuLaunchKernel(kernel, 20, 1, 1, 1, 1, 1, 0, stream, NULL, NULL)
#define launch_on_own(kernel) cuLaunchKernel_ptsz(kernel, 20, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL)
#define upload_async(stream, bytes) cuMemcpyHtoDAsync_v2(0, NULL, bytes, stream)
#define download(bytes) cuMemcpyDtoH_v2(NULL, 0, bytes)

/* As in a static libcudart, which links to nothing and looks each function up. */
#define LOOKED_UP(name) ((typeof(&name))dlsym(RTLD_DEFAULT, #name))

static void use_device(int device)
{
	CUcontext context;

	OK(cuDevicePrimaryCtxRetain(&context, device));
	OK(cuCtxSetCurrent(context));
}

static void *new_kernel(const char *name)
{
	CUfunction function;

	OK(cuModuleGetFunction(&function, NULL, name));
	return function;
}

#include "scenarios.h"

static void launches(void)
{
	CUlaunchConfig config = { .gridDimX = 5, .hStream = new_stream(true) }, unset = { 0 };
	CUfunction plain = new_kernel("_Z4gemmPf"), derived, enumerated;
	CUkernel kernel;

	OK(cuLibraryGetKernel(&kernel, NULL, "softmax"));
	OK(cuKernelGetFunction(&derived, kernel));
	OK(cuModuleEnumerateFunctions(&enumerated, 1, NULL));
	for (int i = 0; i < 7; i++) {
		OK(LOOKED_UP(cuLaunchKernel)(plain, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
		OK(LOOKED_UP(cuLaunchKernel_ptsz)(plain, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
		OK(LOOKED_UP(cuLaunchKernelEx)(&config, derived, NULL, NULL));
		OK(LOOKED_UP(cuLaunchKernelEx_ptsz)(&unset, (CUfunction)kernel, NULL, NULL));
		OK(LOOKED_UP(cuLaunchCooperativeKernel)(enumerated, 1, 1, 1, 1, 1, 1, 0,
							config.hStream, NULL));
	}
	OK(cuCtxSynchronize_v2(NULL));
}

static void copies(void)
{
	CUstream stream = new_stream(true);

	for (CUmemorytype from = CU_MEMORYTYPE_HOST; from <= CU_MEMORYTYPE_ARRAY; from++) {
		for (CUmemorytype to = CU_MEMORYTYPE_HOST; to <= CU_MEMORYTYPE_ARRAY; to++) {
			CUDA_MEMCPY2D plane = { .srcMemoryType = from,
						.dstMemoryType = to,
						.WidthInBytes = 16,
						.Height = 3 };
			CUDA_MEMCPY3D box = { .srcMemoryType = from,
					      .dstMemoryType = to,
					      .WidthInBytes = 8,
					      .Height = 5,
					      .Depth = 7 };

			OK(cuMemcpy2D_v2(&plane));
			OK(cuMemcpy3D_v2_ptds(&box));
			plane.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
			OK(cuMemcpy2DAsync_v2(&plane, stream));
		}
	}
	OK(cuMemcpyHtoD_v2(0, NULL, 100));
	OK(cuMemcpyDtoH_v2_ptds(NULL, 0, 200));
	OK(cuMemcpyDtoD_v2(0, 0, 300));
	OK(cuMemcpyDtoHAsync_v2_ptsz(NULL, 0, 400, NULL));
	OK(cuMemcpyAsync(0, 0, 500, stream));
	OK(cuMemcpyPeerAsync(0, NULL, 0, NULL, 600, stream));
	OK(cuMemsetD8Async(0, 0, 10, stream));
	OK(cuMemsetD32_v2_ptds(0, 0, 10));
	OK(cuCtxSynchronize());
}

static void shapes(void)
{
	static const CUarray_format formats[] = {
		CU_AD_FORMAT_UNSIGNED_INT8,  CU_AD_FORMAT_UNSIGNED_INT16,
		CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT8,
		CU_AD_FORMAT_SIGNED_INT16,   CU_AD_FORMAT_SIGNED_INT32,
		CU_AD_FORMAT_HALF,	     CU_AD_FORMAT_FLOAT,
	};
	CUcontext context;
	CUdeviceptr block;
	CUarray array;
	size_t pitch;

	OK(cuCtxCreate_v4(&context, NULL, 0, 1));
	OK(cuMemAllocPitch_v2(&block, &pitch, 100, 10, 4));
	OK(cuCtxPopCurrent_v2(&context));
	for (size_t i = 0; i < sizeof(formats) / sizeof(*formats); i++) {
		OK(cuArrayCreate_v2(&array, &(CUDA_ARRAY_DESCRIPTOR){ 10, i, formats[i], 2 }));
		OK(cuArrayDestroy(array));
		OK(cuArray3DCreate_v2(&array,
				      &(CUDA_ARRAY3D_DESCRIPTOR){ 3, 5, i, formats[i], 4 }));
	}
}
