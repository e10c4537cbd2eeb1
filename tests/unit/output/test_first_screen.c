/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/ops/collectives.h"
#include "model/ops/compilations.h"
#include "model/ops/labels.h"
#include "model/ops/layers.h"
#include "output/text/report.h"
#include "sample.h"

#define PERIOD (10 * TT_MILLISECOND)
#define WINDOW (10 * TT_SECOND)
#define ADD(vector, ...) \
	cr_assert_eq(tt_vector_push(vector, (__typeof__(*(vector)->items)){ __VA_ARGS__ }), 0)
#define STACK(frames) ((struct tt_stack){ frames, TT_ARRAY_SIZE(frames) })
#define PYTHON(name, number)                                                                \
	{                                                                                   \
		.function = name, .file = "/app/server.py", .line = number, .python = true, \
		.own = true                                                                 \
	}
#define NATIVE(name, module)                     \
	{                                        \
		.function = name, .file = module \
	}

static const struct tt_frame in_op[] = { NATIVE("sgemm", "libblas.so"), PYTHON("handle", 12) };
static const struct tt_frame parsing[] = { NATIVE("scan", "_json.so"), PYTHON("parse", 30) };
static const struct tt_frame copying[] = { NATIVE("memcpy", "libc.so.6"), PYTHON("parse", 30) };
static const struct tt_frame waiting[] = { NATIVE("read", "libc.so.6"), PYTHON("listen", 44) };
static const struct tt_frame barrier[] = { NATIVE("barrier", "libpool.so") };

static struct tt_report *report;
static char *text, *screen;

/* A width of 0 is a pipe's. @screen gets all that stands before the summary. */
static void render(size_t width)
{
	size_t size, lines = 0;
	struct tt_page page = { .terminal_width = width };
	const char *summary;

	tt_free(&text);
	tt_free(&screen);
	page.stream = open_memstream(&text, &size);
	tt_report_write_text(&page, report);
	fclose(page.stream);
	cr_assert_not(page.out_of_memory);
	expect_tidy(text);
	summary = strstr(text, "\n\nSummary");
	cr_assert_not_null(summary);
	screen = strndup(text, summary + 1 - text);
	for (const char *line = screen; *line; line = strchr(line, '\n') + 1, lines++) {
		tt_autofree char *copy = strndup(line, strcspn(line, "\n"));

		cr_expect_leq(tt_text_width(copy), width ?: 80, "too wide: %s", copy);
	}
	cr_expect_leq(lines, 25, "%s", screen);
}

static size_t count_of(const char *whole, const char *part)
{
	size_t count = 0;

	for (; (whole = strstr(whole, part)); whole++)
		count++;
	return count;
}

static void release(void)
{
	tt_report_free(&report);
	tt_free(&text);
	tt_free(&screen);
}

static void begin_profile(void)
{
	report = calloc(1, sizeof(*report));
	report->sampling = (struct tt_sampling_row){ .period_ns = PERIOD, .span_ns = WINDOW };
	ADD(&report->captures, 0, WINDOW);
	ADD(&report->processes, .pid = 7, .name = "server");
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		report->coverage[field] =
			(struct tt_coverage){ TT_UNAVAILABLE, "nothing is probed" };
}

static void begin_thread(uint32_t pid, uint32_t tid, const char *name)
{
	ADD(&report->time, .pid = pid, .tid = tid, .name = name, .threads = 1);
}

/* The latest thread spends @percent of the window. */
static void spend(unsigned int percent, enum tt_time_state state, enum tt_use use,
		  struct tt_stack stack)
{
	struct tt_time_row *thread = tt_vector_last(&report->time);
	uint64_t ns = WINDOW / 100 * percent;
	bool idle = state == TT_STATE_BLOCKED && use == TT_USE_IDLE;

	thread->ns[state] += ns;
	thread->idle_ns += idle ? ns : 0;
	thread->use_ns[use] += state == TT_STATE_RUNNING ? ns : 0;
	report->sampling.samples += ns / PERIOD;
	ADD(&report->hotspots, .pid = thread->pid, .state = state, .use = use, .ns = ns,
	    .op = use == TT_USE_OP ? "matmul" : "", .stack = stack, .idle = idle, .grain = PERIOD,
	    .variance = (double)ns * PERIOD * (100 - percent) / 100);
}

static void add_idle_threads(uint32_t count)
{
	for (uint32_t index = 0; index < count; index++) {
		begin_thread(7, 1000 + index, "listener");
		spend(100, TT_STATE_BLOCKED, TT_USE_IDLE, STACK(waiting));
	}
}

TestSuite(first_screen, .fini = release);

Test(first_screen, a_program_without_probes_reads_as_a_profile)
{
	begin_profile();
	begin_thread(7, 7, "server");
	spend(45, TT_STATE_RUNNING, TT_USE_OTHER, STACK(parsing));
	spend(15, TT_STATE_RUNNING, TT_USE_OTHER, STACK(copying));
	spend(20, TT_STATE_RUNNING, TT_USE_OTHER, STACK(in_op));
	spend(20, TT_STATE_RUNNABLE, TT_USE_OTHER, STACK(in_op));
	add_idle_threads(500);
	render(0);
	expect_line(screen, "^Time +501 threads, ~1h 23m idle. Of the other 10.0 s:$");
	expect_line(screen, "^ +80% running, 20% waiting for a CPU$");
	expect_line(screen, "^  server.py:30 \\(parse\\) +scan +running +~75% \\+-[4-6]$");
	cr_expect_null(strstr(screen, "listen"), "%s", screen);
	cr_expect_eq(count_of(text, "n/a"), 1);
	cr_expect_eq(count_of(text, "nothing is probed"), 1);
	expect_line(text, "^  500 idle threads: listener$");
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		expect_line(text, tt_fields[field].name);
}

/* 1,000 samples of which 950 are at one line: a binomial share, with an error of 1.5 points. */
Test(first_screen, a_site_with_many_stacks_has_the_error_of_one_share)
{
	begin_profile();
	begin_thread(7, 7, "server");
	for (int stack = 0; stack < 19; stack++)
		spend(5, TT_STATE_RUNNING, TT_USE_OP, STACK(in_op));
	spend(5, TT_STATE_RUNNING, TT_USE_OTHER, STACK(parsing));
	render(0);
	expect_line(screen, "^Running .*~95% ops, ~5% other code \\(\\+-2\\)$");
	expect_line(screen, "^  server.py:12 \\(handle\\) +matmul +running +~95% \\+-2$");
}

/* 300 samples of the 400 asleep: 17 of them is the error by chance, and 2 more by skew. */
Test(first_screen, states_that_are_estimates_are_marked)
{
	begin_profile();
	begin_thread(7, 7, "server");
	spend(40, TT_STATE_RUNNING, TT_USE_OTHER, STACK(parsing));
	spend(30, TT_STATE_SYNC, TT_USE_OTHER, STACK(in_op));
	spend(20, TT_STATE_GIL, TT_USE_OTHER, STACK(parsing));
	spend(10, TT_STATE_BLOCKED, TT_USE_OTHER, STACK(waiting));
	render(0);
	expect_line(screen, " 40% running, ~30% \\+-2 waiting in a sync,");
	expect_line(screen, " 20% waiting for the GIL");
	report->domains[TT_DOMAIN_TIME] = (struct tt_coverage){ TT_INFERRED, "unseen" };
	render(0);
	expect_line(screen, " ~20% waiting for the GIL");
	expect_line(text, " 40[.0]*% +~20[.0]*% +~30[.0]*% +10[.0]*%$");
}

static void add_model(const char *name)
{
	const uint64_t ms = TT_MILLISECOND;

	begin_profile();
	begin_thread(7, 7, "server");
	spend(100, TT_STATE_RUNNING, TT_USE_OP, STACK(in_op));
	ADD(&report->sampled_ops, .name = "matmul", .self_ns = WINDOW);
	ADD(&report->phases, { 7, "pytorch", name, TT_PHASE_DECODE }, .count = 90,
	    .p50_ns = 50 * ms, .p99_ns = 80 * ms, .tokens = 90);
	ADD(&report->phases, { 7, "pytorch", name, TT_PHASE_PREFILL }, .count = 3, .tokens = 300);
	ADD(&report->tokens, 7, "pytorch", 300, 90, 0, WINDOW, 30, 9);
	ADD(&report->layers, name, .self_ns = 750 * ms);
	ADD(&report->layers, "Linear", .self_ns = 249 * ms);
	ADD(&report->layers, "Dropout", .self_ns = ms);
	ADD(&report->labels, name, .count = 3, .timed = 3, .p50_ns = 2 * TT_SECOND);
	ADD(&report->compilations, 7, name, .count = 2, .total_ns = TT_SECOND);
	ADD(&report->ranks, 7, "0", { 1, 2 }, .awaited_ns = TT_SECOND);
	report->domains[TT_DOMAIN_TOKENS] = (struct tt_coverage){ TT_INFERRED, "by their number" };
}

Test(first_screen, a_language_model_comes_before_its_threads_and_ops)
{
	add_model("Llama");
	report->domains[TT_DOMAIN_LABELS] = (struct tt_coverage){ TT_PARTIAL, "paused" };
	render(0);
	expect_line(screen, "^Steps +Llama decode: 90 times, p50 50.0 ms, p99 80.0 ms; prefill: 3\n"
			    "Tokens +9.00/s decode, 30.0/s prefill, by wall time\n"
			    "Ranks +the others waited 1.00 s for rank 1 of 2 \\(pid 7\\)\n"
			    "Layers +self time: 75% Llama, 25% Linear\n"
			    "Compiling 1.00 s, 2 compilations, for Llama\n"
			    "Labels +\\(partial\\) Llama: 3 times, p50 2.00 s\n"
			    "Time ");
	expect_line(screen, "^  matmul ");
}

Test(first_screen, a_model_with_long_names_and_many_findings_fits)
{
	static char name[1024];

	while (strlen(name) < 1000)
		tt_text_append(name, "\x1b[2J\xff\u4e16\n");
	add_model(name);
	for (int index = 0; index < 8; index++)
		ADD(&report->findings, .kind = "stall", .pid = 7 + index, .message = name + index,
		    .advice = name, .stack = STACK(parsing));
	for (size_t width = 60; width <= 100; width += 10) {
		render(width);
		expect_line(screen, "^Tokens ");
		cr_expect_null(strpbrk(text, "\x1b\xff"));
	}
}

Test(first_screen, an_idle_server_shows_where_it_waits)
{
	begin_profile();
	add_idle_threads(3);
	render(0);
	expect_line(screen, "^Time +idle: 3 threads");
	expect_line(screen, "^  server.py:44 \\(listen\\) +read +idle +~100% ");
}

Test(first_screen, a_thread_that_hangs_is_not_called_idle)
{
	begin_profile();
	add_idle_threads(1);
	begin_thread(7, 8, "worker");
	spend(100, TT_STATE_BLOCKED, TT_USE_IDLE, STACK(parsing));
	ADD(&report->findings, .kind = "hung_thread", .pid = 7, .message = "it hangs",
	    .advice = "look", .stack = STACK(parsing));
	render(0);
	expect_line(screen, "^Time +asleep: 2 threads");
	expect_line(screen, "^  server.py:30 \\(parse\\) +scan +hung$");
	expect_line(screen, "^  server.py:44 \\(listen\\) +read +asleep ");
	expect_line(text, "^  2 sleeping threads: listener, worker$");
}

Test(first_screen, workers_that_are_alike_share_their_rows)
{
	begin_profile();
	for (uint32_t pid = 100; pid < 132; pid++) {
		ADD(&report->processes, .pid = pid, .name = "worker");
		begin_thread(pid, pid, "worker");
		spend(100, TT_STATE_RUNNING, TT_USE_OP, STACK(in_op));
		begin_thread(pid, pid + 100, pid % 2 ? "pool1" : "pool22");
		spend(25, TT_STATE_RUNNING, TT_USE_POOL, STACK(in_op));
		spend(75, TT_STATE_RUNNING, TT_USE_SPIN, STACK(barrier));
	}
	ADD(&report->sampled_ops, .name = "matmul", .self_ns = 32 * WINDOW, .error_ns = WINDOW);
	render(0);
	expect_line(screen, "^Processes worker \\(pid 100\\).*, and 32 more$");
	expect_line(screen, "^Running +10m 40s:\n +~50% ops, ~38% spinning");
	expect_line(screen, "^Top ops \\(~ sampled");
	expect_line(screen, "^  matmul +~5m 20s +~100% \\+-1$");
	expect_line(text, "^  worker \\(main\\) +32 alike +5m 20s +100.0% +several$");
	expect_line(text, "^  pool22 +32 alike +5m 20s +~25% +~75% +\\+-1$");
	expect_line(text, "^  \\(a pool's waiting\\) +spinning +~38% ");
}

Test(first_screen, hot_spots_come_before_ops_that_take_little)
{
	begin_profile();
	begin_thread(7, 7, "server");
	spend(95, TT_STATE_RUNNING, TT_USE_OTHER, STACK(parsing));
	spend(5, TT_STATE_RUNNING, TT_USE_OP, STACK(in_op));
	ADD(&report->sampled_ops, .name = "matmul", .self_ns = WINDOW / 20);
	render(0);
	cr_assert(strstr(screen, "Hot spots") && strstr(screen, "Top ops"), "%s", screen);
	cr_expect_lt(strstr(screen, "Hot spots"), strstr(screen, "Top ops"));
}

Test(first_screen, a_pool_spins_in_one_row_and_leaves_room_for_the_ops)
{
	static const struct tt_frame stripped[][1] = {
#define STRIPPED(offset) { NATIVE(offset, "runtime_pybind11_state.cpython-311-x86_64-linux.so") }
		STRIPPED("+0x152ef70"), STRIPPED("+0x1531200"), STRIPPED("+0x151cf70"),
		STRIPPED("+0x19027fc"), STRIPPED("+0x1583bee"), STRIPPED("+0x1583c00"),
	};

	begin_profile();
	begin_thread(7, 7, "server");
	spend(98, TT_STATE_BLOCKED, TT_USE_OTHER, STACK(waiting));
	spend(2, TT_STATE_RUNNING, TT_USE_OP, STACK(in_op));
	begin_thread(7, 8, "pool");
	for (size_t index = 0; index < TT_ARRAY_SIZE(stripped); index++)
		spend(index < 2 ? 15 : 2, TT_STATE_RUNNING, index < 2 ? TT_USE_SPIN : TT_USE_POOL,
		      STACK(stripped[index]));
	ADD(&report->sampled_ops, .name = "matmul", .self_ns = WINDOW / 50);
	ADD(&report->ledger, .pid = 7, .lines[TT_LINE_RSS].basis = TT_LEDGER_ABSOLUTE);
	render(0);
	expect_line(screen, "^  \\(a pool's waiting\\) +spinning +~75% ");
	cr_expect_null(strstr(text, "+0x152ef70") ?: strstr(text, "+0x1531200"), "%s", text);
	expect_line(screen, "^Top ops");
}

Test(first_screen, a_share_that_could_be_anything_has_no_figure_for_its_error)
{
	begin_profile();
	begin_thread(7, 7, "server");
	ADD(&report->hotspots, .pid = 7, .use = TT_USE_OP, .ns = 4 * PERIOD, .op = "matmul",
	    .stack = STACK(in_op), .grain = PERIOD, .variance = 4.0 * PERIOD * PERIOD);
	ADD(&report->hotspots, .pid = 7, .use = TT_USE_UNKNOWN, .ns = 2 * PERIOD, .op = "");
	report->time.items[0].ns[TT_STATE_RUNNING] = 6 * PERIOD;
	report->time.items[0].use_ns[TT_USE_OP] = 4 * PERIOD;
	render(0);
	expect_line(screen, "^  server.py:12 .* running +few samples$");
	expect_line(screen, "^  \\(no stack\\) +running +few samples$");
	cr_expect_eq(count_of(text, "+-"), count_of(text, "+- error"), "%s", text);
}

Test(first_screen, memory_is_told_as_of_the_end)
{
	begin_profile();
	ADD(&report->ledger, .pid = 7,
	    .lines[TT_LINE_RSS] = { .basis = TT_LEDGER_ABSOLUTE, .start = 100, .end = 300 },
	    .lines[TT_LINE_TENSORS] = { .basis = TT_LEDGER_RELATIVE, .unsized_frees = 1 });
	render(0);
	expect_line(screen, "^Memory +at the end: RSS 300 B \\(\\+200 B\\), "
			    "tensors changed by \\+0 B or less$");
}

Test(first_screen, a_wait_for_a_cpu_is_not_an_ops_own)
{
	report = sample_report("softmax");
	report->ops.items[0].cpu_wait_ns = 2750 * TT_MILLISECOND;
	render(0);
	expect_line(screen,
		    "^  softmax +360 +1.00 s +80.0%\n  matmul +1,440 +~250 ms +20.0% +~2.75 s");
}

Test(first_screen, no_findings_never_stands_for_no_look)
{
	static const char *const kinds[] = { "first_long_kind", "second_long_kind",
					     "third_long_kind", "fourth_long_kind",
					     "fifth_long_kind" };

	begin_profile();
	for (size_t index = 0; index < TT_ARRAY_SIZE(kinds); index++)
		ADD(&report->checks, .kind = kinds[index], .unseen = "the window was short");
	render(0);
	cr_expect_null(strstr(text, "Findings: none"));
	report->checks.items[0].unseen = "";
	render(0);
	expect_line(screen, "^Findings: none, of the 1 kind looked for$");
	expect_line(screen, "^  not checked: second_long_kind, third_long_kind and 2 more");
	cr_expect_eq(count_of(text, "not checked"), 1);
	cr_expect_eq(count_of(text, "fifth_long_kind"), 1);
	cr_expect_eq(count_of(text, "short"), 1);
}

Test(first_screen, the_worst_finding_is_whole_and_the_others_are_further_down)
{
	static const char *const kinds[] = { "worst", "second", "third", "fourth", "fifth" };

	report = sample_report("softmax");
	report->findings.count = 0;
	for (size_t index = 0; index < TT_ARRAY_SIZE(kinds); index++)
		for (uint32_t pid = 7; pid < 10; pid++)
			ADD(&report->findings, .kind = kinds[index], .pid = pid,
			    .message =
				    "a message with its figures, which is long enough to need more "
				    "than one line of the screen, as most of them are",
			    .advice = kinds[index], .stack = STACK(parsing));
	render(0);
	expect_line(screen, "them are\n    at server.py:30 \\(parse\\)\n    try: worst\n"
			    "    and 2 alike, in pids 8, 9$");
	expect_line(screen, "^  ! fifth at server.py:30 \\(parse\\): see below$");
	cr_expect_eq(count_of(text, "try: "), TT_ARRAY_SIZE(kinds));
	expect_line(text, "try: fifth$");
}

Test(first_screen, a_command_is_whole_however_little_room_there_is)
{
	static const char command[] = "sudo tensortap record --heap --stacks -d 10s -p 1234567";
	char words[2000], advice[2100], *end = words;

	while (end < words + 1900)
		end = stpcpy(end, "many words, ");
	end[-1] = 0;
	snprintf(advice, sizeof(advice), "%s %s", words, command);
	report = sample_report("softmax");
	report->findings.count = 0;
	for (uint32_t pid = 7; pid < 9; pid++)
		ADD(&report->findings, .kind = "process_growth", .pid = pid, .message = words,
		    .advice = advice, .command = command);
	render(60);
	expect_line(screen, "^ +sudo tensortap record --heap --stacks -d 10s -p 1234567$");
	expect_line(screen, "and 1 alike, in pid 8$");
}

Test(first_screen, keeps_to_its_lines_when_all_goes_wrong_at_once)
{
	char name[400], *end = name;
	struct tt_frame deep[8];

	while (end < name + 380)
		end = stpcpy(end, "long_\u6f22\033");
	stpcpy(end, "tail");
	for (size_t index = 0; index < TT_ARRAY_SIZE(deep); index++)
		deep[index] = (struct tt_frame){ .function = name,
						 .file = name,
						 .line = 123456,
						 .own = true,
						 .launcher = index > 4 };
	report = sample_report(name);
	report->sampling = (struct tt_sampling_row){ .period_ns = PERIOD, .lost_samples = 9 };
	report->domains[TT_DOMAIN_SAMPLES] = (struct tt_coverage){ TT_PARTIAL, name };
	report->recorder = (struct tt_recorder_row){ WINDOW, true, name, 0, 7 };
	report->budget = (struct tt_budget_row){ .allowed = 0.01, .span_ns = WINDOW, .pauses = 1 };
	ADD(&report->budget.cuts, 0, 1, true);
	ADD(&report->ledger, .pid = 7, .lines[TT_LINE_RSS].basis = TT_LEDGER_ABSOLUTE);
	report->findings.count = 0;
	for (uint32_t pid = 100; pid < 200; pid++) {
		ADD(&report->processes, .pid = pid, .name = name, .outcome = { true, 0, 9 });
		ADD(&report->threads, .pid = pid, .op = name, .name = name, .state = "", .sync = "",
		    .system_call = "", .channel = "", .activity = TT_ACTIVITY_BUSY);
		ADD(&report->findings, .kind = pid % 2 ? "odd" : "even", .message = name,
		    .pid = pid, .advice = name + pid % 5, .stack = STACK(deep));
		ADD(&report->checks, .kind = "a_kind", .unseen = name);
		begin_thread(pid, pid, name);
		for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
			spend(10, state, TT_USE_OTHER, STACK(deep));
		for (enum tt_use use = 0; use < TT_USE_COUNT; use++)
			spend(5, TT_STATE_RUNNING, use, STACK(deep));
	}
	for (int cut = 0; cut < 2; cut++) {
		report->incomplete = cut ? name : NULL;
		for (size_t width = 60; width <= 100; width += 20) {
			render(width);
			expect_line(screen, "^Window ");
			expect_line(screen, "^    try: ");
			expect_line(screen, "^Memory ");
			cr_expect_eq(!strncmp(screen, "Partial ", 8), cut);
			cr_expect_not_null(
				strstr(strstr(text, "\nFindings, in full") ?: "", "tail"));
		}
	}
}
