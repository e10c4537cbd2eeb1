/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "doctor/process.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"
#include "library/session.h"
#include "model/report.h"
#include "target/mappings.h"
#include "target/process.h"

#define MAX_GAPS_SHOWN 5

struct target {
	struct tt_doctor *doctor;
	pid_t pid;
	const struct tt_catalog *catalog;
	enum tt_ops ops;
	struct tt_names warnings;
	bool has_runtime;
};

/* Returns false if nothing more can be learnt of it. */
static bool check_state(struct target *target)
{
	struct tt_error error;
	tt_autoclose int pidfd = tt_process_open(target->pid, &error);
	char name[32], uids[64] = "?";

	if (pidfd < 0) {
		tt_doctor_print_error(target->doctor, TT_HEALTH_BROKEN, "process", error.message);
		return false;
	}
	tt_process_name(target->pid, name, sizeof(name));
	if (tt_process_is_leaderless(target->pid, pidfd)) {
		tt_doctor_fail(target->doctor, "process",
			       "have the program keep its main thread, and restart it",
			       "the main thread of %s has exited, and without it the kernel places "
			       "no probes",
			       name);
		return false;
	}
	tt_process_status(target->pid, "Uid", uids, sizeof(uids));
	uids[strcspn(uids, "\t")] = '\0';
	if (tt_process_is_stopped(target->pid))
		tt_doctor_warn(target->doctor, "process",
			       "resume it, with SIGCONT or in its debugger",
			       "%s, of uid %s, is stopped and will show no work", name, uids);
	else
		tt_doctor_ok(target->doctor, "process", "%s, of uid %s", name, uids);
	return true;
}

/* 1 if @pid has another namespace of this kind than we do, 0 if not, or a negative errno. */
static int has_own_namespace(pid_t pid, const char *kind)
{
	struct stat ours, its;

	if (stat(tt_proc_path(0, "ns/%s", kind).text, &ours))
		return 0;
	return stat(tt_proc_path(pid, "ns/%s", kind).text, &its) ? -errno
								 : its.st_ino != ours.st_ino;
}

static void check_namespaces(struct target *target)
{
	static const char *const kinds[][2] = { { "mnt", "mount" },
						{ "pid", "pid" },
						{ "user", "user" } };
	char own[32] = "", pids[384] = "";
	const char *inner;

	for (size_t i = 0; i < TT_ARRAY_SIZE(kinds); i++) {
		int result = has_own_namespace(target->pid, kinds[i][0]);

		if (result < 0) {
			tt_doctor_skip(target->doctor, "namespaces", "cannot be read: %s",
				       strerror(-result));
			return;
		}
		if (result)
			tt_doctor_join(own, sizeof(own), kinds[i][1]);
	}
	tt_process_status(target->pid, "NSpid", pids, sizeof(pids));
	inner = strrchr(pids, '\t');
	tt_doctor_ok(target->doctor, "namespaces", "%s%s%s%s",
		     *own ? "its own: " : "the same as tensortap's", own,
		     inner ? "; inside, it is pid " : "", inner ? inner + 1 : "");
}

static void check_seccomp(struct target *target)
{
	char mode[2] = "0";

	tt_process_status(target->pid, "Seccomp", mode, sizeof(mode));
	tt_doctor_ok(target->doctor, "seccomp",
		     *mode == '0' ? "off" : "on; probes cause no system call that it sees");
}

static void print_runtimes(struct target *target, const char *names, bool certain)
{
	if (*names)
		tt_doctor_ok(target->doctor, "runtimes", "%s", names);
	else if (!certain)
		tt_doctor_skip(target->doctor, "runtimes", "none among the names of its libraries");
	else
		tt_doctor_warn(
			target->doctor, "runtimes",
			"for ops and tensors, wait until it has loaded its runtime, or describe "
			"your own with --pack",
			"no known one is loaded, in it or in its descendants, so it will only be "
			"sampled");
}

/* What can be told without opening a file of the target, which takes privileges. */
static void guess_runtimes(struct target *target)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	const struct tt_catalog *catalog = target->catalog;
	tt_pack_set packs = 0;
	struct tt_error error;
	char names[512] = "";

	if (tt_mappings_read(target->pid, &mappings, &error)) {
		tt_doctor_skip(target->doctor, "runtimes", "%s", error.message);
		return;
	}
	tt_vector_each(mapping, &mappings)
		packs |= tt_catalog_wanting(catalog,
					    &(struct tt_module_name){ .file = mapping->file });
	for (packs = tt_catalog_main_runtimes(catalog, packs); packs; packs &= packs - 1)
		tt_doctor_join(names, sizeof(names),
			       catalog->packs.items[__builtin_ctzll(packs)].name);
	print_runtimes(target, names, false);
}

static bool has_pack(const struct tt_report *report, const char *wanted)
{
	tt_vector_each(process, &report->processes)
		tt_vector_each(name, &process->packs)
			if (!strcmp(*name, wanted))
				return true;
	return false;
}

static bool check_runtimes(struct target *target, const struct tt_report *report)
{
	char names[512] = "";

	tt_vector_each(pack, &target->catalog->packs)
		if (has_pack(report, pack->name))
			tt_doctor_join(names, sizeof(names), pack->name);
	print_runtimes(target, names, true);
	return *names;
}

/* Workers of one server share their gaps, so each is told once. */
static void check_gaps(struct target *target, const struct tt_report *report)
{
	size_t count = 0;
	char fix[64];

	snprintf(fix, sizeof(fix), "see all that is left out: tensortap probes -p %d", target->pid);
	tt_vector_each(gap, &report->gaps) {
		if (tt_names_find(&target->warnings, gap->reason, strlen(gap->reason)) ||
		    count == MAX_GAPS_SHOWN)
			continue;
		tt_names_add(&target->warnings, gap->reason, strlen(gap->reason));
		tt_doctor_warn(target->doctor, "coverage", count++ ? NULL : fix, "%s", gap->reason);
	}
}

static void keep_warning(void *context, const char *message)
{
	struct target *target = context;

	tt_names_add(&target->warnings, message, strlen(message));
}

/* An empty capture, which takes every step of a real one. */
static int try_capture(struct target *target, uint64_t flag, char *subject, size_t size,
		       struct tt_report **report, struct tt_error *error)
{
	struct tt_session_options options = {
		.size = sizeof(options),
		.pids = &target->pid,
		.pid_count = 1,
		.ops = flag == TT_SESSION_SAMPLE_ONLY ? 0 : target->ops,
		.flags = TT_SESSION_PREPARE_PROCESS | flag |
			 (target->catalog->with_heap && flag != TT_SESSION_SAMPLE_ONLY
				  ? TT_SESSION_HEAP
				  : 0),
		.warn = keep_warning,
		.context = target,
	};
	struct tt_session_extras extras = { .catalog = target->catalog };
	tt_cleanup(tt_session_close) struct tt_session *session = NULL;
	int result = tt_session_open_with(&options, &extras, &session, error)
			     ?: tt_session_begin(session, error);

	if (result)
		return result;
	tt_session_describe(session, subject, size);
	return tt_session_finish(session, error) ?: tt_session_report(session, report, error);
}

/* Segments do not count, since libc's probes feed them whatever has become of the runtime's. */
static bool sees_anything(const struct tt_report *report)
{
	const uint32_t segments =
		TT_BIT(TT_FIELD_SEGMENT_ALLOCATIONS) | TT_BIT(TT_FIELD_SEGMENT_FREES) |
		TT_BIT(TT_FIELD_SEGMENT_PAIRING) | TT_BIT(TT_FIELD_SEGMENT_BALANCED);

	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		if (!(segments & TT_BIT(field)) && report->coverage[field].status != TT_UNAVAILABLE)
			return true;
	return false;
}

static void check_probes(struct target *target)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	struct tt_error error;
	char subject[512];

	if (try_capture(target, TT_SESSION_NO_SAMPLING, subject, sizeof(subject), &report,
			&error)) {
		tt_doctor_print_error(target->doctor, TT_HEALTH_BROKEN, "probes", error.message);
		return;
	}
	target->has_runtime = check_runtimes(target, report);
	if (!target->has_runtime)
		return;
	for (uint32_t i = 1; i <= target->warnings.by_number.count; i++)
		tt_doctor_print_error(target->doctor,
				      sees_anything(report) ? TT_HEALTH_LIMITED : TT_HEALTH_BROKEN,
				      "probes", tt_names_text(&target->warnings, i));
	if (!target->warnings.by_number.count)
		tt_doctor_ok(target->doctor, "probes", "placed and taken out again: %s", subject);
	check_gaps(target, report);
}

static void check_samples(struct target *target)
{
	enum tt_health health = target->has_runtime ? TT_HEALTH_LIMITED : TT_HEALTH_BROKEN;
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	struct tt_error error;
	size_t threads = 0;

	tt_names_clear(&target->warnings);
	if (try_capture(target, TT_SESSION_SAMPLE_ONLY, NULL, 0, &report, &error)) {
		tt_doctor_print_error(target->doctor, health, "samples", error.message);
		return;
	}
	tt_vector_each(row, &report->time)
		threads += row->threads;
	for (uint32_t i = 1; i <= target->warnings.by_number.count; i++)
		tt_doctor_print_error(target->doctor, threads ? TT_HEALTH_LIMITED : health,
				      "samples", tt_names_text(&target->warnings, i));
	if (!target->warnings.by_number.count)
		tt_doctor_ok(target->doctor, "samples", "the time of %zu thread%s was read",
			     threads, tt_plural(threads));
}

void tt_doctor_check_process(struct tt_doctor *doctor, pid_t pid, const struct tt_catalog *catalog,
			     enum tt_ops ops)
{
	struct target target = { .doctor = doctor, .pid = pid, .catalog = catalog, .ops = ops };
	bool host_is_fit = !doctor->counts[TT_HEALTH_BROKEN];

	if (tt_process_check_proc(NULL)) {
		tt_doctor_skip(doctor, "process", "cannot be looked up in this /proc");
		return;
	}
	if (!check_state(&target))
		return;
	check_namespaces(&target);
	check_seccomp(&target);
	if (host_is_fit) {
		check_probes(&target);
		check_samples(&target);
	} else {
		guess_runtimes(&target);
		tt_doctor_skip(doctor, "probes", "cannot be tried yet");
	}
	tt_names_clear(&target.warnings);
}
