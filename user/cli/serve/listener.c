/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/serve/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#define LOOPBACK "127.0.0.1"

static bool is_port(const char *text)
{
	return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* No name is looked up: the answer could be any interface, and a different one tomorrow. */
static bool resolve(const char *host, const char *port, struct tt_address *address)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
				  .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;

	/* The resolver would take "0" for every interface, and "80" for an address. */
	if (!strpbrk(host, ".:") || getaddrinfo(host, port, &hints, &found))
		return false;
	address->size = found->ai_addrlen;
	memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return true;
}

int tt_address_parse(const char *text, struct tt_address *address, struct tt_error *error)
{
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	int length = colon ? (int)(colon - text) : 0;
	bool bracketed = length > 1 && *text == '[' && colon[-1] == ']';
	char host[NI_MAXHOST];

	snprintf(host, sizeof(host), "%.*s", length - 2 * bracketed, text + bracketed);
	if (!is_port(port))
		return tt_fail(error, -EINVAL,
			       "'%s' has no port from 0 to 65535; write it as " LOOPBACK ":PORT",
			       text);
	if (colon && !length)
		return tt_fail(error, -EINVAL,
			       "'%s' names no address; write " LOOPBACK
			       "%s for this machine alone, "
			       "or [::]%s for all who can reach it",
			       text, text, text);
	if (!bracketed && strchr(host, ':'))
		return tt_fail(error, -EINVAL, "'%s' needs brackets, as in [::1]:PORT", text);
	if (!resolve(!colon || !strcmp(host, "localhost") ? LOOPBACK : host, port, address))
		return tt_fail(error, -EINVAL,
			       "'%s' is not an IP address, such as " LOOPBACK " or [::1]", host);
	return 0;
}

struct tt_address_text tt_address_format(const struct tt_address *address)
{
	bool bracketed = address->socket.ss_family == AF_INET6;
	char host[64] = "?", port[8] = "?";
	struct tt_address_text formatted;

	getnameinfo((const struct sockaddr *)&address->socket, address->size, host, sizeof(host),
		    port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(formatted.text, sizeof(formatted.text), bracketed ? "[%s]:%s" : "%s:%s", host,
		 port);
	return formatted;
}

bool tt_address_is_loopback(const struct tt_address *address)
{
	const struct sockaddr_in6 *version_6 = (const void *)&address->socket;
	const struct sockaddr_in *version_4 = (const void *)&address->socket;

	if (address->socket.ss_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&version_6->sin6_addr);
	return ntohl(version_4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static const char *advice(int failure)
{
	if (failure == EADDRINUSE)
		return "; stop what listens there ('ss -ltnp' shows it), or choose another port "
		       "with --listen";
	if (failure == EADDRNOTAVAIL || failure == EAFNOSUPPORT)
		return "; give --listen one of this machine's addresses ('ip address' shows them)";
	return failure == EACCES ? "; run this with sudo" : "";
}

int tt_listen(struct tt_address *address, struct tt_error *error)
{
	struct sockaddr *name = (struct sockaddr *)&address->socket;
	tt_autoclose int fd =
		socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int failure;

	/* A restart must not have to wait for the last run's connections to time out. */
	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, name, address->size) && !listen(fd, SOMAXCONN) &&
	    !getsockname(fd, name, &address->size))
		return TT_TAKE_FD(fd);
	failure = errno;
	return tt_fail(error, -failure, "cannot listen on %s: %s%s",
		       tt_address_format(address).text, strerror(failure), advice(failure));
}
