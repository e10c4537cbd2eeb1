/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/find_by_name.h"

#include "target/memory/mmap_lock.h"
#include <fcntl.h>

#define SHORT_NAME_LENGTH 15

/* A program whose first operand says more than its own name. Options are given by letter. */
struct interpreter {
	const char *name;    /* without a version */
	const char *no_file; /* with these there is no script */
	const char *valued;  /* these take a value */
};

static const struct interpreter interpreters[] = {
	{ "python", "c", "WX" }, { "pypy", "c", "WX" },	  { "node", "ep", "r" },
	{ "ruby", "e", "CIr" },	 { "perl", "eE", "IMm" }, { "julia", "eE", "JLpt" },
	{ "sh", "cs", "o" },	 { "dash", "cs", "o" },	  { "bash", "cs", "oO" },
};

static bool is_called(const char *path, const char *name)
{
	return !strcmp(path, name) || !strcmp(basename(path), name);
}

static const struct interpreter *interpreter_at(const char *path)
{
	const char *file = basename(path);
	size_t length = strcspn(file, "0123456789");

	for (size_t i = 0; i < TT_ARRAY_SIZE(interpreters); i++)
		if (strlen(interpreters[i].name) == length &&
		    !strncmp(file, interpreters[i].name, length))
			return &interpreters[i];
	return NULL;
}

static const char *next_word(const char *word)
{
	return word + strlen(word) + 1;
}

/* Its first operand, which after Python's -m is a module; or "". */
static const char *script_of(const struct interpreter *interpreter, const char *words,
			     const char *end)
{
	for (const char *word = next_word(words); word < end; word = next_word(word)) {
		size_t flags;

		if (*word != '-')
			return word;
		if (word[1] == '-')
			continue;
		flags = strcspn(word, interpreter->valued);
		if (!word[1] || strcspn(word, interpreter->no_file) < flags)
			break;
		if (word[flags] && !word[flags + 1] && (word = next_word(word)) >= end)
			break;
	}
	return "";
}

/* The kernel calls a process after its #! script, which follows the interpreter and one option. */
static bool has_long_script(const char *name, const char *short_name, const char *words,
			    const char *end)
{
	if (strlen(short_name) != SHORT_NAME_LENGTH || strncmp(name, short_name, SHORT_NAME_LENGTH))
		return false;
	words = next_word(words);
	if (words < end && *words == '-')
		words = next_word(words);
	return words < end && is_called(words, name);
}

static bool has_name(pid_t pid, const char *name)
{
	char short_name[32], executable[PATH_MAX], words[4 * PATH_MAX];
	const struct interpreter *interpreter;
	tt_autoclose int fd = -1;
	ssize_t length;

	/* A thread of the kernel has none, and neither has a process that is past probing. */
	if (tt_process_program(pid, executable) == -ENOENT)
		return false;
	tt_process_name(pid, short_name, sizeof(short_name));
	if (!strcmp(short_name, name) || is_called(executable, name))
		return true;
	if (tt_mmap_lock_is_stuck(pid))
		return false;

	fd = open(tt_proc_path(pid, "cmdline").text, O_RDONLY | O_CLOEXEC);
	length = fd < 0 ? -1 : read(fd, words, sizeof(words) - 1);
	if (length <= 0)
		return false;
	words[length] = '\0';
	interpreter = interpreter_at(executable);
	return is_called(words, name) || has_long_script(name, short_name, words, words + length) ||
	       (interpreter && is_called(script_of(interpreter, words, words + length), name));
}

int tt_find_by_name(const char *name, tt_pids *pids)
{
	tt_pids all = { 0 };
	int result = tt_process_list(&all);

	tt_vector_each(pid, &all)
		if (!result && has_name(*pid, name))
			result = tt_vector_push(pids, *pid);
	tt_vector_clear(&all);
	return result;
}

int tt_no_such_name(const char *name, struct tt_error *error)
{
	return tt_fail(
		error, -ESRCH,
		"no process is named '%s'; give the whole name of a running program or script, "
		"as ps shows it",
		name);
}
