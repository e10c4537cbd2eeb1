/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The user's locale is in force only during a frame, and only on this thread: the rest of the
 * program, its sandbox above all, counts on the C locale.
 */
#include "cli/top/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/text.h"

/* A bundled ncurses knows only the folders of the distribution that built it. */
#define TERMINFO_FOLDERS                                                                      \
	"/etc/terminfo:/lib/terminfo:/usr/share/terminfo:/usr/lib/terminfo:/usr/local/share/" \
	"terminfo"
#define INSTEAD "'tensortap record -d 5s' prints a report without one"

/* A terminal may claim any size, and ncurses allocates it. */
#define LARGEST 1000

struct tt_screen {
	SCREEN *terminal;
	locale_t locale;
	bool colour;
	int row, column;
};

static void do_nothing(int number)
{
	(void)number;
}

/*
 * Unless SIGTSTP has a handler already, ncurses ignores it during each update, which throws away
 * one that is blocked and pending. An exec resets a handler, so a launched command sees nothing of
 * it.
 */
static void claim_suspension(void)
{
	if (signal(SIGTSTP, do_nothing) == SIG_IGN)
		signal(SIGTSTP, SIG_IGN);
}

/* The variable is put back, for the sake of a launched command. */
static SCREEN *find_terminal(void)
{
	const char *given = getenv("TERMINFO_DIRS");
	tt_autofree char *saved = given ? strdup(given) : NULL;
	tt_autofree char *folders = NULL;
	SCREEN *terminal;

	if (asprintf(&folders, "%s:" TERMINFO_FOLDERS, given ?: "") < 0)
		folders = NULL;
	if (!folders || (given && !saved))
		return NULL;
	setenv("TERMINFO_DIRS", folders, 1);
	terminal = newterm(NULL, stdout, stdin);
	if (saved)
		setenv("TERMINFO_DIRS", saved, 1);
	else
		unsetenv("TERMINFO_DIRS");
	return terminal;
}

static void set_up(struct tt_screen *screen)
{
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(50);
	typeahead(-1);
	curs_set(0);
	screen->colour = tt_page_on(stdout).colour && has_colors() && start_color() == OK &&
			 use_default_colors() == OK;
	if (screen->colour) {
		init_pair(TT_STYLE_CAUTION, COLOR_YELLOW, -1);
		init_pair(TT_STYLE_ALARM, COLOR_RED, -1);
	}
}

int tt_screen_open(struct tt_screen **screen, struct tt_error *error)
{
	tt_cleanup(tt_screen_close) struct tt_screen *opened = calloc(1, sizeof(*opened));

	if (!opened)
		return tt_out_of_memory(error);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return tt_fail(error, -ENOTTY,
			       "top needs a terminal on stdin and stdout; " INSTEAD);
	claim_suspension();
	opened->locale = newlocale(LC_CTYPE_MASK, "", NULL);
	uselocale(opened->locale);
	opened->terminal = find_terminal();
	uselocale(LC_GLOBAL_LOCALE);
	if (!opened->terminal || !tigetstr("cup"))
		return tt_fail(error, -ENOTTY,
			       "top needs a terminal that it can draw on, and TERM='%.64s' names "
			       "none that is known here; try TERM=xterm. " INSTEAD,
			       getenv("TERM") ?: "");
	set_up(opened);
	*screen = TT_TAKE(opened);
	return 0;
}

void tt_screen_begin(struct tt_screen *screen, int *rows, int *columns)
{
	struct winsize size;

	uselocale(screen->locale);
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col &&
	    is_term_resized(TT_MIN(size.ws_row, LARGEST), TT_MIN(size.ws_col, LARGEST))) {
		resize_term(TT_MIN(size.ws_row, LARGEST), TT_MIN(size.ws_col, LARGEST));
		tt_screen_distrust(screen);
	}
	erase();
	getmaxyx(stdscr, *rows, *columns);
}

void tt_screen_move(struct tt_screen *screen, int row, int column)
{
	screen->row = row;
	screen->column = column;
}

static void use_style(const struct tt_screen *screen, enum tt_style style)
{
	static const attr_t attributes[] = {
		[TT_STYLE_STRONG] = A_BOLD,
		[TT_STYLE_FAINT] = A_DIM,
		[TT_STYLE_ALARM] = A_BOLD,
	};

	attr_set(attributes[style], screen->colour && style >= TT_STYLE_CAUTION ? style : 0, NULL);
}

void tt_screen_print(struct tt_screen *screen, enum tt_style style, const char *format, ...)
{
	tt_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = tt_text_vsafe(format, arguments);
	va_end(arguments);
	use_style(screen, style);
	for (const char *rest = text ?: ""; *rest && screen->column < COLS;) {
		wchar_t character = (wchar_t)tt_text_next(&rest);
		int width = wcwidth(character);

		if (width < 1) {
			character = L'?';
			width = 1;
		}
		if (screen->column + width <= COLS)
			mvaddnwstr(screen->row, screen->column, &character, 1);
		screen->column += width;
	}
}

void tt_screen_make_bar(struct tt_screen *screen)
{
	mvchgat(screen->row, 0, -1, A_REVERSE, 0, NULL);
}

void tt_screen_show(struct tt_screen *screen)
{
	(void)screen;
	refresh();
	uselocale(LC_GLOBAL_LOCALE);
}

void tt_screen_distrust(struct tt_screen *screen)
{
	(void)screen;
	clearok(curscr, true);
}

int tt_screen_key(struct tt_screen *screen)
{
	int key = getch();

	(void)screen;
	switch (key) {
	case ERR:
		return TT_KEY_NONE;
	case KEY_UP:
		return TT_KEY_UP;
	case KEY_DOWN:
		return TT_KEY_DOWN;
	case KEY_LEFT:
	case KEY_BTAB:
		return TT_KEY_LEFT;
	case KEY_RIGHT:
		return TT_KEY_RIGHT;
	case KEY_PPAGE:
		return TT_KEY_PAGE_UP;
	case KEY_NPAGE:
		return TT_KEY_PAGE_DOWN;
	default:
		return key;
	}
}

void tt_screen_leave(struct tt_screen *screen)
{
	if (screen->terminal && !isendwin())
		endwin();
}

void tt_screen_close(struct tt_screen **screen)
{
	struct tt_screen *gone = *screen;

	if (!gone)
		return;
	tt_screen_leave(gone);
	if (gone->terminal)
		delscreen(gone->terminal);
	if (gone->locale)
		freelocale(gone->locale);
	tt_free(screen);
}
