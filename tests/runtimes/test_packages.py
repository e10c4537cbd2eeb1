# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Each way to install gives a tensortap that traces PyTorch with the sources gone.

A user without root clones the checkout and builds all three. They are installed in an overlay on
this machine's root, which only their own mount namespace sees, and in which the checkout is hidden.
"""

import json
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import (
    AS_NOBODY,
    CACHE,
    NOBODY,
    ROOT,
    TRACING,
    Target,
    check_report,
    output,
    require_root,
)
from mocks import CUDA_HOME
from runtimes import runtime, torch_environment

ADDRESS_TAGS = {"malformed-contact", "bogus-mail-host-in-debian-changelog"}
LAYERS = 7
MODEL = f"""
import sys, torch
layer, values = torch.nn.Linear(8, 8), torch.ones(2, 8)
print("ready", flush=True)
for line in sys.stdin:
    with torch.no_grad():
        kept = [layer(values) for _ in range({LAYERS})]
    print("done", flush=True)
"""
OVERLAY = """
scratch=$1 checkout=$2 cache=$3 packages=$4
mount -t tmpfs scratch "$scratch"
cd "$scratch"
mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
mount -t tmpfs run root/run
mkdir -p "root$checkout" "root$cache" root/run/packages
mount -t tmpfs hidden "root$checkout"
mount --bind "$packages" root/run/packages
for folder in /proc /sys /dev "$cache"; do
    mkdir -p "root$folder"
    mount --rbind "$folder" "root$folder"
done
cd root
pivot_root . mnt
umount --lazy /mnt
rm -f /etc/dpkg/dpkg.cfg.d/* /var/lib/man-db/auto-update
echo ready
exec cat
"""


@pytest.fixture(scope="module")
def packages():
    """A folder with tensortap.deb, tensortap.tar.gz, and staged/ from `make install`."""
    require_root()
    with tempfile.TemporaryDirectory(prefix="tensortap-") as name:
        folder, origin = Path(name), Path(name, "origin.git")
        # What would be committed, whether it has been or not.
        git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}"]
        output("git", "init", "--quiet", "--bare", origin)
        output(*git, "add", "--all", cwd=ROOT)
        output(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--message=Snapshot")
        output("chown", "-R", f"{NOBODY}:{NOBODY}", folder)
        folder.chmod(0o755)

        environment = {"PATH": "/usr/bin:/bin", "HOME": name, "CUDA_HOME": str(CUDA_HOME)}
        user = AS_NOBODY | {"umask": 0o077, "cwd": folder, "env": environment}
        output("git", "clone", "--quiet", origin.as_uri(), "clone", **user)
        # Unoptimised, it builds several times faster.
        settings = ["CFLAGS=", f"DEB={name}/tensortap.deb", f"DIST={name}/tensortap.tar.gz"]
        make = ["make", "-C", "clone", f"-j{os.cpu_count()}", *settings]
        output(*make, "deb", "dist", "install", f"DESTDIR={name}/staged", **user)
        shutil.rmtree(folder / "clone")
        shutil.rmtree(origin)
        yield folder


class Machine(Target):
    """Holds the overlay, which ends with it."""

    def __init__(self, scratch, packages):
        command = ["unshare", "--mount", "sh", "-ec", OVERLAY, "-", scratch, ROOT, CACHE, packages]
        super().__init__(command)
        self.enter = ["nsenter", f"--target={self.pid}", "--mount"]

    def shell(self, script):
        path = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        return output(*self.enter, "env", "--ignore-environment", path, "sh", "-ec", script)


@pytest.fixture
def machine(packages, tmp_path):
    with Machine(tmp_path, packages) as started:
        started.expect("ready")
        assert started.shell(f"ls -A '{ROOT}'") == ""
        yield started


def trace_pytorch(machine, tensortap):
    python = [*machine.enter, runtime("torch-current") / "bin/python", "-c", MODEL]
    with Target(python, env=torch_environment("torch-current")) as model:
        model.expect("ready")
        command = [*machine.enter, tensortap, "record", "--json", "-", "-p", model.pid]
        with Target(command) as tracer:
            tracer.await_stderr(TRACING)
            assert model.ask("run") == "done"
            tracer.signal(signal.SIGINT)
            assert tracer.wait() == 0, tracer.stderr
    report = json.loads(tracer.stdout)
    check_report(report)
    assert {op["name"]: op["count"] for op in report["ops"]}["aten::addmm"] == LAYERS
    assert report["summary"]["request_pairing"]["live_at_end_allocs"] == LAYERS


def build_example(machine, package="tensortap", libraries=""):
    shutil.copy(ROOT / "tests/library/example.c", f"/proc/{machine.pid}/root/run")
    machine.shell(f"cd /run; cc example.c -o example $(pkg-config --cflags --libs {package})")
    loaded = machine.shell(f"LD_LIBRARY_PATH={libraries} ldd /run/example")
    assert "libtensortap.so.0 => /" in loaded and "not found" not in loaded
    return loaded


def check_unit(machine, path, tensortap):
    """It runs the command where that was installed, and nothing has enabled it."""
    assert f"\nExecStart={tensortap} serve" in machine.shell(f"cat {path}/tensortap.service")
    assert machine.shell("find /etc/systemd /lib/systemd -type l -name 'tensortap*'") == ""


def test_the_deb(machine):
    machine.shell("dpkg --install /run/packages/tensortap.deb")
    trace_pytorch(machine, "/usr/bin/tensortap")
    build_example(machine)
    assert machine.shell("dpkg --verify tensortap") == ""
    check_unit(machine, "/lib/systemd/system", "/usr/bin/tensortap")
    files = machine.shell("dpkg --listfiles tensortap").split()
    wanted = ["man1/tensortap.1.gz", "completions/tensortap", "docs/guide/slow.md", "/copyright"]
    if (CUDA_HOME / "include/cupti.h").exists():
        wanted.append("/usr/lib/tensortap/libtensortap-collector.so")
    assert [end for end in wanted if not any(file.endswith(end) for file in files)] == []

    machine.shell("dpkg --purge tensortap")
    root = f"/proc/{machine.pid}/root"
    assert [file for file in files if "tensortap" in file and os.path.lexists(root + file)] == []


def test_the_tarball(machine):
    machine.shell("mkdir /run/unpacked; tar -C /run/unpacked -xf /run/packages/tensortap.tar.gz")
    top = "/run/unpacked/tensortap"
    machine.shell(f"ln -s {top}/bin/tensortap /run/linked")
    trace_pytorch(machine, "/run/linked")
    loaded = build_example(machine, f"{top}/lib/pkgconfig/tensortap.pc", f"{top}/lib")
    assert f"libbpf.so.1 => {top}/" in loaded


def test_make_install(machine):
    machine.shell("tar -C /run/packages/staged -c . | tar -C / -x --no-overwrite-dir; ldconfig")
    trace_pytorch(machine, "/usr/local/bin/tensortap")
    check_unit(machine, "/usr/local/lib/systemd/system", "/usr/local/bin/tensortap")
    build_example(machine)


def test_the_deb_depends_on_what_it_links(packages, tmp_path):
    output("dpkg-deb", "--extract", packages / "tensortap.deb", tmp_path)
    needed = re.findall(r"NEEDED +(\S+)", output("objdump", "-p", tmp_path / "usr/bin/tensortap"))
    owners = output("dpkg-query", "--search", *(f"*/x86_64-linux-gnu/{name}" for name in needed))
    depends = output("dpkg-deb", "--field", packages / "tensortap.deb", "Depends")
    assert {entry.split()[0] for entry in depends.split(",")} == set(
        re.findall(r"^([^:]+):", owners, re.M)
    )


def test_lintian_misses_only_an_address(packages):
    options = ["--allow-root", "--fail-on", "none", "--tag-display-limit", "0"]
    lines = output("lintian", *options, packages / "tensortap.deb").splitlines()
    assert {line.split()[2] for line in lines if line[0] in "EW"} <= ADDRESS_TAGS, lines
