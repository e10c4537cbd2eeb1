/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Computes one small graph of ggml on two threads for each line that it reads. It answers with the
 * op of each node and the types and sizes of its sources, outermost first, as ggml gives them.
 */
#include <ggml-cpu.h>
#include <stdio.h>
#include <string.h>

static struct ggml_context *context;

static struct ggml_tensor *zeros(enum ggml_type type, int ne0, int ne1, int ne2, int ne3)
{
	struct ggml_tensor *tensor = ggml_new_tensor_4d(context, type, ne0, ne1, ne2, ne3);

	memset(tensor->data, 0, ggml_nbytes(tensor));
	return tensor;
}

static struct ggml_cgraph *build(void)
{
	const enum ggml_type f32 = GGML_TYPE_F32, f16 = GGML_TYPE_F16;
	struct ggml_tensor *tokens = zeros(f32, 64, 5, 1, 1), *keys = zeros(f16, 32, 13, 2, 1);
	struct ggml_tensor *queries = zeros(f32, 32, 5, 4, 1);
	struct ggml_tensor *results[] = {
		ggml_mul_mat(context, zeros(GGML_TYPE_Q4_0, 64, 11, 1, 1), tokens),
		ggml_mul_mat(context, zeros(GGML_TYPE_BF16, 64, 7, 1, 1), tokens),
		ggml_mul_mat(context, keys, queries),
		ggml_mul_mat_id(context, zeros(GGML_TYPE_Q8_0, 64, 3, 8, 1),
				zeros(f32, 64, 1, 5, 1), zeros(GGML_TYPE_I32, 2, 5, 1, 1)),
		ggml_flash_attn_ext(context, queries, keys, keys, NULL, 1, 0, 0),
		ggml_conv_2d_direct(context, zeros(f32, 3, 3, 2, 4), zeros(f32, 9, 11, 2, 1), 2, 2,
				    0, 0, 1, 1),
		ggml_get_rows(context, tokens, zeros(GGML_TYPE_I32, 3, 1, 1, 1)),
		ggml_sqr(context, tokens),
	};
	struct ggml_cgraph *graph = ggml_new_graph(context);

	for (size_t i = 0; i < sizeof(results) / sizeof(*results); i++)
		ggml_build_forward_expand(graph, results[i]);
	return graph;
}

static void describe(const struct ggml_tensor *node)
{
	printf("[\"%s\"", ggml_op_name(node->op));
	for (int i = 0; i < GGML_MAX_SRC; i++) {
		const struct ggml_tensor *source = node->src[i];

		if (source)
			printf(", [\"%s\", [%ld, %ld, %ld, %ld]]", ggml_type_name(source->type),
			       source->ne[3], source->ne[2], source->ne[1], source->ne[0]);
	}
	printf("]");
}

int main(void)
{
	struct ggml_cgraph *graph;
	char line[8];

	setlinebuf(stdout);
	context = ggml_init((struct ggml_init_params){ .mem_size = 64 << 20 });
	graph = build();
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		if (ggml_graph_compute_with_ctx(context, graph, 2))
			return 1;
		for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
			printf(i ? ", " : "[");
			describe(ggml_graph_node(graph, i));
		}
		puts("]");
	}
	return 0;
}
