/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The output goes to a file: on a pipe, a command that outlives us would die of SIGPIPE. */
#include "cli/top/command_output.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/sudo.h"
#include "cli/terminal/messages.h"

#define SUFFIX ".log"
#define STREAMS 3

static int create_file(struct tt_command_output *output, struct tt_error *error)
{
	const char *folder = getenv("TMPDIR");
	uid_t uid;
	gid_t gid;

	if (!folder || !*folder)
		folder = "/tmp";
	if (asprintf(&output->path, "%s/tensortap-XXXXXX" SUFFIX, folder) < 0) {
		output->path = NULL;
		return tt_out_of_memory(error);
	}
	output->fd = mkostemps(output->path, strlen(SUFFIX), O_APPEND | O_CLOEXEC);
	if (output->fd < 0 || (tt_sudo_user(&uid, &gid) && fchown(output->fd, uid, gid)))
		return tt_fail(error, -errno,
			       "cannot make a file in %s for the command's output: %m; set TMPDIR",
			       folder);
	return 0;
}

/* The command is forked as the session opens, and takes our streams as they are then. */
int tt_command_output_open_session(struct tt_command_output *output,
				   const struct tt_session_options *options,
				   struct tt_session **session, struct tt_error *error)
{
	tt_autoclose int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int saved[STREAMS] = { -1, -1, -1 }, result = create_file(output, error);

	for (int fd = 0; !result && fd < STREAMS; fd++) {
		if (!isatty(fd))
			continue;
		saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STREAMS);
		if (saved[fd] < 0 || dup2(fd == STDIN_FILENO ? nothing : output->fd, fd) < 0)
			result = tt_fail(error, -errno, "cannot divert the command's output: %m");
	}
	result = result ?: tt_session_open(options, session, error);
	for (int fd = 0; fd < STREAMS; fd++) {
		if (saved[fd] >= 0)
			dup2(saved[fd], fd);
		tt_close(&saved[fd]);
	}
	return result;
}

static off_t file_size(const struct tt_command_output *output)
{
	struct stat status;

	return fstat(output->fd, &status) ? -1 : status.st_size;
}

char *tt_command_output_tail(struct tt_command_output *output)
{
	off_t room = sizeof(output->tail) - 1, size = file_size(output);
	ssize_t length = pread(output->fd, output->tail, room, size - TT_MIN(size, room));

	for (ssize_t index = 0; index < length; index++)
		if (!output->tail[index] || output->tail[index] == '\t')
			output->tail[index] = ' ';
	output->tail[TT_MAX(length, 0)] = '\0';
	return output->tail;
}

void tt_command_output_close(struct tt_command_output *output, bool command_runs)
{
	if (output->fd >= 0 && (command_runs || file_size(output)))
		tt_say("the command's output is in %s", output->path);
	else if (output->fd >= 0)
		unlink(output->path);
	tt_close(&output->fd);
	tt_free(&output->path);
}
