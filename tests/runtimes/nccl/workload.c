/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Is rank 2 of 4. At each line of input it makes the calls that test_nccl.py lists. */
#include <cuda.h>
#include <nccl.h>
#include <stdio.h>

static void call_all(ncclComm_t comm, cudaStream_t stream)
{
	for (ncclDataType_t type = 0; type < ncclNumTypes; type++)
		ncclAllReduce(NULL, NULL, 1UL << 2 * type, type, ncclSum, comm, stream);
	ncclAllReduceConfig(NULL, NULL, 3, ncclFloat, ncclSum, comm, stream, NULL);
	ncclAllReduce(NULL, NULL, 3, ncclFloat, ncclSum, NULL, stream);
	ncclReduceScatter(NULL, NULL, 5, ncclHalf, ncclSum, comm, stream);
	ncclReduce(NULL, NULL, 7, ncclDouble, ncclSum, 1, comm, stream);
	ncclBroadcast(NULL, NULL, 11, ncclInt, 1, comm, stream);
	ncclBcast(NULL, 13, ncclChar, 1, comm, stream);
	ncclGather(NULL, NULL, 17, ncclFloat, 1, comm, stream);
	ncclScatterConfig(NULL, NULL, 19, ncclFloat, 1, comm, stream, NULL);
	ncclAllGather(NULL, NULL, 23, ncclBfloat16, comm, stream);
	ncclAlltoAll(NULL, NULL, 29, ncclInt64, comm, stream);
	ncclGroupStart();
	ncclSend(NULL, 31, ncclFloat, 1, comm, stream);
	ncclRecv(NULL, 37, ncclNumTypes, 1, comm, stream);
	ncclGroupEnd();
}

int main(void)
{
	CUcontext context;
	CUstream stream;
	CUgraph graph;
	ncclComm_t comm;
	char line[16];

	cuInit(0);
	cuDevicePrimaryCtxRetain(&context, 0);
	cuCtxSetCurrent(context);
	cuStreamCreate(&stream, 0);
	ncclCommInitRank(&comm, 4, (ncclUniqueId){ 0 }, 2);
	for (puts("ready"); !fflush(stdout) && fgets(line, sizeof(line), stdin); puts("done")) {
		call_all(comm, stream);
		cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
		call_all(comm, stream);
		cuStreamEndCapture(stream, &graph);
	}
	return 0;
}
