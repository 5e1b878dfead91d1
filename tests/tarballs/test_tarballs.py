"""The tarballs, which `./dev test --tarballs` builds. That for aarch64 runs under qemu-user."""

import os
import shlex
import subprocess
import sys

import pytest

from tests.cli.packages import RHEL_8_4, beyond, built, output_of
from tests.cli.program import ROOT, run
from tests.lab.rig.system import CACHE

EMULATORS = {"x86_64": [], "aarch64": ["qemu-aarch64", "-L", CACHE / "arm64"]}


@pytest.fixture(scope="module", params=EMULATORS)
def machine(request):
    return request.param


@pytest.fixture(scope="module")
def tarball(machine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked with spaces")
    output_of("tar", "-xf", built(f"*-{machine}.tar.gz"), "-C", folder, "--strip-components=1")
    return folder


def test_it_needs_only_what_rhel_8_ships(tarball):
    assert beyond(RHEL_8_4, tarball / "bin/ibmedic") == set()
    assert "GLIBC_2.34" in beyond(RHEL_8_4, ROOT / "build/ibmedic")


def test_it_works_where_it_is_unpacked(machine, tarball, tmp_path):
    assert (tarball / "share/man/man1/ibmedic.1").exists()
    assert (tarball / "share/doc/ibmedic/licenses/libssl").read_text()
    log = tmp_path / "job.out"
    log.write_text("libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.\n")
    arguments = ["explain", log, "--json", "--config", tarball / "share/ibmedic/ibmedic.toml"]
    command = [*EMULATORS[machine], tarball / "bin/ibmedic", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "memlock_low" in result.stdout
    assert result.stdout == run(*arguments).stdout


def test_its_daemons_work(machine, tarball, tmp_path):
    program = tmp_path / "ibmedic"
    command = shlex.join(map(str, [*EMULATORS[machine], tarball / "bin/ibmedic"]))
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    tests = [f"tests/cli/test_{name}.py" for name in ("daemons", "access")]
    if EMULATORS[machine]:
        # A reload executes the program anew, which qemu-user leaves to this machine's kernel.
        tests += ["-k", "not key_is_rotated"]
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests],
        env={**os.environ, "IBMEDIC_PROGRAM": str(program)},
        check=True,
    )
