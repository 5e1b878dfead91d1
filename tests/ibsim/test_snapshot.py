"""`ibmedic snapshot` beside the tools whose files it writes."""

import json

import pytest

from tests.ibsim.fabrics import REAL_TOPOLOGIES, fat_tree
from tests.ibsim.outputs import PROGRAM, dumped_packets, node_records, table_digests


def snapshot(sim, name="saved", *options, at=None):
    census = sim.run([PROGRAM, "snapshot", name, "--json", *options], at).stdout
    return sim.folder / name, json.loads(census)


def swept_ports(folder):
    ports = json.loads((folder / "sweep.json").read_text())["ports"]
    return {(int(port["guid"], 16), port["port"]): port for port in ports}


def assert_same_as_the_tools(sim, folder):
    discovered = sim.run(["ibnetdiscover"]).stdout
    assert node_records((folder / "topology.txt").read_text()) == node_records(discovered)
    (sim.folder / "dump_fts").write_text(sim.run(["dump_fts"]).stdout)
    assert table_digests(folder / "routes.txt") == table_digests(sim.folder / "dump_fts")


@pytest.mark.parametrize(
    "at, routing",
    [("spine2", []), ("node01", ["--lmc", "1"]), ("node40", ["--routing_engine", "ftree"])],
)
def test_it_writes_what_ibnetdiscover_and_dump_fts_do(simulate, at, routing):
    tree = fat_tree(leaves=6, spines=3, hosts_per_leaf=12)  # more than one block of routes
    for port, rate in enumerate(["1xSDR", "4xDDR", "12xQDR", "4xFDR", "4xEDR", "2xHDR"], 1):
        tree.cable(f"node{port:02}", 1, "leaf1", port, rate)
    sim = simulate(tree.text().replace("node09 mlx5_0", "node09 mlx5_0 "))
    sim.route(*routing)
    folder, census = snapshot(sim, at=tree[at].id)
    assert (census["switches"], census["adapters"], census["links"]) == (9, 72, 90)
    assert (census["gaps"], census["ports_without_counters"]) == (0, 0)
    assert_same_as_the_tools(sim, folder)


@pytest.mark.parametrize(
    "name", ["topograph-ndr.txt", "loginoff-qdr.txt", "ufm-lab-small.txt", "ibtopotool-1.topo"]
)
def test_it_does_so_for_real_fabrics(simulate, name):
    if not (REAL_TOPOLOGIES / name).exists():
        pytest.skip(f"{REAL_TOPOLOGIES} is absent")
    sim = simulate(REAL_TOPOLOGIES / name)
    sim.route()
    assert_same_as_the_tools(sim, snapshot(sim)[0])


def test_ibsim_loads_its_topology(simulate, tree):
    tree.cable("leaf2", 3, "spine1", 2, "1xEDR")
    tree.cable("spine1", 7, "spine1", 8)
    first = simulate(tree.text())
    first.route()
    topology = snapshot(first)[0] / "topology.txt"
    second = simulate(topology)
    second.route()
    again = snapshot(second)[0] / "topology.txt"
    assert node_records(again.read_text()) == node_records(topology.read_text())


def test_it_saves_counters_and_managers(sim, tree):
    sim.start_opensm("--priority", "7", at=tree["node04"].id)
    names = ["SymbolErrorCounter", "LinkDownedCounter", "PortRcvErrors", "PortXmitDiscards"]
    values = {name: value for value, name in enumerate(names, 3)}
    for name, value in values.items():
        sim.set_counter(tree["leaf2"].id, 4, name, value)
    folder, _ = snapshot(sim)
    assert swept_ports(folder)[tree["leaf2"].guid, 4]["counters"] == values
    assert json.loads((folder / "sweep.json").read_text())["subnet_managers"] == [
        {"guid": f"0x{tree['node04'].port_guid:016x}", "state": "master", "priority": 7}
    ]


def test_a_silent_switch_leaves_a_marked_gap(sim, tree):
    sim.route()
    sim.drop(tree["leaf3"].id, None, 100)
    folder, census = snapshot(sim)
    assert (census["switches"], census["adapters"], census["gaps"]) == (4, 4, 2)
    silent = {key for key, port in swept_ports(folder).items() if port.get("silent")}
    assert silent == {(tree["spine1"].guid, 3), (tree["spine2"].guid, 3)}
    assert "Nothing answered behind 2 ports." in sim.run([PROGRAM, "snapshot", "text"]).stdout


def test_lost_packets_are_sent_again(sim, tree):
    sim.route()
    clean, _ = snapshot(sim, "clean")
    for port in (3, 4):
        sim.drop(tree["leaf3"].id, port, 10)
    lossy, census = snapshot(sim, "lossy")
    assert census["gaps"] == 0
    assert (lossy / "routes.txt").read_text() == (clean / "routes.txt").read_text()
    lost = [swept_ports(lossy)[tree["leaf3"].guid, port]["counters"] for port in (3, 4)]
    assert any(counters.get("PortRcvErrors") for counters in lost)


def test_it_needs_no_subnet_manager(sim):
    _, census = snapshot(sim)
    assert (census["switches"], census["links"], census["ports_with_counters"]) == (5, 12, 0)


def test_it_only_reads_and_presents_the_m_key(sim):
    sim.route()
    (sim.folder / "m_key").touch(0o600)
    (sim.folder / "m_key").write_bytes(b"\xef\xbb\xbf0x8877665544332211\r\n")
    (sim.folder / "config.toml").write_text('[sweep]\nm_key_file = "m_key"\n')
    sim.console("Verbose 3")
    snapshot(sim, "saved", "--config", "config.toml")
    packets = dumped_packets((sim.folder / "ibsim.log").read_text())
    assert {packet[3] for packet in packets} == {1}, "a method other than Get"
    directed = [packet for packet in packets if packet[1] == 0x81]
    assert {packet[24:32].hex() for packet in directed} == {"8877665544332211"}


def test_what_stops_it_is_named_and_leaves_no_folder(sim, tree):
    def refusal(folder, *options):
        result = sim.run([PROGRAM, "snapshot", folder, *options], check=False)
        assert result.returncode == 2
        assert not (sim.folder / "new").exists()
        return result.stderr

    assert "never overwrites" in refusal(".")
    (sim.folder / "config.toml").write_text('[sweep]\ndevice = "mlx5_9"\n')
    assert "no InfiniBand port on mlx5_9" in refusal("new", "--config", "config.toml")
    (sim.folder / "m_key").touch(0o600)
    (sim.folder / "m_key").write_text("8877665544332211\n")
    (sim.folder / "config.toml").write_text('[sweep]\nm_key_file = "m_key"\n')
    message = refusal("new", "--config", "config.toml")
    assert "must hold the M_Key alone" in message and "8877" not in message
    sim.drop(tree["leaf1"].id, None, 100)
    assert "set sweep.m_key_file" in refusal("new")
    sim.unlink(tree["node01"].id)
    assert "the local port is down" in refusal("new")
