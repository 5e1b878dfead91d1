"""The collector's reasoning, with default settings, through simulated histories of a site."""

import argparse
import json
import os
import queue
import statistics
import subprocess
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).resolve().parents[2] / "build/tests/bench/live_histories"
KNOWS = "NTRSE"
WITH_ROUTES = "RSE"
# Seeds below this were used in tuning.
FIRST_REPORTED_SEED = 7001
SPEEDS = ["a dead cable", "5% on a host's cable", "0.1% on a host's cable"]


@dataclass(frozen=True)
class Run:
    name: str
    which: str
    knows: str
    seed: int

    def __str__(self) -> str:
        return f"{self.which} {self.knows} {self.seed}"


Results = dict[Run, Any]


def row_runs(seeds: Iterable[int], knows: str = KNOWS, numbers: Sequence[int] = ()) -> list[Run]:
    listing = subprocess.run([PROGRAM, "--rows"], check=True, capture_output=True, text=True)
    return [
        Run(row, f"row {index}", one, seed)
        for seed in seeds
        for index, row in enumerate(listing.stdout.splitlines())
        for one in knows
        if not numbers or int(row.split()[0]) in numbers
    ]


def random_runs(seeds: Iterable[int], knows: str) -> list[Run]:
    from tests.bench.accuracy_fabrics import SITES

    sites = [site for site in SITES if isinstance(site.topology, str)]
    folders = [(site.name, files[0].parent) for site in sites if (files := site.files())]
    runs = []
    for seed in seeds:
        name, folder = folders[seed % len(folders)]
        one = knows[seed // len(folders) % len(knows)]
        runs.append(Run(f"random on {name}", f"random {folder}", one, seed))
    return runs


def play(runs: Sequence[Run], jobs: int, *options: str) -> Results:
    waiting: queue.SimpleQueue[Run | None] = queue.SimpleQueue()
    for run in [*runs, *[None] * jobs]:
        waiting.put(run)
    results: Results = {}

    def work(_: int) -> None:
        pipe = subprocess.PIPE
        with subprocess.Popen([PROGRAM, *options], stdin=pipe, stdout=pipe, text=True) as process:
            assert process.stdout
            while run := waiting.get():
                print(run, file=process.stdin, flush=True)
                if not (line := process.stdout.readline()):
                    raise RuntimeError(f"the program ended in: {run}")
                results[run] = json.loads(line)

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(work, range(jobs)))
    return {run: results[run] for run in runs}


def flaws(result: Any) -> list[str]:
    """Each way in which one history falls short of the goals."""
    found = [f"healthy {host} is bad" for host in result["healthy_bad"]]
    found += [f"wrong: {verdict}" for verdict in result["wrong"]]
    if result["victims_held"]:
        found.append("victims outlast their cause")
    for number, fault in enumerate(result["faults"]):
        if fault["released_early"]:
            found.append(f"fault {number} leaves bad_hosts")
        if fault["entries"] != 1:
            found.append(f"fault {number} has {fault['entries']} entries")
        elif fault["steady"] and fault["changes"] > 3:
            found.append(f"fault {number} changes {fault['changes']} times")
    return found


def share(part: int, whole: int) -> str:
    return f"{part / whole:.3f} ({part} of {whole})" if whole else "-"


def summarise(results: Results) -> None:
    every = list(results.values())
    routed = [result for run, result in results.items() if run.knows in WITH_ROUTES]
    faults = [fault for result in every for fault in result["faults"]]
    findable = [fault for result in routed for fault in result["faults"]]
    steady = [fault["changes"] for fault in faults if fault["steady"]]
    entries = sum(result["entries"] for result in routed)
    lines = {
        "histories": f"{len(every)}, {sum(result['hours'] for result in every):.0f} hours",
        "healthy hosts ever in bad_hosts": sum(len(result["healthy_bad"]) for result in every),
        "broken hosts that left it early": sum(fault["released_early"] for fault in faults),
        "victims held after their cause": sum(len(result["victims_held"]) for result in every),
        "findings left open at the end": sum(result["left_open"] for result in every),
        "precision, with routes": share(entries - sum(len(r["wrong"]) for r in routed), entries),
        "recall, with routes": share(sum(f["entries"] > 0 for f in findable), len(findable)),
        "faults that are one entry": share(sum(f["entries"] == 1 for f in faults), len(faults)),
        "steady faults with 3 changes or fewer": share(sum(n <= 3 for n in steady), len(steady)),
        "most changes of a steady fault": max(steady, default=0),
    }
    for what, figure in lines.items():
        print(f"  {what:<40}{figure}")


def show_speeds(results: Results) -> None:
    print("seconds until named, and until a bad host: median and longest")
    for what in SPEEDS:
        for knows in KNOWS:
            faults = [
                result["faults"][0]
                for run, result in results.items()
                if run.name.endswith(what) and run.knows == knows
            ]
            cells = []
            for key in ("named", "convicted") if faults else ():
                times = [float("inf") if fault[key] is None else fault[key] for fault in faults]
                cells.append(f"{statistics.median(times):8.1f}{max(times):8.1f}")
            if cells:
                print(f"  {what:<26}{knows}", *cells)


def bundles_that_differ(results: Results) -> dict[Run, Any]:
    return {run: one for run, one in results.items() if one["lacking"] or one["added"]}


def replay_bundles(runs: Sequence[Run], jobs: int) -> None:
    results = play(runs, jobs, "--bundles")
    differing = bundles_that_differ(results)
    for run, result in differing.items():
        print(f"{run} ({run.name}): lacks {result['lacking'][:2]}, adds {result['added'][:2]}")
    faulty = [run for run, result in results.items() if result["faults"]]
    print("bundles that give the same faults", share(len(runs) - len(differing), len(runs)))
    print("of those with a fault", share(sum(run not in differing for run in faulty), len(faulty)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench live", description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="of each row")
    parser.add_argument("--hours", type=int, default=200, help="of random histories")
    parser.add_argument("--first-seed", type=int, default=FIRST_REPORTED_SEED)
    parser.add_argument("--knows", default=KNOWS, help="some of N, T, R, S and E")
    parser.add_argument("--row", type=int, nargs="*", default=[])
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--flaws", action="store_true", help=f"as input for {PROGRAM.name} --trace")
    parser.add_argument("--bundles", action="store_true", help="replay a bundle of each instead")
    options = parser.parse_args()
    first = options.first_seed
    scripted = row_runs(range(first, first + options.seeds), options.knows, options.row)
    hours = random_runs(range(first, first + options.hours), options.knows) if options.hours else []
    if options.bundles:
        return replay_bundles(scripted + hours, options.jobs)
    rows, randoms = play(scripted, options.jobs), play(hours, options.jobs)
    for run, result in (rows | randoms).items() if options.flaws else ():
        if found := flaws(result):
            print(f"{run} ({run.name}): {'; '.join(found[:3])}")
    for title, results in {"rows": rows, "random": randoms, "all": rows | randoms}.items():
        if results and (title != "all" or (rows and randoms)):
            print(title)
            summarise(results)
    show_speeds(rows)


if __name__ == "__main__":
    main()
