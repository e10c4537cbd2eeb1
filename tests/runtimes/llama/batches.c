/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Usage: batches MODEL unified|apart
 * Runs three sequences through the model, with llama_process if PROCESS is defined. Each line on
 * stdin is a batch: how many tokens each of them adds. It is answered with the call's result.
 */
#include <llama.h>
#include <stdio.h>
#include <string.h>

#define SEQUENCES 3
#define MAX_TOKENS 256

static llama_pos lengths[SEQUENCES];

#ifdef PROCESS
static int run(struct llama_context *context, const int *counts)
{
	struct llama_batch_ext *batch = llama_batch_ext_init(context);
	int result;

	for (int sequence = 0; sequence < SEQUENCES; sequence++)
		for (int i = 0; i < counts[sequence]; i++, lengths[sequence]++)
			llama_batch_ext_set_pos(batch,
						llama_batch_ext_add_token(batch, sequence, 1),
						&lengths[sequence]);
	result = llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch);
	llama_batch_ext_free(batch);
	return result;
}
#else
static int run(struct llama_context *context, const int *counts)
{
	struct llama_batch batch = llama_batch_init(MAX_TOKENS, 0, 1);
	int result;

	for (int sequence = 0; sequence < SEQUENCES; sequence++) {
		for (int i = 0; i < counts[sequence]; i++, batch.n_tokens++) {
			batch.token[batch.n_tokens] = 1;
			batch.pos[batch.n_tokens] = lengths[sequence]++;
			batch.n_seq_id[batch.n_tokens] = 1;
			batch.seq_id[batch.n_tokens][0] = sequence;
			batch.logits[batch.n_tokens] = i == counts[sequence] - 1;
		}
	}
	result = llama_decode(context, batch);
	llama_batch_free(batch);
	return result;
}
#endif

int main(int argc, char **argv)
{
	struct llama_context_params params = llama_context_default_params();
	struct llama_context *context;
	int counts[SEQUENCES];

	setlinebuf(stdout);
	llama_backend_init();
	params.n_threads = params.n_threads_batch = 1;
	params.n_seq_max = SEQUENCES;
	params.n_ubatch = 8;
	params.kv_unified = !strcmp(argv[2], "unified");
	context = llama_init_from_model(
		llama_model_load_from_file(argv[1], llama_model_default_params()), params);
	puts("ready");
	while (scanf("%d %d %d", &counts[0], &counts[1], &counts[2]) == SEQUENCES)
		printf("%d\n", run(context, counts));
	return 0;
}
