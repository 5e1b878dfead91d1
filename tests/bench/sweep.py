"""Times `ibmedic snapshot` and `ibmedic analyze` beside dump_fts and ibqueryerrors, in ibsim.

    ./dev bench sweep [TOPOLOGY] [--rounds N]

It then does so with a responder that answers for the physical layer, and measures what that adds to
a collector's memory.

It fails where a goal is missed, where the snapshot differs from what ibnetdiscover and dump_fts
write, or where analyze does not name the one lossy cable in its results.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from tests.ibsim.collector import Collector
from tests.ibsim.fabrics import REAL_TOPOLOGIES
from tests.ibsim.outputs import PROGRAM, node_records, table_digests
from tests.ibsim.responder import Responder
from tests.ibsim.simulator import Simulator, wait_for
from tests.lab.rig.system import isolate, run

DEFAULT_TOPOLOGY = REAL_TOPOLOGIES / "selene-compute.txt"
SNAPSHOT_GOAL, ANALYZE_GOAL, MEMORY_GOAL_MIB = 1 / 3, 1 / 4, 500
PHYSICAL_GOAL, PORT_BYTES_GOAL = 1 / 2, 2048
PROBES_PER_PAIR, CABLE_LOSS, BACKGROUND_LOSS = 40, 0.2, 1e-4

COMMANDS = {
    "dump_fts": ["dump_fts"],
    "ibqueryerrors": ["ibqueryerrors", "--skip-sl"],
    "snapshot": [str(PROGRAM), "snapshot", "snapshot"],
    "analyze": [str(PROGRAM), "analyze", "--json", "--results", "results.jsonl"],
}
FILES = ["--topology", "topology.txt", "--routes", "dump_fts.txt"]

End = tuple[int, int]  # a switch's GUID and a port


class Routing:
    """Follows the tables of dump_fts through the topology of ibnetdiscover."""

    def __init__(self, topology: str, routes: Path) -> None:
        self.trunks: dict[End, End] = {}
        self.hosts: dict[int, tuple[int, int]] = {}  # by port GUID: its switch and its LID
        for line in topology.splitlines():
            if heading := re.match(r'Switch\s+\d+ "S-(\w+)"', line):
                switch = int(heading[1], 16)
            elif trunk := re.match(r'\[(\d+)\]\s+"S-(\w+)"\[(\d+)\]', line):
                self.trunks[switch, int(trunk[1])] = (int(trunk[2], 16), int(trunk[3]))
            elif host := re.match(r'\[\d+\]\((\w+)\)\s+"S-(\w+)".*?# lid (\d+)', line):
                self.hosts[int(host[1], 16)] = (int(host[2], 16), int(host[3]))
        self.tables: dict[int, bytearray] = defaultdict(lambda: bytearray(0xC000))
        with routes.open() as lines:
            for line in lines:
                if line.startswith("Unicast"):
                    table = self.tables[int(line.split("guid ")[1][:18], 16)]
                elif line.startswith("0x"):
                    table[int(line[:6], 16)] = int(line[7:10])

    def round_trip(self, pair: dict[str, str]) -> Iterator[frozenset[End]]:
        ends = [self.hosts[int(pair[end], 16)] for end in ("src", "dst")]
        for (switch, _), (_, lid) in (ends, ends[::-1]):
            while (near := (switch, self.tables[switch][lid])) in self.trunks:
                yield frozenset((near, self.trunks[near]))
                switch = self.trunks[near][0]


def write_results(sim: Simulator) -> frozenset[End]:
    """One window for the planned pairs, with a lossy cable between two switches. Returns that."""
    folder = sim.folder
    routing = Routing((folder / "topology.txt").read_text(), folder / "dump_fts.txt")
    pairs = json.loads(sim.run([PROGRAM, "plan", "--json", *FILES]).stdout)["pairs"]
    paths = [list(routing.round_trip(pair)) for pair in pairs]
    dice = random.Random(1)
    cable = dice.choice([cable for path in paths for cable in path])
    with (folder / "results.jsonl").open("w") as results:
        for pair, path in zip(pairs, paths):
            loss = CABLE_LOSS if cable in path else BACKGROUND_LOSS
            lost = sum(dice.random() < loss for _ in range(PROBES_PER_PAIR))
            print(json.dumps({**pair, "sent": PROBES_PER_PAIR, "lost": lost}), file=results)
    megabytes = (folder / "dump_fts.txt").stat().st_size / 1e6
    print(f"{len(routing.tables)} switches, {megabytes:.0f} MB of routes, {len(pairs)} pairs")
    return cable


def measure(sim: Simulator, tool: str) -> tuple[float, float]:
    """Seconds and peak MiB. The output goes to TOOL.txt."""
    preload = "LD_PRELOAD=" + (environment := sim.environment()).pop("LD_PRELOAD")
    command = COMMANDS[tool] + FILES if tool == "analyze" else ["env", preload, *COMMANDS[tool]]
    with (sim.folder / f"{tool}.txt").open("wb") as output:
        start = time.monotonic()
        status = subprocess.call(
            ["/usr/bin/time", "--format=%M", "--output=peak", *command],
            cwd=sim.folder,
            env=environment,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        seconds = time.monotonic() - start
    # These two exit with 1 where they find something.
    if status > (tool in ("ibqueryerrors", "analyze")):
        sys.exit(f"{tool} exited with {status}")
    return seconds, int((sim.folder / "peak").read_text().split()[-1]) / 1024


def check_outputs(folder: Path, cable: frozenset[End]) -> None:
    if table_digests(folder / "snapshot/routes.txt") != table_digests(folder / "dump_fts.txt"):
        sys.exit("the snapshot's routes differ from those of dump_fts")
    ours, theirs = ((path / "topology.txt").read_text() for path in (folder / "snapshot", folder))
    if node_records(ours) != node_records(theirs):
        sys.exit("the snapshot's topology differs from that of ibnetdiscover")
    named = [
        frozenset((int(end["guid"], 16), end["port"]) for end in finding["subject"].get("ends", []))
        for finding in json.loads((folder / "analyze.txt").read_text())["findings"]
        if finding["code"] == "packet_loss"
    ]
    if named != [cable]:
        sys.exit(f"analyze named {named}, not {cable}")


def collector_bytes(sim: Simulator, responder: Responder | None) -> float:
    """Its own memory once it has read each port twice: the median of half a minute."""
    shutil.rmtree(sim.folder / "state", ignore_errors=True)
    (sim.folder / "key").unlink(missing_ok=True)
    collector = Collector(sim, seconds=10)
    if responder:
        wait_for(lambda: "not read" not in str(collector.report()["notes"]), "all readings", 300)
        responder.advance(300)
    time.sleep(60)
    sizes = []
    for _ in range(30):
        time.sleep(1)
        sizes.append(collector.own_bytes())
    collector.stop()
    return statistics.median(sizes)


def measure_physical(sim: Simulator, rounds: int, peers_seconds: float) -> bool:
    """Whether a goal is missed."""
    without = collector_bytes(sim, None)
    responder = Responder(sim)
    responder.advance(86400)
    times = []
    for _ in range(rounds):
        shutil.rmtree(sim.folder / "snapshot")
        times.append(measure(sim, "snapshot")[0])
    requests = responder.requests()
    in_flight = 1 + max(request.others_in_flight for request in requests)
    ports = (sim.folder / "snapshot/physical.jsonl").read_text().count('"totals"')
    ratio = statistics.median(times) / peers_seconds
    print(
        f"snapshot with bit errors and modules of {ports} ports: {statistics.median(times):.2f} s, "
        f"{len(requests) // rounds} more queries, at most {in_flight} in flight to a node"
    )
    print(f"that / (dump_fts + ibqueryerrors): {ratio:.2f}; goal {PHYSICAL_GOAL:.2f}")
    each = (collector_bytes(sim, responder) - without) / ports
    print(f"collector: {without / 2**20:.0f} MiB, and {each:.0f} B a port; goal {PORT_BYTES_GOAL}")
    return ratio >= PHYSICAL_GOAL or in_flight > 1 or each > PORT_BYTES_GOAL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topology", nargs="?", type=Path, default=DEFAULT_TOPOLOGY)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not options.topology.is_file():
        parser.error(f"{options.topology} is absent; name a file that ibnetdiscover wrote")

    isolate({})
    run("ip", "link", "set", "lo", "up")
    rounds = []
    with tempfile.TemporaryDirectory() as name, Simulator(options.topology, Path(name)) as sim:
        sim.route()
        (sim.folder / "topology.txt").write_text(sim.run(["ibnetdiscover"]).stdout)
        measure(sim, "dump_fts")
        cable = write_results(sim)
        for _ in range(options.rounds):
            shutil.rmtree(sim.folder / "snapshot", ignore_errors=True)
            rounds.append({tool: measure(sim, tool) for tool in COMMANDS})
        median, peak = {}, {}
        for tool in COMMANDS:
            times, sizes = zip(*(figures[tool] for figures in rounds))
            median[tool], peak[tool] = statistics.median(times), max(sizes)
            spread = f"({min(times):.2f} to {max(times):.2f})"
            print(f"{tool:14}{median[tool]:6.2f} s  {spread:17}{peak[tool]:4.0f} MiB")
        check_outputs(sim.folder, cable)
        peers_seconds = median["dump_fts"] + median["ibqueryerrors"]
        missed = measure_physical(sim, options.rounds, peers_seconds)

    sweeping = median["snapshot"] / peers_seconds
    analysing = median["analyze"] / median["dump_fts"]
    print(f"snapshot / (dump_fts + ibqueryerrors): {sweeping:.2f}; goal {SNAPSHOT_GOAL:.2f}")
    print(f"analyze / dump_fts: {analysing:.2f}; goal {ANALYZE_GOAL}, in {MEMORY_GOAL_MIB} MiB")
    missed |= sweeping > SNAPSHOT_GOAL or analysing >= ANALYZE_GOAL
    sys.exit(missed or peak["analyze"] > MEMORY_GOAL_MIB)


if __name__ == "__main__":
    main()
