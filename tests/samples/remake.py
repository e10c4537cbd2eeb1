# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""For `sudo make samples`: records the samples of the trace format's present version.

Those of a released version are never made anew: raise VERSION with the format's. Packs and
report.json are still of version 1, and keep their samples.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import harness
from harness import TRACING, Target, Tensortap
from items import KINDS, items

VERSION = 2
HERE = Path(__file__).resolve().parent
PACK = HERE / "version-1-pack.json"
# Longer than a process must be silent for its threads to be looked at.
SILENCE = 1.5


def record_session():
    """Two captures of a launched command, with stacks, children, a mark, a silence and an exit."""
    os.mkfifo("script")
    outputs = ["-o", "session.ttap"]
    options = ["--pack", PACK, "--stacks", "--script", "script", *outputs]
    with Tensortap("session", *options, "--", "./sample") as session, open("script", "w") as script:

        def tell(line):
            print(line, file=script, flush=True)
            assert json.loads(session.read())["ok"], line

        def do(*lines):
            """A session's command answers on stderr."""
            answers = session.stderr.count("done\n") + len(lines)
            session.send("\n".join(lines))
            session.await_output(lambda: session.stderr.count("done\n") == answers, "the answers")

        tell("start")
        do("run", "fork", "spawn", "twice")
        tell("mark idle")
        time.sleep(SILENCE)
        tell("stop")
        tell("start")
        do("run")
        session.process.stdin.close()
        tell("sleep 500ms")
        script.close()
        assert session.wait() == 0, session.stderr


def record_attached(name, *options):
    """One run and a double free, of a process that was running."""
    with Target(["./sample"]) as target:
        target.ask("nothing")
        with Tensortap("record", "--pack", PACK, *options, "-o", name, "-p", target.pid) as tracer:
            tracer.await_stderr(TRACING)
            target.ask("run")
            target.ask("twice")
            target.process.stdin.close()
            assert tracer.wait() == 0, tracer.stderr


def record_heap():
    """Blocks and a mapping that stay, in a process that outlives the window."""
    with Target(["./sample"]) as target:
        target.ask("nothing")
        with Tensortap("record", "--heap", "-d1s", "-o", "heap.ttap", "-p", target.pid) as tracer:
            tracer.await_stderr(TRACING)
            target.ask("keep")
            assert tracer.wait() == 0, tracer.stderr


def record_model():
    """Steps with tokens, a layer, shapes, a label, a compilation and a collective."""
    options = ["--pack", HERE / "version-2-model.json", "--shapes", "-o", "model.ttap"]
    with Target(["./sample"]) as target:
        target.ask("nothing")
        with Tensortap("record", *options, "-p", target.pid) as tracer:
            tracer.await_stderr(TRACING)
            target.ask("generate")
            target.process.stdin.close()
            assert tracer.wait() == 0, tracer.stderr


def main():
    # Frames name the program's path, which is not to be that of anybody's checkout.
    if os.getpid() != 1:
        sys.exit("this needs namespaces of its own: run 'sudo make samples'")
    subprocess.run(["mount", "-t", "tmpfs", "samples", "/run"], check=True)
    os.chdir("/run")
    os.environ["LC_ALL"] = "C"
    # A launched command is a copy of tensortap until its exec, and may be sampled as that.
    harness.TENSORTAP = shutil.copy(harness.TENSORTAP, "/run")
    flags = ["-g", "-static-pie", f"-ffile-prefix-map={HERE}=."]
    subprocess.run(["cc", *flags, "workload.c", "-o", "/run/sample"], cwd=HERE, check=True)

    record_session()
    record_attached("flight.ttap", "--last", "10s", "--trigger", "double-free")
    record_attached("budget.ttap", "--max-overhead", "50%")
    record_heap()
    record_model()
    for name in ("session.ttap", "flight.ttap", "budget.ttap", "heap.ttap", "model.ttap"):
        shutil.copyfile(name, HERE / f"version-{VERSION}-{name}")
    held = {kind for path in Path().glob("*.ttap") for kind, _ in items(path)}
    print("Kinds of item that the samples lack:", *(kind for kind in KINDS if kind not in held))


if __name__ == "__main__":
    main()
