/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A stand-in for NCCL, built against its header. Like the real one, some calls go through others.
 */
#include <nccl.h>
#include <stdlib.h>

struct ncclComm {
	char others[PADDING];
	int rank, size;
	unsigned long calls;
};

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank)
{
	*comm = calloc(1, sizeof(**comm));
	(*comm)->rank = rank;
	(*comm)->size = size;
	return ncclSuccess;
}

ncclResult_t ncclCommUserRank(const ncclComm_t comm, int *rank)
{
	if (!comm || !rank)
		return ncclInvalidArgument;
	*rank = comm->rank;
	return ncclSuccess;
}

ncclResult_t ncclCommCount(const ncclComm_t comm, int *count)
{
	if (!comm || !count)
		return ncclInvalidArgument;
	*count = comm->size;
	return ncclSuccess;
}

static _Thread_local int groups;

ncclResult_t ncclGroupStart(void)
{
	groups++;
	return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
	groups--;
	return ncclSuccess;
}

static ncclResult_t enqueue(ncclComm_t comm)
{
	if (!comm)
		return ncclInvalidArgument;
	comm->calls++;
	return groups ? ncclInProgress : ncclSuccess;
}

#define DATA const void *from, void *to, size_t count, ncclDataType_t type
#define WHERE ncclComm_t comm, cudaStream_t stream
#define WITH(...) __VA_ARGS__
#define FORMS(name, parameters, arguments)                                                     \
	ncclResult_t name##Config(DATA, WITH parameters WHERE, const ncclCollConfig_t *config) \
	{                                                                                      \
		return enqueue(comm);                                                          \
	}                                                                                      \
	ncclResult_t name(DATA, WITH parameters WHERE)                                         \
	{                                                                                      \
		return name##Config(from, to, count, type, WITH arguments comm, stream, NULL); \
	}

FORMS(ncclAllReduce, (ncclRedOp_t op, ), (op, ))
FORMS(ncclReduceScatter, (ncclRedOp_t op, ), (op, ))
FORMS(ncclReduce, (ncclRedOp_t op, int root, ), (op, root, ))
FORMS(ncclBroadcast, (int root, ), (root, ))
FORMS(ncclGather, (int root, ), (root, ))
FORMS(ncclScatter, (int root, ), (root, ))
FORMS(ncclAllGather, (), ())
FORMS(ncclAlltoAll, (), ())

ncclResult_t ncclBcast(void *data, size_t count, ncclDataType_t type, int root, WHERE)
{
	return ncclBroadcast(data, data, count, type, root, comm, stream);
}

ncclResult_t ncclSend(const void *data, size_t count, ncclDataType_t type, int peer, WHERE)
{
	return enqueue(comm);
}

ncclResult_t ncclRecv(void *data, size_t count, ncclDataType_t type, int peer, WHERE)
{
	return enqueue(comm);
}
