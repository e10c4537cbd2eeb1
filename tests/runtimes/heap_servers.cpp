// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Servers with no runtime, which speak as those of ticking.py do. Lines to blame are marked with
// the shape's name.
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

constexpr size_t KIB = 1024, EACH = 400 * KIB;
constexpr int TICKS = 160;

static std::deque<std::vector<std::string>> cache;
static void *volatile last;

static void fill(void *block, size_t size)
{
	last = memset(block, 1, size);
}

static void small_blocks(int)
{
	for (size_t count = 0; count < EACH / KIB; count++)
		fill(malloc(KIB), KIB); // small_blocks
}

static void large_blocks(int)
{
	fill(malloc(EACH), EACH); // large_blocks
}

static void bursts(int tick)
{
	for (int count = 0; tick % 30 == 10 && count < 300; count++)
		fill(new char[40 * KIB], 40 * KIB); // bursts
}

static void sessions(int tick)
{
	static std::unordered_map<std::string, std::vector<float>> open;

	for (int user = 0; user < 100; user++) {
		std::string name = "the session of user " + std::to_string(tick * 100 + user);

		open[name].assign(KIB, 1); // sessions
	}
}

static void doubling(int tick)
{
	static std::vector<double> latencies;

	for (size_t count = 0; count < EACH / sizeof(double); count++)
		latencies.push_back(tick); // doubling
}

// It is so large already that it doubles only once.
static void doubled_once(int tick)
{
	static std::vector<char> log(120 * EACH);

	if (tick == -1)
		log.reserve(200 * EACH);
	if (tick >= 0)
		log.insert(log.end(), EACH, 'x'); // doubled_once
}

// glibc gives a thread an arena of its own, which grows by mprotect.
static void on_a_thread(int tick)
{
	std::thread(small_blocks, tick).join();
}

static void resized(int tick)
{
	static char *log;

	log = static_cast<char *>(realloc(log, (tick + 1) * EACH)); // resized
	fill(log + tick * EACH, EACH);
}

static void two_leaks(int tick)
{
	small_blocks(tick);
	large_blocks(tick);
}

// No line alone leaks enough for a finding.
static void neighbours(int)
{
	fill(malloc(40 * KIB), 40 * KIB); // neighbours
	fill(malloc(30 * KIB), 30 * KIB);
	fill(malloc(31 * KIB), 31 * KIB);
	fill(malloc(32 * KIB), 32 * KIB);
	fill(malloc(33 * KIB), 33 * KIB);
}

static void full_cache(int)
{
	cache.emplace_back(20, std::string(EACH / 20, 'x'));
	if (cache.size() > TICKS * 3 / 2)
		cache.pop_front();
}

static void beside_cache(int tick)
{
	full_cache(tick);
	fill(malloc(EACH / 2), EACH / 2); // beside_cache
}

constexpr int WRITE = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS;

static void mapped(int)
{
	fill(mmap(nullptr, EACH, WRITE, PRIVATE, -1, 0), EACH); // mapped
}

static void generated(int)
{
	void *code = mmap(nullptr, EACH, WRITE, PRIVATE, -1, 0); // generated

	fill(code, EACH);
	mprotect(code, EACH, PROT_READ | PROT_EXEC);
}

// As in oneDNN's cache: the code is the largest part, and the descriptors add up to more.
static void kernels(int)
{
	fill(mmap(nullptr, 2 * EACH, WRITE, PRIVATE, -1, 0), 96 * KIB);
	fill(malloc(20 * KIB), 20 * KIB); // kernels
	fill(malloc(16 * KIB), 16 * KIB);
	fill(malloc(16 * KIB), 16 * KIB);
	fill(malloc(16 * KIB), 16 * KIB);
	fill(malloc(16 * KIB), 16 * KIB);
	fill(malloc(16 * KIB), 16 * KIB);
	fill(malloc(16 * KIB), 16 * KIB);
	fill(malloc(16 * KIB), 16 * KIB);
}

static void two_kinds(int)
{
	fill(mmap(nullptr, EACH, WRITE, PRIVATE, -1, 0), EACH);
	fill(malloc(EACH / 2), EACH / 2);
}

static void shared(int)
{
	int file = memfd_create("frames", 0);

	if (!ftruncate(file, EACH))
		fill(mmap(nullptr, EACH, WRITE, MAP_SHARED, file, 0), EACH); // shared
	close(file);
}

static void wait_for_ever()
{
	char scratch[EACH];

	fill(scratch, sizeof(scratch));
	pause();
}

static void threads(int)
{
	std::thread(wait_for_ever).detach(); // threads
}

// Buffers shrink to fit their replies, and those of later requests are too large for the holes.
static void retention(int tick)
{
	size_t size = 32 * KIB + tick * 256;
	void *buffers[12];

	for (void *&buffer : buffers)
		fill(buffer = malloc(size), size);
	for (void *buffer : buffers)
		last = realloc(buffer, 64);
}

// One block of each page stays, and later batches have blocks of other sizes.
static void size_classes(int tick)
{
	size_t size = (4 + tick / 10 % 4) * 16 << tick / 40 % 4;
	std::vector<void *> blocks(tick % 10 ? 0 : 4096 * KIB / size);

	for (void *&block : blocks)
		fill(block = malloc(size), size);
	for (size_t index = 0; index < blocks.size(); index++)
		if (index % (4 * KIB / size))
			free(blocks[index]);
}

static void older_block(int tick)
{
	static char *table = static_cast<char *>(malloc(4 * TICKS * EACH));

	if (tick >= 0)
		fill(table + tick % (4 * TICKS) * EACH, EACH);
}

static void filling_cache(int tick)
{
	full_cache(tick);
	if (cache.size() > TICKS / 2)
		cache.pop_front();
}

static void warm_up(int tick)
{
	if (tick < TICKS * 2 / 5)
		two_leaks(tick);
}

static void sawtooth(int tick)
{
	if (tick % 50 == 0)
		cache.clear();
	full_cache(tick);
	full_cache(tick);
}

static void refilled_buffer(int tick)
{
	static std::vector<char> batch;

	if (tick % 40 == 0)
		batch = std::vector<char>();
	batch.insert(batch.end(), 2 * EACH, 'x');
}

static void turning_mappings(int)
{
	static std::deque<void *> ring;

	ring.push_back(mmap(nullptr, EACH, WRITE, PRIVATE, -1, 0));
	fill(ring.back(), EACH);
	if (ring.size() > TICKS * 3 / 2) {
		munmap(ring.front(), EACH);
		ring.pop_front();
	}
}

// Each of eight threads gets an arena, and its first requests fill that.
static void arenas(int tick)
{
	static int requests[2];

	if (!tick && !pipe(requests))
		for (int count = 0; count < 8; count++)
			std::thread([] {
				for (char byte; read(requests[0], &byte, 1) > 0;) {
					static thread_local std::string greeting;
					std::vector<std::string> parts(100,
								       std::string(60 * KIB, 'x'));

					greeting.resize(2 * KIB);
				}
			}).detach();
	if (write(requests[1], ".", 1) < 0)
		abort();
}

#define SHAPE(name)         \
	{                   \
#name, name \
	}

static const std::map<std::string, void (*)(int)> shapes = {
	SHAPE(small_blocks),	 SHAPE(large_blocks), SHAPE(bursts),	   SHAPE(sessions),
	SHAPE(doubling),	 SHAPE(resized),      SHAPE(two_leaks),	   SHAPE(neighbours),
	SHAPE(beside_cache),	 SHAPE(mapped),	      SHAPE(generated),	   SHAPE(shared),
	SHAPE(threads),		 SHAPE(retention),    SHAPE(older_block),  SHAPE(full_cache),
	SHAPE(filling_cache),	 SHAPE(warm_up),      SHAPE(sawtooth),	   SHAPE(refilled_buffer),
	SHAPE(turning_mappings), SHAPE(arenas),	      SHAPE(size_classes), SHAPE(kernels),
	SHAPE(two_kinds),	 SHAPE(doubled_once), SHAPE(on_a_thread),
};

static void prepare(void (*shape)(int))
{
	bool is_full = shape == full_cache || shape == turning_mappings || shape == sawtooth ||
		       shape == older_block || shape == doubled_once;

	for (int tick = -2 * TICKS; tick < 0 && (is_full || shape == beside_cache); tick++)
		(is_full ? shape : full_cache)(tick);
}

static void serve(void (*shape)(int), double seconds, int start, int done)
{
	pollfd stop = { start, POLLIN, 0 };
	double lateness = 0;
	char byte = 0;

	if (write(done, &byte, 1) < 0 || read(start, &byte, 1) <= 0)
		return;
	auto began = std::chrono::steady_clock::now();
	auto passed = [&] {
		return std::chrono::duration<double>(std::chrono::steady_clock::now() - began)
			.count();
	};
	for (int tick = 0;
	     !poll(&stop, 1, std::max(0.0, tick * seconds / TICKS - passed()) * 1000);) {
		lateness = std::max(lateness, passed() / seconds - double(tick) / TICKS);
		// A test that is stuck must not let the leaks fill the machine.
		if (tick < 3 * TICKS)
			shape(tick);
		if (++tick == TICKS && write(done, &lateness, sizeof(lateness)) < 0)
			return;
	}
}

int main(int count, char **words)
{
	std::vector<int> starters;
	double latest = 0, lateness;
	std::string pids;
	int done[2], start[2];
	char byte;

	if (pipe(done))
		return 1;
	for (int index = 2; index < count && !pipe(start); index++) {
		pid_t pid = fork();

		starters.push_back(start[1]);
		if (!pid) {
			for (int starter : starters)
				close(starter);
			prepare(shapes.at(words[index]));
			serve(shapes.at(words[index]), atof(words[1]), start[0], done[1]);
			_exit(0);
		}
		pids += (pids.empty() ? "\"" : ", \"") + std::string(words[index]) +
			"\": " + std::to_string(pid);
		if (read(done[0], &byte, 1) <= 0)
			return 1;
	}
	close(done[1]);
	printf("{%s}\n", pids.c_str());
	fflush(stdout);
	getchar();
	for (int starter : starters)
		if (write(starter, ".", 1) < 0)
			return 1;
	for (size_t left = starters.size(); left && read(done[0], &lateness, sizeof(lateness)) > 0;
	     left--)
		latest = std::max(latest, lateness);
	printf("%f\n", latest);
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}
