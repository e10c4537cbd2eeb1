/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/record/device_timing.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "target/command.h"
#include "trace/collector.h"

/* From the program's folder: in a build, and once installed or unpacked. */
static const char *const folders[] = { ".", "../lib/tensortap" };

static bool find_collector(char path[PATH_MAX])
{
	char folder[PATH_MAX], candidate[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", folder))
		return false;
	*strrchr(folder, '/') = '\0';
	for (size_t i = 0; i < TT_ARRAY_SIZE(folders); i++) {
		snprintf(candidate, sizeof(candidate), "%s/%s/" TT_COLLECTOR_NAME, folder,
			 folders[i]);
		if (realpath(candidate, path))
			return true;
	}
	return false;
}

int tt_device_timing_prepare(struct tt_error *error)
{
	const char *taken = getenv(TT_COLLECTOR_VARIABLE);
	char path[PATH_MAX];

	if (!find_collector(path))
		return tt_fail(error, -ENOENT,
			       "--device-timing needs " TT_COLLECTOR_NAME
			       ", which is built only where cupti.h is found: install the CUDA "
			       "toolkit and run 'make CUDA_HOME=FOLDER'");
	if (taken && *taken && strcmp(basename(taken), TT_COLLECTOR_NAME) != 0)
		return tt_fail(error, -EBUSY,
			       "--device-timing: " TT_COLLECTOR_VARIABLE " names another tool, %s",
			       taken);
	/* The driver would pass over it in silence. */
	if (!tt_command_can_read(path))
		return tt_fail(error, -EACCES,
			       "--device-timing: the command's user cannot read %s; install "
			       "tensortap where everyone can",
			       path);
	return setenv(TT_COLLECTOR_VARIABLE, path, 1) ? tt_out_of_memory(error) : 0;
}
