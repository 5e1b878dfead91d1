"""Finds the built packages, and holds their programs against what other systems ship."""

import os
import re
import subprocess
from pathlib import Path

from tests.cli.program import ROOT

# Each library, with the newest symbol versions that it has.
System = dict[str, dict[str, str]]
UBUNTU_22_04: System = {
    **dict.fromkeys(["ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6"], {"GLIBC": "2.35"}),
    "libgcc_s.so.1": {"GCC": "12.0.0"},
    "libstdc++.so.6": {"GLIBCXX": "3.4.30", "CXXABI": "1.3.13"},
    "libcrypto.so.3": {"OPENSSL": "3.0.0"},
    "libssl.so.3": {"OPENSSL": "3.0.0"},
    "libsystemd.so.0": {"LIBSYSTEMD": "249"},
    "libibverbs.so.1": {"IBVERBS": "1.14"},
    "librdmacm.so.1": {"RDMACM": "1.3"},
    "libarchive.so.13": {},
    "libz.so.1": {"ZLIB": "1.2.9"},
}
# RHEL 9 has all of these too.
RHEL_8_4: System = {
    **dict.fromkeys(
        ["ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6"]
        + ["libpthread.so.0", "libdl.so.2", "librt.so.1"],
        {"GLIBC": "2.28"},
    ),
    "libgcc_s.so.1": {"GCC": "7.0.0"},
    "libsystemd.so.0": {"LIBSYSTEMD": "239"},
    "libibverbs.so.1": {"IBVERBS": "1.11"},
    "librdmacm.so.1": {"RDMACM": "1.3"},
    "libarchive.so.13": {},
    "libz.so.1": {"ZLIB": "1.2.9"},
}


def output_of(*command: str | Path, **environment: str) -> str:
    result = subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True
    )
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout


def built(pattern: str) -> Path:
    packages = list((ROOT / "build/packages").glob(pattern))
    assert len(packages) == 1, "run ./dev package"
    return packages[0]


def beyond(system: System, program: Path) -> set[str]:
    """The libraries and symbol versions that the program needs, and the system lacks."""

    def numbers(version: str) -> list[int]:
        return [int(part) for part in version.split(".")]

    headers = output_of("objdump", "--private-headers", program, LC_ALL="C")
    lacking = set(re.findall(r"NEEDED\s+(\S+)", headers)) - set(system)
    for library, lines in re.findall(r"required from (\S+):\n((?:    .*\n)+)", headers):
        for symbol_version in re.findall(r"(\S+)\n", lines):
            family, _, version = symbol_version.rpartition("_")
            newest = system.get(library, {}).get(family)
            if newest is None or numbers(version) > numbers(newest):
                lacking.add(symbol_version)
    return lacking
