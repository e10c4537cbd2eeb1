/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/record/script.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"

#define BLANKS " \t\f\v"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static int take_stdin(void)
{
	tt_autoclose int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	tt_autoclose int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);

	if (nothing < 0 || fd < 0 || dup2(nothing, STDIN_FILENO) < 0)
		return -errno;
	return TT_TAKE_FD(fd);
}

/* As with --script /dev/stdin. */
static bool is_stdin(const char *path)
{
	struct stat named, input;

	return !stat(path, &named) && !fstat(STDIN_FILENO, &input) &&
	       tt_is_same_file(&named, &input);
}

int tt_script_open(struct tt_script *script, const char *path, struct tt_error *error)
{
	struct stat status;

	if (!path || !strcmp(path, "-") || is_stdin(path))
		script->fd = take_stdin();
	else if ((script->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)) < 0)
		script->fd = -errno;
	else if (!fstat(script->fd, &status) && S_ISDIR(status.st_mode))
		return tt_fail(error, -EISDIR, "cannot read the script %s: it is a folder", path);
	if (script->fd < 0)
		return tt_fail(error, script->fd, "cannot read the script %s: %s",
			       path ?: "from stdin", strerror(-script->fd));
	return 0;
}

static bool is_cut_off(uint64_t deadline, int stop_fd)
{
	return (deadline && tt_now() >= deadline) || tt_is_readable(stop_fd);
}

/* Returns -ECANCELED if the script is cut off first. */
static int fill(struct tt_script *script, uint64_t deadline, int stop_fd)
{
	struct pollfd events[] = { { .fd = script->fd, .events = POLLIN },
				   { .fd = stop_fd, .events = POLLIN } };

	while (!is_cut_off(deadline, stop_fd)) {
		uint64_t now = tt_now(), left = deadline - TT_MIN(deadline, now);
		struct timespec timeout = { (time_t)(left / TT_SECOND), (long)(left % TT_SECOND) };
		ssize_t count;

		if (ppoll(events, TT_ARRAY_SIZE(events), deadline ? &timeout : NULL, NULL) <= 0 ||
		    !events[0].revents)
			continue;
		count = read(script->fd, script->input, sizeof(script->input));
		if (count < 0 && (errno == EINTR || errno == EAGAIN))
			continue;
		if (count < 0)
			return -errno;
		script->taken = 0;
		script->filled = count;
		script->ended = !count;
		return 0;
	}
	return -ECANCELED;
}

/* A line ends in LF, CR or both. @length is its whole length, of which the start is kept. */
static int read_line(struct tt_script *script, uint64_t deadline, int stop_fd, size_t *length)
{
	int result = 0;

	for (*length = 0; !result && !script->ended;) {
		bool after_return = script->after_return;
		char byte;

		if (script->taken == script->filled) {
			result = fill(script, deadline, stop_fd);
			continue;
		}
		byte = script->input[script->taken++];
		script->after_return = byte == '\r';
		if (byte == '\n' && after_return)
			continue;
		if (byte == '\n' || byte == '\r')
			break;
		script->line[TT_MIN(*length, TT_MAX_SCRIPT_LINE)] = byte;
		++*length;
	}
	script->line[TT_MIN(*length, TT_MAX_SCRIPT_LINE)] = '\0';
	script->line_number++;
	return result;
}

static bool is_blank(char character)
{
	return character && strchr(BLANKS, character);
}

/* Only a '#' that stands alone begins a comment here, so that "mark step #3" keeps its name. */
static char *trim(char *text)
{
	char *end = text;

	while (*end && !(*end == '#' && (end == text || is_blank(end[-1])) &&
			 (!end[1] || is_blank(end[1]))))
		end++;
	while (end > text && is_blank(end[-1]))
		end--;
	*end = '\0';
	return text;
}

static int split(char *line, struct tt_statement *statement, struct tt_error *error)
{
	char *rest = line + strcspn(line, BLANKS "#"), *closing;

	statement->verb = line;
	if (is_blank(*rest))
		*rest++ = '\0';
	else
		*rest = '\0';
	rest += strspn(rest, BLANKS);
	if (*rest != '"' && *rest != '\'') {
		statement->argument = trim(rest);
		return TT_SCRIPT_STATEMENT;
	}
	closing = strchr(rest + 1, *rest);
	if (!closing)
		return tt_fail(error, TT_SCRIPT_WRONG_LINE, "the quote is never closed");
	*closing++ = '\0';
	closing += strspn(closing, BLANKS);
	if (*closing && *closing != '#')
		return tt_fail(error, TT_SCRIPT_WRONG_LINE, "'%s' follows the closing quote",
			       closing);
	statement->argument = rest + 1;
	return TT_SCRIPT_STATEMENT;
}

/* They come with lines that are pasted from a web page. In quotes they are kept. */
static void replace_no_break_spaces(char *line)
{
	char *space;

	while ((space = strstr(line, NO_BREAK_SPACE)) && space < line + strcspn(line, "\"'")) {
		memmove(space, space + 1, strlen(space));
		*space = ' ';
	}
}

static bool is_utf16(const char *line)
{
	return !strncmp(line, "\xff\xfe", 2) || !strncmp(line, "\xfe\xff", 2);
}

int tt_script_next(struct tt_script *script, uint64_t deadline, int stop_fd,
		   struct tt_statement *statement, struct tt_error *error)
{
	while (!script->ended && !is_cut_off(deadline, stop_fd)) {
		char *line = script->line;
		size_t length;
		int result = read_line(script, deadline, stop_fd, &length);

		if (result == -ECANCELED)
			break;
		if (result)
			return tt_fail(error, result, "cannot read the script: %s",
				       strerror(-result));
		if (script->line_number == 1 && is_utf16(line))
			return tt_fail(error, -EILSEQ, "the script is in UTF-16; save it as UTF-8");
		if (length > TT_MAX_SCRIPT_LINE)
			return tt_fail(error, TT_SCRIPT_WRONG_LINE,
				       "the line is longer than %d bytes", TT_MAX_SCRIPT_LINE);
		if (strlen(line) != length)
			return tt_fail(error, TT_SCRIPT_WRONG_LINE,
				       "the line holds a NUL byte; a script is text in UTF-8");
		/* Not only on the first line, since scripts get concatenated. */
		if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
			line += strlen(BYTE_ORDER_MARK);
		replace_no_break_spaces(line);
		line += strspn(line, BLANKS);
		if (*line && *line != '#')
			return split(line, statement, error);
	}
	return TT_SCRIPT_END;
}
