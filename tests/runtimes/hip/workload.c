/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Drives the mock libamdhip64. */
#include <assert.h>
#include <hip/hip_runtime_api.h>
#include <stdlib.h>

#include "device.h"

#define OK(call) assert(!(call))
#define API(name) hip##name
#define OWN(name) hip##name##_spt

typedef hipStream_t stream_t;
typedef hipEvent_t event_t;
typedef void *address_t;
typedef hipGraph_t graph_t;
typedef hipGraphExec_t executable_t;
typedef hipMemAllocationProp properties_t;
typedef hipMemGenericAllocationHandle_t physical_t;

static const dim3 grid = { 20, 1, 1 };

#define create_stream hipStreamCreateWithFlags
#define create_event hipEventCreateWithFlags
#define allocate_device hipMalloc
#define allocate_pinned hipHostMalloc
#define allocate_managed hipMallocManaged
#define allocate_async hipMallocAsync
#define free_device hipFree
#define free_pinned hipHostFree
#define free_async hipFreeAsync
#define synchronize hipDeviceSynchronize
#define begin_capture hipStreamBeginCapture
#define use_device(device) OK(hipSetDevice(device))
#define launch(stream, kernel) hipLaunchKernel(kernel, grid, grid, NULL, 0, stream)
#define launch_on_own(kernel) hipLaunchKernel_spt(kernel, grid, grid, NULL, 0, NULL)
#define upload_async(stream, bytes) hipMemcpyAsync(NULL, NULL, bytes, hipMemcpyHostToDevice, stream)
#define download(bytes) hipMemcpy(NULL, NULL, bytes, hipMemcpyDeviceToHost)

/* The compiler emits calls of it, so no header declares it. */
void __hipRegisterFunction(void *module, const void *stub, char *symbol, const char *name);

static void *new_kernel(const char *name)
{
	void *stub = calloc(1, sizeof(struct device_kernel));

	__hipRegisterFunction(NULL, stub, NULL, name);
	return stub;
}

#include "scenarios.h"

static void launches(void)
{
	hipLaunchConfig_t config = { .gridDim = grid, .stream = new_stream(true) };
	void *stub = new_kernel("_Z4gemmPf");
	hipEvent_t stop = new_event();
	hipFunction_t function;

	OK(hipModuleGetFunction(&function, NULL, "softmax"));
	for (int i = 0; i < 7; i++) {
		OK(launch(NULL, stub));
		OK(hipLaunchCooperativeKernel_spt(stub, grid, grid, NULL, 0, NULL));
		OK(hipLaunchKernelExC(&config, stub, NULL));
		OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, config.stream, NULL, NULL));
		OK(hipExtLaunchKernel(stub, grid, grid, NULL, 0, config.stream, NULL, stop, 0));
	}
	OK(hipStreamSynchronize(NULL));
	OK(hipEventSynchronize(stop));
}

static void copies(void)
{
	hipStream_t stream = new_stream(true);
	hipExtent extent = { 8, 5, 7 };

	for (hipMemcpyKind kind = hipMemcpyHostToHost; kind < hipMemcpyDefault; kind++) {
		OK(hipMemcpy(NULL, NULL, 100 + kind, kind));
		OK(hipMemcpyWithStream(NULL, NULL, 200, kind, stream));
		OK(hipMemcpy2DAsync(NULL, 64, NULL, 64, 16, 3, kind, stream));
		OK(hipMemcpy3D_spt(&(hipMemcpy3DParms){ .extent = extent, .kind = kind }));
	}
	OK(hipMemcpyAsync_spt(NULL, NULL, 500, hipMemcpyDefault, NULL));
	OK(hipMemsetAsync(NULL, 0, 10, stream));
	OK(hipMemset3DAsync((hipPitchedPtr){ 0 }, 0, extent, stream));
	OK(hipDeviceSynchronize());
}

static void shapes(void)
{
	hipChannelFormatDesc bits = { 16, 16, 16, 16 };
	hipExtent extent = { 100, 5, 7 };
	hipPitchedPtr block;
	hipArray_t array;

	OK(hipMalloc3D(&block, extent));
	OK(hipMalloc3DArray(&array, &bits, extent, 0));
	OK(hipFreeArray(array));
}
