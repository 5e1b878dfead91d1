"""`probe`, `check`, `accept` and the agent beside perftest and ibv_ud_pingpong, in the lab."""

import argparse
import contextlib
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tests.lab.checks import figures_of
from tests.lab.rig.cluster import Cluster, Setup
from tests.lab.rig.guest import Guest, Job
from tests.lab.rig.lab import Lab
from tests.lab.rig.network import sent_by
from tests.lab.rig.system import each, wait_for

MIB = 1 << 20
PING_PONGS = 5000


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    goal: float
    at_least: bool = False


LATENCY = Row("warm round trip / 2 x ib_send_lat", "us", 1.05)
READ_LATENCY = Row("warm round trip / ib_read_lat", "us", 1.05)
WRITES = Row("writes / ib_write_bw", "Mb/s", 0.95, at_least=True)
READS = Row("reads / ib_read_bw", "Mb/s", 0.95, at_least=True)
LOAD = Row("a pair under accept / ib_write_bw -b", "Mb/s", 0.95, at_least=True)
CHECK = Row("check / nine perftest runs", "s", 0.2)
CPU = {
    1: Row("CPU, 1 outstanding / ibv_ud_pingpong -e", "us", 1.2),
    16: Row("CPU, 16 outstanding / ibv_ud_pingpong -e", "us", 1.2),
}
Pairs = Iterator[tuple[Row, float, float]]  # Ours, and theirs.


def serve(server: Guest, programs: list[str]) -> list[Job]:
    """Starts them on the ports from 18600 up, and returns once they listen."""
    jobs = [server.start(f"{program} -p {18600 + n}") for n, program in enumerate(programs)]
    wait_for("servers", lambda: server.run("ss -ltn").stdout.count(":1860") == len(jobs), 60, 0.5)
    return jobs


def perftest(client: Guest, server: Guest, program: str) -> list[float]:
    """The columns of its result."""
    (job,) = serve(server, [program])
    output = client.run(f"{program} -p 18600 {server}", timeout=120).stdout
    job.wait()
    return [float(word) for word in re.findall(r"(?m)^ \d+ .*", output)[-1].split()]


def compare_probe(cluster: Cluster) -> Pairs:
    client, server = cluster.hosts[:2]
    answer = cluster.ask(client, f"probe {server}")
    warm = figures_of(answer, "connect")["warm_us"]
    yield LATENCY, warm, 2 * perftest(client, server, "ib_send_lat -x 1 -F -s 8 -n 400")[4]
    yield READ_LATENCY, warm, perftest(client, server, "ib_read_lat -x 1 -F -s 8 -n 400")[4]
    rates = figures_of(answer, "transfer")
    for row, figure, program in [
        (WRITES, "gbps", "ib_write_bw"),
        (READS, "read_gbps", "ib_read_bw"),
    ]:
        mib_per_second = perftest(client, server, f"{program} -x 1 -F -s {MIB} -n 24")[3]
        yield row, rates[figure] * 1e3, mib_per_second * MIB * 8 / 1e6


def compare_load(cluster: Cluster) -> Pairs:
    """Both directions together, which is what perftest prints."""
    client, server = cluster.hosts[:2]
    answer = cluster.ask(client, f"accept --load 9s --nodelist {client},{server}")
    mib_per_second = perftest(client, server, f"ib_write_bw -b -x 1 -F -s {MIB} -n 48")[3]
    yield LOAD, 2e3 * answer.report["load"]["median_gbps"], mib_per_second * MIB * 8 / 1e6


def compare_check(cluster: Cluster) -> Pairs:
    """The servers listen beforehand, so only the clients are timed. 5 is perftest's least count."""
    client, *servers = cluster.hosts
    answer = cluster.ask(client, f"check --nodelist {','.join(map(str, cluster.hosts))}")
    assert answer.status == 0 and "against" in answer.report["scope"], answer.report
    programs = ["ib_send_lat -x 1 -F -s 128 -n 40"]
    programs += [f"{program} -x 1 -F -s {MIB} -n 5" for program in ("ib_write_bw", "ib_read_bw")]
    jobs = [job for own in each(servers, lambda server: serve(server, programs)) for job in own]
    runs = [
        f"{one} -p {18600 + n} {server}" for server in servers for n, one in enumerate(programs)
    ]
    yield CHECK, answer.seconds, client.run(" && ".join(runs), timeout=300).seconds
    each(jobs, Job.wait)


def cpu_per_answer(responder: Job, asker: Job) -> float:
    """In microseconds, over the middle of the asker's run, so that no program's start counts."""

    def answers() -> int:
        return sent_by(responder.guest).packets

    def sample(after: int) -> tuple[int, float]:
        wait_for("ping-pongs", lambda: answers() > after, 120, 0.05)
        asker.signal("STOP")  # So that both figures are of one moment.
        figures = answers(), responder.cpu_seconds()
        asker.signal("CONT")
        return figures

    first, cpu_before = sample(answers() + 300)
    last, cpu_after = sample(first + PING_PONGS)
    asker.stop("KILL")
    return (cpu_after - cpu_before) / (last - first) * 1e6


def compare_cpu(cluster: Cluster) -> Pairs:
    client, server = cluster.hosts[:2]
    program = "ibv_ud_pingpong -e -g 1 -s 128 -n 1000000"
    (job,) = serve(server, [program])
    theirs = cpu_per_answer(job, client.start(f"{program} -p 18600 {server}"))
    job.stop("KILL")
    for window, row in CPU.items():
        load = client.start(f"lab_peer {server} load 1000000 {window}")
        yield row, cpu_per_answer(cluster.agents[server], load), theirs


def show(row: Row, pairs: list[tuple[float, float]]) -> None:
    ours, theirs = map(statistics.median, zip(*pairs))
    ratios = [one / other for one, other in pairs]
    ratio = statistics.median(ratios)
    met = ratio >= row.goal if row.at_least else ratio <= row.goal
    print(
        f"{row.name:<42}{ours:>8.4g}{theirs:>8.4g} {row.unit:<5}{ratio:>5.2f}"
        f" ({min(ratios):.2f} to {max(ratios):.2f}){row.goal:>6}{'' if met else '  MISSED'}"
    )


def main() -> None:
    comparisons = {
        "probe": compare_probe,
        "check": compare_check,
        "cpu": compare_cpu,
        "accept": compare_load,
    }
    parser = argparse.ArgumentParser(prog="./dev bench speed", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--only", choices=comparisons, action="append", help="default: all")
    options = parser.parse_args()
    results = defaultdict(list)
    with contextlib.closing(Lab()) as lab:
        print(f"4 guests with {lab.describe()}, {options.rounds} rounds\n", flush=True)
        cluster = Cluster(lab)
        cluster.start(Setup(hosts=4))
        cluster.hosts[0].run("ibmedic pause 1h")  # Background probes would disturb both sides.
        # Loads the programs, which a guest reads slowly the first time.
        tools = "ib_send_lat ib_read_lat ib_write_bw ib_read_bw"
        each(cluster.hosts, lambda g: g.run(f"for t in {tools}; do $t -V; done; ibmedic check"))
        for _ in range(options.rounds):
            for name in options.only or comparisons:
                for row, ours, theirs in comparisons[name](cluster):
                    results[row].append((ours, theirs))
    print(f"{'medians':<42}{'ours':>8}{'theirs':>8}{'ratio':>11}{'goal':>21}")
    for row, pairs in results.items():
        show(row, pairs)


if __name__ == "__main__":
    main()
