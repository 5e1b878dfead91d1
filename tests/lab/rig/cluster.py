"""ibmedic installed in the lab: an agent in each guest, and the collector on this machine."""

import http.client
import json
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .adapter import Adapter
from .guest import Guest, Job, Result
from .lab import Fault, Lab
from .network import SPINE
from .report import Report
from .routers import Routers
from .system import HEAD, WORK, LabError, each, run, spawn, wait_for

PROGRAM = WORK / "bin/ibmedic"
COLLECTOR_HTTP, AGENT_HTTP = 19470, 19471
START_SECONDS = 60
GUEST_CONFIG = f"""\
collectors = ["{HEAD}"]
key_file = "/etc/ibmedic/key"

[http]
token_file = "/etc/ibmedic/token"
"""


@dataclass(frozen=True)
class Setup:
    """The shape of a cluster. Changing it restarts the daemons, but not the guests."""

    hosts: int = 4
    leaves: int = 1  # With several, the collector is given a topology.conf.
    links: str = ""  # "numbered" or "unnumbered" makes routers of the leaves, and takes the file.
    rails: int = 1
    adapters: Sequence[Adapter | None] = ()  # By host, from node01.
    clear_after: str = "3s"
    collector_environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Answer:
    """What a command printed with --json."""

    status: int
    report: Report
    seconds: float


def http_get(
    address: str, port: int, path: str, headers: Mapping[str, str] | None = None
) -> tuple[int, str]:
    connection = http.client.HTTPConnection(address, port, timeout=10)
    try:
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class Cluster:
    def __init__(self, lab: Lab) -> None:
        if not PROGRAM.exists():
            raise LabError("build/ibmedic is missing: run ./dev build")
        self.lab = lab
        self.setup: Setup | None = None
        self.hosts: list[Guest] = []
        self.routers: Routers | None = None
        self.agents: dict[Guest, Job] = {}
        self.config = WORK / "ibmedic.toml"
        self.collector_log = WORK / f"{HEAD}.log"
        self.key, self.token = self.new_secret("key"), self.new_secret("token")
        self._collector: subprocess.Popen[bytes] | None = None

    @staticmethod
    def new_secret(name: str) -> str:
        (WORK / name).unlink(missing_ok=True)
        run(PROGRAM, "keygen", WORK / name)
        return (WORK / name).read_text().strip()

    def start(self, setup: Setup) -> None:
        """Starts afresh, remembering nothing, and returns once every port is being probed."""
        self.stop()
        self.hosts = self.lab.hosts(setup.hosts)
        size = setup.hosts // setup.leaves
        leaves = {f"leaf{n + 1}": self.hosts[n * size :][:size] for n in range(setup.leaves)}
        self.lab.network.wire(leaves | {"leaf1": leaves["leaf1"] + self.lab.guests[setup.hosts :]})
        self._configure_collector(setup, leaves)
        self.setup = setup
        self.start_collector()
        adapters = dict(zip(self.hosts, setup.adapters))

        def prepare_host(guest: Guest) -> None:
            self.lab.renew_adapter(guest)
            self.lab.set_rails(guest, setup.rails)
            self.lab.set_adapter(guest, adapters.get(guest))
            self.install(guest)

        each(self.hosts, prepare_host)
        if setup.links:
            self.routers = Routers(leaves, numbered=setup.links == "numbered")
        each(self.hosts, self.start_agent)
        self.wait_until_covered()

    def stop(self) -> None:
        self.setup = None
        self.stop_collector()
        each([job for job in self.agents.values() if job.guest.powered], lambda j: j.stop("KILL"))
        self.agents.clear()
        self.lab.repair_all()
        if routers := self.routers:
            self.routers = None
            routers.close()
        for guest in self.hosts:
            self.lab.set_adapter(guest, None)

    def wait_until_covered(self) -> None:
        assert self.setup
        ports = self.setup.hosts * self.setup.rails

        def covered() -> bool:
            if self._collector and self._collector.poll() is not None:
                raise LabError(f"the collector ended:\n{self.collector_log.read_text()[-2000:]}")
            report = self.report()
            if report is None or report["status"] == "unknown":
                return False
            coverage = report["coverage"]
            return bool(
                coverage["reporting"] == len(self.hosts) and coverage["ports_probed"] == ports
            )

        try:
            wait_for(f"all {ports} ports to be probed", covered, START_SECONDS, 0.2)
        except TimeoutError as error:
            ended = [guest.name for guest, job in self.agents.items() if job.status() is not None]
            report = json.dumps(self.report())
            raise LabError(f"{error}. Agents that ended: {ended}. The report: {report}") from None

    # The collector.

    def _configure_collector(self, setup: Setup, leaves: Mapping[str, Sequence[Guest]]) -> None:
        state = WORK / "state"
        shutil.rmtree(state, ignore_errors=True)
        state.mkdir()
        lines = [
            f'collectors = ["{HEAD}"]',
            f'key_file = "{WORK}/key"',
            f'state_dir = "{state}"',
            "[collector]",
            f'clear_after = "{setup.clear_after}"',
        ]
        if len(leaves) > 1 and not setup.links:
            topology = [f"SwitchName={SPINE} Switches=leaf[1-{len(leaves)}]"]
            for leaf, guests in leaves.items():
                nodes = f"node[{guests[0].number:02}-{guests[-1].number:02}]"
                topology.append(f"SwitchName={leaf} Nodes={nodes}")
            (WORK / "topology.conf").write_text("\n".join(topology) + "\n")
            lines.append(f'topology = "{WORK}/topology.conf"')
        self.config.write_text("\n".join(lines) + "\n")

    def start_collector(self) -> None:
        assert self.setup
        variables = [f"{name}={value}" for name, value in self.setup.collector_environment.items()]
        self._collector = spawn(
            ["env", *variables, PROGRAM, "collector", "--config", self.config], self.collector_log
        )

    def restart_collector_afresh(self) -> None:
        self.stop_collector()
        shutil.rmtree(WORK / "state")
        self.start_collector()

    def stop_collector(self) -> None:
        if self._collector:
            self._collector.kill()
            self._collector.wait()
            self._collector = None

    def report(self) -> Report | None:
        """The collector's report, or None while it does not listen."""
        try:
            status, body = http_get("127.0.0.1", COLLECTOR_HTTP, "/v1/report")
        except (OSError, http.client.HTTPException):
            return None
        if status != 200:
            raise LabError(f"/v1/report answered {status}: {body}")
        return Report(json.loads(body))

    # The agents.

    def install(self, guest: Guest, key: str | None = None) -> None:
        """Puts the configuration at its default place, and empties the state folder."""
        folders = "/etc/ibmedic /var/lib/ibmedic /run/ibmedic"
        guest.run(f"rm -rf {folders} && mkdir -p {folders}")
        guest.write("/etc/ibmedic/ibmedic.toml", GUEST_CONFIG)
        guest.write("/etc/ibmedic/key", f"{key or self.key}\n", mode=0o600)
        guest.write("/etc/ibmedic/token", f"{self.token}\n", mode=0o600)

    def start_agent(self, guest: Guest) -> None:
        self.agents[guest] = guest.start("ibmedic agent", to_log=True)

    def stop_agent(self, guest: Guest, signal: str = "TERM") -> int:
        return self.agents.pop(guest).stop(signal)

    def freeze_agent(self, guest: Guest) -> Fault:
        agent = self.agents[guest]
        agent.signal("STOP")
        return self.lab.fault(lambda: agent.signal("CONT"), lambda: self.agents.get(guest) is agent)

    def kill_agent(self, guest: Guest) -> Fault:
        self.stop_agent(guest, "KILL")
        return self.lab.fault(lambda: self.start_agent(guest), needed=lambda: self.setup)

    def cut_power(self, guest: Guest) -> Fault:
        return self._without(guest, self.lab.cut_power(guest))

    def shut_down(self, guest: Guest) -> Fault:
        return self._without(guest, self.lab.shut_down(guest))

    def _without(self, guest: Guest, outage: Fault) -> Fault:
        """The host returns as a diskless node does, with no memory."""
        del self.agents[guest]

        def bring_back() -> None:
            outage.repair()
            if self.setup:
                self.install(guest)
                self.start_agent(guest)

        return self.lab.fault(bring_back)

    # Commands.

    def ask(
        self, guest: Guest, arguments: str, *, nobody: bool = False, before: str = ""
    ) -> Answer:
        """Runs `ibmedic ARGUMENTS --json`, after the shell commands in `before`."""
        command = f"{before}\nexec ibmedic {arguments} --json"
        result = guest.run(command, check=False, nobody=nobody, timeout=120)
        return Answer(
            result.status, _parse(f"{guest}: ibmedic {arguments}", result), result.seconds
        )


def _parse(what: str, result: Result) -> Report:
    if result.status not in (0, 1):
        raise LabError(f"{what} exited with {result.status}: {result.stdout}{result.stderr}")
    return Report(json.loads(result.stdout))
