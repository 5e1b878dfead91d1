"""The collector and real nodes, under the chart's own role. Its agents are played over the wire."""

import signal
import threading
from contextlib import closing, contextmanager

import pytest

from tests.cli.program import Site, eventually
from tests.cli.wire import Wire, heartbeat

HOSTS = ("gpu1", "gpu2", "gpu3")
READY = {"type": "Ready", "status": "True"}
TAINT = {"key": "maintenance", "effect": "NoSchedule"}


class Agents:
    """Each pings the next, unless its port is down."""

    def __init__(self, site):
        self.down = set()
        self._site = site
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._report)
        self._thread.start()

    def close(self):
        self._stopped.set()
        self._thread.join()

    def _report(self):
        with closing(Wire(self._site.cluster, self._site.folder / "key", seconds=600)) as wire:
            while not self._stopped.wait(0.5):
                for number, host in enumerate(HOSTS, start=1):
                    beat = heartbeat(host)
                    (port,) = beat["status"]["ports"]
                    port["epoch"] = 0 if host in self.down else number
                    port["info"]["state"] = 1 if host in self.down else 4
                    # One ping, which came back.
                    tally = (number % 3 + 1).to_bytes(8, "little") + (1).to_bytes(24, "little")
                    beat["batches"] = [{"port": number, "first": 0, "last": 0, "tallies": tally}]
                    wire.ask(beat)


@pytest.fixture
def site(plane, tmp_path):
    for host in HOSTS:
        node = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": host},
            "spec": {"taints": [TAINT]},
            "status": {"conditions": [READY]},
        }
        plane.kubectl("create", "--filename", "-", stdin=node)
    yield Site(tmp_path)
    plane.kubectl("delete", "nodes,events", "--all")


@contextmanager
def running(plane, site, cordon, more=""):
    """As in a pod, the environment names the server."""
    token = site.folder / "token"
    if not token.exists():
        token.write_text(plane.collectors_token())
    site.configure(
        ports=0,
        more=f'clear_after = "1s"\n[kubernetes]\nenabled = true\ncordon = {str(cordon).lower()}\n'
        f'token_file = "token"\nca_file = "{plane.ca_file}"\n{more}',
    )
    server = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port)}
    with site.daemon("collector", **server), closing(Agents(site)) as agents:
        yield agents


def condition(plane, host):
    conditions = plane.get("node", host)["status"]["conditions"]
    return next((one for one in conditions if one["type"] == "RDMAFabricFault"), {})


def becomes(plane, host, status):
    eventually(lambda: condition(plane, host).get("status") == status, seconds=90)


def cordoned(plane):
    return {
        one["metadata"]["name"]
        for one in plane.get("nodes")["items"]
        if one["spec"].get("unschedulable")
    }


def events(plane, host):
    items = plane.get("events")["items"]
    return sorted(one["reason"] for one in items if one["involvedObject"]["name"] == host)


def note(site, text):
    return eventually(lambda: any(text in line for line in site.report().get("notes", [])))


def test_the_condition_follows_the_fault_and_nothing_else_changes(plane, site):
    plane.install()
    with running(plane, site, cordon=False) as agents:
        becomes(plane, "gpu1", "False")
        agents.down.add("gpu1")
        becomes(plane, "gpu1", "True")
        fault = condition(plane, "gpu1")
        assert fault["reason"] == "PortDown" and "gpu1 mlx5_0 port 1" in fault["message"]
        assert condition(plane, "gpu2")["status"] == "False" and cordoned(plane) == set()
        agents.down.clear()
        becomes(plane, "gpu1", "False")
        eventually(lambda: events(plane, "gpu1") == ["NoFault", "PortDown"])
        assert "Kubernetes" not in site.log("collector")
    node = plane.get("node", "gpu1")
    assert TAINT in node["spec"]["taints"] and events(plane, "gpu2") == []
    assert {one["type"] for one in node["status"]["conditions"]} == {"Ready", "RDMAFabricFault"}


def test_cordons_keep_to_the_cap_and_only_its_own_are_undone(plane, site):
    plane.install("cordon=true")
    plane.kubectl("cordon", "gpu3")
    with running(plane, site, cordon=True, more="[drain]\nmax_hosts = 1\n") as agents:
        becomes(plane, "gpu1", "False")
        agents.down |= {"gpu1", "gpu3"}
        eventually(lambda: cordoned(plane) == {"gpu1", "gpu3"})
        agents.down.add("gpu2")
        becomes(plane, "gpu2", "True")
        assert cordoned(plane) == {"gpu1", "gpu3"} and "the cap of 1" in site.log("collector")

        silence = ("silence", "gpu1", "--for", "1h", "--reason", "spare", "--allow-jobs")
        site.run(*silence).check_returncode()
        becomes(plane, "gpu1", "False")
        plane.kubectl("uncordon", "gpu1")
        eventually(lambda: cordoned(plane) == {"gpu2", "gpu3"})
        assert "annotations" not in plane.get("node", "gpu1")["metadata"]
    with running(plane, site, cordon=True, more="[drain]\nmax_hosts = 1\n"):
        eventually(lambda: cordoned(plane) == {"gpu3"}, seconds=90)
        becomes(plane, "gpu3", "False")
        eventually(lambda: {"Cordoned", "Uncordoned"} <= set(events(plane, "gpu2")))
        assert cordoned(plane) == {"gpu3"}


def test_a_server_that_refuses_or_stalls_delays_no_diagnosis(plane, site):
    plane.install()
    (site.folder / "token").write_text("expired")
    with running(plane, site, cordon=True) as agents:
        assert note(site, "HTTP 401")
        (site.folder / "token").write_text(plane.collectors_token())
        agents.down.add("gpu1")
        becomes(plane, "gpu1", "True")
        assert note(site, 'cannot patch resource "nodes"')
        plane.install("cordon=true")
        eventually(lambda: cordoned(plane) == {"gpu1"})

        plane.server.send_signal(signal.SIGSTOP)
        try:
            agents.down.add("gpu2")
            eventually(lambda: site.report()["bad_hosts"] == ["gpu1", "gpu2"])
            assert note(site, "Kubernetes is not being kept up to date")
        finally:
            plane.server.send_signal(signal.SIGCONT)
        becomes(plane, "gpu2", "True")
        plane.kubectl("delete", "node", "gpu2")
        assert note(site, "Kubernetes has no node called gpu2")
        eventually(lambda: "up to date" not in str(site.report()["notes"]))
