# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The CUDA pack against cuda.h, a mock's log, and the real libcuda without a GPU."""

import json
import sys

import pytest

from drivers import CALL_EACH, SCENARIOS, check_real_library, run_scenario
from harness import Target, record, run
from mocks import build_libcuda, build_workload, compile_c, cuda_flags
from prototypes import Api
from runtimes import runtime

DRIVERS = ("libcuda-575", "libcuda-595")


def real_libcuda(name):
    return runtime(name) / "cuda-compat/libcuda.so.1"


@pytest.fixture(scope="module")
def api():
    return Api("cuda", "cuda.h", "CUresult", [*cuda_flags(), "-D__CUDA_API_VERSION_INTERNAL"])


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return build_workload("cuda", build_libcuda(tmp_path_factory.mktemp("cuda")), cuda_flags())


def test_every_entry_point_is_probed_or_ruled_out(api):
    undeclared = api.check_completeness(map(real_libcuda, DRIVERS))
    # These came with CUDA 13.2, so an older header cannot vouch for their arguments.
    assert {name.removesuffix("_ptsz") for name in undeclared} <= {
        "cuLaunchHostFunc_v2",
        "cuMemcpyWithAttributesAsync",
        "cuMemcpy3DWithAttributesAsync",
        "cuStreamBeginCaptureToCig",
        "cuStreamEndCaptureToCig",
    }


def test_arguments_and_offsets_are_those_of_the_header(api):
    api.check_arguments()
    api.check_streams_and_directions()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_report_equals_the_mocks_log(workload, scenario):
    recording = run_scenario(workload, scenario)
    reason = recording.report["coverage"]["total_kernel_ns"]["reason"]
    assert "tensortap record --device-timing -- COMMAND" in reason


@pytest.mark.parametrize("name", DRIVERS)
def test_failed_calls_of_the_real_driver_count_as_nothing(name):
    check_real_library(real_libcuda(name), "cuMemAlloc_v2")


ONE_ARRAY = """
static volatile int exists;
int cuArrayCreate_v2(long *array) { *array = 0x1000; exists = 1; return 0; }
int cuMipmappedArrayGetLevel(long *array) { *array = 0x1000; exists = 1; return 0; }
int cuArrayDestroy(long array) { int status = exists ? 0 : 400; exists = 0; return status; }
int cuMemAlloc_v2(long *address) { *address = 0; return 2; }
int cuMemFree_v2(long address) { return exists + 1; }
int cuCtxSynchronize(void) { return exists + 3; }
"""


@pytest.mark.parametrize("renewed", [True, False])
def test_only_a_refusal_proves_that_an_array_was_freed_twice(tmp_path, renewed):
    (tmp_path / "driver.c").write_text(ONE_ARRAY)
    compile_c(tmp_path / "libcuda.so.1", "-shared", "-fPIC", "-w", tmp_path / "driver.c")
    destroy, level = ["cuArrayDestroy", 0x1000], ["cuMipmappedArrayGetLevel", None]
    with Target([sys.executable, "-c", CALL_EACH, tmp_path / "libcuda.so.1"]) as target:
        target.expect("ready")
        with record("-p", target.pid) as recording:
            for call in (["cuArrayCreate_v2", None, 0], destroy, *[level] * renewed, destroy):
                target.ask(json.dumps(call))
    assert recording.summary["segment_pairing"]["double_frees"] == (0 if renewed else 1)


# Each returns 1 if its return address is in no file. Their exits are costly to probe.
TELLTALE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#define TELL(name) int name(void) { Dl_info to; return !dladdr(__builtin_return_address(0), &to); }
"""
WAITING = ("cuCtxSynchronize", "cuMemcpyDtoH_v2", "cuMemcpyDtoHAsync_v2", "cuLaunchHostFunc")


def test_a_call_that_may_wait_keeps_its_return_address(tmp_path):
    calls = (*WAITING, "cuLaunchKernel")
    (tmp_path / "driver.c").write_text(TELLTALE + "".join(f"TELL({name})" for name in calls))
    compile_c(tmp_path / "libcuda.so.1", "-shared", "-fPIC", "-w", tmp_path / "driver.c")
    with Target([sys.executable, "-c", CALL_EACH, tmp_path / "libcuda.so.1"]) as target:
        target.expect("ready")
        with record("-p", target.pid):
            swapped = {name for name in calls if target.ask(json.dumps([name])) == "1"}
    assert swapped == (
        {"cuLaunchKernel"} if "safe under seccomp" in run("doctor").stdout else set()
    )
