/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * libtensortap: traces the ops and the memory of other processes. See docs/reference/library.md.
 *
 * A function that returns int gives a negative errno on failure, and then fills @error, which may
 * be NULL. The library never exits, and never prints, except that TENSORTAP_DEBUG in the
 * environment sends libbpf's log to stderr. A session is for one thread at a time, and not for the
 * child of a fork; a report never changes, so any thread may read it.
 */
#ifndef TENSORTAP_H
#define TENSORTAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What failed, on what, and what to do next. Filled by any call that returns a negative errno. */
struct tt_error {
	char message[1024];
};

struct tt_allocation_pairing {
	size_t live_at_end_allocs;
	uint64_t live_at_end_bytes;
	size_t freed_pre_window;
	size_t double_frees;
	size_t unattributed_allocs;
	size_t unattributed_frees;
};

/*
 * The one definition of the summary: X(constant, name, C type, kind). The struct, the text and the
 * JSON are all made from it. docs/reference/report.md explains each field. New ones go at the end.
 */
#define TT_SUMMARY_FIELDS(X)                                                       \
	X(WALLCLOCK, total_wallclock_ns, uint64_t, DURATION)                       \
	X(OP_SELF, total_op_self_ns, uint64_t, DURATION)                           \
	X(KERNEL, total_kernel_ns, uint64_t, DURATION)                             \
	X(MEMCPY, total_memcpy_ns, uint64_t, DURATION)                             \
	X(ALLOCATIONS, total_allocations, size_t, COUNT)                           \
	X(FREES, total_frees, size_t, COUNT)                                       \
	X(SEGMENT_ALLOCATIONS, total_segment_allocations, size_t, COUNT)           \
	X(SEGMENT_FREES, total_segment_frees, size_t, COUNT)                       \
	X(ENQUEUE_BEGINS, total_enqueue_begins, size_t, COUNT)                     \
	X(ENQUEUE_ENDS, total_enqueue_ends, size_t, COUNT)                         \
	X(HOST_SYNCS, total_host_syncs, size_t, COUNT)                             \
	X(WAITS, total_waits, size_t, COUNT)                                       \
	X(NOTIFICATIONS, total_notifications, size_t, COUNT)                       \
	X(REQUEST_PAIRING, request_pairing, struct tt_allocation_pairing, PAIRING) \
	X(SEGMENT_PAIRING, segment_pairing, struct tt_allocation_pairing, PAIRING) \
	X(BALANCED, alloc_free_balanced, bool, VERDICT)                            \
	X(SEGMENT_BALANCED, segment_alloc_free_balanced, bool, VERDICT)

struct tt_profile_summary {
#define TT_MEMBER(constant, name, type, kind) type name;
	TT_SUMMARY_FIELDS(TT_MEMBER)
#undef TT_MEMBER
};

enum tt_field {
#define TT_CONSTANT(constant, name, type, kind) TT_FIELD_##constant,
	TT_SUMMARY_FIELDS(TT_CONSTANT)
#undef TT_CONSTANT
	TT_FIELD_COUNT
};

/* How far a field can be trusted, best first. */
enum tt_status {
	TT_EXACT,
	TT_INFERRED,
	TT_PARTIAL,
	TT_UNAVAILABLE,
};

/* The version of the library that is loaded, such as "0.1.0". */
const char *tt_version(void);

/* The names that report.json uses; NULL for a value that this library does not know. */
const char *tt_field_name(enum tt_field field);
const char *tt_status_name(enum tt_status status);

/* The results of a session or of a saved trace. It does not depend on either staying open. */
struct tt_report;

/* Reads a trace file. Needs no privileges. */
int tt_report_load(const char *path, struct tt_report **report, struct tt_error *error);

/* @size is sizeof(*summary). Fields that this library does not know are set to zero. */
void tt_report_summary(const struct tt_report *report, struct tt_profile_summary *summary,
		       size_t size);

/*
 * Ask this before believing a number: an unavailable field reads 0. Unless @reason is NULL, it gets
 * the explanation, which may be empty and lives as long as the report.
 */
enum tt_status tt_report_coverage(const struct tt_report *report, enum tt_field field,
				  const char **reason);

/* Whether a launched command has ended. If so, @signal gets what killed it, or else 0. */
bool tt_report_command(const struct tt_report *report, int *exit_status, int *signal);

enum tt_format {
	TT_FORMAT_SUMMARY, /* the summary as text, with the reason for each inexact field */
	TT_FORMAT_TEXT,	   /* all that `tensortap record` prints */
	TT_FORMAT_JSON,	   /* report.json */
	TT_FORMAT_HTML,	   /* one page for a browser, which needs no network */
	TT_FORMAT_PPROF,   /* the sampled stacks, for pprof; binary, so only for a stream */
};

/* Text is coloured on a terminal. Errors in writing stay in @stream, for ferror() and fflush(). */
int tt_report_write(const struct tt_report *report, enum tt_format format, FILE *stream,
		    struct tt_error *error);

/* The same as a string, for the caller to free(). */
int tt_report_format(const struct tt_report *report, enum tt_format format, char **text,
		     struct tt_error *error);

/* Accepts NULL in *@report, and leaves NULL there. */
void tt_report_free(struct tt_report **report);

/*
 * Targets, and any number of captures of them. Needs root. In the caller's process, a session
 *  - runs threads of its own, which block all signals. Between calls one of them reads the events
 *    and follows the targets, so the caller is free to do anything, also during a capture;
 *  - forks short-lived children and reaps them by pid, so SIGCHLD arrives. A launched command is a
 *    child too: its exit status is lost, and a call fails, if the caller reaps it with wait(-1);
 *  - holds a few descriptors for each CPU, and for each probed file of each target;
 *  - changes no signal handler and no limit, unless TT_SESSION_PREPARE_PROCESS asks for it.
 */
struct tt_session;

enum tt_ops {
	TT_OPS_COMPUTE, /* all but those that only touch metadata */
	TT_OPS_NONE,
	TT_OPS_ALL,
};

enum tt_session_flag {
	/* Leave the targets' children alone. */
	TT_SESSION_NO_CHILDREN = 1 << 0,
	/* The launched command's stdout is the caller's stderr. */
	TT_SESSION_STDOUT_TO_STDERR = 1 << 1,
	/*
	 * Raise the soft limit on descriptors to the hard one, set SIGCHLD to its default, and set
	 * oom_score_adj to 1000, all for good. A launched command starts with what they were.
	 */
	TT_SESSION_PREPARE_PROCESS = 1 << 2,
	/* Record the stacks of allocations, frees and syncs. */
	TT_SESSION_STACKS = 1 << 3,
	/* Take no samples, and no totals of threads. */
	TT_SESSION_NO_SAMPLING = 1 << 4,
	/* Place no probe. The summary is then unavailable. */
	TT_SESSION_SAMPLE_ONLY = 1 << 5,
	/* Pair malloc and its kin with free, and find the sites of mappings. */
	TT_SESSION_HEAP = 1 << 6,
	/* Read the types and sizes of the inputs of ops. */
	TT_SESSION_SHAPES = 1 << 7,
};

/* What ends the capture of a flight recorder. */
enum tt_trigger {
	TT_TRIGGER_OOM = 1 << 0, /* a failed allocation, or a target killed by SIGKILL */
	TT_TRIGGER_EXIT = 1 << 1,
	TT_TRIGGER_DOUBLE_FREE = 1 << 2,
	TT_TRIGGER_STALL = 1 << 3, /* an active target falls silent, or stays in one wait */
};

#define TT_LEAST_LAST_SIZE 65536
#define TT_LEAST_OVERHEAD 0.001
#define TT_MOST_SAMPLE_RATE 1000

/*
 * Start from all zeros, and set @size: that lets later versions add fields at the end. What the
 * fields point to is needed only during tt_session_open(), except for @context and @trace_fd.
 */
struct tt_session_options {
	size_t size; /* sizeof(struct tt_session_options) */

	/* The targets: running processes by pid, name or cgroup, or else a command to launch. */
	const pid_t *pids;
	size_t pid_count;
	const char *const *names;
	size_t name_count;
	const char *cgroup;
	const char *const *command; /* ends in NULL; under sudo, runs as the user who ran sudo */

	const char *const *packs; /* files, to add to the built-in packs */
	size_t pack_count;
	enum tt_ops ops;
	int trace_fd;	  /* the trace is written to it as the session goes; 0 for none */
	size_t ring_size; /* of the event buffer, at most 2 GiB; 0 for the default */
	uint64_t flags;	  /* of enum tt_session_flag */

	/*
	 * Told of what a user should know at once. It may run on a thread of the session, and must
	 * not call into that session. The message may hold any bytes that a target chose.
	 */
	void (*warn)(void *context, const char *message);
	void *context;

	/* A flight recorder: there is one capture, and reports and the trace hold only its end. */
	uint64_t last_ns;  /* how much of it; 0 for no recorder */
	size_t last_size;  /* the memory for that, at least TT_LEAST_LAST_SIZE; 0 for 64 MiB */
	uint64_t triggers; /* of enum tt_trigger */
	uint64_t stall_ns; /* with TT_TRIGGER_STALL; less than last_ns */

	/*
	 * The share of a process's time that tracing may take, such as 0.02; 0 for no limit.
	 * Samples come first, and probes get the rest: ops are shed to hold it, and then all probes
	 * come out at times. Not with last_ns.
	 */
	double max_overhead;

	uint64_t sample_rate; /* of each thread's stack, in hertz; 0 for 99 */
};

/*
 * Finds the targets, and places no probe yet. A command is launched by the first
 * tt_session_begin() or tt_session_wait(). Fails with -EBADMSG if a pack is malformed or
 * unreadable, and with -E2BIG if an option is set that this library does not know.
 */
int tt_session_open(const struct tt_session_options *options, struct tt_session **session,
		    struct tt_error *error);

/* Places the probes. Events count from its return on. -EALREADY if a capture is open. */
int tt_session_begin(struct tt_session *session, struct tt_error *error);

#define TT_FOREVER UINT64_MAX

enum tt_wait_result {
	TT_WAIT_DEADLINE,
	TT_WAIT_WOKEN,
	TT_WAIT_TARGETS_GONE,
	TT_WAIT_TRIGGERED, /* the probes are gone already; tt_session_end() is still due */
};

/*
 * Sleeps for @timeout_ns, until @wake_fd is readable (-1 for none), or until no target is left, and
 * returns which. A signal does not end it; a signalfd as @wake_fd does. Calling it is optional.
 */
int tt_session_wait(struct tt_session *session, uint64_t timeout_ns, int wake_fd,
		    struct tt_error *error);

/* Names this moment in the report, with 1 to 255 bytes. -ENOSPC after 10,000 marks. */
int tt_session_mark(struct tt_session *session, const char *name, struct tt_error *error);

/*
 * Ends the capture, and takes all probes out, even if it fails. It also returns a failure that has
 * cut the capture short, unless tt_session_wait() has. -EALREADY if no capture is open.
 */
int tt_session_end(struct tt_session *session, struct tt_error *error);

/* The sum of all captures; of one that is still open, what has happened so far. */
int tt_session_report(struct tt_session *session, struct tt_report **report,
		      struct tt_error *error);

/* One line on what is traced, such as "python3 (pid 7) with pytorch, 6240 probes". */
void tt_session_describe(struct tt_session *session, char *text, size_t size);

/* False once no target is left and none can come, or the session is finished. */
bool tt_session_has_targets(struct tt_session *session);

/* The launched command's pid while it runs, else 0. */
pid_t tt_session_command_pid(struct tt_session *session);

/* Between captures: gives the launched command @timeout_ns to exit, for the report's sake. */
int tt_session_await_command(struct tt_session *session, uint64_t timeout_ns,
			     struct tt_error *error);

/*
 * Ends an open capture, stops following the targets, and completes the trace: this call tells
 * whether all of it was written. From then on tt_session_report() gives what the trace gives.
 */
int tt_session_finish(struct tt_session *session, struct tt_error *error);

/*
 * Finishes the session if need be. A launched command is left running, as the caller's child.
 * Accepts NULL in *@session, and leaves NULL there.
 */
void tt_session_close(struct tt_session **session);

#ifdef __cplusplus
}
#endif

#endif
