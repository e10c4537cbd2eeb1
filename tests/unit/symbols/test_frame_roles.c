/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <sys/mman.h>

#include "model/time.h"
#include "symbols/frame_roles.h"
#include "symbols/op_objects.h"
#include "tests/unit/packs/catalog.h"

#define MAX_FRAMES 16

static struct tt_catalog catalog;
static struct tt_frame_roles *roles;

static void tear_down(void)
{
	tt_frame_roles_free(&roles);
	tt_catalog_clear(&catalog);
}

TestSuite(frame_roles, .fini = tear_down);

static void use_pack(const char *pack, enum tt_ops ops)
{
	struct tt_error error;

	tear_down();
	if (pack)
		add_pack(&catalog, pack);
	else
		cr_assert_eq(tt_catalog_load(&catalog, NULL, 0, &error), 0, "%s", error.message);
	cr_assert_eq(tt_frame_roles_create(&catalog, ops, &roles), 0);
}

/*
 * @frames are "FUNCTION@FILE", innermost first, with a space between them. A function with no file
 * has left by a jump. Returns the use of the stack, and its op if it has one. A helper's wait is
 * "pool spin", and any other is "spin".
 */
static const char *judge(const char *frames)
{
	static struct tt_native_stack native;
	static char text[512], verdict[256];
	struct tt_frame_source sources[MAX_FRAMES];
	struct tt_module modules[MAX_FRAMES];
	struct tt_frame_role found[MAX_FRAMES];
	struct tt_frame named[MAX_FRAMES] = { 0 };
	size_t count = 0, places[MAX_FRAMES];
	bool in_python = false, helps;
	enum tt_use use;
	const char *op = "";
	char *rest = text;

	snprintf(text, sizeof(text), "%s", frames);
	native = (struct tt_native_stack){ .whole = true };
	for (char *file; (file = strsep(&rest, " ")); count++) {
		const char *function = strsep(&file, "@");
		size_t i = native.count;

		if (file && strstr(file, ".py")) {
			named[count].python = true;
			named[count].role = tt_find_python_role(roles, file, function, !in_python);
			in_python = true;
			continue;
		}
		sources[i] = (struct tt_frame_source){ .function = function, .file = file };
		modules[i] = (struct tt_module){ .path = file, .text = file, .fd = -1 };
		native.frames[i] = (struct tt_native_frame){ .source = &sources[i],
							     .module = file ? &modules[i] : NULL,
							     .symbol = "",
							     .address = i };
		places[native.count++] = count;
	}
	tt_find_native_roles(roles, getpid(), &(struct tt_snapshot){ 0 }, &native, found);
	for (size_t i = native.count; i--;) {
		named[places[i]].role = found[i].role;
		op = found[i].op ?: op;
	}
	use = tt_use_of((struct tt_stack){ named, count }, op);
	helps = tt_is_pool_work((struct tt_stack){ named, count });
	snprintf(verdict, sizeof(verdict), "%s%s%s%s", helps && use == TT_USE_SPIN ? "pool " : "",
		 tt_use_names[use], *op ? " " : "", op);
	return verdict;
}

#define expect(frames, verdict) \
	cr_expect_str_eq(judge(frames), verdict, "%s: %s", frames, judge(frames))

static enum tt_role role_of(const char *function, const char *file)
{
	static struct tt_native_stack native = { .count = 1 };
	struct tt_frame_source source = { .function = function, .file = file };
	struct tt_module module = { .path = file, .text = file, .fd = -1 };
	struct tt_frame_role found;

	native.frames[0] =
		(struct tt_native_frame){ .source = &source, .module = &module, .symbol = "" };
	tt_find_native_roles(roles, getpid(), &(struct tt_snapshot){ 0 }, &native, &found);
	return found.role;
}

Test(frame_roles, the_probes_of_a_version_1_pack_count)
{
	use_pack(PACK_OF("{'symbol': 'op_*', 'event': 'op', 'name': 'rt::$1'},"
			 "{'symbol': 'run_op', 'event': 'op', 'name': 'str(arg0)'},"
			 "{'symbol': 'mark', 'event': 'op', 'marker': true},"
			 "{'symbol': 'two', 'event': 'op', 'when': 'arg0', 'name': 'a'},"
			 "{'symbol': 'two', 'event': 'op', 'when': 'arg0 == 0', 'name': 'b'},"
			 "{'symbol': 'infer', 'event': 'step'}"),
		 TT_OPS_COMPUTE);
	expect("dot@librt.so op_mul@librt.so op_linear@librt.so infer@librt.so", "op rt::mul");
	expect("op_mul.isra.0@librt.so", "op rt::mul");
	expect("dot@librt.so op_add main@app", "op rt::add");
	expect("op_mul@libother.so", "other");
	expect("run_op@librt.so", "op run_op");
	expect("two@librt.so", "op two");
	expect("mark@librt.so infer@librt.so", "model");
}

Test(frame_roles, a_rule_for_all_of_a_file_leaves_other_files_alone)
{
	use_pack(PACK_OF("{'symbol': '*', 'event': 'op'}"), TT_OPS_COMPUTE);
	expect("dot@librt.so main@app", "op dot");
	expect("futex@libc.so.6 sem_wait main@app", "other");
}

Test(frame_roles, an_op_that_is_left_out_stays_with_its_parent)
{
	static const char pack[] = PACK_WITH("'metadata_ops': 'view', 'ignored_ops': 'size', ",
					     "{'symbol': 'op_*', 'event': 'op', 'name': '$1'}");
	static const char stack[] = "op_size@librt.so op_view@librt.so op_linear@librt.so";

	use_pack(pack, TT_OPS_COMPUTE);
	expect(stack, "op linear");
	use_pack(pack, TT_OPS_NONE);
	expect(stack, "op linear");
	use_pack(pack, TT_OPS_ALL);
	expect(stack, "op view");
}

Test(frame_roles, only_a_copy_that_can_wait_for_a_device_is_a_sync)
{
	use_pack(NULL, TT_OPS_COMPUTE);
	cr_expect_eq(role_of("cuStreamSynchronize", "libcuda.so.1"), TT_ROLE_SYNC);
	cr_expect_eq(role_of("cuMemcpyDtoH_v2", "libcuda.so.1"), TT_ROLE_SYNC);
	cr_expect_eq(role_of("hipMemcpy", "libamdhip64.so.6"), TT_ROLE_SYNC);
	cr_expect_eq(role_of("clEnqueueReadBuffer", "libOpenCL.so.1"), TT_ROLE_SYNC);
	cr_expect_eq(role_of("c10d::Work::wait", "libtorch_cpu.so"), TT_ROLE_SYNC);
	cr_expect_eq(role_of("cuMemcpyDtoHAsync_v2", "libcuda.so.1"), TT_ROLE_NONE);
	cr_expect_eq(role_of("ggml_backend_tensor_set", "libggml-base.so"), TT_ROLE_NONE);
}

#define GOMP "@libgomp-a34b3233.so.1"
#define GGML "@libggml-cpu.so.0"
#define WORKER " +0x2" GOMP " start_thread@libc.so.6"
#define CALLER " GOMP_parallel" GOMP " ggml_graph_compute" GGML " main@app"

Test(frame_roles, a_pool_without_symbols_works_or_spins)
{
	use_pack(NULL, TT_OPS_COMPUTE);
	expect("+0x1" GOMP WORKER, "pool spin");
	expect("syscall@libc.so.6 +0x1" GOMP WORKER, "pool spin");
	expect("kernel@app" WORKER, "pool");
	expect("[generated]" WORKER, "pool");
	expect("omp_get_thread_num" GOMP " kernel@app" WORKER, "pool");
	expect("kernel@app GOMP_parallel" GOMP " main@app", "other");
	expect("ggml_compute_forward_add" GGML CALLER, "op ADD");
	expect("+0x1" GOMP " ggml_compute_forward_mul_mat" GGML CALLER, "spin MUL_MAT");
	expect("ggml_compute_forward_add" GGML " ggml_graph_compute._omp_fn.0" GGML WORKER,
	       "pool ADD");
	expect("ggml_compute_forward_mul_mat" GGML " ggml_compute_forward_conv_2d" GGML CALLER,
	       "op CONV_2D");
}

#define SLEEP "pthread_cond_wait@libc.so.6 "
#define START " start_thread@libc.so.6"
#define BLAS "@libscipy_openblas64_-32a4b2a6.so"
#define EIGEN(method) "Eigen::ThreadPoolTempl<Eigen::StlThreadEnvironment>::" method "@libxla.so.2"

Test(frame_roles, a_helper_that_waits_in_its_only_frame_is_still_a_helper)
{
	use_pack(NULL, TT_OPS_COMPUTE);
	expect(SLEEP "blas_thread_server" BLAS START, "pool spin");
	expect("blas_thread_server" BLAS START, "pool spin");
	expect("dgemm_kernel" BLAS " blas_thread_server" BLAS START, "pool");
	expect(SLEEP "ggml_graph_compute_secondary_thread" GGML START, "pool spin");
	expect("syscall@libc.so.6 thread_main@libtorch_cpu.so" START, "pool spin");
	expect("syscall@libc.so.6 +0x1@libtbb.so.12" START, "pool spin");
	expect("syscall@libc.so.6 +0x1@libpthreadpool.so.0" START, "pool spin");
	expect(SLEEP "+0x1@libomptarget.so" START, "other");
	expect(SLEEP "+0x1@libiomp5.so" START, "pool spin");
	expect(EIGEN("WorkerLoop") " run@libxla.so.2" START, "pool spin");
	expect(SLEEP EIGEN("WaitForWork") " " EIGEN("WorkerLoop") START, "pool spin");
	expect("gemm@libxla.so.2 " EIGEN("WorkerLoop") START, "pool");
	expect("exec_blas_async_wait" BLAS " dgemm" BLAS " main@app", "spin");
}

#define YIELD "__sched_yield@libc.so.6 "

Test(frame_roles, a_yield_is_spinning_only_in_a_pool)
{
	use_pack(NULL, TT_OPS_COMPUTE);
	expect(YIELD "gemm@libmkl.so" WORKER, "pool spin");
	expect(YIELD "gemm@libmkl.so GOMP_parallel" GOMP " main@app", "spin");
	expect(YIELD "+0x1" BLAS START, "pool spin");
	expect(YIELD "inner_thread" BLAS " exec_blas" BLAS " main@app", "spin");
	expect(YIELD "+0x1@libcuda.so.1 main@app", "other");
}

Test(frame_roles, rayon_is_idle_or_outside_the_model)
{
	use_pack(NULL, TT_OPS_COMPUTE);
	expect("rayon_core::sleep::Sleep::sleep@tokenizers.abi3.so" START, "idle");
	expect("_RINvMNtCs0_10rayon_core5sleepNtB3_5Sleep5sleepNC@tokenizers.abi3.so" START,
	       "idle");
	expect("encode@tokenizers.abi3.so" START, "other");
}

#define LIB "@/usr/lib/python3.11/"
#define LOOP " _run_once" LIB "asyncio/base_events.py"
#define GET "PyThread_acquire_lock_timed@python3 wait" LIB "threading.py get" LIB "queue.py"
#define SELECT "epoll_wait@libc.so.6 EpollSelector.select" LIB "selectors.py"

Test(frame_roles, a_wait_is_idleness_only_outside_a_request)
{
	use_pack(NULL, TT_OPS_COMPUTE);
	expect(GET " serve@app.py", "idle");
	expect(GET " do_GET@app.py", "other");
	expect(GET " forward@app.py _call_impl@/x/torch/nn/modules/module.py", "model");
	expect(SELECT LOOP, "idle");
	expect(SELECT " handle@app.py _run" LIB "asyncio/events.py" LOOP, "other");
	expect("epoll_pwait@libc.so.6 uv_run@libuv.so.1", "idle");
	expect("poll@libc.so.6 handle@app.py uv_run@libuv.so.1", "other");
	expect("_worker" LIB "concurrent/futures/thread.py", "idle");
	expect("job@app.py _worker" LIB "concurrent/futures/thread.py", "other");
	expect("wait" LIB "threading.py acquire" LIB "threading.py job@app.py", "idle");
}

struct kernel {
	const uint64_t *vtable;
	const char *name;
};

/* The op is at 0x5000. Its caller's frame holds two pointers. */
static const char *name_among(struct tt_op_objects *objects, const struct kernel *first,
			      const struct kernel *second)
{
	static uint64_t time;
	const void *words[32] = { [18] = first, [20] = "no object", [22] = second };
	struct tt_snapshot snapshot = {
		.time = time += 1000000000, .start = 0x1000, .bytes = words, .size = sizeof(words)
	};
	const struct tt_native_frame frames[] = {
		{ .address = 0x5010,
		  .offset = 0x110,
		  .function_offset = 0x100,
		  .stack_end = 0x1080 },
		{ .offset = 0x210, .function_offset = 0x200, .stack_end = 0x1100 },
	};

	return tt_op_objects_name(objects, catalog.probes.items, getpid(), &snapshot, frames,
				  frames + 2)
		       ?: "";
}

Test(frame_roles, a_stale_pointer_never_names_an_op)
{
	const uint64_t ours[] = { 0, 0x5000 }, theirs[] = { 0x5000, 0x6000 };
	const struct kernel plain = { ours, "MatMul" }, fused = { ours, "FusedMatMul" };
	const struct kernel other = { theirs, "Add" };
	tt_cleanup(tt_op_objects_clear) struct tt_op_objects objects = { 0 };

	use_pack(PACK_OF("{'class': 'K', 'slot': 1, 'event': 'op', 'name': 'str([arg0 + 8])'},"
			 "{'class': 'K', 'slot': 2, 'event': 'op', 'name': 'str([arg1 + 8])'}"),
		 TT_OPS_COMPUTE);
	cr_expect(tt_op_is_named_by_object(&catalog.probes.items[0]));
	cr_expect_not(tt_op_is_named_by_object(&catalog.probes.items[1]));
	cr_expect_str_eq(name_among(&objects, &other, NULL), "");
	cr_expect_str_eq(name_among(&objects, &plain, &fused), "");
	cr_expect_str_eq(name_among(&objects, &other, &fused), "FusedMatMul");
	cr_expect_str_eq(name_among(&objects, &fused, &plain), "MatMul");
}

Test(frame_roles, the_search_for_an_object_brings_no_page_in)
{
	void *weights = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	tt_cleanup(tt_op_objects_clear) struct tt_op_objects objects = { 0 };
	const struct kernel tensor = { weights, "no op" };
	unsigned char in_memory;

	use_pack(PACK_OF("{'class': 'K', 'slot': 1, 'event': 'op', 'name': 'str([arg0 + 8])'}"),
		 TT_OPS_COMPUTE);
	cr_expect_str_eq(name_among(&objects, weights, &tensor), "");
	cr_assert_eq(mincore(weights, 1, &in_memory), 0);
	cr_expect_eq(in_memory, 0);
	munmap(weights, 1);
}
