# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The HIP pack against its header, a mock's log, and the real libamdhip64 without a GPU."""

import sys

import pytest

from drivers import CALL_EACH, SCENARIOS, check_real_library, run_scenario
from harness import record
from mocks import build_libamdhip64, build_workload, hip_flags
from prototypes import Api
from runtimes import runtime


def real_libamdhip64():
    return runtime("hip") / "lib/libamdhip64.so.6"


@pytest.fixture(scope="module")
def api():
    return Api("hip", "hip/hip_runtime_api.h", "hipError_t", hip_flags())


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return build_workload("hip", build_libamdhip64(tmp_path_factory.mktemp("hip")), hip_flags())


def test_every_entry_point_is_probed_or_ruled_out(api):
    undeclared = api.check_completeness([real_libamdhip64()])
    assert undeclared == {
        "__hipRegisterFunction",
        "hipExtModuleLaunchKernel",
        "hipHccModuleLaunchKernel",
    }


def test_arguments_and_offsets_are_those_of_the_header(api):
    api.check_arguments()
    api.check_streams_and_directions()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_report_equals_the_mocks_log(workload, scenario):
    run_scenario(workload, scenario)


def test_failed_calls_of_the_real_runtime_count_as_nothing():
    # Registering has no result, and trusts its arguments.
    check_real_library(real_libamdhip64(), "hipMalloc", skipped=["__hipRegisterFunction"])


def test_a_launched_command_is_whole_from_its_first_call():
    """The real library fills its table of functions only in that call."""
    command = [sys.executable, "-c", CALL_EACH, real_libamdhip64()]
    hidden = {"ROCR_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}
    with record("--", *command, env=hidden) as recording:
        recording.expect("ready")
        for size in (1000, 2000):
            assert recording.ask(f'["hipMalloc", null, {size}]') != "0"
        assert recording.ask('["hipDeviceSynchronize"]') != "0"
        recording.process.stdin.close()
        recording.wait()
    for field in ("total_segment_allocations", "total_host_syncs"):
        assert (recording.summary[field], recording.coverage(field)) == (0, "exact")
    (failed,) = recording.report["failed_allocations"]
    assert (failed["count"], failed["largest_bytes"]) == (2, 2000)
