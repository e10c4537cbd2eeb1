/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of ops, and the figures of each, over all processes. All zeros is empty. */
#pragma once

#include "base/map.h"
#include "model/report.h"

struct tt_op_books {
	struct tt_names names;
	TT_VECTOR(struct tt_op *) figures; /* by the number of the name; NULL if none has counted */
	enum tt_ops level;
	TT_VECTOR(struct tt_hidden_op) hidden;
	struct tt_map verdicts; /* by meaning and name: the op that such a call is, 0 for none */
	struct tt_names node_names;
	struct tt_map nodes;  /* struct tt_node_row by op and node, without its strings */
	struct tt_map graphs; /* struct tt_graph_row by the backend's number among @names */
};

struct tt_call;
struct tt_hit;
struct tt_site_hook;

/* The number of the name that @hook gives this call; 0 if it is hidden, or -ENOMEM. */
int tt_ops_resolve(const struct tt_hit *hit, const struct tt_call *call,
		   const struct tt_site_hook *hook);

int tt_ops_count_graph(const struct tt_hit *hit, const struct tt_call *call);

/* @pattern must outlive @ops. */
int tt_ops_hide(struct tt_op_books *ops, uint32_t pack, const char *pattern);

/* Ops of @pack are probed in some process, so the report has to tell which it hides. */
void tt_ops_use_pack(struct tt_op_books *ops, uint32_t pack);

/* The name of @op as a string of the report; "" for 0. */
const char *tt_ops_report_name(const struct tt_op_books *ops, struct tt_report *report,
			       uint32_t op);

int tt_ops_report(const struct tt_op_books *ops, struct tt_report *report);
void tt_ops_clear(struct tt_op_books *ops);
