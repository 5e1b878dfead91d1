"""A collector on a host with ports on two subnets, which have the same LIDs."""

import json
import sys
import tempfile
from pathlib import Path

import pytest

from tests.cli.openapi import checked
from tests.ibsim.collector import Collector
from tests.ibsim.fabrics import Fabric, fat_tree
from tests.ibsim.outputs import PROGRAM
from tests.ibsim.simulator import wait_for

COMPUTE_DOWN = "critical link_down leaf2:3 spine1:2"
STORAGE_DOWN = "critical link_down sleaf2:3 sspine1:2"


class Host:
    """mlx5_0 and mlx5_1 are on the compute fabric, and mlx5_2 on the storage fabric."""

    def __init__(self, simulate, folder):
        self.trees = {"compute": fat_tree(3, 2, 2), "storage": Fabric()}
        for node in fat_tree(2, 2, 2).nodes.values():
            node.name, node.guid = "s" + node.name, node.guid + 0x100000
            self.trees["storage"].nodes[node.name] = node
        self.sims = {name: simulate(tree.text()) for name, tree in self.trees.items()}
        self.folder = folder
        for sim in self.sims.values():
            sim.start_opensm()
        self.plug("mlx5_0", "compute", "node01")
        self.plug("mlx5_1", "compute", "node03")
        self.sim = simulate(fat_tree(1, 1, 1).text())  # whose own adapter is hidden
        self.sim.preload("relayed_ports", RELAY_FOLDER=str(folder))

    def plug(self, device, fabric, name):
        node, sim = self.trees[fabric][name], self.sims[fabric]
        socket = self.folder / f"{device}-{node.port_guid:x}"
        relay = [sys.executable, Path(__file__).with_name("relay.py"), socket]
        process = sim.start(relay, sim.folder / f"{device}.log", node.id)
        wait_for(socket.exists, "the relay")
        return process

    def unlink(self, fabric, name, port):
        self.sims[fabric].unlink(self.trees[fabric][name].id, port)


@pytest.fixture
def host(simulate):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        yield Host(simulate, Path(folder))


def wait_for_links(collector, counts):
    def links():
        listed = checked("/v1/links", 200, collector.get("/v1/links"))["links"]
        names = [link.get("fabric") for link in listed]
        return {name: names.count(name) for name in names}

    wait_for(lambda: links() == counts, f"the links {counts}")


def fabrics_of(report):
    return sorted(finding["fabric"] for finding in report["findings"])


def test_each_subnet_is_swept_once_with_nothing_configured(host):
    host.plug("mlx5_2", "storage", "snode01")
    collector = Collector(host.sim)
    wait_for_links(collector, {"mlx5_0": 12, "mlx5_2": 8})
    collector.hold(2)
    host.unlink("compute", "leaf2", 3)
    host.unlink("storage", "sleaf2", 3)
    before = collector.expect(COMPUTE_DOWN, STORAGE_DOWN)
    assert fabrics_of(before) == ["mlx5_0", "mlx5_2"]
    assert [one["crossing_hosts"][0][:5] for one in before["findings"]] == ["node0", "snode"]

    collector.stop()
    collector.start()
    collector.hold(3, COMPUTE_DOWN, STORAGE_DOWN)
    after = collector.report()["findings"]
    assert [one["id"] for one in after] == [one["id"] for one in before["findings"]]
    assert not any(one.get("unchecked") for one in after)


def test_a_subnet_that_comes_later_is_found_and_its_failure_is_its_own(host):
    collector = Collector(host.sim)
    wait_for_links(collector, {None: 12})
    relay = host.plug("mlx5_2", "storage", "snode01")
    wait_for_links(collector, {"mlx5_0": 12, "mlx5_2": 8})
    host.unlink("storage", "sleaf2", 3)
    collector.expect(STORAGE_DOWN)
    relay.kill()
    wait_for(lambda: collector.report()["findings"][0].get("unchecked"), "the failed sweep")
    host.unlink("compute", "leaf2", 3)
    notes = collector.expect(COMPUTE_DOWN, STORAGE_DOWN)["notes"]
    assert [note[:14] for note in notes if "may be stale" in note] == ["Fabric mlx5_2:"]


def test_blocks_name_fabrics_and_give_their_rates_and_sources(host):
    host.plug("mlx5_2", "storage", "snode01")
    host.trees["storage"].cable("sleaf1", 3, "sspine1", 1, "4xEDR")
    (host.sim.folder / "storage.txt").write_text(host.trees["storage"].text())
    blocks = """
        [[fabric]]
        name = "compute"
        devices = ["mlx5_[01]"]
        [[fabric]]
        name = "storage"
        topology = "storage.txt"
        gbps = 200
    """
    collector = Collector(host.sim, blocks)
    host.unlink("compute", "leaf2", 3)
    report = collector.expect(COMPUTE_DOWN, "warning link_degraded sleaf1:3 sspine1:1")
    assert fabrics_of(report) == ["compute", "storage"]
    assert "Fabric: compute" in collector.command("report").stdout
    wait_for_links(collector, {"compute": 12, "storage": 8})


def test_what_one_fabric_had_stored_is_kept_when_it_gets_a_name(host):
    collector = Collector(host.sim)
    host.unlink("compute", "leaf2", 3)
    collector.expect(COMPUTE_DOWN)
    collector.stop()
    with (host.sim.folder / "ibmedic.toml").open("a") as config:
        config.write('[[fabric]]\nname = "compute"\nsweep_from = ["mlx5_1"]\n')
    collector.start()
    collector.hold(3, COMPUTE_DOWN)
    assert fabrics_of(collector.report()) == ["compute"]


def test_a_snapshot_is_of_the_fabric_that_is_named(host):
    host.plug("mlx5_2", "storage", "snode01")
    census = host.sim.run([PROGRAM, "snapshot", "one", "--json", "--fabric", "mlx5_2"]).stdout
    assert json.loads(census)["links"] == 8
    refused = host.sim.run([PROGRAM, "snapshot", "two", "--fabric", "tape"], check=False)
    assert refused.returncode == 2 and "is called tape" in refused.stderr
