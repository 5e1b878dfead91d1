"""Paths, congestion, changes and parts that are gone, on a swept fabric."""

import json
import tarfile

import pytest

from tests.cli.openapi import checked
from tests.ibsim.collector import Collector
from tests.ibsim.outputs import PROGRAM, verdicts
from tests.ibsim.simulator import wait_for


@pytest.fixture
def opensm(sim, tree):
    return sim.start_opensm(at=tree["node02"].id)


def codes(collector):
    return {one["finding"]["code"] for one in json.loads(collector.get("/v1/events"))["events"]}


def test_a_path_is_the_one_that_ibtracert_finds(sim, tree, opensm):
    collector = Collector(sim)
    (rail,) = checked("/v1/path", 200, collector.get("/v1/path?from=node01&to=node06"))["rails"]
    for way, (source, target) in {
        "there": ("node01", "node06"),
        "back": ("node06", "node01"),
    }.items():
        trace = sim.run(["ibtracert", str(tree[source].lid), str(tree[target].lid)]).stdout
        theirs = [line.split('"')[1].split()[0] for line in trace.splitlines() if "->" in line]
        assert [hop["ends"][1]["name"] for hop in rail[way]["hops"]] == theirs


def test_a_slow_receiver_is_the_one_root_of_all_that_waits_behind_it(sim, tree, opensm):
    collector = Collector(sim)
    for node, port in [("node01", 1), ("leaf1", 3), ("spine1", 3), ("leaf3", 1)]:
        sim.set_counter(tree[node].id, port, "PortXmitWait", 4_000_000_000)
    wait_for(lambda: "slow_receiver" in str(collector.report()), "the receiver")
    wait_for(lambda: "3 ports backed up" in collector.get("/v1/top?by=congestion"), "the tree")
    assert collector.expect("warning slow_receiver node05:1 leaf3:1")["bad_hosts"] == []
    top = checked("/v1/top", 200, collector.get("/v1/top?by=congestion"))
    assert top["rows"][0]["subject"]["ends"][0]["name"] == "node05"
    assert "waiting" in collector.command("show", "leaf3", "1").stdout


def test_discards_are_congestion_and_not_a_bad_cable(sim, tree, opensm):
    sim.run([PROGRAM, "snapshot", "before"])
    collector = Collector(sim)
    sim.set_counter(tree["leaf2"].id, 3, "PortXmitDiscards", 50_000)
    report = collector.expect("info congestion leaf2:3 spine1:2")
    assert "discarded 50000 packets" in report["findings"][0]["summary"]
    sim.run([PROGRAM, "snapshot", "after"])
    text = sim.run([PROGRAM, "analyze", "after", "--since", "before"]).stdout
    assert text.startswith("OK: congestion on link leaf2 port 3")


def test_a_dead_leaf_is_still_found_and_a_bundle_gives_it_again(sim, tree, opensm):
    collector = Collector(sim)
    sim.unlink(tree["leaf3"].id)
    report = collector.expect("critical switch_down leaf3")
    text = collector.command("show", f"lid={tree['leaf3'].lid}").stdout
    assert "gone from the fabric" in text and "Hosts: node[05-06]" in text
    assert "down since" in collector.command("show", f"lid={tree['node06'].lid}").stdout
    assert "no path" in collector.command("path", "node01", "node06").stdout
    assert '"leaf3"' in collector.command("report", "--format", "csv").stdout
    assert collector.command("bundle", "b.tgz").returncode == 0
    replayed = sim.run([PROGRAM, "analyze", "b.tgz", "--json"], check=False)
    assert verdicts(json.loads(replayed.stdout)) == verdicts(report)
    with tarfile.open(sim.folder / "b.tgz") as archive:
        archive.extractall(sim.folder)
    shown = sim.run([PROGRAM, "path", "node01", "node03", "--topology", "ibmedic-bundle/snapshot"])
    assert "spine" in shown.stdout


def test_new_routes_and_a_manager_that_moved_during_a_restart_are_in_the_history(sim, tree, opensm):
    collector = Collector(sim)
    collector.hold(3)
    assert codes(collector) == set()
    sim.unlink(tree["leaf2"].id, 3)
    wait_for(lambda: "routes_changed" in codes(collector), "the new routes")
    collector.stop()
    opensm.terminate()
    opensm.wait()
    sim.start_opensm(at=tree["node06"].id)
    collector.start()
    wait_for(lambda: "subnet_manager_moved" in codes(collector), "the manager")
    assert "now on node06 mlx5_0; it was on node02" in collector.command("history").stdout
