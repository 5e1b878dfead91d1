"""A collector under the load of many hosts, which tests/bench/scale_load plays on loopback."""

import json
import subprocess
from pathlib import Path
from typing import Any

from tests.cli.program import PROGRAM, Site

LOAD = PROGRAM.parent / "tests/bench/scale_load"
RAILS = 8


class Crowd(Site):
    def __init__(
        self, folder: Path, hosts: int, chance_loss: float, subnets: int = 1, adaptive: bool = False
    ) -> None:
        super().__init__(folder)
        self.hosts = hosts
        self.configure(more='topology = "topology.txt"\nroutes = "routes.txt"\nclear_after = "3s"')
        arguments = (folder, hosts, self.cluster, chance_loss, subnets, int(adaptive))
        command = [str(part) for part in (LOAD, *arguments)]
        self._load = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._answer()

    def close(self) -> None:
        self._load.kill()
        self._load.wait()

    def inject(self, part: str, rate: float) -> Any:
        """Returns the subject that a finding should name."""
        return json.loads(self._tell(part, rate))

    def repair(self) -> None:
        self._tell("repair")

    def lists_sent(self) -> int:
        return int(self._tell("lists"))

    def is_whole(self, report: Any) -> bool:
        """Whether every host reports, and every port has been probing."""
        coverage = report["coverage"]
        return bool(
            coverage["reporting"] == self.hosts and coverage["ports_probed"] == self.hosts * RAILS
        )

    def _tell(self, command: str, rate: float = 0) -> str:
        print(command, rate, file=self._load.stdin, flush=True)
        return self._answer()

    def _answer(self) -> str:
        line = self._load.stdout.readline() if self._load.stdout else ""
        if not line:
            raise RuntimeError("the load generator has ended")
        return str(line)


def faults_of(report: Any) -> list[Any]:
    return [finding for finding in report["findings"] if finding["severity"] != "info"]


def names(report: Any, subject: Any) -> bool:
    return any(f["subject"] == subject and not f["alternatives"] for f in faults_of(report))
