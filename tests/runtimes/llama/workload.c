/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Runs the model that its argument names. Each command is answered with a line of JSON:
 *
 *   load THREADS           the sizes of buffers, in MiB, as the log gives them
 *   decode COUNT TOKENS    the nodes that the eval callback was asked about, and the time taken
 *   time COUNT TOKENS      the same, but "nodes" has the nanoseconds that those of each op took
 *   unload
 */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_TOKENS 256

static struct llama_model *model;
static struct llama_context *context;
static int buffers;
static bool timing;
static long nodes[GGML_OP_COUNT];

static void print_sizes(enum ggml_log_level level, const char *text, void *unused)
{
	static const char mark[] = "buffer size =";
	const char *size = strstr(text, mark);

	if (size && level == GGML_LOG_LEVEL_INFO)
		printf("%s[\"%s\", %f]", buffers++ ? ", " : "",
		       strstr(text, "REPACK") ? "repacked" : "plain",
		       strtod(size + strlen(mark), NULL));
}

/* A node whose result is wanted runs by itself, between the question and the second call. */
static bool time_node(struct ggml_tensor *node, bool ask)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	nodes[node->op] += (ask ? -1 : 1) * (now.tv_sec * 1000000000L + now.tv_nsec);
	return true;
}

/* It wants no node's result, so graphs run as they would without it. */
static bool count_node(struct ggml_tensor *node, bool ask, void *unused)
{
	if (timing)
		return time_node(node, ask);
	/* A graph may hold branches that are not to be computed for this kind of input. */
	nodes[node->op] += ask && !ggml_is_empty(node) && node->flags & GGML_TENSOR_FLAG_COMPUTE;
	return false;
}

static void load(const char *path, int threads)
{
	struct llama_context_params params = llama_context_default_params();

	params.n_threads = params.n_threads_batch = threads;
	params.cb_eval = count_node;
	buffers = 0;
	printf("[");
	model = llama_model_load_from_file(path, llama_model_default_params());
	context = model ? llama_init_from_model(model, params) : NULL;
	if (!context)
		exit(1);
	puts("]");
}

static void decode(int count, int tokens)
{
	static llama_token words[MAX_TOKENS];
	int64_t elapsed = 0;

	memset(nodes, 0, sizeof(nodes));
	while (count--) {
		int64_t start;

		llama_memory_clear(llama_get_memory(context), false);
		start = ggml_time_us();
		if (llama_decode(context, llama_batch_get_one(words, tokens)))
			exit(1);
		elapsed += ggml_time_us() - start;
		llama_synchronize(context);
	}
	printf("{\"nodes\": {");
	for (int op = 0; op < GGML_OP_COUNT; op++)
		printf("%s\"%s\": %ld", op ? ", " : "", ggml_op_name(op), nodes[op]);
	printf("}, \"ns\": %ld}\n", elapsed * 1000);
}

/* 200 MiB in 4 s, of which ggml knows nothing. */
static void leak(void)
{
	for (int count = 0; count < 50; count++) {
		void *volatile lost = malloc(4 << 20);

		memset(lost, 1, 4 << 20);
		usleep(80000);
	}
	puts("null");
}

int main(int argc, char **argv)
{
	int first, second;
	char line[64];

	setlinebuf(stdout);
	llama_log_set(print_sizes, NULL);
	llama_backend_init();
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		if (sscanf(line, "load %d", &first) == 1) {
			load(argv[1], first);
		} else if (sscanf(line, "decode %d %d", &first, &second) == 2) {
			decode(first, second);
		} else if (sscanf(line, "time %d %d", &first, &second) == 2) {
			timing = true;
			decode(first, second);
			timing = false;
		} else if (!strcmp(line, "leak\n")) {
			leak();
		} else {
			llama_free(context);
			llama_model_free(model);
			puts("null");
		}
	}
	return 0;
}
