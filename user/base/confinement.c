/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/confinement.h"

#include <grp.h>
#include <linux/capability.h>
#include <locale.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/files.h"

#define NOBODY 65534

int tt_keep_descriptors(int channel, int file)
{
	if (file == TT_CONFINED_CHANNEL && (file = dup(file)) < 0)
		return -errno;
	if (dup2(channel, TT_CONFINED_CHANNEL) < 0 ||
	    (file >= 0 && dup2(file, TT_CONFINED_FILE) < 0))
		return -errno;
	closefrom(file >= 0 ? TT_CONFINED_FILE + 1 : TT_CONFINED_FILE);
	return 0;
}

/* BPF maps are among these, and so is whatever a program around the library shares. */
static int unmap_shared_memory(void)
{
	tt_cleanup(tt_fclose) FILE *maps = fopen("/proc/self/maps", "re");
	tt_autofree char *line = NULL;
	size_t capacity = 0;
	int result = 0;

	if (!maps)
		return -errno;
	while (!result && getline(&line, &capacity, maps) > 0) {
		char *rest;
		uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);

		if (rest[strlen(" rwx")] == 's' && munmap((void *)start, end - start))
			result = -errno;
	}
	return ferror(maps) ? -EIO : result;
}

static int lower_limit(int resource, rlim_t soft, rlim_t hard)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return -errno;
	limit = (struct rlimit){ TT_MIN(soft, limit.rlim_max), TT_MIN(hard, limit.rlim_max) };
	return setrlimit(resource, &limit) ? -errno : 0;
}

/* The limits count from what is mapped already, which under a sanitizer is terabytes. */
static int limit_memory(size_t allowance)
{
	enum {
		TOTAL,
		DATA = 5,
		COLUMNS
	};
	struct stat file = { 0 };
	char text[256], *rest = text;
	rlim_t bytes[COLUMNS];

	if (fstat(TT_CONFINED_FILE, &file) && errno != EBADF)
		return -errno;
	if (!tt_read_start("/proc/self/statm", text, sizeof(text)))
		return -errno ?: -EIO;
	for (size_t i = 0; i < COLUMNS; i++)
		bytes[i] = strtoul(rest, &rest, 10) * getpagesize() + allowance;
	bytes[TOTAL] += file.st_size;
	return lower_limit(RLIMIT_DATA, bytes[DATA], bytes[DATA])
		       ?: lower_limit(RLIMIT_AS, bytes[TOTAL], bytes[TOTAL]);
}

/* All other signals stay blocked: no handler of the parent runs here, and a fault kills. */
static int limit_time(unsigned int seconds)
{
	sigset_t expired;

	sigemptyset(&expired);
	sigaddset(&expired, SIGXCPU);
	signal(SIGXCPU, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &expired, NULL);
	return lower_limit(RLIMIT_CPU, seconds, seconds + 1);
}

static int drop_privileges(void)
{
	/* A parent without CAP_KILL could not end a child of another user. */
	const uint32_t needed = TT_BIT(CAP_SETUID) | TT_BIT(CAP_SETGID) | TT_BIT(CAP_KILL);
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, held))
		return -errno;
	/* A user namespace may forbid setgroups(), and may have no nobody. */
	if ((held[0].effective & needed) == needed &&
	    ((setgroups(0, NULL) && errno != EPERM) ||
	     (setresgid(NOBODY, NOBODY, NOBODY) && errno != EINVAL) ||
	     (setresuid(NOBODY, NOBODY, NOBODY) && errno != EINVAL)))
		return -errno;
	memset(held, 0, sizeof(held));
	if (syscall(SYS_capset, &header, held) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return -errno;
	return 0;
}

/* A change of user resets this, so it comes after. */
static int die_with(pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0))
		return -errno;
	return getppid() == parent ? 0 : -ESRCH;
}

/*
 * The rest fail rather than kill, since the C library tries calls that it can do without.
 * A call of another ABI kills the thread, which is the only one.
 */
static int filter_system_calls(void)
{
	static const int allowed[] = {
		SCMP_SYS(read),	    SCMP_SYS(write),   SCMP_SYS(fstat),
		SCMP_SYS(brk),	    SCMP_SYS(munmap),  SCMP_SYS(mremap),
		SCMP_SYS(mprotect), SCMP_SYS(madvise), SCMP_SYS(exit_group),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result;

	if (!filter)
		return -ENOMEM;
	result = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, true);
	/* These two kinds of memory would escape the limit on data. */
	result = result
			 ?: seccomp_rule_add(
				    filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1,
				    SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_GROWSDOWN, 0));
	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(allowed); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	result = result ?: seccomp_load(filter);
	seccomp_release(filter);
	return result;
}

int tt_confine(pid_t parent, unsigned int cpu_seconds, size_t memory, struct tt_error *error)
{
	int result;

	/* Any other locale needs files, and shared mappings of them. */
	uselocale(newlocale(LC_ALL_MASK, "C", NULL));
	result = unmap_shared_memory() ?: limit_memory(memory);
	result = result ?: limit_time(cpu_seconds) ?: lower_limit(RLIMIT_CORE, 0, 0);
	result = result ?: drop_privileges() ?: die_with(parent) ?: filter_system_calls();
	return result ? tt_fail(error, result, "cannot confine the parser: %s", strerror(-result))
		      : 0;
}
