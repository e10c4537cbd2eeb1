/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "doctor/host.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "capture/capture.h"
#include "capture/sampler.h"
#include "target/process.h"
#include "target/sideband.h"

#define HOST_USER_NAMESPACE 0xeffffffdU /* PROC_USER_INIT_INO */
#define BTF_PATH "/sys/kernel/btf/vmlinux"

/* A few hundred processes, with a few links each. */
#define AMPLE_FILES 4096

static bool has_capability(unsigned int number)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[number / 32].effective & TT_BIT(number % 32));
}

static bool is_in_user_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/user", &status) && status.st_ino != HOST_USER_NAMESPACE;
}

/* Returns whether they are enough to load programs. */
static bool check_privileges(struct tt_doctor *doctor)
{
	const char *fix = geteuid() ? "run tensortap with sudo"
				    : "start the container with --privileged, or add these with "
				      "--cap-add";
	bool may_load = has_capability(CAP_SYS_ADMIN) ||
			(has_capability(CAP_BPF) && has_capability(CAP_PERFMON) &&
			 has_capability(CAP_CHECKPOINT_RESTORE));
	char missing[64] = "";

	if (is_in_user_namespace()) {
		tt_doctor_fail(doctor, "privileges",
			       "run tensortap as root on the host, from where it sees into "
			       "containers",
			       "in a user namespace, whose capabilities do not count for BPF");
		return false;
	}
	if (!may_load)
		tt_doctor_join(missing, sizeof(missing), "CAP_SYS_ADMIN");
	if (!has_capability(CAP_SYS_PTRACE))
		tt_doctor_join(missing, sizeof(missing), "CAP_SYS_PTRACE");
	if (!has_capability(CAP_DAC_OVERRIDE) && !has_capability(CAP_DAC_READ_SEARCH))
		tt_doctor_join(missing, sizeof(missing), "CAP_DAC_OVERRIDE");

	if (!*missing)
		tt_doctor_ok(doctor, "privileges",
			     "uid %u, with the capabilities that tracing needs", geteuid());
	else
		tt_doctor_print(doctor, may_load ? TT_HEALTH_LIMITED : TT_HEALTH_BROKEN,
				"privileges", fix, "uid %u, without %s%s", geteuid(), missing,
				may_load ? ": most processes are out of reach" : "");
	return may_load;
}

static bool check_proc(struct tt_doctor *doctor)
{
	struct tt_error error;

	if (tt_process_check_proc(&error)) {
		tt_doctor_print_error(doctor, TT_HEALTH_BROKEN, "processes", error.message);
		return false;
	}
	tt_doctor_ok(doctor, "processes",
		     tt_process_sees_host() ? "all of the host's are visible"
					    : "only those of this pid namespace are visible, by "
					      "the pids that they have in it");
	return true;
}

static void check_lockdown(struct tt_doctor *doctor)
{
	char modes[128];

	if (!tt_read_start("/sys/kernel/security/lockdown", modes, sizeof(modes)))
		tt_doctor_ok(doctor, "lockdown", "none shown in /sys/kernel/security");
	else if (strstr(modes, "[confidentiality]"))
		tt_doctor_fail(doctor, "lockdown", "boot with lockdown=integrity",
			       "confidentiality, which forbids BPF to read the kernel's memory");
	else
		tt_doctor_ok(doctor, "lockdown",
			     strstr(modes, "[integrity]") ? "integrity, which allows tracing"
							  : "off");
}

/* Where the kernel does not show its types, libbpf may still find them on disk. */
static void check_btf(struct tt_doctor *doctor, bool loaded)
{
	if (!access(BTF_PATH, F_OK))
		tt_doctor_ok(doctor, "BTF", BTF_PATH);
	else if (loaded)
		tt_doctor_ok(doctor, "BTF", "from a vmlinux file on disk");
	else
		tt_doctor_fail(doctor, "BTF",
			       access("/sys/kernel/mm", F_OK)
				       ? "mount sysfs on /sys"
				       : "boot a kernel with CONFIG_DEBUG_INFO_BTF=y",
			       "there is no " BTF_PATH);
}

static void check_features(struct tt_doctor *doctor, const struct tt_features *features)
{
	tt_doctor_ok(doctor, "uprobes",
		     features->uprobe_multi ? "uprobe_multi, on all threads"
					    : "tracefs events, since this kernel has no "
					      "uprobe_multi that follows all threads");
	if (features->sleepable_uprobes)
		tt_doctor_ok(doctor, "page faults", "probes can read memory that is not paged in");
	else
		tt_doctor_warn(doctor, "page faults", "use Linux 6.0 or later",
			       "probes cannot read memory that is not paged in, so names may be "
			       "missed");
}

static void check_kernel(struct tt_doctor *doctor, bool may_try)
{
	tt_cleanup(tt_capture_close) struct tt_capture *capture = NULL;
	struct tt_capture_options options = { 0 };
	struct utsname system = { 0 };
	struct tt_error error;

	uname(&system);
	if (!may_try)
		tt_doctor_skip(doctor, "kernel",
			       "Linux %s; whether it loads the programs cannot be tried yet",
			       system.release);
	else if (!tt_capture_open(&options, &capture, &error))
		tt_doctor_ok(doctor, "kernel",
			     "Linux %s loads the programs, and takes a trial probe",
			     system.release);
	else if (access(BTF_PATH, F_OK))
		tt_doctor_skip(doctor, "kernel", "Linux %s; the programs do not load without BTF",
			       system.release);
	else
		tt_doctor_print_error(doctor, TT_HEALTH_BROKEN, "kernel", error.message);
	check_btf(doctor, capture);
	check_lockdown(doctor);
	if (capture)
		check_features(doctor, tt_capture_features(capture));
}

static void check_perf_events(struct tt_doctor *doctor, bool privileged)
{
	tt_cleanup(tt_sideband_close) struct tt_sideband sideband;

	tt_sideband_open(&sideband);
	if (sideband.rings.count)
		tt_doctor_ok(doctor, "perf events", "tell which files a process maps");
	else if (!privileged)
		tt_doctor_skip(doctor, "perf events", "cannot be tried without the privileges");
	else
		tt_doctor_warn(doctor, "perf events",
			       getenv("TENSORTAP_NO_PERF")
				       ? "unset TENSORTAP_NO_PERF"
				       : "allow perf_event_open in the seccomp profile, and grant "
					 "CAP_IPC_LOCK or raise kernel.perf_event_mlock_kb",
			       "unavailable, so any exec or dlopen makes all figures partial");
}

static void check_sampling(struct tt_doctor *doctor, bool may_try)
{
	struct tt_error error;

	if (!may_try)
		tt_doctor_skip(doctor, "sampling", "cannot be tried yet");
	else if (tt_sampler_check(&error))
		tt_doctor_print_error(doctor, TT_HEALTH_LIMITED, "sampling", error.message);
	else
		tt_doctor_ok(doctor, "sampling", "threads can be timed, and their stacks sampled");
}

/* A session raises its soft limit to the hard one. */
static void check_limits(struct tt_doctor *doctor)
{
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	if (files.rlim_max >= AMPLE_FILES)
		tt_doctor_ok(doctor, "open files", "up to %lu", files.rlim_max);
	else
		tt_doctor_warn(doctor, "open files", "raise the hard limit: ulimit -Hn 65536",
			       "up to %lu, which a target with many workers will exhaust",
			       files.rlim_max);
}

void tt_doctor_check_host(struct tt_doctor *doctor)
{
	bool privileged = check_privileges(doctor);

	check_kernel(doctor, check_proc(doctor) && privileged);
	check_perf_events(doctor, privileged);
	check_sampling(doctor, !doctor->counts[TT_HEALTH_BROKEN]);
	check_limits(doctor);
}
