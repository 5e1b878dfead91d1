"""The files in tests/released, opened by today's program."""

import json
import shutil
import sqlite3
from contextlib import closing

import msgpack
import pytest

from tests.cli.clock import fake_clock
from tests.cli.program import ROOT, Site, eventually, get, run
from tests.cli.wire import Wire, heartbeat
from tests.ibsim.collector import Collector
from tests.ibsim.outputs import verdicts

RELEASED = ROOT / "tests/released/0.1.0"
WRITTEN = 1798761308


@pytest.fixture
def site(tmp_path):
    shutil.copytree(RELEASED, tmp_path / "state")
    return Site(tmp_path)


def test_the_collector_has_its_hosts_history_silences_pause_and_drains(site):
    def ask(path):
        return json.loads(get(site.http, path)[1])

    # Soon after, when nothing has expired.
    (site.folder / "clock").write_text("@2027-01-01 00:00:00\n")
    with site.daemon("collector", TZ="UTC", **fake_clock(site.folder / "clock")):
        report = site.report()
        assert "atabase" not in str(report["notes"])
        (silence,) = report["silences"]
        assert (silence["name"], silence["port"], silence["reason"]) == ("leaf1", 4, "new cable")
        assert silence["allow_jobs"], "it was set when a silence kept a host from being drained"
        assert abs(report["paused_until"] - WRITTEN - 24 * 3600) < 10
        assert report["bad_hosts"] == ["gpu1"]
        gpu2 = ask("/v1/hosts/gpu2")
        assert (gpu2["drained"], gpu2["ports"][0]["ip"]) == (True, "10.2.0.1")
        history = [
            (e["finding"]["code"], e["began"], e.get("ended")) for e in ask("/v1/events")["events"]
        ]
        assert sorted(history) == [
            ("counter_saturated", WRITTEN - 9, None),
            ("link_down", WRITTEN - 8, WRITTEN - 7),
            ("link_down", WRITTEN - 4, None),
            ("no_rdma_device", WRITTEN - 5, None),
        ]
        with closing(Wire(site.cluster, site.folder / "key")) as wire:
            recalled = wire.ask({"type": "recall", "hosts": ["gpu1"], "until": WRITTEN})
            assert [(g["counter"], g["amount"]) for g in recalled["growth"]] == [
                ("packet_seq_err", 42)
            ]
            back = heartbeat("gpu1")
            info = {"subnet": "10.1.0.0/24", "address": {"pkey": 0xFFFF}}
            back["status"]["ports"][0]["info"] |= info
            assert wire.ask(back)["used_ports"] == ["mlx5_0:1"]
        # The two subnets are known to reach each other, so neither host is without a peer.
        assert "no peer" in str(report["notes"])
        eventually(lambda: "no peer" not in str(site.report()["notes"]))


def test_the_collector_misses_a_link_that_only_its_database_knows(sim, tree):
    sim.unlink(tree["leaf1"].id, 3)
    sim.start_opensm(at=tree["node02"].id)
    collector = Collector(sim)
    collector.expect("warning uplinks_uneven leaf1")
    collector.stop()
    shutil.copy(RELEASED / "collector.db", sim.folder / "state")
    collector.start()
    eventually(lambda: "critical link_down leaf1:3 spine1:1" in verdicts(collector.report()))


def test_the_agent_has_its_ports_and_peers(site):
    def saved():
        with closing(sqlite3.connect(site.folder / "state/agent.db")) as database:
            return msgpack.unpackb(database.execute("SELECT value FROM memory").fetchone()[0])

    before = saved()
    site.configure(ports=0)
    site.edit('exclude = ["*"]', 'exclude = ["absent"]')
    # It is among the peers there, so the file cannot be its own.
    assert site.check_as("gpu2", "--drain") == (0, "fit\n")
    site.edit("node01", "gpu1")
    with site.daemon("agent"):
        eventually(lambda: "gpu1 has no RDMA device any more" in site.log("agent"))
        after = eventually(lambda: saved().get("host") and saved())
    assert after["used_ports"] == ["mlx5_0:1"]
    # A peer's record has grown by one flag, which is not set.
    for _, peers in before["peers"]:
        for peer in peers:
            peer[:] = [field + b"\0" if isinstance(field, bytes) else field for field in peer]
    assert after["peers"] == before["peers"]


def test_a_snapshot_has_its_topology_routes_and_counters():
    report = json.loads(run("analyze", RELEASED / "snapshot", "--json").stdout)
    assert report["scope"] == "5 switches and 6 host ports"
    (finding,) = report["findings"]
    assert finding["summary"].startswith("SymbolErrorCounter of leaf3 port 3 is stuck at 65535")
    files = [f"--{name}={RELEASED}/snapshot/{name}.txt" for name in ("topology", "routes")]
    assert run("plan", *files).stdout != run("plan", files[0]).stdout
