/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Marks ranges with functions and static probes of its own. Each line is a command, and is answered
 * with the clock from before and after it.
 */
#include <chrono>
#include <iostream>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define EXPORT extern "C" __attribute__((noinline, noipa))
#define PROBE(name, argument)                                          \
	__asm__ volatile("1: nop\n"                                    \
			 ".pushsection .note.stapsdt, \"\", @note\n"   \
			 ".balign 4\n"                                 \
			 ".long 8, 3f - 2f, 3\n"                       \
			 ".asciz \"stapsdt\"\n"                        \
			 "2: .quad 1b, 0, 0\n"                         \
			 ".asciz \"app\", \"" name "\", \"8@%%rax\"\n" \
			 "3: .balign 4\n"                              \
			 ".popsection" ::"a"(argument)                 \
			 : "memory")

static volatile long sink;

EXPORT void app_push(const char *name)
{
	sink = *name;
}

EXPORT void app_push_wide(const wchar_t *name)
{
	sink = *name;
}

EXPORT void app_pop()
{
	sink = 0;
}

EXPORT long app_start(const char *name)
{
	static long last;

	sink = *name;
	return ++last;
}

EXPORT void app_stop(long id)
{
	sink = id;
}

struct scope {
	explicit scope(const std::string &name)
	{
		app_push(name.c_str());
	}
	~scope()
	{
		app_pop();
	}
};

static std::string from_hex(const std::string &hex)
{
	std::string text;

	for (size_t at = 0; at < hex.size(); at += 2)
		text += char(std::stoi(hex.substr(at, 2), nullptr, 16));
	return text;
}

static void unwind(const std::string &name)
{
	try {
		scope range(name);
		throw 1;
	} catch (int) {
	}
}

static void pop_in_child()
{
	if (!fork()) {
		app_pop();
		_exit(0);
	}
	wait(nullptr);
}

static void obey(const std::string &command, const std::string &text)
{
	if (command == "push")
		app_push(text.c_str());
	else if (command == "wide")
		app_push_wide(std::wstring((const wchar_t *)text.data(), text.size() / 4).c_str());
	else if (command == "pop")
		app_pop();
	else if (command == "start")
		app_start(text.c_str());
	else if (command == "stop")
		std::thread(app_stop, std::stol(text)).join();
	else if (command == "orphan")
		std::thread(app_push, text.c_str()).join();
	else if (command == "throw")
		unwind(text);
	else if (command == "fork")
		pop_in_child();
	else if (command == "begin")
		PROBE("begin", text.c_str());
	else if (command == "end")
		PROBE("end", 0L);
	for (long number = command == "many" ? std::stol(text) : 0; number--;)
		scope range("request " + std::to_string(number));
}

static long now()
{
	return std::chrono::steady_clock::now().time_since_epoch().count();
}

int main()
{
	for (std::string line; std::getline(std::cin, line);) {
		size_t space = line.find(' ');
		long before = now();

		obey(line.substr(0, space), from_hex(line.substr(space + 1)));
		std::cout << before << ' ' << now() << std::endl;
	}
}
