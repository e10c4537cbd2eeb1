/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/frame_roles.h"

#include "symbols/op_objects.h"
#include "symbols/role_index.h"

struct tt_frame_roles {
	struct tt_role_index *index;
	struct tt_op_objects objects;
};

int tt_frame_roles_create(const struct tt_catalog *catalog, enum tt_ops ops,
			  struct tt_frame_roles **roles)
{
	tt_cleanup(tt_frame_roles_free) struct tt_frame_roles *made = calloc(1, sizeof(*made));

	if (!made || tt_role_index_create(catalog, ops, &made->index))
		return -ENOMEM;
	*roles = TT_TAKE(made);
	return 0;
}

void tt_frame_roles_free(struct tt_frame_roles **roles)
{
	if (!*roles)
		return;
	tt_role_index_free(&(*roles)->index);
	tt_op_objects_clear(&(*roles)->objects);
	tt_free(roles);
}

static const struct tt_role_match *choose(const struct tt_role_matches *matches, bool innermost,
					  bool outermost)
{
	if (matches->in[TT_PLACE_ANYWHERE].rule)
		return &matches->in[TT_PLACE_ANYWHERE];
	if (innermost && matches->in[TT_PLACE_INNERMOST].rule)
		return &matches->in[TT_PLACE_INNERMOST];
	return &matches->in[outermost ? TT_PLACE_OUTERMOST : TT_PLACE_ANYWHERE];
}

static bool has_role(const struct tt_role_match *match, enum tt_role role)
{
	return match->rule && match->rule->role == role;
}

/* A function that left by a jump has no place in the stack. Generated code and gaps do. */
static bool has_place(const struct tt_native_frame *frame, const struct tt_role_matches *matches)
{
	return !matches->system && (frame->module || *frame->source->function == '[');
}

void tt_find_native_roles(struct tt_frame_roles *roles, pid_t pid,
			  const struct tt_snapshot *snapshot, const struct tt_native_stack *stack,
			  struct tt_frame_role *found)
{
	const struct tt_role_matches *matches[TT_MAX_NATIVE_FRAMES];
	const struct tt_native_frame *frames = stack->frames, *inner = NULL, *outer = NULL;
	const struct tt_probe *around = NULL; /* the rule of the op that the frame lies in */
	bool in_pool = false;		      /* a pool's code has called the frame */

	for (size_t i = 0; i < stack->count; i++) {
		matches[i] =
			tt_role_index_native(roles->index, &frames[i], i ? &frames[i - 1] : NULL);
		if (has_place(&frames[i], matches[i])) {
			inner = inner ?: &frames[i];
			outer = stack->whole ? &frames[i] : NULL;
		}
	}
	for (size_t i = stack->count; i--;) {
		/* An inlined function shares the place of the one around it. */
		bool innermost = inner && frames[i].module && frames[i].address == inner->address &&
				 frames[i].stack_start == inner->stack_start;
		const struct tt_role_match *match =
			choose(matches[i], innermost, &frames[i] == outer);
		const struct tt_probe *rule = match->rule;
		bool may_spin = has_role(&matches[i]->in[TT_PLACE_INNERMOST], TT_ROLE_SPIN);
		const char *op = match->op;

		found[i] = (struct tt_frame_role){ rule ? rule->role : TT_ROLE_NONE, NULL };
		/* If a pool's loop waits in its own code, its caller says whose thread it is. */
		if (innermost && may_spin && i + 1 < stack->count &&
		    has_role(choose(matches[i], false, &frames[i] == outer), TT_ROLE_POOL)) {
			found[i].role = TT_ROLE_SPIN;
			found[i + 1].role = found[i + 1].role ?: TT_ROLE_POOL;
		}
		/* Any code may yield its CPU, as a GPU's driver does. */
		if (matches[i]->system && found[i].role == TT_ROLE_SPIN && !in_pool)
			found[i].role = TT_ROLE_NONE;
		in_pool |= may_spin || found[i].role == TT_ROLE_POOL;
		if (found[i].role != TT_ROLE_OP)
			continue;
		if (tt_op_is_named_by_object(rule)) {
			const char *name = tt_op_objects_name(&roles->objects, rule, pid, snapshot,
							      &frames[i], frames + stack->count);

			/* Without an object of its own, it is a base class's part of the op. */
			if (name || around == rule)
				op = name ? tt_role_index_op(roles->index, rule, name) : NULL;
		}
		/* A rule names a function of an op, and another op may use that as a helper. */
		if (around && around->is_rule && rule->is_rule)
			op = NULL;
		found[i] = (struct tt_frame_role){ op ? TT_ROLE_OP : TT_ROLE_NONE, op };
		around = op ? rule : around;
	}
}

enum tt_role tt_find_python_role(struct tt_frame_roles *roles, const char *file,
				 const char *function, bool innermost)
{
	const struct tt_probe *rule =
		choose(tt_role_index_python(roles->index, file, function), innermost, false)->rule;

	return rule ? rule->role : TT_ROLE_NONE;
}
