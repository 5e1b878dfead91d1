"""Runs the program, and its daemons on loopback ports of their own."""

import json
import os
import re
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / os.environ.get("IBMEDIC_PROGRAM", "build/ibmedic")
# With no configuration, squeue would look for a controller in the DNS.
os.environ.setdefault("SLURM_CONF", os.devnull)

T = TypeVar("T")


def run(*arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(PROGRAM), *map(str, arguments)],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
    )


def settings() -> set[str]:
    """The name of each, as in "agent.exclude"."""
    source = (ROOT / "lib/config/config.cpp").read_text()
    return set(re.findall(r'^ +\{"([\w.]+)",', source, re.MULTILINE))


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("", 0))) for _ in range(count)]
        ports = [one.getsockname()[1] for one in sockets]
    return ports


def eventually(test: Callable[[], T | None], seconds: float = 30) -> T:
    deadline = time.monotonic() + seconds
    while not (result := test()):
        if time.monotonic() > deadline:
            raise TimeoutError("it did not come about")
        time.sleep(0.05)
    return result


def get(port: int, path: str, headers: dict[str, str] | None = None) -> tuple[int, str]:
    """The status is 0 while nothing listens."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers or {})
        with direct.open(request, timeout=10) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


class Site:
    """One configuration, for a collector and an agent whose adapters are all excluded. Since it
    expects a port, that is a fault."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "ibmedic.toml"
        self.http, self.cluster, self.agent_http, self.agent_cluster = free_ports(4)
        run("keygen", folder / "key").check_returncode()
        self.configure()

    def configure(self, key: str = "key", more: str = "", ports: int = 1) -> None:
        expectation = f"[[expect]]\nports = {ports}\n" if ports else ""
        self.config.write_text(
            f'collectors = ["127.0.0.1:{self.cluster}"]\nkey_file = "{key}"\nstate_dir = "state"\n'
            f'[agent]\nname = "node01"\nsocket = "agent.sock"\nexclude = ["*"]\n'
            f"http_port = {self.agent_http}\ncluster_port = {self.agent_cluster}\n"
            f"{expectation}[sweep]\nenabled = false\n"
            f"[collector]\nhttp_port = {self.http}\ncluster_port = {self.cluster}\n{more}"
        )

    def edit(self, old: str, new: str) -> None:
        text = self.config.read_text()
        assert old in text
        self.config.write_text(text.replace(old, new))

    def run(self, *arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
        return run(*arguments, "--config", self.config, **variables)

    def check_as(self, host: str, *options: str, **variables: str) -> tuple[int, str]:
        """Runs `check` as on another host, where no agent runs."""
        config = self.folder / f"{host}.toml"
        text = self.config.read_text().replace("node01", host)
        config.write_text(text.replace("agent.sock", "absent.sock"))
        done = run("check", "--config", config, *options, **variables)
        return done.returncode, done.stdout

    def report(self) -> Any:
        return json.loads(get(self.http, "/v1/report")[1])

    def log(self, role: str) -> str:
        return (self.folder / f"{role}.log").read_text()

    @contextmanager
    def daemon(self, role: str, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
        with open(self.folder / f"{role}.log", "ab") as log:
            process = subprocess.Popen(
                [PROGRAM, role, "--config", self.config], stderr=log, env=os.environ | variables
            )
        try:
            port = self.http if role == "collector" else self.agent_http
            eventually(lambda: get(port, "/v1/health")[0])
            yield process
        finally:
            process.kill()
            process.wait()
