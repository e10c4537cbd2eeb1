/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a pack can say of a function that is found in a sampled stack. */
#pragma once

/* Trace files hold these numbers, so the list is append-only. */
enum tt_role {
	TT_ROLE_NONE,
	TT_ROLE_OP,
	TT_ROLE_MODEL, /* a call of the model: what runs inside is inference, in an op or not */
	TT_ROLE_LOAD,  /* builds a model or a session, or reads its weights */
	TT_ROLE_SYNC,  /* waits for a device or a collective */
	TT_ROLE_POOL,  /* the main loop of a thread in a pool of compute threads */
	TT_ROLE_SPIN,  /* waits for other threads of such a pool, awake at first and then asleep */
	TT_ROLE_LOOP,  /* runs an event loop */
	TT_ROLE_POLL,  /* waits for work: an event loop's poll, an accept, a queue's get */
	TT_ROLE_LOCK,  /* takes a lock */
	TT_ROLE_REQUEST,    /* handles one request, so a wait inside it is no wait for work */
	TT_ROLE_IMPORT,	    /* loads a module or a library */
	TT_ROLE_COMPILE,    /* compiles a model: the ops and models inside it are only traced */
	TT_ROLE_COLLECTIVE, /* exchanges data with other ranks, which must call it too */
	TT_ROLE_RECEIVE,    /* takes what another rank sends, which may be the next request */
	TT_ROLE_RANK,	    /* is in a thread that only a member of a group has */
	TT_ROLE_COUNT
};

/* Where in a stack a function must stand to have its role. The system's libraries do not count. */
enum tt_role_place {
	TT_PLACE_ANYWHERE,
	TT_PLACE_INNERMOST,
	TT_PLACE_OUTERMOST,
	TT_PLACE_COUNT
};
