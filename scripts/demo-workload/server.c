/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A small inference server: a few feed-forward layers, fed with made-up requests.
 * It has one flaw for the report to show: now and then it keeps the cache of a request.
 *
 * With --ask it serves only as many requests as each line of stdin says, then prints its counters.
 */
#include <err.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "runtime.h"

enum {
	LAYERS = 2,
	MAX_TOKENS = 48,
	CACHE_BYTES = 2 << 20,
	LEAK_PERIOD = 4,
	PAUSE_US = 15000,
};

static struct tensor *weights;

static void load_weights(void)
{
	static float values[WIDTH * WIDTH];

	for (int i = 0; i < WIDTH * WIDTH; i++)
		values[i] = sinf((float)i) / WIDTH;
	weights = upload(values, sizeof(values));
	runtime_wait();
}

static struct tensor *infer(struct tensor *prompt, size_t tokens)
{
	struct tensor *state = run_op("embed", tokens, prompt, weights);
	struct tensor *scores;

	for (int layer = 0; layer < LAYERS; layer++) {
		struct tensor *gate = run_op("matmul", tokens, state, weights);
		struct tensor *gated = run_op("swiglu", tokens, state, gate);
		struct tensor *next = run_op("add", tokens, state, gated);

		tensor_free(gate);
		tensor_free(gated);
		tensor_free(state);
		state = next;
	}
	scores = run_op("softmax", tokens, state, NULL);
	tensor_free(state);
	return scores;
}

static void serve_request(void)
{
	static float reply[MAX_TOKENS * WIDTH];
	static size_t served;
	size_t tokens = 1 + ++served * 29 % MAX_TOKENS;
	struct tensor *cache = tensor_alloc(CACHE_BYTES); /* as for keys and values */
	struct tensor *prompt, *scores;
	int words[MAX_TOKENS];
	float sum = 0;

	for (size_t i = 0; i < tokens; i++)
		words[i] = (int)((served + i * 7) % WIDTH);
	prompt = upload(words, tokens * sizeof(*words));
	scores = infer(prompt, tokens);
	download(scores, reply);
	runtime_wait();

	for (size_t i = 0; i < WIDTH; i++)
		sum += reply[i];
	if (!(fabsf(sum - 1) < 0.01F))
		errx(1, "the probabilities of a reply add up to %g", sum);
	tensor_free(prompt);
	tensor_free(scores);
	if (served % LEAK_PERIOD)
		tensor_free(cache);
}

static void serve_when_asked(void)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		for (long left = strtol(line, NULL, 10); left > 0; left--)
			serve_request();
		runtime_print_counters();
	}
}

int main(int argc, char **argv)
{
	/* It leaks, so it must not outlive the demo, however that ends. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	runtime_start();
	load_weights();
	/* The first request compiles the kernels. */
	serve_request();
	puts("ready");
	fflush(stdout);

	if (argc > 1 && !strcmp(argv[1], "--ask")) {
		serve_when_asked();
		return 0;
	}
	for (;;) {
		serve_request();
		usleep(PAUSE_US);
	}
}
