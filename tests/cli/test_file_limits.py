"""Files at and past their limits, read with little memory."""

import json
import subprocess

import pytest

from tests.cli.program import PROGRAM

CAPPED = ["prlimit", f"--as={512 << 20}", PROGRAM]
CABLE = 'Switch 4 "S-00000000000000a1"\n[1] "h"[1]\nCa 1 "h"\n[1](b1) "S-00000000000000a1"[1]\n'
READERS = {
    "topology": ["analyze", "--topology"],
    "routes": ["analyze", "--topology", "cable", "--routes"],
    "names": ["analyze", "--topology", "cable", "--node-name-map"],
    "results": ["analyze", "--topology", "cable", "--results"],
    "config": ["analyze", "--topology", "cable", "--config"],
    "log": ["explain"],
}


@pytest.fixture
def refusal(tmp_path):
    (tmp_path / "cable").write_text(CABLE)

    def read(reader, file, stdin=None):
        command = [*CAPPED, *READERS[reader], file]
        done = subprocess.run(
            command, cwd=tmp_path, stdin=stdin, capture_output=True, text=True, timeout=120
        )
        assert (done.returncode, done.stdout) == (2, "")
        assert done.stderr.startswith(f"ibmedic: {file}")
        return done.stderr

    return read


@pytest.mark.parametrize(
    "reader, cause",
    [
        *((name, "is not plain text") for name in ("topology", "routes", "names", "results")),
        ("config", "is larger than 1 MiB"),
        ("log", "has over 1 GiB of NUL bytes in a row"),
    ],
)
def test_endless_zeros(refusal, reader, cause):
    assert cause in refusal(reader, "/dev/zero")


@pytest.mark.parametrize(
    "reader, line, cause",
    [
        ("topology", "#", "has more than 2000000 lines"),
        ("topology", "ibwarn: [1] lost", "has more than 2000000 lines"),
        ("names", "#" * 1000, "is larger than 128 MiB"),
        ("routes", "#", "has more than 10098302 lines"),
        ("results", "#", "has more than 10000000 lines"),
    ],
    ids=["topology", "warnings", "names", "routes", "results"],
)
def test_endless_lines(refusal, reader, line, cause):
    with subprocess.Popen(["yes", line], stdout=subprocess.PIPE) as source:
        assert cause in refusal(reader, "/dev/stdin", source.stdout)


@pytest.mark.parametrize(
    "reader, gib", [("topology", 1 / 8), ("results", 1), ("routes", 16), ("log", 64)]
)
def test_a_huge_file_is_refused_unread(refusal, tmp_path, reader, gib):
    with open(tmp_path / "huge", "wb") as sparse:
        sparse.truncate(int(gib * 2**30) + 1)
    assert "is larger than" in refusal(reader, "huge")
    (tmp_path / "huge").unlink()


def lines(count, pattern):
    return lambda: "".join(pattern.replace("@", str(number)) + "\n" for number in range(1, count))


STRANGER = '{"src": "0xb1", "dst": "0xf@", "sent": 1, "lost": 0}'
GREEDY = {
    "more than 1000000 ports": ("topology", lines(90_000, 'Ca 254 "@"')),
    "fabric has more than 1000000": ("topology", lines(90_000, "CA 1 254 0x@ 4x SDR 'a'")),
    "more than 8192 switches": ("topology", lines(8194, 'Switch 1 "@"')),
    "more than 100000 nodes": ("topology", lines(30, "SwitchName=s@ Nodes=r@n[1-30000]")),
    "longer than 255": ("topology", lambda: f"SwitchName=s Nodes={'n' * 500_000}[1-30000]"),
    "more than 4096 Include": ("topology", lines(5000, "Include /dev/null")),
    "line is longer than 1 MiB": ("topology", lambda: "SwitchName=s \\\n" + "a\\\n" * 1_100_000),
    "has no node or switch": ("topology", lambda: "\r" * 900_000 + "x\r" * 900_000),
    "100000 ports are not in the topology": ("results", lines(100_002, STRANGER)),
    "400000 hosts in all": ("config", lines(1000, '[[expect]]\nhosts = "n[1-99999]"')),
    "more than 100000 hosts": ("config", lambda: f'collector.hosts = "{"n[1-99999]," * 9000}"'),
    "at most 16 collectors": ("config", lambda: f"collectors = {['head'] * 17}"),
    "more than 2000 dots": ("config", lambda: "a." * 400_000 + "a = 1"),
    "keys have more than": ("config", lambda: f"[{'a.' * 400_000}a]"),
}


@pytest.mark.parametrize("cause", GREEDY)
def test_a_small_file_that_asks_for_much(refusal, tmp_path, cause):
    reader, text = GREEDY[cause]
    (tmp_path / "greedy").write_text(text())
    assert cause in refusal(reader, "greedy")


def test_a_fat_tree_of_32768_ports_is_within_the_limits(tmp_path):
    leaves, middles, cores = 0x10000, 0x20000, 0x30000
    cables = []
    for n in range(32768):
        switch, port = divmod(n, 32)
        pod, place = divmod(switch, 32)
        cables.append((("CA", n + 1, 1), ("SW", leaves + switch, 1 + port)))
        cables.append(
            (("SW", leaves + switch, 33 + port), ("SW", middles + 32 * pod + port, 1 + place))
        )
        core = cores + 16 * place + port // 2
        cables.append((("SW", middles + switch, 33 + port), ("SW", core, 1 + 2 * pod + port % 2)))
    guids = {guid for cable in cables for _, guid, _ in cable}
    lids = {guid: lid for lid, guid in enumerate(guids, 1)}
    with open(tmp_path / "ports", "w") as file:
        for cable in cables:
            ends = [f"{kind} {lids[guid]} {port} {guid:#x}" for kind, guid, port in cable]
            print(f"{ends[0]} 4x NDR - {ends[1]} ( '' - '' )", file=file)
            print(f"{ends[1]} 4x NDR - {ends[0]} ( '' - '' )", file=file)
    command = [PROGRAM, "analyze", "--json", "--topology", tmp_path / "ports"]
    report = json.loads(subprocess.run(command, capture_output=True, timeout=120).stdout)
    assert (report["status"], report["scope"]) == ("ok", "2560 switches and 32768 host ports")
