/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The address that serve listens on, and its socket. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

struct tt_address {
	struct sockaddr_storage socket;
	socklen_t size;
};

struct tt_address_text {
	char text[96];
};

/* "HOST:PORT", with HOST a number or localhost, or a PORT alone for loopback. */
int tt_address_parse(const char *text, struct tt_address *address, struct tt_error *error);

struct tt_address_text tt_address_format(const struct tt_address *address);
bool tt_address_is_loopback(const struct tt_address *address);

/* Returns a listening socket, or a negative errno. A port of 0 becomes the one that was given. */
int tt_listen(struct tt_address *address, struct tt_error *error);
