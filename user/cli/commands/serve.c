/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* tensortap serve: one capture without end, whose figures Prometheus scrapes. */
#include <sys/epoll.h>

#include "base/clock.h"
#include "cli/commands/commands.h"
#include "cli/options/tracing.h"
#include "cli/serve/exporter.h"
#include "cli/serve/listener.h"
#include "cli/terminal/messages.h"
#include "cli/terminal/signals.h"
#include "library/session.h"

#define DEFAULT_ADDRESS "127.0.0.1:10464"
#define DEFAULT_OVERHEAD 0.01

/* How often it is asked whether the session needs a restart, if nobody scrapes. */
#define CHECK_PERIOD (60 * TT_SECOND)

enum {
	KEY_LISTEN = TT_FIRST_LONG_KEY,
	KEY_DISCOVER,
	KEY_STACKS,
};

struct server {
	struct tt_trace_options targets;
	struct tt_address address;

	struct tt_session *session;
	struct tt_exporter *exporter;
	int stop_fd;
	int wake_fd; /* an epoll descriptor, for a stop or a scrape */
};

static const char help[] =
	"Traces processes without end, and serves their figures to Prometheus at /metrics. "
	"--max-overhead is 1% unless it is given. Ends at Ctrl-C or SIGTERM, or when the last "
	"target exits. Needs root.\v"
	"Examples:\n"
	"  sudo tensortap serve --discover\n"
	"  sudo tensortap serve --cgroup system.slice/model.service --max-overhead 2%\n"
	"  sudo tensortap serve --listen '[::1]:9000' --max-overhead none -p 1234\n"
	"  curl " DEFAULT_ADDRESS "/metrics\n"
	"\n"
	"Sampling goes on all the time. The counters of probes count only while the budget lets "
	"those stay in: for a rate, divide by that of tensortap_seen_seconds_total.\n"
	"\n"
	"The exit status is as for record.";

static const struct argp_option options[] = {
	{ .doc = "Serving:", .group = TT_GROUP_OWN },
	{ "listen", KEY_LISTEN, "ADDRESS:PORT", 0,
	  "The default is " DEFAULT_ADDRESS "; port 0 takes any that is free", 0 },
	{ "discover", KEY_DISCOVER, NULL, 0,
	  "Trace every process that has a known runtime, now or later", 0 },
	{ "stacks", KEY_STACKS, NULL, OPTION_HIDDEN, NULL, 0 },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct server *server = state->input;
	struct tt_error error;

	switch (key) {
	case KEY_LISTEN:
		if (tt_address_parse(argument, &server->address, &error))
			argp_error(state, "--listen: %s", error.message);
		return 0;
	case KEY_DISCOVER:
		server->targets.discover = true;
		return 0;
	case KEY_STACKS:
		argp_error(state, "--stacks: no metric has a stack; use tensortap record");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.args_doc = "--discover\n" TT_TARGETS_USAGE,
	.doc = help,
};

static int begin_tracing(struct server *server, struct tt_error *error)
{
	struct tt_session_extras extras = {
		.catalog = &server->targets.probes.catalog,
		.discover = server->targets.discover,
		.metrics = true,
	};
	int result =
		tt_session_open_with(&server->targets.session, &extras, &server->session, error)
			?: tt_session_begin(server->session, error);

	if (!result)
		tt_session_expect_end(server->session, 0, server->stop_fd);
	return result;
}

static int watch(struct server *server, int fd, struct tt_error *error)
{
	if (epoll_ctl(server->wake_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = EPOLLIN }))
		return tt_fail(error, -errno, "cannot wait for scrapes: %m");
	return 0;
}

/* The port comes first: if that is taken, no target should have been touched. */
static int start(struct server *server, struct tt_error *error)
{
	int listener, result;

	server->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	server->stop_fd = tt_signals_watch_stop(error);
	if (server->stop_fd < 0)
		return server->stop_fd;
	listener = tt_listen(&server->address, error);
	if (listener < 0)
		return listener;
	result = tt_exporter_start(listener, &server->exporter, error);
	result = result ?: watch(server, server->stop_fd, error);
	result = result ?: watch(server, tt_exporter_fd(server->exporter), error);
	return result ?: begin_tracing(server, error);
}

static void announce(const struct server *server)
{
	char subject[512];

	if (!tt_address_is_loopback(&server->address))
		tt_say("warning: whoever can reach this address can read the metrics, with the "
		       "names of processes and ops");
	tt_say("serving http://%s/metrics", tt_address_format(&server->address).text);
	tt_session_describe(server->session, subject, sizeof(subject));
	tt_say("tracing %s", subject);
}

static int answer(struct server *server, struct tt_error *error)
{
	tt_cleanup(tt_metrics_snapshot_clear) struct tt_metrics_snapshot snapshot = { 0 };
	int result = tt_session_snapshot(server->session, &snapshot, error);

	if (!result)
		tt_exporter_answer(server->exporter, &snapshot);
	return result;
}

/* Only targets that are found again can be taken into a new session. */
static int restart_if_needed(struct server *server, struct tt_error *error)
{
	const struct tt_session_options *targets = &server->targets.session;

	if (targets->pid_count || targets->name_count || targets->command ||
	    !tt_session_needs_restart(server->session))
		return 0;
	tt_say("starting afresh, to forget the files of processes that are gone");
	tt_session_close(&server->session);
	return begin_tracing(server, error);
}

static int serve(struct server *server, struct tt_error *error)
{
	for (;;) {
		int result = tt_session_wait(server->session, CHECK_PERIOD, server->wake_fd, error);

		if (result == TT_WAIT_TARGETS_GONE && !server->targets.session.command)
			tt_say("the last target has exited");
		if (result < 0 || result == TT_WAIT_TARGETS_GONE ||
		    tt_signals_stop_asked(server->stop_fd))
			return TT_MIN(result, 0);
		result = result == TT_WAIT_WOKEN ? answer(server, error) : 0;
		result = result ?: restart_if_needed(server, error);
		if (result)
			return result;
	}
}

static int finish(struct server *server)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	struct tt_error error;
	int status, signal;

	tt_exporter_stop(&server->exporter);
	if (tt_session_end(server->session, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	/* The signal may have been for the command too. */
	if (!server->targets.session.command || tt_signals_stop_asked(server->stop_fd))
		return TT_EXIT_DONE;
	if (tt_session_report(server->session, &report, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	if (!tt_report_command(report, &status, &signal) || (!status && !signal))
		return TT_EXIT_DONE;
	tt_say("the command has ended with %s %d", signal ? "signal" : "status", signal ?: status);
	return TT_EXIT_COMMAND_FAILED;
}

static void close_server(struct server *server)
{
	if (server->session)
		tt_say_left_running(tt_session_command_pid(server->session));
	tt_exporter_stop(&server->exporter);
	tt_session_close(&server->session);
	tt_trace_options_clear(&server->targets);
	tt_close(&server->stop_fd);
	tt_close(&server->wake_fd);
}

int tt_serve_main(int argc, char **argv)
{
	tt_cleanup(close_server) struct server server = {
		.targets = { .session.max_overhead = DEFAULT_OVERHEAD, .can_discover = true },
		.stop_fd = -1,
		.wake_fd = -1,
	};
	struct tt_error error;
	int status;

	if (tt_address_parse(DEFAULT_ADDRESS, &server.address, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	tt_options_parse(argc, argv, ARGP_IN_ORDER, &argp, &server, &tt_stackless_argp,
			 &server.targets);
	status = tt_probe_options_load(&server.targets.probes);
	if (status)
		return status;
	if (start(&server, &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	announce(&server);
	return serve(&server, &error) ? tt_complain(TT_EXIT_FAILED, &error) : finish(&server);
}
