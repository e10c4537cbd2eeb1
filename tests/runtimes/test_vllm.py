# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""vLLM on a CPU, against its own counters."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import CACHE, JsonTarget, record, require_root
from runtimes import runtime, torch_environment

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": 1,
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CPU_KVCACHE_SPACE": 1,
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_CACHE_ROOT": CACHE / "vllm-cache",
}
# The last two join while the others decode, and the longest is cut into chunks.
PROMPTS, NEW = [10, 20, 150, 30, 40, 12], 120


@pytest.fixture(params=["eager", "compiled"])
def target(request):
    require_root()
    script = Path(__file__).with_name("vllm_server.py")
    python = runtime("vllm") / "bin/python"
    command = ["unshare", "--net", python, script, runtime("distilgpt2"), request.param]
    env = torch_environment("vllm") | ENVIRONMENT
    with JsonTarget(command, env=env, timeout=1200, start_new_session=True) as target:
        try:
            yield target
        finally:
            # Its engine and its worker are in the group.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(target.pid, signal.SIGKILL)


@pytest.mark.slow
def test_tokens_and_their_rates_equal_the_engines_counters(target):
    target.call("serve", [10], 2)
    with record("-p", target.pid) as recording:
        own = target.call("serve", PROMPTS, NEW)

    (tokens,) = recording.report["tokens"]
    assert tokens["prefill"] == own["prompt_tokens"] == sum(PROMPTS)
    # A request's first token comes from its prefill.
    assert tokens["decode"] == own["generation_tokens"] - len(PROMPTS)
    assert tokens["undivided"] == 0
    for ours, theirs in ("prefill_per_s", "prompt_tokens"), ("decode_per_s", "generation_tokens"):
        assert tokens[ours] == pytest.approx(own[theirs] / own["seconds"], rel=0.03)
    kinds = {(row["name"], row["phase"]) for row in recording.report["phases"]}
    assert {phase for name, phase in kinds if name == "GPT2LMHeadModel"} >= {"decode", "mixed"}
    assert {phase for name, phase in kinds if name != "GPT2LMHeadModel"} == {"other"}
