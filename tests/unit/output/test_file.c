/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "output/writer/file.h"

static char folder[] = "/tmp/tensortap-file-XXXXXX";
static struct tt_file *file;
static struct tt_error error;

static void enter_folder(void)
{
	cr_assert_not_null(mkdtemp(folder));
	cr_assert_eq(chdir(folder), 0);
}

static void remove_folder(void)
{
	tt_file_close(&file);
	remove("out");
	remove("other");
	rmdir(folder);
}

static size_t count_entries(void)
{
	size_t count;
	glob_t found;

	cr_assert_eq(glob("*", GLOB_PERIOD, NULL, &found), 0);
	count = found.gl_pathc - 2;
	globfree(&found);
	return count;
}

static void put(const char *path, const char *text)
{
	tt_autoclose int fd = creat(path, 0600);

	cr_assert_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
}

static void expect_content(const char *path, const char *expected)
{
	tt_autoclose int fd = open(path, O_RDONLY);
	char text[64] = "";

	cr_assert_geq(read(fd, text, sizeof(text) - 1), 0);
	cr_expect_str_eq(text, expected);
}

static struct stat status_of(const char *path)
{
	struct stat status;

	cr_assert_eq(lstat(path, &status), 0);
	return status;
}

static void start(const char *path, const char *text)
{
	cr_assert_eq(tt_file_open(path, &file, &error), 0, "%s", error.message);
	fputs(text, tt_file_stream(file));
}

static void commit(void)
{
	cr_assert_eq(tt_file_commit(file, &error), 0, "%s", error.message);
}

TestSuite(output_file, .init = enter_folder, .fini = remove_folder);

Test(output_file, has_no_name_until_the_commit)
{
	start("out", "new");
	fflush(tt_file_stream(file));
	cr_expect_eq(count_entries(), 0);
	commit();
	expect_content("out", "new");
	cr_expect_eq(count_entries(), 1);
}

Test(output_file, replaces_a_file_and_keeps_it_private)
{
	put("out", "old and longer");
	start("./out", "new");
	expect_content("out", "old and longer");
	commit();
	expect_content("out", "new");
	cr_expect_eq(status_of("out").st_mode & 0777, 0600);
}

static void grow_in_the_open(void)
{
	int fd = fileno(tt_file_stream(file));

	expect_content("out", "old");
	cr_assert_eq(tt_file_reveal(file, &error), 0, "%s", error.message);
	expect_content("out", "new");
	cr_assert_eq(write(fd, "er", 2), 2);
	expect_content("out", "newer");
	commit();
	expect_content("out", "newer");
	cr_expect_eq(count_entries(), 1);
	cr_expect_eq(status_of("out").st_mode & 0777, 0600);
}

Test(output_file, grows_under_its_name_once_revealed)
{
	put("out", "old");
	start("out", "new");
	grow_in_the_open();
}

/* Once a file has had a name and lost it, it cannot be linked, as on a system without O_TMPFILE. */
static void make_unlinkable(void)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fileno(tt_file_stream(file)));
	if (!linkat(AT_FDCWD, link, AT_FDCWD, "other", AT_SYMLINK_FOLLOW))
		unlink("other");
}

Test(output_file, a_copy_grows_as_the_original_would)
{
	put("out", "old");
	start("out", "new");
	make_unlinkable();
	grow_in_the_open();
}

Test(output_file, is_copied_where_it_cannot_be_linked)
{
	start("out", "new");
	make_unlinkable();
	commit();
	expect_content("out", "new");
	cr_expect_eq(count_entries(), 1);
}

/* As on a system without O_TMPFILE. */
static void start_anchored(void)
{
	tt_autoclose int plain = open("other", O_RDWR | O_CREAT, 0600);

	put("out", "old");
	start("out", "new");
	unlink("other");
	cr_assert_geq(dup2(plain, fileno(tt_file_stream(file))), 0);
	cr_assert_eq(tt_file_anchor(file, &error), 0, "%s", error.message);
}

Test(output_file, is_not_copied_once_anchored)
{
	struct stat status;

	start_anchored();
	cr_assert_eq(fstat(fileno(tt_file_stream(file)), &status), 0);
	grow_in_the_open();
	cr_expect_eq(status_of("out").st_ino, status.st_ino);
}

Test(output_file, an_anchor_leaves_no_litter)
{
	start_anchored();
	tt_file_close(&file);
	expect_content("out", "old");
	cr_expect_eq(count_entries(), 1);
}

Test(output_file, names_the_cause_of_an_earlier_failure)
{
	start("/dev/full", "new");
	fflush(tt_file_stream(file));
	cr_expect_eq(tt_file_commit(file, &error), -ENOSPC);
	cr_expect_str_eq(error.message, "cannot write /dev/full: No space left on device");
}

Test(output_file, a_failed_write_leaves_the_old_file)
{
	struct rlimit usual, tiny;
	int result;

	put("out", "old");
	start("out", "more than fits");
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	tiny = (struct rlimit){ 4, usual.rlim_max };
	setrlimit(RLIMIT_FSIZE, &tiny);
	result = tt_file_commit(file, &error);
	setrlimit(RLIMIT_FSIZE, &usual);
	cr_expect_eq(result, -EFBIG);
	tt_file_close(&file);
	expect_content("out", "old");
	cr_expect_eq(count_entries(), 1);
}

Test(output_file, a_failed_rename_leaves_no_litter)
{
	start("out", "new");
	cr_assert_eq(mkdir("out", 0700), 0);
	cr_expect_eq(tt_file_commit(file, &error), -EISDIR);
	cr_expect_eq(count_entries(), 1);
}

Test(output_file, what_cannot_be_written_is_found_at_once)
{
	cr_expect_eq(tt_file_open("missing/out", &file, &error), -ENOENT);
	cr_expect_str_eq(error.message, "cannot write missing/out: No such file or directory");
	cr_expect_eq(tt_file_open(folder, &file, &error), -EISDIR);
	cr_expect_eq(tt_file_open("./", &file, &error), -EISDIR);
	cr_expect_eq(tt_file_open("", &file, &error), -ENOENT);
	cr_expect_null(file);
}

Test(output_file, refuses_a_symbolic_link)
{
	cr_assert_eq(symlink("other", "out"), 0);
	cr_expect_eq(tt_file_open("out", &file, &error), -ELOOP);
	cr_expect(strstr(error.message, "symbolic link"));
	cr_expect_eq(count_entries(), 1);
}

Test(output_file, does_not_follow_a_link_that_appears_later)
{
	put("other", "precious");
	start("out", "new");
	cr_assert_eq(symlink("other", "out"), 0);
	commit();
	expect_content("other", "precious");
	expect_content("out", "new");
}

Test(output_file, writes_into_a_pipe_and_reports_its_closing)
{
	char text[8] = "";
	int reader;

	cr_assert_eq(mkfifo("out", 0600), 0);
	reader = open("out", O_RDONLY | O_NONBLOCK);
	start("out", "new");
	commit();
	cr_expect_eq(read(reader, text, sizeof(text)), 3);
	cr_expect(S_ISFIFO(status_of("out").st_mode));

	signal(SIGPIPE, SIG_IGN);
	close(reader);
	fputs("more", tt_file_stream(file));
	cr_expect_eq(tt_file_commit(file, &error), -EPIPE);
}

Test(output_file, belongs_to_the_user_who_ran_sudo)
{
	if (geteuid())
		cr_skip_test("giving a file away needs root");
	setenv("SUDO_UID", "1234", 1);
	setenv("SUDO_GID", "5678", 1);
	start("out", "new");
	commit();
	cr_expect_eq(status_of("out").st_uid, 1234);
	cr_expect_eq(status_of("out").st_gid, 5678);
}
