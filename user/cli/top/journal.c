/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The output goes to a file: on a pipe, a command that outlives us would die of SIGPIPE. */
#include "cli/top/journal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/sudo.h"
#include "cli/cli.h"

#define SUFFIX ".log"
#define STREAMS 3

static void warn(void *context, const char *message)
{
	struct tt_journal *journal = context;
	char **slot;

	if (!isatty(STDERR_FILENO))
		tt_say("warning: %s", message);
	pthread_mutex_lock(&journal->lock);
	slot = &journal->warnings[journal->warning_count++ % TT_KEPT_WARNINGS];
	free(*slot);
	*slot = strdup(message);
	pthread_mutex_unlock(&journal->lock);
}

static int create_output(struct tt_journal *journal, struct tt_error *error)
{
	const char *folder = getenv("TMPDIR");
	uid_t uid;
	gid_t gid;

	if (!folder || !*folder)
		folder = "/tmp";
	if (asprintf(&journal->output_path, "%s/tensortap-XXXXXX" SUFFIX, folder) < 0) {
		journal->output_path = NULL;
		return tt_out_of_memory(error);
	}
	journal->output = mkostemps(journal->output_path, strlen(SUFFIX), O_APPEND | O_CLOEXEC);
	if (journal->output < 0 || (tt_sudo_user(&uid, &gid) && fchown(journal->output, uid, gid)))
		return tt_fail(error, -errno,
			       "cannot make a file in %s for the command's output: %m; set TMPDIR",
			       folder);
	return 0;
}

/* The command is forked as the session opens, and takes our streams as they are then. */
static int open_diverted(struct tt_journal *journal, const struct tt_session_options *options,
			 struct tt_session **session, struct tt_error *error)
{
	tt_autoclose int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int saved[STREAMS] = { -1, -1, -1 }, result = 0;

	for (int fd = 0; !result && fd < STREAMS; fd++) {
		if (!isatty(fd))
			continue;
		saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STREAMS);
		if (saved[fd] < 0 || dup2(fd == STDIN_FILENO ? nothing : journal->output, fd) < 0)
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

int tt_journal_open_session(struct tt_journal *journal, struct tt_session_options options,
			    struct tt_session **session, struct tt_error *error)
{
	options.warn = warn;
	options.context = journal;
	if (!options.command)
		return tt_session_open(&options, session, error);
	return create_output(journal, error) ?: open_diverted(journal, &options, session, error);
}

char *tt_journal_warning(struct tt_journal *journal, size_t age)
{
	char *copy = NULL;

	pthread_mutex_lock(&journal->lock);
	if (age < TT_MIN(journal->warning_count, TT_KEPT_WARNINGS)) {
		size_t number = journal->warning_count - 1 - age;

		copy = strdup(journal->warnings[number % TT_KEPT_WARNINGS] ?: "out of memory");
	}
	pthread_mutex_unlock(&journal->lock);
	return copy;
}

static off_t output_size(const struct tt_journal *journal)
{
	struct stat status;

	return fstat(journal->output, &status) ? -1 : status.st_size;
}

char *tt_journal_tail(struct tt_journal *journal)
{
	off_t room = sizeof(journal->tail) - 1, size = output_size(journal);
	ssize_t length = pread(journal->output, journal->tail, room, size - TT_MIN(size, room));

	for (ssize_t index = 0; index < length; index++)
		if (!journal->tail[index] || journal->tail[index] == '\t')
			journal->tail[index] = ' ';
	journal->tail[TT_MAX(length, 0)] = '\0';
	return journal->tail;
}

void tt_journal_close(struct tt_journal *journal, bool command_runs)
{
	size_t count = journal->warning_count, first = count - TT_MIN(count, TT_KEPT_WARNINGS);

	for (size_t number = first; number < count; number++) {
		char **warning = &journal->warnings[number % TT_KEPT_WARNINGS];

		if (*warning && isatty(STDERR_FILENO))
			tt_say("warning: %s", *warning);
		tt_free(warning);
	}
	if (journal->output >= 0 && (command_runs || output_size(journal)))
		tt_say("the command's output is in %s", journal->output_path);
	else if (journal->output >= 0)
		unlink(journal->output_path);
	tt_close(&journal->output);
	tt_free(&journal->output_path);
}
