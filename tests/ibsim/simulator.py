"""Runs ibsim and OpenSM, so that real management packets reach a simulated fabric.

    with Simulator(fat_tree(leaves=2, spines=2, hosts_per_leaf=2).text(), folder) as sim:
        sim.start_opensm()
        sim.unlink(node_id, port)
        sim.run(["ibnetdiscover"])

Programs reach the simulator over Unix sockets, so they must share its network namespace.
"""

from __future__ import annotations

import os
import re
import subprocess
import sysconfig
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

PRELOAD = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/umad2sim/libumad2sim.so"
LIBRARIES = Path(__file__).resolve().parents[2] / "build/tests/ibsim/preload"
TOOL_PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin"


def wait_for(condition: Callable[[], T | None], what: str, seconds: float = 60) -> T:
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return result


def stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


class Simulator:
    """One ibsim, whose nodes go by the IDs of the topology file, such as "S-0002c90300000100"."""

    def __init__(self, topology: str | Path, folder: Path) -> None:
        """Takes the output of ibnetdiscover as text or as a file. All files go to the folder."""
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        if isinstance(topology, str):
            (folder / "simulated.txt").write_text(topology)
            topology = folder / "simulated.txt"
        self._name = f"ibmedic-{uuid.uuid4().hex[:12]}"
        self._log = folder / "ibsim.log"
        self._children: list[subprocess.Popen[bytes]] = []
        self._managers = 0
        self._preloaded = {"LD_PRELOAD": PRELOAD}
        self._opensm_folder = folder
        limits = ["-N", "8192", "-S", "1024", "-P", "65536"]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["stdbuf", "-oL", "ibsim", "-s", *limits, str(topology.resolve())],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={"PATH": TOOL_PATH, "IBSIM_SOCKNAME": self._name},
                bufsize=0,
            )
        try:
            self._wait_for_prompt(0)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Simulator:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for process in [*self._children, self._process]:
            stop(process)

    def preload(self, library: str, **variables: str) -> None:
        """Puts one of the folder `preload` in front, for programs that start from now on."""
        libraries = f"{LIBRARIES}/lib{library}.so {self._preloaded['LD_PRELOAD']}"
        self._preloaded |= {"LD_PRELOAD": libraries, **variables}

    def environment(self, at: str | None = None) -> dict[str, str]:
        """Attaches a program at a node; by default at the file's first.

        The program makes a folder sys-PID in its working directory.
        """
        attachment = {"SIM_HOST": at} if at else {}
        simulated = {"PATH": TOOL_PATH, "IBSIM_SOCKNAME": self._name, **self._preloaded}
        places = dict.fromkeys(["OSM_CACHE_DIR", "OSM_TMP_DIR"], str(self._opensm_folder))
        return {**os.environ, **simulated, **places, **attachment}

    def run(
        self, command: Sequence[str | Path], at: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment(at),
            capture_output=True,
            text=True,
            timeout=300,
        )
        if check and result.returncode != 0:
            raise RuntimeError(f"{command} exited with {result.returncode}: {result.stderr}")
        return result

    def start(
        self, command: Sequence[str | Path], log: Path, at: str | None = None
    ) -> subprocess.Popen[bytes]:
        """Starts a program, which ends with the simulator at the latest."""
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment(at),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self._children.append(process)
        return process

    def route(self, *options: str, at: str | None = None) -> Path:
        """Runs OpenSM once, which leaves routes but no manager. Returns OpenSM's own folder."""
        folder, command = self._opensm_command()
        self.run([*command, "--once", *options], at)
        return folder

    def start_opensm(
        self, *options: str, at: str | None = None, until: str = "SUBNET UP"
    ) -> subprocess.Popen[bytes]:
        """Starts OpenSM, and waits for a line in its log: "STANDBY" for a second manager."""
        folder, command = self._opensm_command()
        process = self.start([*command, *options], folder / "output", at)
        log = folder / "opensm.log"
        wait_for(lambda: log.exists() and until in log.read_text(), f"OpenSM's {until}", 120)
        return process

    def console(self, command: str) -> str:
        """Runs a command of ibsim's console, and returns what it printed."""
        start = self._log.stat().st_size
        assert self._process.stdin
        self._process.stdin.write(f"{command}\n".encode())
        output = self._wait_for_prompt(start)
        if re.search(r"^# .*(not found|bad|can't|not linked|unknown)", output, re.MULTILINE):
            raise RuntimeError(f"ibsim refused {command}: {output}")
        return output

    def unlink(self, node: str, port: int | None = None) -> None:
        """Pulls one cable of a node, or all."""
        self.console(f'Unlink "{node}"' + (f"[{port}]" if port else ""))

    def relink(self, node: str, port: int | None = None) -> None:
        self.console(f'ReLink "{node}"' + (f"[{port}]" if port else ""))

    def drop(self, node: str, port: int | None, percent: int) -> None:
        """Drops a share of the packets that arrive at one port of a node, or at all."""
        self.console(f'Error "{node}"' + (f"[{port}]" if port else "") + f" {percent}")

    def set_counter(self, node: str, port: int, counter: str, value: int) -> None:
        """Sets a counter, by perfquery's name for it."""
        self.console(f'PerformanceSet "{node}"[{port}] PortCounters.{counter}={value}')

    def _opensm_command(self) -> tuple[Path, list[str]]:
        self._managers += 1
        folder = (self.folder / f"opensm{self._managers}").resolve()
        folder.mkdir()
        settings = folder / "opensm.conf"
        settings.write_text("force_log_flush TRUE\nsminfo_polling_timeout 500\n")
        self._opensm_folder = folder
        log = str(folder / "opensm.log")
        return folder, ["opensm", "--config", str(settings), "--log_file", log]

    def _wait_for_prompt(self, start: int) -> str:
        def output() -> str | None:
            with self._log.open("rb") as log:
                log.seek(start)
                text = log.read().decode(errors="replace")
            if self._process.poll() is not None:
                raise RuntimeError(f"ibsim ended: {text[-2000:]}")
            return text if "sim> " in text else None

        return wait_for(output, "ibsim's prompt")
