# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Phases, tokens and slow steps, against how a workload was built and llama.cpp's own figures."""

import concurrent.futures
import json
import re
import urllib.request
from pathlib import Path

import pytest

from harness import Target, attempts, record, replay, require_root, run
from mocks import compile_c
from perfetto import Timeline
from runtimes import runtime, start_torch
from test_llama import QUIET, SOURCES, flags_of, model  # noqa: F401


def phases(report):
    return {
        (row["name"], row["phase"]): (row["count"], row.get("tokens")) for row in report["phases"]
    }


@pytest.mark.parametrize("cache", ["unified", "apart"])
@pytest.mark.parametrize("build", ["conda", "avx2"])
def test_the_batches_of_llama_have_their_phases(model, tmp_path, build, cache):  # noqa: F811
    headers, libraries = flags_of(build)
    api = ["-DPROCESS"] if build == "avx2" else []
    program = compile_c(tmp_path / "batches", *api, *headers, SOURCES / "batches.c", *libraries)
    with Target([program, model, cache], env=QUIET) as target:
        target.expect("ready")
        with record("-p", target.pid) as recording:
            # The first is cut into parts, the last of which has one token. The last fails.
            batches = "17 0 0", "1 0 0", "1 5 0", "0 0 4", "1 1 1", "1 0 1", "0 0 0"
            assert [target.ask(batch) for batch in batches] == ["0"] * 6 + ["-1"]
    assert phases(recording.report) == {
        ("", "prefill"): (2, 21),
        ("", "decode"): (3, 6),
        ("", "mixed"): (1, 6),
    }
    (tokens,) = recording.report["tokens"]
    assert tokens["prefill"] <= 26 and tokens["decode"] <= 7
    assert tokens["prefill"] + tokens["decode"] + tokens["undivided"] == 33
    assert tokens["undivided"] <= (2 if api else 0)
    assert ("that may be either" in " ".join(recording.text.split())) == bool(api)


def test_tokens_a_second_agree_with_llama_bench(model, tmp_path):  # noqa: F811
    bench = runtime("llama-conda") / "bin/llama-bench"
    command = [bench, "-m", model, "-t", 1, "-p", 64, "-n", 32, "-r", 2, "--no-warmup"]
    # On a crowded machine, it may lose its CPU between two steps.
    for _ in attempts("the two agree"):
        with record("--", *command, "-o", "jsonl", env=QUIET) as recording:
            recording.wait()
        own = [json.loads(line) for line in recording.text.splitlines() if line.startswith("{")]
        assert phases(recording.report) == {("", "prefill"): (2, 128), ("", "decode"): (64, 64)}
        ours = {row["phase"]: row["tokens_per_s"] for row in recording.report["phases"]}
        rates = [1e9 * (row["n_prompt"] + row["n_gen"]) / row["avg_ns"] for row in own]
        if [ours["prefill"], ours["decode"]] == pytest.approx(rates, rel=0.03):
            break


def test_the_tokens_of_parallel_slots_equal_the_servers(model):  # noqa: F811
    server = runtime("llama-conda") / "bin/llama-server"
    command = [server, "-m", model, "-t", 1, "-np", 3, "--host", "127.0.0.1", "--port", 0]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Target([*command, "--no-ui"], env=QUIET) as target:
        target.await_output(lambda: "slots are idle" in target.stderr, "the server")
        (address,) = set(re.findall(r"http://127\.0\.0\.1:[1-9]\d*", target.stderr))

        def complete(length):
            question = {"prompt": [300] * length, "n_predict": 24, "ignore_eos": True}
            question |= {"cache_prompt": False, "grammar": "root ::= [w0-9]*"}
            with opener.open(f"{address}/completion", json.dumps(question).encode(), 120) as reply:
                return json.load(reply)["timings"]

        with record("-p", target.pid) as recording, concurrent.futures.ThreadPoolExecutor() as pool:
            own = list(pool.map(complete, [9, 20, 31, 12]))
    (tokens,) = recording.report["tokens"]
    prefill = sum(timings["prompt_n"] for timings in own)
    # A request's first token comes from its prefill.
    decode = sum(timings["predicted_n"] - 1 for timings in own)
    assert (tokens["prefill"], tokens["decode"], tokens["undivided"]) == (prefill, decode, 0)


@pytest.fixture(
    scope="module", params=["torch-current", pytest.param("torch-old", marks=pytest.mark.slow)]
)
def torch(request):
    require_root()
    script = Path(__file__).with_name("steps_workload.py")
    with start_torch(script, wheel=request.param, timeout=600) as target:
        for warm_up in ("generate", 1, 2, 2), ("encode", 1, 2), ("see", 1):
            target.call(*warm_up)
        yield target


@pytest.fixture(scope="module")
def traces(torch, tmp_path_factory):
    """With all ops and a batch of 8, and with no ops and a batch of 2."""
    folder = tmp_path_factory.mktemp("steps")
    with record("-p", torch.pid, "-o", folder / "8.ttap") as recording:
        torch.call("generate", 8, 5, 4)
        torch.call("encode", 3, 7)
        torch.call("see", 2)
        torch.call("moods")
    with record("-p", torch.pid, "--ops", "none", "-o", folder / "2.ttap"):
        torch.call("generate", 2, 5, 4)
    return recording, folder / "8.ttap", folder / "2.ttap"


def test_the_models_of_transformers_have_their_phases(traces):
    recording, trace, without_ops = traces
    assert phases(recording.report) == {
        ("GPT2LMHeadModel", "prefill"): (1, 40),
        ("GPT2LMHeadModel", "decode"): (3, 24),
        ("BertModel", "prefill"): (1, 21),
        ("CLIPVisionModel", "other"): (1, None),
        ("Moody", "other"): (11, None),
    }
    saved = replay(trace)
    for table in "phases", "tokens", "slow_steps":
        assert saved[table] == recording.report[table]
    assert phases(replay(without_ops))["GPT2LMHeadModel", "decode"] == (3, 6)
    arguments = [step.args for step in Timeline.of(trace).having("step")]
    assert sum("decode" in str(each) and "GPT2LMHeadModel" in str(each) for each in arguments) == 3


def test_the_slowest_step_names_its_layer_and_its_extra_calls(traces):
    recording = traces[0]
    slowest = next(row for row in recording.report["slow_steps"] if row["name"] == "Moody")
    parts = {row["name"] or row["part"]: row for row in slowest["differences"]}
    assert slowest["duration_ns"] > parts["outside"]["ns"] > 5e8 > slowest["usual"]["duration_ns"]
    assert parts["Doze"]["ns"] > 5e8
    assert (parts["aten::mm"]["count"], parts["aten::mm"]["usual_count"]) == (7, 1)
    assert "Slowest steps, against" in recording.text


def test_rules_and_diff_know_phases(traces):
    _, before, after = traces
    assert run("report", before, "--fail-on", "phases[decode].tokens/call > 7").status == 3
    assert run("report", before, "--fail-on", "tokens.prefill > 61").status == 0
    assert run("report", before, "--fail-on", "phases[mixed].token_ns > 1s").status == 1
    changes = json.loads(run("diff", before, after, "--json", "-").stdout)
    per_step = changes["phases"]["decode"]["tokens"]["per_call"]
    assert (per_step["before"], per_step["after"]) == (8, 2)
    assert re.search(r"tokens per step +8~ +2~", run("diff", before, after).stdout)
