/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the three stages of sampling share. The event loop sends orders to the reader, which empties
 * the ring on time and does all that needs the process alive. The namer, which may take seconds
 * over a large library, turns what the reader sends into items, and those go back to the loop.
 */
#pragma once

#include "capture/sampler.h"
#include "packs/pack.h"
#include "session/sampling/queue.h"
#include "target/mappings.h"

/* Of what waits for the namer. Past it, readings lose their stacks; past twice that, they go too.
 */
#define TT_MAX_BACKLOG (24 << 20)

/* What the kernel takes from a target at a switch, in ns, beside any copy of its stack. */
#define TT_SWITCH_COST 1200

/* Of a record with a reading and no more. */
#define TT_BARE_SIZE (sizeof(struct tt_record) + sizeof(struct tt_reading))

enum tt_message_kind {
	/* The value of an order about a process is its pid. */
	TT_MESSAGE_ADD,
	TT_MESSAGE_REMAP,	/* it has mapped code */
	TT_MESSAGE_ACKNOWLEDGE, /* value: a serial number, which the reader sends straight back */

	/* These go through all stages, behind all that came before them. */
	TT_MESSAGE_REMOVE,
	TT_MESSAGE_FLUSH, /* value: a serial number */

	TT_MESSAGE_MAPPINGS, /* value: the program; data: struct tt_program_code */
	TT_MESSAGE_RECORD,
	TT_MESSAGE_NOTE,

	TT_MESSAGE_ITEM, /* value: its type */
};

struct tt_program_code {
	pid_t thread;	      /* one that was alive */
	tt_mappings mappings; /* for the taker to clear */
	size_t held_files;
};

struct tt_pipeline {
	struct tt_sampler *sampler;
	const struct tt_catalog *catalog;
	enum tt_ops ops;
	bool keeps_no_stacks;	/* a monitor shows none, and in weeks they would fill any table */
	double switching_share; /* of a process's time, that its events may cost at switches */
	struct tt_queue orders, records, items;
	_Atomic uint64_t period_ns; /* that is asked for */
	_Atomic uint64_t dropped;   /* stacks and readings for which there was no room */
	_Atomic size_t held_files;  /* by the mappings that wait for the namer */
	_Atomic bool hurried;	    /* the loop cannot wait for names */
};

static inline const struct tt_reading *tt_reading_of(const struct tt_record *record)
{
	return (const void *)record->values;
}

static inline void tt_put_note(struct tt_queue *queue, uint32_t process, const char *text)
{
	tt_queue_put(queue, &(struct tt_message){ .kind = TT_MESSAGE_NOTE, .process = process },
		     NULL, text);
}
