/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * tensortap top: a live view of a capture. The session's own thread reads the events, so a terminal
 * that is slow, or stopped with Ctrl-S, neither loses any nor lets a budget slip.
 */
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "cli/commands/commands.h"
#include "cli/options/tracing.h"
#include "cli/terminal/messages.h"
#include "cli/terminal/signals.h"
#include "cli/top/dashboard.h"
#include "cli/top/screen.h"
#include "library/session.h"

#define INTERVAL TT_SECOND
#define KEEPING (3 * INTERVAL / 2) /* so that every other report is kept */
#define CONTROL_L '\f'

struct top {
	struct tt_trace_options targets;
	struct tt_warnings warnings;
	struct tt_command_output output;
	struct tt_dashboard board;
	struct tt_session *session;
	int stop_fd, terminal_fd;

	/* The rates are from the first to the second, which is NULL until there are any. */
	struct tt_report *before, *after;
	struct tt_report *older, *oldest; /* what samples are counted from, some seconds back */
	struct tt_report *final;
	uint64_t began_at, due_at; /* the latter is 0 once the targets are gone */
	bool quitting, command_failed;
};

static const char help[] =
	"Shows what running processes, or a command, are doing now: where their time goes, steps "
	"and tokens, the top layers and ops, hot spots, memory, and what the tracing costs, each "
	"second. Needs root and a terminal.\v"
	"Examples:\n"
	"  sudo tensortap top -p 1234\n"
	"  sudo tensortap top -n server.py --max-overhead 2%\n"
	"  sudo tensortap top --stacks -- python3 model.py\n"
	"\n"
	"Keys:\n"
	"  q  quit                      1 to 9, Tab, Left, Right  change the view\n"
	"  s  sort by the next column   Up, Down, PgUp, PgDn      scroll";

static const struct argp argp = { .args_doc = TT_TARGETS_USAGE, .doc = help };

static void clear_figures(struct top *top)
{
	top->board.latest = top->board.tables.report = NULL;
	tt_rates_clear(&top->board.tables.rates);
	tt_report_free(&top->before);
	tt_report_free(&top->after);
	tt_report_free(&top->older);
	tt_report_free(&top->oldest);
	tt_report_free(&top->final);
}

/* Without the figures that there are: they would pass for a sign that the probes are in. */
static void draw_attaching(const struct tt_dashboard *board)
{
	struct tt_dashboard blank = {
		.warnings = board->warnings,
		.output = board->output,
		.subject = "attaching...",
		.elapsed_ns = board->elapsed_ns,
		.view = board->view,
	};

	tt_dashboard_draw(&blank);
}

static int begin(struct top *top, struct tt_error *error)
{
	int result;

	clear_figures(top);
	result = tt_session_begin(top->session, error);
	tt_session_expect_end(top->session, 0, top->stop_fd);
	result = result ?: tt_session_report(top->session, &top->before, error);
	tt_session_describe(top->session, top->board.subject, sizeof(top->board.subject));
	top->due_at = tt_now() + INTERVAL;
	return result;
}

static void retire(struct top *top, struct tt_report **report)
{
	if (*report && (!top->older || (*report)->taken_ns > top->older->taken_ns + KEEPING)) {
		tt_report_free(&top->oldest);
		top->oldest = top->older;
		top->older = TT_TAKE(*report);
	}
	tt_report_free(report);
}

/* While a budget pauses the capture, the interval stretches back to what was last seen. */
static int advance(struct top *top, struct tt_report *report, struct tt_error *error)
{
	const struct tt_report *earlier;

	if (top->after && tt_rates_saw_any(top->after, report)) {
		retire(top, &top->before);
		top->before = TT_TAKE(top->after);
	}
	retire(top, &top->after);
	top->board.latest = top->board.tables.report = top->after = report;
	top->board.elapsed_ns = report->taken_ns - top->began_at;
	earlier = top->oldest ?: top->older ?: top->before;
	if (tt_rates_make(&top->board.tables.rates, top->before, top->after) ||
	    tt_rates_add_samples(&top->board.tables.rates, earlier, top->after) ||
	    tt_rates_add_memory(&top->board.tables.rates, earlier, top->after))
		return tt_out_of_memory(error);
	return 0;
}

static void describe_ending(struct top *top, const struct tt_report *report)
{
	char how[64] = "The last target has exited";
	int status = 0, signal = 0;

	if (tt_report_command(report, &status, &signal))
		snprintf(how, sizeof(how), "The command %s %d",
			 signal ? "was killed by signal" : "has exited with status",
			 signal ?: status);
	top->command_failed = status || signal;
	snprintf(top->board.ending, sizeof(top->board.ending), "%s. These are the last figures.",
		 how);
}

/*
 * The rates of the interval in which the last target went are shown only for want of a whole one.
 * Its findings always are, since they may be why it went.
 */
static int end(struct top *top, struct tt_error *error)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	int result = tt_session_finish(top->session, error)
			     ?: tt_session_report(top->session, &report, error);

	top->due_at = 0;
	if (result)
		return result;
	describe_ending(top, report);
	if (!top->after)
		return advance(top, TT_TAKE(report), error);
	top->board.latest = top->final = TT_TAKE(report);
	return 0;
}

static int update_figures(struct top *top, struct tt_error *error)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	char subject[sizeof(top->board.subject)];
	int result;

	/* This also brings the clock of a budget up to date. */
	if (!tt_session_has_targets(top->session))
		return end(top, error);
	result = tt_session_report(top->session, &report, error);
	if (result)
		return result;
	tt_session_describe(top->session, subject, sizeof(subject));
	if (!tt_session_has_targets(top->session))
		return end(top, error);
	memcpy(top->board.subject, subject, sizeof(subject));
	top->due_at = TT_MAX(top->due_at, tt_now() - INTERVAL / 2) + INTERVAL;
	return advance(top, TT_TAKE(report), error);
}

/* While we are stopped, nobody reads the events or holds the budget: the probes come out. */
static int suspend(struct top *top, struct tt_error *error)
{
	int result = top->due_at ? tt_session_end(top->session, error) : 0;

	if (result)
		return result;
	tt_screen_leave();
	tt_signals_suspend();
	top->quitting = tt_signals_stop_asked(top->stop_fd);
	if (top->quitting || !top->due_at)
		return 0;
	/* In the background, this stops us again. */
	draw_attaching(&top->board);
	return tt_session_has_targets(top->session) ? begin(top, error) : end(top, error);
}

static int handle_signal(struct top *top, struct tt_error *error)
{
	int number = tt_signals_take(top->terminal_fd);

	top->quitting |= number == SIGQUIT;
	tt_screen_invalidate();
	return number == SIGTSTP && !top->quitting ? suspend(top, error) : 0;
}

static void handle_keys(struct top *top)
{
	int key;

	while (!top->quitting && (key = getch()) != ERR) {
		top->quitting = key == 'q' || key == 'Q';
		if (key == CONTROL_L)
			tt_screen_invalidate();
		tt_dashboard_press(&top->board, key);
	}
}

static int draw_and_wait(struct top *top, struct tt_error *error)
{
	struct pollfd events[] = {
		{ .fd = top->stop_fd, .events = POLLIN },
		{ .fd = STDIN_FILENO, .events = POLLIN },
		{ .fd = top->terminal_fd, .events = POLLIN },
	};
	uint64_t now;

	tt_dashboard_draw(&top->board);
	now = tt_now();
	poll(events, TT_ARRAY_SIZE(events),
	     top->due_at ? (int)((top->due_at - TT_MIN(now, top->due_at)) / TT_MILLISECOND) + 1
			 : -1);
	/* Under nohup, a hang-up sends no signal. */
	top->quitting = events[0].revents || events[1].revents & ~POLLIN;
	if (events[1].revents)
		handle_keys(top);
	if (events[2].revents)
		return handle_signal(top, error);
	return top->due_at && tt_now() >= top->due_at ? update_figures(top, error) : 0;
}

/* Returns an exit status, and leaves it to the caller to say @error once the terminal is free. */
static int run(struct top *top, struct tt_error *error)
{
	struct tt_session_options *options = &top->targets.session;
	int result;

	top->stop_fd = tt_signals_watch_stop(error);
	top->terminal_fd = tt_signals_watch_terminal(error);
	if (top->stop_fd < 0 || top->terminal_fd < 0 || tt_screen_open(error))
		return TT_EXIT_FAILED;
	options->warn = tt_warnings_add;
	options->context = &top->warnings;
	result = options->command ? tt_command_output_open_session(&top->output, options,
								   &top->session, error)
				  : tt_session_open(options, &top->session, error);
	if (result)
		return result == -EBADMSG ? TT_EXIT_USAGE : TT_EXIT_FAILED;
	draw_attaching(&top->board);
	if (tt_signals_stop_asked(top->stop_fd))
		return TT_EXIT_DONE;
	result = begin(top, error);
	top->began_at = tt_now();
	if (!result && !isatty(STDERR_FILENO))
		tt_say("tracing %s", top->board.subject);
	while (!result && !top->quitting)
		result = draw_and_wait(top, error);
	return result ? TT_EXIT_FAILED : TT_EXIT_DONE;
}

/* Returns the pid of a command that is left running, or 0. */
static pid_t detach(struct top *top)
{
	pid_t command;

	if (!top->session)
		return 0;
	tt_session_end(top->session, NULL);
	if (tt_signals_stop_asked(top->stop_fd))
		tt_session_await_command(top->session, TT_COMMAND_GRACE, NULL);
	command = tt_session_command_pid(top->session);
	tt_session_close(&top->session);
	return command;
}

int tt_top_main(int argc, char **argv)
{
	struct top top = {
		.warnings.lock = PTHREAD_MUTEX_INITIALIZER,
		.output.fd = -1,
		.board = { .warnings = &top.warnings, .output = &top.output },
	};
	struct tt_error error;
	pid_t command;
	int status;

	tt_options_parse(argc, argv, ARGP_IN_ORDER, &argp, NULL, &tt_trace_argp, &top.targets);
	status = run(&top, &error);
	tt_screen_close();
	command = detach(&top);
	tt_warnings_close(&top.warnings);
	tt_command_output_close(&top.output, command);
	tt_say_left_running(command);
	clear_figures(&top);
	tt_close(&top.stop_fd);
	tt_close(&top.terminal_fd);
	tt_trace_options_clear(&top.targets);
	if (status)
		return tt_complain(status, &error);
	return top.command_failed ? TT_EXIT_COMMAND_FAILED : TT_EXIT_DONE;
}
