"""ibmedic as an operator installs it: the .deb in guests that run systemd."""

import http.client
import json
import secrets
import time

from tests.cli.packages import built
from tests.lab.rig.cluster import COLLECTOR_HTTP, http_get
from tests.lab.rig.guest import MANAGEMENT, Guest
from tests.lab.rig.lab import Lab
from tests.lab.rig.network import HEAD_ADDRESS
from tests.lab.rig.report import Report
from tests.lab.rig.system import WORK, each, wait_for

HOSTS = 4
DEB = WORK / "bin/ibmedic.deb"
AGENT, COLLECTOR = "ibmedic-agent.service", "ibmedic-collector.service"
CONFIG_FILE = "/etc/ibmedic/ibmedic.toml"
# The tests read the report from another host, which takes a token. All else is the default.
CONFIG = """\
collectors = ["node01"]

[http]
token_file = "/etc/ibmedic/token"
"""
ADD_MANAGEMENT_ADAPTER = "rdma link add rxe9 type rxe netdev eth0"
# A database of its own, since reading this machine's takes an emulated guest most of a minute.
DPKG = "dpkg --admindir=/var/lib/lab-dpkg --force-depends"


class Installation:
    """An agent on every host. The first also runs the collector. The third's management port is an
    RDMA device too, and a fifth, `bare`, has no adapter."""

    def __init__(self) -> None:
        package = built("*.deb").read_bytes()
        self.lab = Lab()
        DEB.write_bytes(package)
        DEB.chmod(0o644)
        self.hosts, self.bare = self.lab.guests[:HOSTS], self.lab.guests[HOSTS]
        self.nodes = [*self.hosts, self.bare]
        self.head = self.hosts[0]
        self._secrets = {name: secrets.token_hex(32) for name in ("key", "token")}
        self._latest: tuple[float, Report | None] = (0, None)
        for guest in self.nodes:
            guest.systemd = True

    def start(self) -> None:
        self.lab.boot(self.nodes)
        self.lab.set_rails(self.bare, 0)
        self.hosts[2].run(f"ip route add default via {HEAD_ADDRESS} && {ADD_MANAGEMENT_ADAPTER}")
        self.head.run("systemctl start systemd-udevd.service")
        each(self.nodes, self.install)
        self.head.run(f"systemctl start {COLLECTOR}")
        each(self.nodes, lambda guest: guest.run(f"systemctl start {AGENT}"))
        self.wait_until_covered()

    def install(self, guest: Guest) -> None:
        guest.run("mkdir -p /var/lib/lab-dpkg/updates && touch /var/lib/lab-dpkg/status")
        guest.run(f"{DPKG} --install {DEB}", timeout=120)
        guest.write(CONFIG_FILE, CONFIG)
        for name, secret in self._secrets.items():
            guest.write(f"/etc/ibmedic/{name}", f"{secret}\n", mode=0o600)

    def configure_collector(self, settings: str) -> None:
        self.head.write(CONFIG_FILE, CONFIG + settings)
        self.head.run(f"systemctl restart {COLLECTOR}")
        self.wait_until_covered()

    def report(self) -> Report | None:
        """The collector's report, or None while it does not listen."""
        # An emulated collector would spend much of its time answering a Watch.
        if time.monotonic() > self._latest[0] + 1:
            self.fetch_report()
        return self._latest[1]

    def fetch_report(self) -> Report | None:
        headers = {"Authorization": f"Bearer {self._secrets['token']}"}
        try:
            _, body = http_get(self.head.address(MANAGEMENT), COLLECTOR_HTTP, "/v1/report", headers)
            report = Report(json.loads(body))
        except (OSError, http.client.HTTPException):
            report = None
        self._latest = (time.monotonic(), report)
        return report

    def wait_until_covered(self) -> None:
        def covered() -> bool:
            report = self.fetch_report()
            if report is None or not all(fault.get("clearing") for fault in report.faults):
                return False
            coverage = report["coverage"]
            return bool((coverage["reporting"], coverage["ports_probed"]) == (HOSTS + 1, HOSTS))

        wait_for("every port to be probed and well", covered, 90, 1)

    def save_journals(self) -> None:
        def save(guest: Guest) -> None:
            journal = guest.run(
                "journalctl --no-pager -o short-precise _TRANSPORT=stdout +"
                " _TRANSPORT=syslog + _PID=1",
                check=False,
            )
            guest.log.write_text(journal.stdout)

        each([guest for guest in self.nodes if guest.powered], save)


def unit_property(guest: Guest, unit: str, name: str) -> str:
    return guest.run(f"systemctl show --value --property={name} {unit}").stdout.strip()
