# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""tensortap serve with named targets: its figures, its HTTP, and the real Prometheus behind it."""

import contextlib
import json
import re
import socket
import time
import urllib.parse
from pathlib import Path

import pytest

from harness import ROOT, Target, attempts, eventually, run, suspended
from metrics import Server, get, tool
from procfs import patched_files
from support import BOTH_TIERS, EXAMPLE_PACK, NAMED_OPS, TOO_LARGE, Driver, probe_pair

UNLIMITED = ("--max-overhead", "none")
STEPS = {"symbol": "rt_op_linear", "event": "step"}
TOTALS = {"symbol": "rt_op_add", "event": "totals", "allocated": "arg0", "reserved": "arg0 + 100"}
MAX_OPS = 128


def serve(target, pack=EXAMPLE_PACK, *arguments, **options):
    return Server("--pack", pack, "-p", target.pid, *arguments, **options)


@pytest.mark.prometheus
def test_the_figures_are_those_of_the_workload(driver, pack):
    with serve(driver, pack(*BOTH_TIERS, STEPS, TOTALS), *UNLIMITED) as server:
        driver.work("step", 40)
        kept = [driver.alloc(size) for size in (1000, 200, 30)]
        driver.free(kept[1])
        driver.alloc(TOO_LARGE)
        driver.alloc(4096, "segment")
        with driver.op("slow") as span:
            driver.pause(20_000)
        for _ in range(3):
            driver.call("rt_op_linear", 1)
        driver.call("rt_op_add", 5000)
        page = server.scrape()
        resident = int(Path(f"/proc/{driver.pid}/statm").read_text().split()[1]) * 4096
        server.stop()
    assert not patched_files(driver.pid)
    page.lint()

    ((labels, traced),) = page.select("traced_seconds_total")
    assert labels | {"container_id": ""} == {
        "pid": str(driver.pid),
        "process": "driver",
        "container_id": "",
        "runtime": "myruntime",
    }
    assert page.value("seen_seconds_total") == page.value("ops_seen_seconds_total") == traced
    assert page.by("tier", "allocations_total") == {"request": 43, "segment": 1}
    assert page.by("tier", "frees_total") == {"request": 41, "segment": 0}
    assert page.by("tier", "failed_allocations_total") == {"request": 1, "segment": 0}
    assert page.by("tier", "live_bytes") == {"request": 1030, "segment": 4096}
    assert page.value("allocated_bytes_total", tier="segment") == 4096
    assert page.by("op", "op_calls_total") == {"step": 40, "slow": 1}
    assert span.shortest <= page.value("op_self_seconds_total", op="slow") * 1e9 <= span.longest
    assert page.value("step_duration_seconds_count", pack="myruntime") == 3
    assert page.value("allocator_used_bytes") == 5000
    assert page.value("allocator_reserved_bytes") == 5100
    assert page.value("resident_memory_bytes") == pytest.approx(resident, rel=0.2)
    assert page.value("lost_events_total") == 0
    assert set(page.by("status", "coverage_info")) == {"exact"}
    # Nothing shows these, and there is no budget.
    assert not page.names & {"kernel_seconds_total", "host_syncs_total", "overhead_budget_ratio"}


def test_a_step_falls_in_the_bucket_of_its_length(driver, pack):
    with serve(driver, pack({"symbol": "rt_run_op", "event": "step"}), *UNLIMITED) as server:
        with driver.op("step") as span:
            driver.pause(10_000)
        buckets = server.scrape().by("le", "step_duration_seconds_bucket")
    for edge, count in buckets.items():
        if not span.shortest <= float(edge) * 1e9 <= span.longest:
            assert count == (float(edge) * 1e9 > span.longest), edge
    assert buckets["+Inf"] == 1


@pytest.mark.quick
def test_what_is_not_probed_has_no_series(driver, pack):
    with serve(
        driver, pack(probe_pair("tensor")[0], NAMED_OPS), "--ops=none", *UNLIMITED
    ) as server:
        driver.work("step", 3)
        page = server.scrape()
    assert page.by("tier", "allocations_total") == {"request": 3}
    assert set(page.by("field", "coverage_info")) == {"total_allocations"}
    assert not {name for name in page.names if re.search("frees|live|^ops?_", name)}


def test_work_on_a_device_is_counted(driver, pack):
    launch = {"symbol": "rt_op_add", "event": "enqueue", "work": "kernel", "stream": "arg0"}
    sync = {"symbol": "rt_op_multiply", "event": "sync", "stream": "arg0"}
    with serve(driver, pack(launch, sync), *UNLIMITED) as server:
        for function in ["add"] * 3 + ["multiply"] + ["add"] * 2:
            driver.call(f"rt_op_{function}", 7)
        page = server.scrape()
    counts = ("enqueue_begins_total", "enqueue_ends_total", "host_syncs_total")
    assert [page.value(name) for name in counts] == [5, 3, 1]
    assert 0 < page.value("host_sync_seconds_total") < page.value("traced_seconds_total")
    assert "kernel_seconds_total" not in page.names


def test_a_double_free_is_counted(driver, pack):
    with serve(driver, pack(*probe_pair("scratch")), *UNLIMITED) as server:
        block = driver.alloc(8, "scratch")
        driver.free(block, "scratch")
        driver.free(block, "scratch")
        assert server.scrape().value("double_frees_total") == 1


@pytest.mark.quick
def test_losses_are_counted_and_end_the_gauge_of_live_blocks(driver):
    with serve(driver, EXAMPLE_PACK, "--ring-size=4K", *UNLIMITED) as server:
        driver.alloc(8)
        assert server.scrape().value("live_bytes") == 8
        with suspended(server):
            driver.work("flood", 1000)
        server.scrape()
        driver.alloc(8)
        page = server.scrape()
    assert page.value("lost_events_total") > 1000
    assert "live_bytes" not in page.names


def test_the_first_ops_keep_their_series_and_the_rest_share_one(driver):
    with serve(driver, EXAMPLE_PACK, *UNLIMITED) as server:
        for number in range(MAX_OPS + 10):
            driver.work(f"op{number}", 1)
        server.scrape()
        driver.work(f"op{MAX_OPS}", 500)
        driver.work("op0", 1)
        calls = server.scrape().by("op", "op_calls_total")
    assert calls == {f"op{number}": 1 for number in range(MAX_OPS)} | {"op0": 2, "(other)": 510}


@pytest.mark.prometheus
def test_hostile_names_stay_valid_and_apart(workloads):
    names = {
        'a"}1': 'a"}1',
        "back\\": "back\\",
        "\x1b[2J": r"\x1b[2J",
        r"\x1b[2J": r"\x5cx1b[2J",
        "\udcff\udcfe": r"\xff\xfe",
        "\u202eé\r": r"\xe2\x80\xaeé\x0d",
    }
    with Driver(workloads.driver()) as driver:
        cells = int(driver.ask("cells"))
        driver.ask("cells " + str(int.from_bytes(b'"\\\xff{', "little")))
        driver.call("prctl", 15, cells)
        with serve(driver, EXAMPLE_PACK, *UNLIMITED) as server:
            for name in names:
                driver.work(name, 1)
            page = server.scrape()
    page.lint()
    assert page.by("op", "op_calls_total") == dict.fromkeys(names.values(), 1)
    assert set(page.by("process", "traced_seconds_total")) == {r'"\\xff{'}


@pytest.mark.prometheus
def test_a_costly_target_is_seen_in_part_and_keeps_only_the_gauges_that_are_levels(driver, pack):
    def is_paused(_):
        driver.work("costly", 20_000)
        return "live_bytes" not in server.scrape().names

    with serve(driver, pack(*BOTH_TIERS, TOTALS)) as server:
        assert server.scrape().value("overhead_budget_ratio") == 0.01
        driver.call("rt_op_add", 7000)
        server.scrape_until(is_paused, "the budget has made a pause")
        before = server.scrape()
        size = 64 << 20
        driver.call("memset", driver.call("malloc", size), 1, size)
        page = server.scrape()
        server.stop()
    page.lint()
    traced, seen = page.value("traced_seconds_total"), page.value("seen_seconds_total")
    assert 0 < page.value("ops_seen_seconds_total") <= seen < traced
    assert page.value("probe_seconds_total") > 0
    assert page.value("allocator_used_bytes") == 7000
    growth = page.value("anonymous_memory_bytes") - before.value("anonymous_memory_bytes")
    assert growth == pytest.approx(size, rel=0.1)


def test_an_exit_takes_the_series_along_and_the_last_ends_it(driver, workloads):
    with (
        Driver(workloads.driver()) as other,
        serve(driver, EXAMPLE_PACK, "-p", other.pid, *UNLIMITED) as server,
    ):
        driver.work("one", 2)
        other.work("two", 3)
        page = server.scrape()
        assert page.by("op", "op_calls_total", pid=driver.pid) == {"one": 2}
        assert page.by("op", "op_calls_total", pid=other.pid) == {"two": 3}
        other.close()
        assert server.scrape().pids == {driver.pid}
        driver.close()
        assert server.wait() == 0


@pytest.mark.quick
def test_a_launched_command_gives_its_failure(workloads):
    with Server("--pack", EXAMPLE_PACK, *UNLIMITED, "--", workloads.driver()) as server:
        server.ask("work step 6")
        assert server.scrape().value("op_calls_total") == 6
        server.send("exit 7")
        assert server.wait() == 4
    assert "status 7" in server.stderr


def test_stuck_scrapers_hold_up_nothing(driver):
    with serve(driver, EXAMPLE_PACK, "--ring-size=1M", *UNLIMITED) as server:
        for number in range(MAX_OPS):
            driver.work(f"op{number}", 1)
        host, port = server.address.split(":")
        with contextlib.ExitStack() as stack:
            # One never asks, one never finishes asking, and one never reads its answers.
            for request in (b"", b"GET /met", b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 500):
                stuck = stack.enter_context(socket.socket())
                stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
                stuck.connect((host, int(port)))
                stuck.sendall(request)
            # Each round fits the ring, and all together do not.
            for _ in range(10):
                driver.work("op0", 1000)
                page = server.scrape()
            server.stop()
    assert page.value("op_calls_total", op="op0") == 10_001
    assert page.value("lost_events_total") == 0


def has_ipv6():
    return "lo" in Path("/proc/net/if_inet6").read_text() if socket.has_ipv6 else False


@pytest.mark.parametrize(
    ("listen", "host"), [("0", "127.0.0.1"), ("localhost:0", "127.0.0.1"), ("[::1]:0", "[::1]")]
)
def test_it_listens_where_it_is_told(driver, listen, host):
    if ":" in host and not has_ipv6():
        # Then that is an address which the machine lacks.
        result = run("serve", "--listen", listen, "-p", driver.pid)
        assert (result.status, "cannot listen on [::1]" in result.stderr) == (1, True)
        return
    with serve(driver, EXAMPLE_PACK, *UNLIMITED, listen=listen) as server:
        assert server.address.rpartition(":")[0] == host
        assert "warning" not in server.stderr
        assert [get(server.address, path)[0] for path in ("/", "/metrics", "/x")] == [200, 200, 404]
        assert get(server.address, "/metrics", "POST")[0] == 405


@pytest.mark.quick
def test_a_port_in_use_is_found_before_any_target_is_touched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        result = run("serve", "--listen", address, "--", "touch", tmp_path / "launched")
    assert result.status == 1
    assert f"cannot listen on {address}: Address already in use" in result.stderr
    assert not (tmp_path / "launched").exists()


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("--listen=127.0.0.1", "has no port"),
        ("--listen=127.0.0.1:65536", "has no port"),
        ("--listen=:0", "names no address"),
        ("--listen=0:0", "not an IP address"),
        ("--listen=::1:0", "needs brackets"),
        ("--listen=no-such-name:0", "not an IP address"),
        ("--stacks", "no metric has a stack"),
        ("--max-overhead=0%", "or none"),
    ],
)
def test_wrong_usage(driver, words, mention):
    result = run("serve", words, "-p", driver.pid)
    assert (result.status, mention in result.stderr) == (2, True), result.stderr


def test_its_help_offers_no_stacks():
    assert "--stacks" in run("record", "--help").stdout
    assert "--stacks" not in run("serve", "--help").stdout


def query(address, expression):
    status, body = get(address, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
    assert status in (200, 503), body
    rows = json.loads(body)["data"]["result"] if status == 200 else []
    return [(row["metric"], float(row["value"][1])) for row in rows]


def latest(selector):
    """One scrape that times out hides a series from a plain selector."""
    return f"last_over_time({selector}[5m])"


def documented_queries():
    manual = (ROOT / "docs/reference/metrics.md").read_text()
    return "\n".join(re.findall(r"```promql\n(.*?)```", manual, re.DOTALL)).split("\n\n")


@contextlib.contextmanager
def prometheus(folder, target):
    """Gives the address of a Prometheus that scrapes `target`, and has the alert rules."""
    configuration = {
        "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
        "rule_files": [str(ROOT / "deploy/alerts.yml")],
        "scrape_configs": [{"job_name": "tensortap", "static_configs": [{"targets": [target]}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(configuration))
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    listening = re.compile(r'"Listening on" address=(\S+)\n')
    command = [tool("prometheus"), *options, "--web.listen-address=127.0.0.1:0"]
    with Target(command, cwd=folder) as started:
        started.await_output(lambda: listening.search(started.stderr), "its address")
        yield listening.search(started.stderr)[1]


@pytest.mark.prometheus
def test_prometheus_stores_the_figures_runs_the_queries_and_raises_an_alert(driver, pack, tmp_path):
    def values(expression):
        return [value for _, value in query(address, expression)]

    with (
        serve(driver, pack(*BOTH_TIERS, STEPS), *UNLIMITED) as server,
        prometheus(tmp_path, server.address) as address,
    ):
        driver.work('mat"mul\\\udcff', 25)
        eventually(lambda: values("tensortap_op_calls_total") == [25], "it is scraped")
        ((labels, _),) = query(address, latest("tensortap_op_calls_total"))
        assert (labels["op"], labels["pid"]) == (r'mat"mul\\xff', str(driver.pid))
        assert values(latest('tensortap_allocations_total{tier="request"}')) == [25]
        assert values("ALERTS") == []

        driver.alloc(TOO_LARGE)
        eventually(lambda: values('ALERTS{alertname="InferenceAllocationFailed"}'), "it alerts")
        driver.call("rt_op_linear", 1)
        with driver.op("sampled"):
            eventually(lambda: values("tensortap_sampled_op_seconds_total"), "it is sampled")
        for example in documented_queries():
            eventually(lambda example=example: values(example), f"this has a result: {example}")


@pytest.mark.prometheus
@pytest.mark.slow
def test_the_documented_query_gives_a_known_rate_from_a_part_of_the_time(driver, pack, tmp_path):
    def value(expression):
        return sum(value for _, value in query(address, expression))

    probes = pack(*probe_pair("tensor"))
    with serve(driver, probes, *UNLIMITED) as server:
        driver.work("trial", 1000)
        cost = server.scrape().value("probe_seconds_total") / 1000
    # Three times the budget, however fast the machine is.
    period_ns = round(cost / 0.03 * 1e9)
    driver.ask(f"pace-start {period_ns}")
    known = pytest.approx(1e9 / period_ns, rel=0.2)
    with serve(driver, probes) as server, prometheus(tmp_path, server.address) as address:
        seen, traced = (latest(f"tensortap_{name}_seconds_total") for name in ("seen", "traced"))
        # The workload may be running late at the edges of a slice. With more, that evens out.
        for _ in attempts("the slices give the known rate"):
            time.sleep(0.2)
            if value("increase(tensortap_seen_seconds_total[5m])") < 1.5:
                continue
            share = value(f"{seen} / {traced}")
            rates = [value(text) for text in documented_queries() if "allocations_total" in text]
            print(f"{rates} a second against {known}, from {share:.0%} of the time")
            if share < 0.6 and all(rate == known for rate in rates):
                break

    assert 0 < share < 0.6
    assert rates and rates == [known] * len(rates)
