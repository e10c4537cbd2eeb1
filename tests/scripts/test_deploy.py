# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The files of deploy/, as far as they can be checked without being put to work."""

import re
import shutil
import subprocess

import pytest
import yaml

from harness import ROOT, TENSORTAP, run
from metrics import tool

DEPLOY = ROOT / "deploy"

# Dashboards and alerts depend on these. Add to the list; never rename or remove.
RELEASED = """
    build_info processes unlisted_processes events_total lost_events_total overhead_seconds_total
    overhead_budget_ratio traced_seconds_total seen_seconds_total ops_seen_seconds_total
    blind_seconds_total probe_seconds_total coverage_info last_event_timestamp_seconds
    resident_memory_bytes anonymous_memory_bytes memory_limit_bytes allocator_used_bytes
    allocator_reserved_bytes live_bytes allocations_total allocated_bytes_total
    failed_allocations_total frees_total double_frees_total op_calls_total op_self_seconds_total
    step_duration_seconds enqueue_begins_total enqueue_ends_total kernel_seconds_total
    memcpy_seconds_total host_syncs_total host_sync_seconds_total stream_waits_total
    notifications_total memory_growth_bytes_per_second thread_seconds_total
    sampled_op_seconds_total samples_total lost_samples_total sample_period_seconds
    resident_kind_bytes swapped_memory_bytes memory_until_limit_seconds heap_live_bytes
    phase_duration_seconds tokens_total layer_calls_total layer_self_seconds_total
    label_ranges_total label_seconds_total compilations_total compile_seconds_total
    sampled_compile_seconds_total collectives_total collective_bytes_total collective_seconds_total
"""


@pytest.mark.quick
def test_the_names_are_the_released_ones_and_the_manual_has_them_all():
    written = re.findall(
        r'^\t\{ "(\w+)",', (ROOT / "user/output/export/metrics.c").read_text(), re.M
    )
    for source in (ROOT / "user/model").rglob("*.c"):
        written += re.findall(r'\.metric = "(\w+)"', source.read_text())
    page = (ROOT / "docs/reference/metrics.md").read_text()
    rows = re.findall(r"^\| (`tensortap_.*?) \|", page, re.M)
    assert sorted(written) == sorted(RELEASED.split())
    assert sorted(re.findall(r"tensortap_(\w+)", " ".join(rows))) == sorted(written)
    used = re.findall(r"tensortap_(\w+)", (DEPLOY / "alerts.yml").read_text())
    assert set(used) <= set(written)


def test_the_alert_rules_fire_when_they_should():
    subprocess.run([tool("promtool"), "check", "rules", DEPLOY / "alerts.yml"], check=True)
    cases = ROOT / "tests/scripts/alerts_test.yml"
    subprocess.run([tool("promtool"), "test", "rules", cases], check=True)
    for alert in re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yml").read_text()):
        assert alert in cases.read_text()


def test_the_unit_is_sound(tmp_path):
    text = (DEPLOY / "tensortap.service").read_text()
    assert "\nExecStart=/usr/bin/tensortap serve " in text
    # The tests do not install systemd on a machine that lacks it.
    if shutil.which("systemd-analyze"):
        unit = tmp_path / "tensortap.service"
        unit.write_text(text.replace("/usr/bin/tensortap", str(TENSORTAP)))
        command = ["systemd-analyze", "verify", "--man=no", unit]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert unit.name not in result.stderr


@pytest.mark.quick
def test_all_files_agree_with_the_command():
    port = int(re.search(r"127\.0\.0\.1:(\d+)", run("serve", "--help").stdout)[1])
    daemons = yaml.safe_load((DEPLOY / "daemonset.yaml").read_text())["spec"]
    pod = daemons["template"]
    (container,) = pod["spec"]["containers"]
    assert daemons["selector"]["matchLabels"] == pod["metadata"]["labels"]
    assert pod["spec"]["hostPID"] and container["securityContext"]["privileged"]
    assert container["ports"] == [{"name": "metrics", "containerPort": port}]
    assert pod["metadata"]["annotations"]["prometheus.io/port"] == str(port)
    assert container["image"] == run("--version").stdout.split("\n")[0].replace(" ", ":")
    assert container["args"][-1].endswith(f":{port}")
    assert f"\nEXPOSE {port}\n" in (DEPLOY / "Dockerfile").read_text()
    *words, address = container["args"]
    assert words == ["serve", "--discover", "--listen"]
    # Options are checked in order, and --help ends the run before anything listens.
    for host in ("127.0.0.1", "::1"):
        assert run("serve", "--listen", address.replace("$(POD_IP)", host), "--help").status == 0
