"""How often the localiser names the injected fault, beside path voting on the same probes.

docs/performance.md describes the trials. Exits with 1 where a goal is missed.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass

from tests.bench.accuracy_fabrics import ROOT, SITES, Site

SCENARIOS = {
    "tables": "Routes by the tables",
    "adaptive-counters": "Adaptive routing, with counters",
    "adaptive": "Adaptive routing, no counters (no goal)",
    "faint": "Routes by the tables, 0.1% loss (no goal)",
}
GOALS = {"tables": (0.99, 0.99, 0.98), "adaptive-counters": (0.99, 0.99, 0.98)}


@dataclass
class Result:
    faults: int
    traceless: int
    ours: Counter[str]
    voting: Counter[str]

    def __add__(self, other: Result) -> Result:
        return Result(
            self.faults + other.faults,
            self.traceless + other.traceless,
            self.ours + other.ours,
            self.voting + other.voting,
        )

    def figures(self, counts: Counter[str]) -> tuple[float, float, float]:
        """Precision, recall, and the share of faults named exactly."""
        faults = max(self.faults, 1)
        precision = counts["right"] / counts["findings"] if counts["findings"] else 1.0
        return precision, counts["found"] / faults, counts["exact"] / faults

    def row(self, name: str) -> str:
        ours, voting = (
            " ".join(f"{figure:6.3f}" for figure in self.figures(counts))
            for counts in (self.ours, self.voting)
        )
        drained = self.ours["wrongly_drained"]
        return f"{name:<11}{self.faults:>6}{self.traceless:>7}  {ours} {drained:>7}  {voting}"


def run(site: Site, scenario: str, options: argparse.Namespace) -> Result | None:
    files = site.files()
    if not files:
        print(f"{site.name:<11}skipped: {site.topology} is absent")
        return None
    trials = max(options.trials // 5, 1) if site.large else options.trials
    program = ROOT / "build/tests/bench/accuracy_trials"
    output = subprocess.run(
        [program, *files, scenario, str(options.seed), str(trials)],
        stdout=subprocess.PIPE,
        stderr=None if options.verbose else subprocess.DEVNULL,
        check=True,
    ).stdout
    counts = json.loads(output)
    result = Result(counts["faults"], counts["traceless"], Counter(counts["ibmedic"]), Counter())
    # Voting gets the threshold that suits this fabric best, in hindsight.
    result.voting = max(map(Counter[str], counts["voting"]), key=lambda c: f1(result, c))
    times = f"{counts['plan_seconds']:6.2f}{counts['seconds']:7.3f}"
    print(result.row(site.name), times, flush=True)
    return result


def f1(result: Result, counts: Counter[str]) -> float:
    precision, recall, _ = result.figures(counts)
    return precision * recall / (precision + recall) if recall else 0.0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fabrics", nargs="+", choices=[site.name for site in SITES])
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--trials", type=int, default=300, help="a fifth of them on selene")
    parser.add_argument("--seed", type=int, default=1_000_000, help="of the first trial")
    parser.add_argument("--verbose", action="store_true", help="list each miss, with its seed")
    options = parser.parse_args()

    sites = [site for site in SITES if not options.fabrics or site.name in options.fabrics]
    missed = False
    for scenario in options.scenarios:
        print(f"\n{SCENARIOS[scenario]}")
        print(f"{'':27}{'ibmedic':<30}{'path voting':<21}seconds")
        figures = " prec. recall  exact"
        print(f"{'fabric':<11}faults unseen  {figures} drained  {figures}   plan window")
        results = [result for site in sites if (result := run(site, scenario, options))]
        total = sum(results, Result(0, 0, Counter(), Counter()))
        print(total.row("all"))
        if goals := GOALS.get(scenario):
            met = all(got >= goal for got, goal in zip(total.figures(total.ours), goals))
            print("goal".ljust(25), *(f"{goal:6.3f}" for goal in goals), "met" if met else "MISSED")
            missed = missed or not met
    print("\nunseen: faults that dropped no probe; they count as missed")
    print("drained: healthy hosts put in bad_hosts")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
