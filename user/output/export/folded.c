/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/export/folded.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/text.h"
#include "model/placeholders.h"
#include "output/captions.h"

/* Its key is its parent's number and its name's. */
struct node {
	const struct node *parent;
	uint32_t number;
	bool is_other;
	uint64_t amount;
};

struct tt_folded {
	enum tt_weight weight;
	struct tt_names names;
	struct tt_map nodes;
	struct node root;
};

const char *tt_weight_name(enum tt_weight weight)
{
	static const char *const names[TT_WEIGHT_COUNT] = {
		"time", "blocked", "live", "segments", "cpu", "wall", "heap",
	};

	return names[weight];
}

int tt_folded_new(enum tt_weight weight, struct tt_folded **folded)
{
	*folded = calloc(1, sizeof(**folded));
	if (!*folded)
		return -ENOMEM;
	(*folded)->weight = weight;
	return 0;
}

static uint64_t key_of(const struct node *parent, uint32_t name)
{
	return (uint64_t)parent->number << 32 | name;
}

/* NULL when memory runs out, now or for @parent. */
static struct node *descend(struct tt_folded *folded, struct node *parent, const char *name)
{
	bool full = tt_map_count(&folded->nodes) >= TT_MAX_FOLDED_PATHS;
	struct node *node;
	int number;

	if (!parent || parent->is_other)
		return parent;
	name = *name ? name : "(unnamed)";
	node = tt_map_find(&folded->nodes,
			   key_of(parent, tt_names_find(&folded->names, name, strlen(name))));
	if (node)
		return node;
	name = full ? TT_OTHER_NAME : name;
	number = tt_names_add(&folded->names, name, strlen(name));
	node = number < 0 ? NULL
			  : tt_map_obtain(&folded->nodes, key_of(parent, number), sizeof(*node));
	if (node && !node->parent)
		*node = (struct node){ parent, tt_map_count(&folded->nodes), full, 0 };
	return node;
}

static struct node *process_node(struct tt_folded *folded, struct tt_subject process)
{
	char name[320];

	snprintf(name, sizeof(name), "%.300s (%u)", process.name, process.pid);
	return descend(folded, &folded->root, name);
}

static int add(struct node *node, uint64_t amount)
{
	if (!node)
		return -ENOMEM;
	node->amount += amount;
	return 0;
}

static int put_span(void *context, const struct tt_span *span)
{
	struct tt_folded *folded = context;
	struct tt_caption room;
	struct node *node;

	if (!span->self_ns || span->ending == TT_SPAN_UNFINISHED)
		return 0;
	node = process_node(folded, span->process);
	for (size_t i = 0; i < span->depth; i++)
		node = descend(folded, node, span->ops[i]);
	return add(descend(folded, node, tt_caption_span(span, &room)), span->self_ns);
}

static struct node *descend_stack(struct tt_folded *folded, struct node *node,
				  struct tt_stack stack)
{
	for (size_t i = stack.count; i--;)
		node = descend(folded, node, tt_frame_text(&stack.frames[i]).text);
	return node;
}

static int put_sum(void *context, const struct tt_sum *sum)
{
	static const enum tt_weight weights[] = { [TT_SUM_REQUESTS] = TT_WEIGHT_LIVE,
						  [TT_SUM_SEGMENTS] = TT_WEIGHT_SEGMENTS,
						  [TT_SUM_BLOCKED] = TT_WEIGHT_BLOCKED };
	struct tt_folded *folded = context;
	struct node *node;

	if (weights[sum->kind] != folded->weight || !sum->amount)
		return 0;
	node = process_node(folded, sum->process);
	if (sum->kind != TT_SUM_BLOCKED)
		node = descend(folded, node, tt_caption_place(sum->place).text);
	node = descend_stack(folded, node, sum->stack);
	if (*sum->op || !sum->stack.count)
		node = descend(folded, node, *sum->op ? sum->op : "(outside ops)");
	return add(node, sum->amount);
}

struct tt_observer tt_folded_observer(struct tt_folded *folded)
{
	if (folded->weight == TT_WEIGHT_TIME)
		return (struct tt_observer){ .span = put_span, .context = folded };
	return (struct tt_observer){ .sum = put_sum, .context = folded };
}

static struct tt_subject subject_of(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(process, &report->processes)
		if (process->pid == pid)
			return (struct tt_subject){ .pid = pid, .name = process->name };
	return (struct tt_subject){ .pid = pid, .name = TT_OTHER_NAME };
}

static struct node *stack_node(struct tt_folded *folded, const struct tt_report *report,
			       uint32_t pid, struct tt_stack stack)
{
	struct node *node = process_node(folded, subject_of(report, pid));

	return stack.count ? descend_stack(folded, node, stack)
			   : descend(folded, node, "(no stack)");
}

static int add_hotspots(struct tt_folded *folded, const struct tt_report *report)
{
	tt_vector_each(hotspot, &report->thread_hotspots) {
		bool running = hotspot->state == TT_STATE_RUNNING;
		struct node *node;
		char state[32];

		if (!running && folded->weight == TT_WEIGHT_CPU)
			continue;
		node = stack_node(folded, report, hotspot->pid, hotspot->stack);
		if (*hotspot->op)
			node = descend(folded, node, hotspot->op);
		snprintf(state, sizeof(state), "(%s)", tt_state_names[hotspot->state]);
		if (add(running ? node : descend(folded, node, state), hotspot->ns))
			return -ENOMEM;
	}
	return 0;
}

int tt_folded_add_report(struct tt_folded *folded, const struct tt_report *report)
{
	if (folded->weight != TT_WEIGHT_HEAP)
		return add_hotspots(folded, report);
	tt_vector_each(path, &report->heap_paths)
		if (add(stack_node(folded, report, path->pid, path->stack), path->bytes))
			return -ENOMEM;
	return 0;
}

/*
 * The format has no escapes. Readers split at ';', skip a line that starts with '#', trim spaces,
 * and take a number at the end of a name for the first count of a differential profile.
 */
static bool would_mislead(const char *name, const char *at)
{
	if (*at == ' ')
		return at == name || !at[1 + strspn(at + 1, "0123456789.")];
	return *at == ';' || (*at == '#' && at == name);
}

static void write_name(FILE *stream, const char *name)
{
	for (const char *next = name; *next;) {
		const char *at = next;
		uint32_t code = tt_text_next(&next);

		if (code != TT_NOT_UTF8 && !tt_text_is_control(code) && !would_mislead(name, at))
			fwrite(at, 1, next - at, stream);
		else
			while (at < next)
				fprintf(stream, "\\x%02x", (unsigned char)*at++);
	}
}

/* As deep as the calls of a thread, or the frames of a stack. */
static void write_path(const struct tt_folded *folded, const struct node *node, FILE *stream)
{
	if (node->parent != &folded->root) {
		write_path(folded, node->parent, stream);
		fputc(';', stream);
	}
	write_name(stream, tt_names_text(&folded->names, (uint32_t)tt_map_key(node)));
}

size_t tt_folded_write(const struct tt_folded *folded, FILE *stream)
{
	size_t lines = 0;

	tt_map_each(const struct node, node, &folded->nodes) {
		if (!node->amount)
			continue;
		write_path(folded, node, stream);
		fprintf(stream, " %" PRIu64 "\n", node->amount);
		lines++;
	}
	return lines;
}

void tt_folded_free(struct tt_folded **folded)
{
	if (!*folded)
		return;
	tt_names_clear(&(*folded)->names);
	tt_map_clear(&(*folded)->nodes);
	tt_free(folded);
}
