/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/writer/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/sudo.h"

struct temporary_name {
	char text[48];
};

struct tt_file {
	FILE *stream;
	char *path;
	const char *name; /* the last part of the path */
	int folder;	  /* -1 if the stream is the destination itself */
	mode_t mode;
	bool named;
	struct temporary_name anchor; /* empty unless the file is under that name */
};

/* Need not be secret: it is only ever made exclusively. */
static struct temporary_name temporary_name(void)
{
	struct temporary_name name;

	snprintf(name.text, sizeof(name.text), ".tensortap-%x-%" PRIx64, getpid(), tt_now());
	return name;
}

static int refuse(const struct tt_file *file, int code, const char *cause, struct tt_error *error)
{
	return tt_fail(error, code, "cannot write %.800s: %s", file->path, cause);
}

static int fail(const struct tt_file *file, int code, struct tt_error *error)
{
	return refuse(file, code, strerror(-code), error);
}

/* Some file systems have no owners, and the report is worth more than its owner. */
static bool give_to_invoker(int fd)
{
	uid_t user;
	gid_t group;

	return tt_sudo_user(&user, &group) && fchown(fd, user, group) == 0;
}

static int create(const struct tt_file *file, const char *name, int flags)
{
	int fd = openat(file->folder, name, flags | O_RDWR | O_CLOEXEC, file->mode);

	return fd < 0 ? -errno : fd;
}

static int create_nameless(const struct tt_file *file)
{
	struct temporary_name name = temporary_name();
	int fd = create(file, ".", O_TMPFILE);

	if (fd >= 0)
		return fd;
	fd = create(file, name.text, O_CREAT | O_EXCL);
	if (fd >= 0)
		unlinkat(file->folder, name.text, 0);
	return fd;
}

static int adopt(struct tt_file *file, int fd, struct tt_error *error)
{
	if (fd < 0)
		return fail(file, fd, error);
	file->stream = fdopen(fd, "w");
	if (file->stream)
		return 0;
	close(fd);
	return tt_out_of_memory(error);
}

static int open_directly(struct tt_file *file, struct tt_error *error)
{
	tt_autoclose int fd =
		openat(file->folder, file->name, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return fail(file, -errno, error);
	if (!S_ISCHR(status.st_mode) && !S_ISFIFO(status.st_mode))
		return refuse(file, -ESTALE, "it was replaced while being opened", error);
	tt_close(&file->folder);
	return adopt(file, TT_TAKE_FD(fd), error);
}

static int open_existing(struct tt_file *file, const struct statx *status, struct tt_error *error)
{
	if (S_ISCHR(status->stx_mode) || S_ISFIFO(status->stx_mode))
		return open_directly(file, error);
	if (S_ISLNK(status->stx_mode))
		return refuse(file, -ELOOP,
			      "it is a symbolic link; name the file itself, or '-' for stdout",
			      error);
	if (S_ISDIR(status->stx_mode))
		return fail(file, -EISDIR, error);
	if (!S_ISREG(status->stx_mode))
		return refuse(file, -EINVAL, "it is a disk or a socket, not a file", error);
	if (status->stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return refuse(file, -EBUSY, "it is a mount point; mount its folder instead", error);
	if (status->stx_attributes & STATX_ATTR_APPEND)
		return fail(file, -EPERM, error);
	if (faccessat(file->folder, file->name, W_OK, AT_EACCESS))
		return fail(file, -errno, error);

	/* What was private stays so. */
	file->mode &= status->stx_mode;
	return adopt(file, create_nameless(file), error);
}

static int open_path(struct tt_file *file, struct tt_error *error)
{
	tt_autofree char *folder = NULL;
	struct statx status;

	if (!*file->path)
		return tt_fail(error, -ENOENT, "the name of the output file is empty");
	file->name = basename(file->path);
	folder = strndup(file->path, file->name - file->path);
	if (!folder)
		return tt_out_of_memory(error);
	file->folder = open(*folder ? folder : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (file->folder < 0)
		return fail(file, -errno, error);

	if (!statx(file->folder, file->name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH,
		   STATX_TYPE | STATX_MODE, &status))
		return open_existing(file, &status, error);
	return adopt(file, errno == ENOENT ? create_nameless(file) : -errno, error);
}

static int open_stdout(struct tt_file *file, struct tt_error *error)
{
	int flags = fcntl(STDOUT_FILENO, F_GETFL);

	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return refuse(file, -EBADF, "it is not open for writing", error);
	file->stream = stdout;
	return 0;
}

bool tt_file_would_replace(const char *path, const char *input)
{
	struct stat one, other;

	return path && input && !tt_file_is_stdout(path) && !stat(path, &one) &&
	       !stat(input, &other) && S_ISREG(one.st_mode) && tt_is_same_file(&one, &other);
}

bool tt_file_is_stdout(const char *path)
{
	return path && !strcmp(path, "-");
}

int tt_file_open(const char *path, struct tt_file **file, struct tt_error *error)
{
	tt_cleanup(tt_file_close) struct tt_file *opened = malloc(sizeof(*opened));
	int result;

	if (!opened)
		return tt_out_of_memory(error);
	*opened = (struct tt_file){
		.path = strdup(tt_file_is_stdout(path) ? "to stdout" : path),
		.folder = -1,
		.mode = 0666,
	};
	if (!opened->path)
		return tt_out_of_memory(error);
	result = tt_file_is_stdout(path) ? open_stdout(opened, error) : open_path(opened, error);
	if (!result)
		*file = TT_TAKE(opened);
	return result;
}

FILE *tt_file_stream(const struct tt_file *file)
{
	return file->stream;
}

static int settle(int fd)
{
	give_to_invoker(fd);
	return fsync(fd) && errno != EINVAL ? -errno : 0;
}

/* The copy takes the place of the original, for whatever is written later. */
static int copy_to(const struct tt_file *file, const char *name)
{
	tt_autoclose int copy = create(file, name, O_CREAT | O_EXCL);
	off_t offset = 0;
	ssize_t sent;

	if (copy < 0)
		return copy;
	do
		sent = sendfile(copy, fileno(file->stream), &offset, 1 << 30);
	while (sent > 0);
	if (sent || dup3(copy, fileno(file->stream), O_CLOEXEC) < 0)
		return -errno;
	return settle(copy);
}

/* Only what O_TMPFILE made can be linked; any other nameless file is copied. */
static int give_name(const struct tt_file *file, const char *name)
{
	int fd = fileno(file->stream);
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (linkat(AT_FDCWD, link, file->folder, name, AT_SYMLINK_FOLLOW))
		return copy_to(file, name);
	return 0;
}

int tt_file_anchor(struct tt_file *file, struct tt_error *error)
{
	int result;

	if (file->folder < 0 || (fcntl(fileno(file->stream), F_GETFL) & O_TMPFILE) == O_TMPFILE)
		return 0;
	file->anchor = temporary_name();
	result = copy_to(file, file->anchor.text);
	return result ? fail(file, result, error) : 0;
}

static int publish(struct tt_file *file)
{
	bool anchored = *file->anchor.text;
	struct temporary_name name = anchored ? file->anchor : temporary_name();
	int result = settle(fileno(file->stream));

	if (file->named)
		return result;
	if (!result && !anchored)
		result = give_name(file, name.text);
	if (!result && renameat(file->folder, name.text, file->folder, file->name))
		result = -errno;
	if (result && !anchored)
		unlinkat(file->folder, name.text, 0);
	file->named = !result;
	return result;
}

/* stdio keeps no errno, so the write is tried again, on an output that is spoilt anyway. */
static int explain_failed_write(const struct tt_file *file, struct tt_error *error)
{
	if (fputc('\n', file->stream) == EOF || fflush(file->stream))
		return fail(file, -errno, error);
	return refuse(file, -EIO, "a write failed, for a cause that has passed", error);
}

int tt_file_commit(struct tt_file *file, struct tt_error *error)
{
	int result = 0;

	if (fflush(file->stream))
		result = -errno;
	else if (ferror(file->stream))
		return explain_failed_write(file, error);
	else if (file->folder >= 0)
		result = publish(file);
	return result ? fail(file, result, error) : 0;
}

int tt_file_reveal(struct tt_file *file, struct tt_error *error)
{
	return file->named ? 0 : tt_file_commit(file, error);
}

bool tt_file_collides(const struct tt_file *one, const struct tt_file *other)
{
	struct stat a, b;

	return one && other && one->folder >= 0 && other->folder >= 0 &&
	       !strcmp(one->name, other->name) && !fstat(one->folder, &a) &&
	       !fstat(other->folder, &b) && tt_is_same_file(&a, &b);
}

void tt_file_close(struct tt_file **file)
{
	if (!*file)
		return;
	if ((*file)->stream && (*file)->stream != stdout)
		fclose((*file)->stream);
	if (*(*file)->anchor.text && !(*file)->named)
		unlinkat((*file)->folder, (*file)->anchor.text, 0);
	tt_close(&(*file)->folder);
	free((*file)->path);
	tt_free(file);
}
