"""The time and memory of `ibmedic explain` on large logs, beside grep on the same files."""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

IBMEDIC = Path(__file__).resolve().parents[2] / "build" / "ibmedic"
GREP = ["grep", "-c", "-E", "WARN|ERROR|error"]
TIME_GOAL = 1.5
SMALL_LOGS = 10_000
MEMORY_GOAL_MIB = 100
HOSTS = 64
LINES_IN_A_PIECE = 200_000

rng = random.Random(1)


def nccl(host: int, text: str) -> str:
    return f"gpu{host:03}:{4000 + host}:{4100 + host} [{host % 8}] {text}\n"


def retry_error(host: int, port: int) -> str:
    return nccl(
        host,
        f"transport/net_ib.cc:2200 NCCL WARN NET/IB: Got completion from peer 192.0.2.0<{port}> "
        "with status=12 opcode=0 len=0 vendor err 129 (Send) hca mlx5_3",
    )


def training(line: int) -> str:
    host = rng.randrange(HOSTS)
    if line % 100 == 0:
        return f"{host}: WARNING: the data loader waited {rng.random():.3f} s for a batch\n"
    if line % 2 == 0:
        return nccl(
            host,
            f"NCCL INFO AllReduce: opCount {line:x} sendbuff {rng.getrandbits(47):#x} count "
            f"{rng.randrange(1 << 24)} datatype 7 op 0 root 0 [nranks=512]",
        )
    return (
        f"{host}: [2025-01-02 03:{line // 60 % 60:02}:{line % 60:02}] iteration {line} | "
        f"lm loss: {rng.random():.6E} | grad norm: {rng.random():.3f} | samples per second: 91.2\n"
    )


def flood(line: int) -> str:
    stamp = f"[2025-01-02 03:{line // 60 % 60:02}:{line % 60:02}] "
    return stamp + retry_error(rng.randrange(1, HOSTS), 40001)


def unlike_errors(line: int) -> str:
    return retry_error(rng.randrange(1, HOSTS), 1024 + line % 60_000)


# The name, the lines, and the share of the size.
CASES: list[tuple[str, Callable[[int], str], float]] = [
    ("training output, then errors", training, 1),
    ("the same errors again and again", flood, 1),
    ("only errors, no two alike", unlike_errors, 0.05),
]


def write_log(path: Path, make_line: Callable[[int], str], size: float) -> None:
    piece = "".join(map(make_line, range(LINES_IN_A_PIECE)))
    with path.open("w") as log:
        for host in range(HOSTS):
            log.write(nccl(host, f"NCCL INFO Bootstrap : Using eth0:192.0.2.{host}<0>"))
        while log.tell() < size:
            log.write(piece)
        log.writelines(retry_error(host, 40001) for host in range(1, 5))


def write_small_logs(folder: Path) -> None:
    """Jobs on 8 hosts. Half of those that have gpu000 fail on it."""
    folder.mkdir()
    steps = "".join(map(training, range(1, 100, 2)))
    for job in range(SMALL_LOGS):
        hosts = sorted(rng.sample(range(HOSTS), 8))
        log = "".join(
            nccl(host, f"NCCL INFO Bootstrap : Using eth0:192.0.2.{host}<0>")
            + nccl(host, "NCCL INFO Using network IB")
            for host in hosts
        )
        fails = hosts[0] == 0 and job % 2 == 0
        log += steps
        log += retry_error(rng.choice(hosts[1:]), 40001) if fails else ""
        (folder / f"slurm-{job + 1}.out").write_text(log)


def measure(command: list[str], runs: int) -> tuple[float, float, str]:
    """The best time in seconds, the peak memory in MiB, and the output."""
    times = []
    for _ in range(runs):
        started = time.monotonic()
        # To a pipe, since grep stops at the first match when it writes to /dev/null.
        result = subprocess.run(
            ["/usr/bin/time", "-qf", "%M", *command],
            capture_output=True,
            text=True,
            env=os.environ | {"LC_ALL": "C"},
        )
        times.append(time.monotonic() - started)
    return min(times), int(result.stderr) / 1024, result.stdout


def compare(name: str, path: Path, runs: int) -> None:
    peer, _, _ = measure([*GREP, "-r", str(path)], runs)
    own, memory, output = measure([str(IBMEDIC), "explain", "--json", str(path)], runs)
    named = [finding["subject"].get("host") for finding in json.loads(output)["findings"]]
    if [host for host in named if host] != ["gpu000"]:
        raise SystemExit(f"wrong answer for {name}:\n{output}")
    megabytes = sum(file.stat().st_size for file in [path, *path.glob("*")]) / 1e6
    print(f"{name:33}{megabytes:6.0f}{peer:8.2f}{own:11.2f}{own / peer:7.1f}{memory:6.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    print(f"Goal: at most {TIME_GOAL} times grep's time, in {MEMORY_GOAL_MIB} MiB")
    print(f"{'log':33}{'MB':>6}{'grep s':>8}{'explain s':>11}{'ratio':>7}{'MiB':>6}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job.out"
        for name, make_line, share in CASES:
            write_log(path, make_line, options.megabytes * 1e6 * share)
            compare(name, path, options.runs)
        write_small_logs(Path(folder) / "month")
        compare(f"{SMALL_LOGS:,} small logs (goal: 10 s)", Path(folder) / "month", options.runs)


if __name__ == "__main__":
    main()
