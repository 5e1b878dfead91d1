"""Assertions that many lab tests share."""

from collections.abc import Sequence

from tests.lab.rig.cluster import Answer, Cluster
from tests.lab.rig.guest import Guest
from tests.lab.rig.system import each

CHECK_SECONDS = 10  # The default of `check --timeout`.
LAUNCH_SECONDS = 3  # An emulated guest may take this long to load a program and to reap it.


def assert_check(
    cluster: Cluster,
    *,
    fails_on: Sequence[Guest] = (),
    passes_on: Sequence[Guest] = (),
    nobody: bool = False,
) -> dict[Guest, Answer]:
    """Runs `ibmedic check` on all the hosts at once, as a job's prolog would."""
    guests = [*fails_on, *passes_on]
    answers = dict(zip(guests, each(guests, lambda g: cluster.ask(g, "check", nobody=nobody))))
    for guest, answer in answers.items():
        assert answer.status == int(guest in fails_on), f"{guest}: {answer.report.findings}"
        assert answer.seconds < CHECK_SECONDS + LAUNCH_SECONDS, f"check overran on {guest}"
    return answers


def probe_results(answer: Answer) -> dict[str, str]:
    """Each probe's result; where it ran on several ports, one that is not ok wins."""
    results: dict[str, str] = {}
    for line in answer.report["probes"]:
        if results.get(line["probe"], "ok") == "ok":
            results[line["probe"]] = line["result"]
    return results


def figures_of(answer: Answer, probe: str) -> dict[str, float]:
    (line,) = (line for line in answer.report["probes"] if line["probe"] == probe)
    return dict(line["figures"])


def drain_verdict(guest: Guest, timeout: str = "30s") -> str:
    return guest.run(f"ibmedic check --drain --timeout {timeout}", check=False).stdout
