/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Loads libraries while other threads sit in the waits that a stop would interrupt. Each line of
 * stdin is "COUNT PATH": that many times, it loads the library, allocates and frees once if that is
 * a runtime, and unloads it. It answers with how many interruptions and signals there have been.
 * With "signals", it is sent SIGWINCH all the while, which it ignores. With "thread", another
 * thread than the main one loads.
 */
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <err.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

namespace
{

std::atomic<int> disturbances;

template <typename Wait> void keep_waiting(Wait wait)
{
	std::thread([wait] {
		while (wait() < 0 && errno == EINTR)
			disturbances++;
	}).detach();
}

void start_waiters()
{
	keep_waiting([] {
		epoll_event event;

		return epoll_wait(epoll_create1(0), &event, 1, -1);
	});
	keep_waiting([] {
		const timespec hour = { 3600, 0 };
		sigset_t none;

		sigemptyset(&none);
		return sigtimedwait(&none, nullptr, &hour);
	});
	keep_waiting([] {
		const timeval hour = { 3600, 0 };
		int ends[2];
		char byte;

		socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
		setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof(hour));
		return recv(ends[0], &byte, 1, 0);
	});
}

void send_ignored_signals()
{
	while (!kill(getpid(), SIGWINCH))
		usleep(500);
}

void use(const char *path)
{
	using function = unsigned long (*)(unsigned long);
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		errx(99, "%s", dlerror());
	if (auto allocate = reinterpret_cast<function>(dlsym(library, "rt_tensor_alloc")))
		reinterpret_cast<function>(dlsym(library, "rt_tensor_free"))(allocate(8));
	dlclose(library);
}

void serve()
{
	char line[4096];

	while (fgets(line, sizeof(line), stdin)) {
		char *path;

		line[strcspn(line, "\n")] = '\0';
		for (long left = strtol(line, &path, 10); left > 0; left--)
			use(path + 1);
		printf("%d\n", disturbances.load());
	}
}

} // namespace

int main(int count, char **arguments)
{
	const char *mode = count > 1 ? arguments[1] : "";

	signal(SIGCONT, [](int) { disturbances++; });
	setvbuf(stdout, nullptr, _IOLBF, 0);
	start_waiters();
	if (!strcmp(mode, "signals"))
		std::thread(send_ignored_signals).detach();
	printf("%d\n", getpid());
	if (!strcmp(mode, "thread"))
		std::thread(serve).join();
	else
		serve();
	_exit(0);
}
