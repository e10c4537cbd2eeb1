/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The runtime that the samples show. Each line of stdin is a command, and is answered when done:
 * "run" makes three steps, "fork" and "spawn" a child each, "twice" frees a block twice, "keep"
 * leaves five blocks on the heap and one mapping, and "generate" answers a prompt of six tokens.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Built without optimisation, so all of these stay. */
static void *take_segment(size_t size)
{
	return malloc(size);
}

static void *take(size_t size)
{
	static char pool[1 << 16];
	static size_t used;

	used += size;
	return pool + used - size;
}

static void give(void *block)
{
	(void)block;
}

static void launch(long stream, int kernel)
{
	(void)stream;
	(void)kernel;
}

static void synchronize(long stream)
{
	(void)stream;
	usleep(1000);
}

static void run_op(const char *name)
{
	give(take(strlen(name)));
	launch(0, 1);
}

static void step(void)
{
	run_op("layer");
	run_op("layer");
	run_op("view");
	take(1000);
	synchronize(0);
}

static void run_child(const char *program)
{
	if (fork()) {
		wait(NULL);
		return;
	}
	usleep(300000);
	if (program)
		execlp(program, program, "0.3", NULL);
	_exit(0);
}

static void keep(void)
{
	static void *kept[6];

	for (int count = 0; count < 5; count++)
		kept[count] = realloc(kept[count], 3000);
	kept[5] = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

struct matrix {
	long rank, elements, sizes[2];
};

static void multiply(const struct matrix *left, const struct matrix *right)
{
	(void)left;
	(void)right;
}

static void run_layer(const char *name, long tokens)
{
	struct matrix input = { 2, tokens * 4, { tokens, 4 } }, weights = { 2, 32, { 4, 8 } };

	(void)name;
	multiply(&input, &weights);
}

static void all_reduce(size_t bytes)
{
	(void)bytes;
}

static void forward(long tokens)
{
	run_layer("Dense", tokens);
	all_reduce(256);
}

static void compile(void)
{
	usleep(1000);
}

static void begin_label(const char *name)
{
	(void)name;
}

static void end_label(void)
{
}

static void generate(void)
{
	begin_label("request");
	compile();
	forward(6);
	forward(1);
	forward(1);
	end_label();
}

int main(void)
{
	void *segment = NULL, *block;
	char line[16];

	while (fgets(line, sizeof(line), stdin)) {
		if (!strcmp(line, "run\n")) {
			segment = segment ?: take_segment(1 << 16);
			for (int count = 0; count < 3; count++)
				step();
		} else if (!strcmp(line, "twice\n")) {
			block = take(32);
			give(block);
			give(block);
		} else if (!strcmp(line, "keep\n")) {
			keep();
		} else if (!strcmp(line, "generate\n")) {
			generate();
		} else if (!strcmp(line, "fork\n")) {
			run_child(NULL);
		} else if (!strcmp(line, "spawn\n")) {
			run_child("sleep");
		}
		puts("done");
		fflush(stdout);
	}
	free(segment);
	return 0;
}
