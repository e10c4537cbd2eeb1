/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The whole terminal, through ncurses. For one thread. What does not fit is left out. */
#pragma once

#include "base/error.h"
#include "output/writer/page.h"

struct tt_screen;

/* Beside characters. */
enum tt_key {
	TT_KEY_NONE = -1,
	TT_KEY_UP = 0x1000,
	TT_KEY_DOWN,
	TT_KEY_LEFT,
	TT_KEY_RIGHT,
	TT_KEY_PAGE_UP,
	TT_KEY_PAGE_DOWN,
};

/* Call it before any thread is started. Fails if stdin and stdout are no usable terminal. */
int tt_screen_open(struct tt_screen **screen, struct tt_error *error);

/* Starts a blank frame, of the terminal's present size. */
void tt_screen_begin(struct tt_screen *screen, int *rows, int *columns);

void tt_screen_move(struct tt_screen *screen, int row, int column);

/* The text is made safe, so it may come from a target. */
void tt_screen_print(struct tt_screen *screen, enum tt_style style, const char *format, ...)
	TT_PRINTF(3, 4);

/* Turns what has been printed on this row into a bar across the screen. */
void tt_screen_make_bar(struct tt_screen *screen);

void tt_screen_show(struct tt_screen *screen);

/* Someone else may have written to the terminal: the next frame is sent whole. */
void tt_screen_distrust(struct tt_screen *screen);

/* Never waits. */
int tt_screen_key(struct tt_screen *screen);

/* Gives the terminal back as it was found, until the next frame is shown. */
void tt_screen_leave(struct tt_screen *screen);

void tt_screen_close(struct tt_screen **screen);
