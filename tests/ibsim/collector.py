"""A collector with no agents, which sweeps a simulated fabric."""

from __future__ import annotations

import http.client
import json
import subprocess
import time
from pathlib import Path
from typing import Any

from tests.ibsim.outputs import PROGRAM, verdicts
from tests.ibsim.simulator import Simulator, wait_for

HTTP_PORT = 19470
CONFIG = """\
collectors = ["127.0.0.1"]
key_file = "{folder}/key"
state_dir = "{folder}/state"

[agent]
socket = "{folder}/no-agent.sock"

[sweep]
counter_interval = "{seconds}s"
bit_error_interval = "{seconds}s"

[collector]
"""


class Collector:
    def __init__(self, sim: Simulator, settings: str = "", seconds: int = 1) -> None:
        """`settings` are more lines for the table [collector]. `seconds` are between sweeps."""
        self._sim = sim
        self._config = sim.folder / "ibmedic.toml"
        self._log = sim.folder / "collector.log"
        hold = "" if "clear_after" in settings else 'clear_after = "2s"\n'
        self._config.write_text(CONFIG.format(folder=sim.folder, seconds=seconds) + hold + settings)
        (sim.folder / "state").mkdir()
        sim.run([PROGRAM, "keygen", "key"])
        self.start()

    def start(self) -> None:
        self._process = self._sim.start([PROGRAM, "collector", "--config", self._config], self._log)
        wait_for(self._has_judged, "the collector's first sweep")

    def stop(self) -> None:
        self._process.terminate()
        assert self._process.wait(20) == 0, self._log.read_text()

    def own_bytes(self) -> int:
        """Its resident memory, without mapped files."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return 1024 * int(status.split("RssAnon:")[1].split()[0])

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self._sim.run([PROGRAM, *arguments, "--config", self._config], check=False)

    def get(self, path: str) -> str:
        assert self._process.poll() is None, self._log.read_text()
        connection = http.client.HTTPConnection("127.0.0.1", HTTP_PORT, timeout=10)
        try:
            connection.request("GET", path)
            return connection.getresponse().read().decode()
        finally:
            connection.close()

    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.get("/v1/report"))
        return report

    def expect(self, *findings: str) -> dict[str, Any]:
        """Waits until the report has just these findings, as `verdicts` writes them."""
        deadline = time.monotonic() + 60
        while verdicts(report := self.report()) != sorted(findings):
            assert time.monotonic() < deadline, json.dumps(report, indent=1)
            time.sleep(0.1)
        return report

    def hold(self, seconds: float, *findings: str) -> None:
        """Fails unless the report keeps to just these findings."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            assert verdicts(report := self.report()) == sorted(findings), json.dumps(report)
            time.sleep(0.1)

    def _has_judged(self) -> bool:
        try:
            notes = self.report().get("notes", [])
        except ConnectionError:
            return False
        return not any("first sweep" in note for note in notes)
