/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A process that does to libmyrt.so exactly what it is told, so that a test knows every figure.
 * It obeys its arguments, then the lines of stdin, and answers each with one line.
 *
 *   call FUNCTION [NUMBER]...  any function of any library; answers the result, or "threw"
 *   each FUNCTION FIRST COUNT  calls it with each of those numbers; answers the next one
 *   op NAME ... end            the lines between run inside an op; each answers two clock readings,
 *                              taken on both sides of the op's entry or exit
 *   try ... throw              unwinds the ops between, and answers "caught"
 *   fork ... exit STATUS       the lines between go to a child; its parent answers the exit
 *   vfork NAME ROUNDS          a child does that work in its parent's memory; answers the exit
 *   exec DRIVER                becomes that driver, which answers its pid
 *   thread COMMAND             obeys COMMAND on a new thread
 *   cells NUMBER...            stores the numbers in an array, and answers its address
 *   cell INDEX, dlopen PATH, and the loads of loads.h
 */
#include "loads.h"

#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

namespace
{

struct unwinding {
};

char **script;
uint64_t cells[8];

void serve();
void obey(char *line);

void answer(uint64_t number)
{
	printf("%" PRIu64 "\n", number);
}

uint64_t now()
{
	timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

uint64_t take_number(char *&text)
{
	return strtoull(text, &text, 0);
}

char *take_word(char *&text)
{
	char *word = text;

	text += strcspn(text, " ");
	if (*text)
		*text++ = '\0';
	return word;
}

void call(char *text)
{
	using function = uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
	auto callee = reinterpret_cast<function>(find_function(take_word(text)));
	uint64_t values[6];

	for (uint64_t &value : values)
		value = take_number(text);
	try {
		answer(callee(values[0], values[1], values[2], values[3], values[4], values[5]));
	} catch (...) {
		puts("threw");
	}
}

void call_with_each(char *text)
{
	auto callee = reinterpret_cast<void (*)(uint64_t)>(find_function(take_word(text)));
	uint64_t number = take_number(text);

	for (uint64_t count = take_number(text); count--;)
		callee(number++);
	answer(number);
}

void op_body(void *context)
{
	auto *reading = static_cast<uint64_t *>(context);

	printf("%" PRIu64 " %" PRIu64 "\n", *reading, now());
	serve();
	*reading = now();
}

void op(char *name)
{
	uint64_t reading = now();

	rt_run_op(name, op_body, &reading);
	printf("%" PRIu64 " %" PRIu64 "\n", reading, now());
}

void try_block(char *)
{
	puts("trying");
	try {
		serve();
	} catch (unwinding) {
		puts("caught");
	}
}

void fork_child(char *)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		answer(getpid());
	else if (child > 0 && waitpid(child, &status, 0) == child)
		answer(status);
	else
		err(99, "fork");
}

void become(char *path)
{
	execl(path, path, "call getpid", nullptr);
	err(99, "%s", path);
}

void *thread_main(void *line)
{
	obey(static_cast<char *>(line));
	return nullptr;
}

void on_new_thread(char *line)
{
	pthread_t thread;

	if (pthread_create(&thread, nullptr, thread_main, line))
		errx(99, "cannot start a thread");
	pthread_join(thread, nullptr);
}

void fill_cells(char *text)
{
	for (uint64_t &cell : cells)
		cell = take_number(text);
	answer(reinterpret_cast<uintptr_t>(cells));
}

void open_library(char *path)
{
	if (!dlopen(path, RTLD_NOW | RTLD_GLOBAL))
		errx(99, "%s", dlerror());
	puts("ok");
}

void run_work(char *text)
{
	const char *name = take_word(text);

	answer(work(name, take_number(text)));
}

void work_in_borrowed_memory(char *text)
{
	static char stack[1 << 18];
	auto body = [](void *words) {
		char *rest = static_cast<char *>(words);
		const char *name = take_word(rest);

		work(name, take_number(rest));
		return 0;
	};
	int status = -1;

	waitpid(clone(body, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, text), &status,
		0);
	answer(status);
}

void start_busy(char *)
{
	busy_start();
	puts("ok");
}

void start_pace(char *text)
{
	pace_start(take_number(text));
	puts("ok");
}

void start_churn(char *text)
{
	churn_start(*text ? take_number(text) : CHURN_FOREVER);
	puts("ok");
}

void start_fibre(char *name)
{
	fibre_start(name);
	puts("suspended");
}

void resume_fibre(char *)
{
	fibre_resume();
	puts("finished");
}

const struct {
	const char *name;
	void (*run)(char *text);
} commands[] = {
	{ "call", call },
	{ "each", call_with_each },
	{ "op", op },
	{ "try", try_block },
	{ "throw", [](char *) { throw unwinding(); } },
	{ "fork", fork_child },
	{ "vfork", work_in_borrowed_memory },
	{ "exec", become },
	{ "exit", [](char *text) { _exit(static_cast<int>(take_number(text))); } },
	{ "thread", on_new_thread },
	{ "cells", fill_cells },
	{ "cell", [](char *text) { answer(cells[take_number(text)]); } },
	{ "dlopen", open_library },
	{ "work", run_work },
	{ "busy-start", start_busy },
	{ "busy-stop", [](char *) { answer(busy_stop()); } },
	{ "pace-start", start_pace },
	{ "churn-start", start_churn },
	{ "churn-wait", [](char *text) { answer(churn_wait(take_number(text))); } },
	{ "churn-stop", [](char *) { answer(churn_stop()); } },
	{ "fibre-start", start_fibre },
	{ "fibre-resume", resume_fibre },
};

void obey(char *line)
{
	const char *name = take_word(line);

	for (const auto &command : commands) {
		if (!strcmp(name, command.name))
			return command.run(line);
	}
	errx(99, "no command %s", name);
}

/* Obeys lines until "end". The end of stdin ends the process, so that none outlives its test. */
void serve()
{
	char line[4096];

	for (;;) {
		if (*script)
			snprintf(line, sizeof(line), "%s", *script++);
		else if (!fgets(line, sizeof(line), stdin))
			_exit(0);
		line[strcspn(line, "\n")] = '\0';
		if (!strcmp(line, "end"))
			return;
		obey(line);
	}
}

} // namespace

int main(int, char **arguments)
{
	script = arguments + 1;
	setvbuf(stdout, nullptr, _IOLBF, 0);
	serve();
	return 0;
}
