# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The commands of README.md and docs/ work as they are written, and the links lead somewhere.

A command runs in a pid namespace of its own, beside a busy server whose pid replaces 1234. So
--discover and -n can find nothing else.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from containers import CONTAINER
from harness import ROOT, TENSORTAP, TRACING, Target, require_root, run
from support import EXAMPLE_PACK
from terminal import Terminal

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
INDEX = ROOT / "docs/README.md"
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
INLINE = re.compile(r"make\b|(sudo|pytest|kubectl|systemctl) |tensortap \w+ |scripts/[\w-]+$")
WORKLOAD = Path(__file__).with_name("gating")
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"

# What is not run here: a pattern, the reason, and what covers it.
ELSEWHERE = [
    (r"scripts/demo|demo-server", "needs PoCL", "tests/runtimes/test_demo.py"),
    (
        r"--device-timing|CUDA_INJECTION64|-p \$!",
        "needs CUDA's stand-ins",
        "tests/runtimes/test_collector.py",
    ),
    (r"gpu-check", "needs a GPU, and is only rehearsed", "tests/runtimes/test_dist.py"),
    (r"docker inspect", "needs Docker; namespaces stand in", "tests/kernel/test_containers.py"),
    (r"^(systemctl|kubectl) ", "never run; the files are checked", "tests/scripts/test_deploy.py"),
    (r"make (deb|dist|\w*install)|apt remove", "installs", "tests/runtimes/test_packages.py"),
    (r"^cc example|/example ", "needs the library installed", "tests/library/test_example.py"),
    (r"gate\.sh", "needs a baseline", "tests/kernel/test_gating.py"),
    (r"^pytest .*test_opencl", "is a test", "tests/runtimes/test_opencl.py"),
    (r"make soak", "takes ten minutes", "tests/soak/test_soak.py"),
    (r"make samples", "rewrites the samples", "tests/samples/test_samples.py"),
    (r"make report-reference", "rewrites a page", "tests/install/test_report_reference.py"),
    (r"make bench|fresh-test", "takes long, and is run by hand", None),
    (
        r"make( SANITIZE=1)?( (long-)?test)?$|make fuzz"
        r"|scripts/(test|vm-test|lint|install-deps)|\.ci/run",
        "builds, or runs this test",
        ".ci/run",
    ),
]

# Our runtime needs its pack. A command that would go on for ever is ended once it is under way.
WRAPPER = f"""#!/bin/bash
command=$1
shift
case $command in
report | diff) exec {TENSORTAP} "$command" "$@" ;;
record) exec {TENSORTAP} record --pack {WORKLOAD}/pack.json -d 200ms "$@" ;;
serve)
    exec 3< <(exec {TENSORTAP} serve --pack {WORKLOAD}/pack.json "$@" 2>&1)
    grep -m1 /metrics <&3 && kill $! && cat <&3
    wait $! ;;
*) exec {TENSORTAP} "$command" --pack {WORKLOAD}/pack.json "$@" ;;
esac
"""
# The server is called serve.py for -n, and joins the cgroup of a command that has one.
SERVER = """
(exec -a serve.py ./benchmark 1000000000 3 1000) &
server=$!
[[ -z $CGROUP ]] || echo $server >"$CGROUP/cgroup.procs"
until [[ /proc/$server/exe -ef benchmark ]]; do sleep 0.01; done
"""
SUBSTITUTIONS = [
    (r"\bsudo |\bbuild/(?=tensortap )", ""),
    (r"\b(1234|5678)\b", "$server"),
    (r" -d \w+", ""),
    (r"\bsleep [\d.]+s", "sleep 100ms"),
    (r"python3 model\.py|/path/to/python benchmark\.py", "./benchmark 10 3 1000"),
    (r"system\.slice/model\.service", "$CGROUP"),
    (r"tensortap serve ", "tensortap serve --listen 0 "),
    (r"flamegraph\.pl", f"perl {FLAMEGRAPH}"),
]


def prose(page):
    return FENCED.sub("", page.read_text())


def commands_of(page):
    """A script or a here-document is one command; otherwise each line is."""
    for language, block in FENCED.findall(page.read_text()):
        if language != "sh":
            assert not re.search(r"^(\$|sudo|tensortap) ", block, re.M), f"{page}: mark it as sh"
        elif block.startswith("#!") or "<<" in block:
            yield block
        else:
            lines = (re.sub(r"(^|\s+)#.*", "", line) for line in block.splitlines())
            yield from filter(None, lines)
    for span in re.findall(r"`([^`]+)`", prose(page)):
        if INLINE.match(span):
            yield " ".join(span.split())


COMMANDS = sorted({command for page in PAGES for command in commands_of(page)})
RUN = [text for text in COMMANDS if not any(re.search(row[0], text) for row in ELSEWHERE)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, workloads):
    """Holds each file that a command reads."""
    require_root()
    folder = tmp_path_factory.mktemp("manual")
    subprocess.run(["cc", "-O0", WORKLOAD / "benchmark.c", "-o", folder / "benchmark"], check=True)
    arguments = "--pack", WORKLOAD / "pack.json", "-o", "run.ttap", "--json", "report.json"
    made = run("record", *arguments, "--", "./benchmark", 10, 3, 1000, cwd=folder)
    assert made.status == 0, made.stderr
    for name in "before.ttap", "after.ttap":
        shutil.copy(folder / "run.ttap", folder / name)
    shutil.copy(folder / "report.json", folder / "baseline.json")
    shutil.copy(EXAMPLE_PACK, folder / "myruntime.json")
    shutil.copy(workloads.library(), folder / "libmyrt.so")
    (folder / "tensortap").write_text(WRAPPER)
    (folder / "tensortap").chmod(0o755)
    return folder


@pytest.mark.prometheus  # as there, a VM may lack the programs
@pytest.mark.parametrize("command", RUN, ids=lambda text: text.splitlines()[0])
def test_a_command_works(command, folder, tmp_path, request):
    assert re.search(r"\b(tensortap|jq) ", command), "run it here, or list it in ELSEWHERE"
    here = shutil.copytree(folder, tmp_path / "here")
    env = {"PATH": f"{here}:{os.environ['PATH']}", "CGROUP": ""}
    if "--cgroup" in command:
        env["CGROUP"] = request.getfixturevalue("cgroup")
    for pattern, replacement in SUBSTITUTIONS:
        command = re.sub(pattern, replacement, command)
    (here / "script").write_text(f"set -eo pipefail\n{SERVER}{command}\n")

    if "tensortap top" in command:
        with Terminal(here) as terminal:
            terminal.type(f"PATH={here}:$PATH {' '.join(CONTAINER)} bash script")
            terminal.expect("matmul")
            terminal.press("q")
            assert terminal.status() == 0
        return
    with Target([*CONTAINER, "bash", "script"], cwd=here, env=env) as shell:
        # Whether a rule on time matches is up to the machine's load.
        assert shell.wait() in ((0, 3) if "20ms'" in command else (0,)), shell.stderr
    assert shell.stdout or (here / "time.svg").stat().st_size
    assert '"ok": false' not in shell.stdout
    if re.search("tensortap (record|session)", command):
        assert TRACING in shell.stderr and "no known runtime" not in shell.stderr


def test_each_exception_is_needed_and_names_what_covers_it():
    assert len(RUN) > 25
    for pattern, reason, cover in ELSEWHERE:
        assert any(re.search(pattern, command) for command in COMMANDS), f"{pattern}: {reason}"
        assert cover is None or (ROOT / cover).exists()


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!https://)([^)"]+)', prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_index_lists_each_page_and_the_sources_name_no_other():
    pages = {str(page.relative_to(ROOT)) for page in PAGES[1:]}
    listed = {f"docs/{link}" for link in re.findall(r"\]\((.*?)\)", INDEX.read_text())}
    assert listed == pages - {"docs/README.md"}
    folders = "bpf", "deploy", "include", "packaging", "scripts", "tests", "user"
    search = ["grep", "-rIohE", r"\bdocs/[A-Za-z/-]+\.md", *folders]
    assert set(subprocess.check_output(search, cwd=ROOT, text=True).split()) <= pages
