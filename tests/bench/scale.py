"""The collector on one core, with the agents of a large fat tree played over loopback."""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.cli.crowd import RAILS, Crowd, faults_of, names
from tests.cli.program import PROGRAM, get

FAULTS = {
    "dead host cable": ("cable", 1.0),
    "port down": ("port", 1.0),
    "dead uplink": ("uplink", 1.0),
    "trunk that loses 5%": ("trunk", 0.05),
    "dead leaf": ("leaf", 1.0),
    "dead core switch": ("core", 1.0),
}
# Adaptive routing spreads the others over the whole fabric, where only counters tell them apart.
ADAPTIVE_FAULTS = ["dead host cable", "port down", "dead uplink", "dead leaf"]
PATIENCE_SECONDS = 150
SCRAPE_SECONDS = 15


class Monitor:
    """Polls the report 20 times a second and scrapes the metrics, and notes any wrong blame."""

    def __init__(self, crowd: Crowd) -> None:
        self.report: Any = None
        self.answer_seconds: list[float] = []
        self.culprit: Any = None
        self.wrong: set[str] = set()
        self._crowd = crowd
        self._closed = threading.Event()
        self._threads = [threading.Thread(target=job) for job in (self._poll, self._scrape)]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join()

    def seconds_until(self, test: Callable[[Any], object]) -> float:
        started = time.monotonic()
        while not (self.report and test(self.report)):
            if time.monotonic() - started > PATIENCE_SECONDS:
                raise TimeoutError(f"the report stayed at: {json.dumps(self.report)[:2000]}")
            time.sleep(0.02)
        return time.monotonic() - started

    def _poll(self) -> None:
        while not self._closed.wait(0.05):
            started = time.monotonic()
            status, body = get(self._crowd.http, "/v1/report")
            if status == 200:
                self.answer_seconds.append(time.monotonic() - started)
            self.report = json.loads(body) if status == 200 else None
            for fault in faults_of(self.report) if self.report else []:
                if self.culprit not in [fault["subject"], *fault["alternatives"]]:
                    blamed, broken = json.dumps(fault["subject"]), json.dumps(self.culprit)
                    self.wrong.add(f"{fault['code']} on {blamed}, with the fault in {broken}")

    def _scrape(self) -> None:
        # In a process of its own, or reading its megabytes would count against the next report.
        command = ["curl", "-s", "--noproxy", "*", f"http://127.0.0.1:{self._crowd.http}/metrics"]
        while not self._closed.wait(SCRAPE_SECONDS):
            subprocess.run(command, stdout=subprocess.DEVNULL)


class Collector:
    def __init__(self, crowd: Crowd, cpu: int) -> None:
        command = ["taskset", "-c", str(cpu), str(PROGRAM), "collector"]
        with open(crowd.folder / "collector.log", "ab") as log:
            self.process = subprocess.Popen([*command, "--config", str(crowd.config)], stderr=log)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def show(what: str, figure: float, unit: str, goal: float | None = None) -> None:
    verdict = "" if goal is None else f"  (goal {goal:g}){'' if figure <= goal else '  MISSED'}"
    print(f"  {what:<34}{figure:>8.1f} {unit}{verdict}", flush=True)


def is_suspected(report: Any, subject: Any) -> bool:
    return any(subject in [one["subject"], *one["alternatives"]] for one in faults_of(report))


def measure_faults(crowd: Crowd, monitor: Monitor, options: argparse.Namespace) -> None:
    for name in options.fault or (ADAPTIVE_FAULTS if options.adaptive else FAULTS):
        shows = is_suspected if options.adaptive and name == "dead uplink" else names
        lists = crowd.lists_sent()
        started = time.monotonic()
        monitor.culprit = subject = crowd.inject(*FAULTS[name])
        monitor.seconds_until(lambda report: shows(report, subject))
        show(f"names a {name}", time.monotonic() - started, "s", 10)
        crowd.repair()
        monitor.seconds_until(lambda report: not faults_of(report))
        if name == "port down":
            show("peer lists sent for that", crowd.lists_sent() - lists, "")


def measure_questions(crowd: Crowd) -> None:
    """The whole command, at its slowest of five runs."""
    ends = [link["ends"] for link in json.loads(get(crowd.http, "/v1/links")[1])["links"]]
    own = [pair for pair in ends if "host" in pair[0]]
    (host, leaf), (far, _) = own[0], own[-1]
    for what, *arguments in [
        ("show HOST", "show", host["host"]),
        ("show SWITCH", "show", leaf["name"]),
        ("show LID", "show", "lid=90"),
        ("path", "path", host["host"], far["host"]),
        ("top", "top"),
        ("top --by congestion", "top", "--by", "congestion"),
        ("top --by bandwidth", "top", "--by", "bandwidth"),
        ("history HOST DEVICE", "history", host["host"], host["device"]),
    ]:
        show(what, 1000 * max(seconds_of(crowd, *arguments) for _ in range(5)), "ms", 200)
    file = crowd.folder / "bundle.tar.gz"
    show("bundle", seconds_of(crowd, "bundle", file), "s")
    show("its size", file.stat().st_size / 2**20, "MiB")


def seconds_of(crowd: Crowd, *arguments: object) -> float:
    started = time.monotonic()
    if (done := crowd.run(*arguments)).returncode != 0:
        raise RuntimeError(done.stderr)
    return time.monotonic() - started


def measure(crowd: Crowd, cpu: int, options: argparse.Namespace) -> None:
    size = max(crowd.hosts / 4096, 1)
    with contextlib.closing(Monitor(crowd)) as monitor:
        with contextlib.closing(Collector(crowd, cpu)) as collector:
            whole = monitor.seconds_until(crowd.is_whole)
            show("first start, to all ports probed", whole, "s", 20 * size)
            monitor.answer_seconds.clear()
            time.sleep(options.warm * 2 / 3)
            before = collector.cpu_seconds()
            time.sleep(options.warm / 3)
            share = 3 * (collector.cpu_seconds() - before) / options.warm
            show("CPU, no fault", 100 * share, "%", 25 * size)
            measure_faults(crowd, monitor, options)
            answers = statistics.quantiles(monitor.answer_seconds, n=100)
            show("/v1/report, 99th percentile", 1000 * answers[98], "ms", 50)
            for path in ("/v1/topology", "/v1/links", "/v1/heat"):
                started = time.monotonic()
                if get(crowd.http, path)[0] != 200:
                    raise RuntimeError(f"{path} was refused")
                show(path, time.monotonic() - started, "s")
            peak = collector.peak_mib()
            measure_questions(crowd)
        time.sleep(1)
        with contextlib.closing(Collector(crowd, cpu)) as collector:
            back = monitor.seconds_until(lambda now: now["coverage"]["reporting"] == crowd.hosts)
            show("restart, to all hosts back", back, "s", 30)
            show("and to all ports probed", back + monitor.seconds_until(crowd.is_whole), "s")
            time.sleep(options.warm / 6)
            show("peak resident memory", max(peak, collector.peak_mib()), "MiB", 512 * size)
    print(f"  wrong findings: {len(monitor.wrong)}", *sorted(monitor.wrong)[:9], sep="\n    ")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench scale", description=__doc__)
    parser.add_argument(
        "hosts", type=int, nargs="*", default=[410, 4096], help="257 to 4096 in a subnet"
    )
    parser.add_argument("--subnets", type=int, default=1)
    parser.add_argument("--adaptive", action="store_true", help="traffic ignores the routes")
    parser.add_argument("--warm", type=int, default=120, help="seconds before the first fault")
    parser.add_argument("--chance-loss", type=float, default=1e-4, help="of all pings")
    parser.add_argument("--fault", action="append", choices=FAULTS, help="default: each")
    options = parser.parse_args()
    own, *others = sorted(os.sched_getaffinity(0))
    if not others:
        parser.error("it takes two cores: one for the collector, and one for its load")
    os.sched_setaffinity(0, others)
    for hosts in options.hosts:
        print(f"{hosts} hosts, {hosts * RAILS} ports", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            crowd = Crowd(
                Path(folder), hosts, options.chance_loss, options.subnets, options.adaptive
            )
            with contextlib.closing(crowd):
                measure(crowd, own, options)


if __name__ == "__main__":
    main()
