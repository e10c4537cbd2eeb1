/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/plan_sandbox.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "packs/planner/plan_codec.h"
#include "packs/planner/planner.h"

static const struct tt_sandbox_limits limits = {
	.cpu_seconds = 20,
	.wall_ns = 60 * TT_SECOND,
	.memory = 1 << 30,
	.answer = 64 << 20,
};

static __thread struct tt_sandbox_stop stop = { .fd = -1 };

void tt_plan_set_stop_fd(int fd)
{
	/* Time enough for the largest honest file. */
	stop = (struct tt_sandbox_stop){ .fd = fd, .grace_ns = 3 * TT_SECOND };
}

int tt_plan_stop_fd(void)
{
	return stop.fd;
}

/* Nothing is freed: the child is about to end. */
static int plan_file(const void *context, int file, tt_answer *answer, struct tt_error *error)
{
	const struct tt_plan_request *request = context;
	struct tt_plan plan = { 0 };
	struct tt_binary *binary;
	int result = request->pack || request->destinations.count || request->finds_packs
			     ? tt_plan_make(file, request, &plan, error)
			     : tt_binary_open(file, &binary, error);

	return result ?: tt_plan_write(&plan, answer);
}

int tt_plan_in_sandbox(int fd, const struct tt_plan_request *request, struct tt_plan *plan,
		       struct tt_error *error)
{
	struct tt_sandbox_job job = { plan_file, request, fd, limits, &stop };
	tt_cleanup(tt_answer_clear) tt_answer answer = { 0 };
	struct stat status;
	int result;

	if (fstat(fd, &status))
		return tt_fail(error, -errno, "%m");
	result = tt_sandbox_run(&job, &answer, error);
	if (result)
		return result;
	result = tt_plan_read(answer.items, answer.count, request, status.st_size, plan);
	if (result == -ENOMEM)
		return tt_out_of_memory(error);
	return result ? tt_fail(error, result, "its plan is unsound or too large") : 0;
}
