"""`ibmedic plan` and `ibmedic analyze`, as an operator runs them."""

import json
import re
from collections import Counter

import pytest

from tests.cli.program import ROOT, run
from tests.ibsim.fabrics import fat_tree

TOPOLOGIES = ROOT.parent / "shared/data/topologies"
LEAVES, SPINES, HOSTS_PER_LEAF = 6, 3, 8

needs_real_files = pytest.mark.skipif(not TOPOLOGIES.is_dir(), reason="../shared/data is absent")


def result_of(*arguments, status=0):
    done = run(*arguments, "--json")
    assert (done.returncode, done.stderr) == (status, "")
    return json.loads(done.stdout)


def refusal_of(*arguments):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def guid(node):
    return f"0x{node.port_guid:016x}"


class Site:
    """A fat tree in files. Its tables send to a host by the spine that the host's LID picks."""

    def __init__(self, folder):
        self.fabric = fat_tree(LEAVES, SPINES, HOSTS_PER_LEAF)
        self.hosts = {guid(n): n for n in self.fabric.nodes.values() if not n.is_switch}
        self.topology = folder / "topology.txt"
        self.topology.write_text(self.fabric.text())
        routes = folder / "routes.txt"
        routes.write_text("".join(self.table(n) for n in self.fabric.nodes.values() if n.is_switch))
        self.files = ["--topology", self.topology, "--routes", routes]
        self.results = folder / "results.jsonl"

    def next_hop(self, node, host):
        leaf = host.cables[1][0]
        if not node.is_switch:
            return node.cables[1][0]
        if node.name.startswith("spine"):
            return leaf
        return host if node is leaf else self.fabric[f"spine{host.lid % SPINES + 1}"]

    def table(self, switch):
        ports = {peer.name: port for port, (peer, _, _) in switch.cables.items()}
        lines = [
            f"Unicast lids [0x0-0x{len(self.fabric.nodes):x}] of switch Lid {switch.lid}"
            f" guid {guid(switch)} ({switch.name}):",
            "  Lid  Out   Destination",
            "       Port     Info ",
            *(
                f"0x{host.lid:04x} {ports[self.next_hop(switch, host).name]:03} "
                for host in self.hosts.values()
            ),
            f"{len(self.hosts)} valid lids dumped \n",
        ]
        return "\n".join(lines)

    def hops(self, pair):
        """Each step of a round trip, as the names of the two nodes."""
        a, b = self.hosts[pair["src"]], self.hosts[pair["dst"]]
        steps = set()
        for node, goal in ((a, b), (b, a)):
            while node is not goal:
                steps.add((node.name, (node := self.next_hop(node, goal)).name))
        return steps

    def probe(self, fields):
        """Writes a tally for each planned pair, with the fields that its hops call for."""
        pairs = result_of("plan", *self.files)["pairs"]
        tallies = [{**pair, "sent": 40, "lost": 0, **fields(self.hops(pair))} for pair in pairs]
        self.results.write_text("".join(json.dumps(tally) + "\n" for tally in tallies))

    def analyze(self, status):
        return result_of("analyze", *self.files, "--results", self.results, status=status)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_plan_crosses_every_cable_both_ways_within_the_limit_of_peers(site):
    plan = result_of("plan", *site.files)
    peers = Counter(pair["src"] for pair in plan["pairs"])
    assert peers.keys() == site.hosts.keys()
    assert max(peers.values()) <= 32
    assert set().union(*map(site.hops, plan["pairs"])) == {
        (node.name, peer.name)
        for node in site.fabric.nodes.values()
        for peer, _, _ in node.cables.values()
    }
    assert plan["blind"] == []
    assert run("plan", *site.files).stdout.startswith("OK: probes cross every cable (66 in all)")


def test_plan_names_a_cable_that_no_route_uses(site):
    site.fabric.cable("spine1", 7, "spine2", 7)
    site.topology.write_text(site.fabric.text())
    [blind] = result_of("plan", *site.files)["blind"]
    assert blind["reason"] == "unrouted"
    assert {end["name"] for end in blind["link"]["ends"]} == {"spine1", "spine2"}
    assert "link spine1 port 7 - spine2 port 7" in run("plan", *site.files).stdout


def test_clean_probes_are_ok_and_no_probes_are_unknown(site):
    site.probe(lambda hops: {})
    expected = dict(schema=1, bad_hosts=[], affected_hosts=[], bad_links=[], findings=[])
    assert site.analyze(status=0).items() >= {**expected, "status": "ok"}.items()
    site.results.write_text("")
    assert site.analyze(status=0).items() >= {**expected, "status": "unknown"}.items()


def test_a_lossy_trunk_is_named_by_both_ends(site):
    site.probe(lambda hops: {"lost": 2 * (("leaf2", "spine3") in hops)})
    report = site.analyze(status=1)
    [finding] = report["findings"]
    assert (finding["code"], finding["severity"]) == ("packet_loss", "critical")
    assert sorted(finding["subject"]["ends"], key=lambda end: end["name"]) == [
        {"name": "leaf2", "guid": guid(site.fabric["leaf2"]), "port": 11},
        {"name": "spine3", "guid": guid(site.fabric["spine3"]), "port": 2},
    ]
    assert finding["alternatives"] == []
    assert finding["loss_rate"] == pytest.approx(0.05, abs=0.001)
    assert report["bad_links"] == [finding["subject"]]
    assert (report["status"], report["bad_hosts"], report["affected_hosts"]) == ("critical", [], [])


def test_a_dead_host_cable_makes_its_host_bad(site):
    site.probe(lambda hops: {"lost": 40 * (("node11", "leaf2") in hops)})
    report = site.analyze(status=1)
    [finding] = report["findings"]
    assert finding["code"] == "link_down"
    host, leaf = finding["subject"]["ends"]
    assert (host["host"], host["guid"]) == ("node11", guid(site.fabric["node11"]))
    assert (leaf["name"], leaf["port"]) == ("leaf2", 3)
    assert report["bad_hosts"] == ["node11"]


def test_a_dead_leaf_is_one_finding_and_its_hosts_are_victims(site):
    site.probe(lambda hops: {"lost": 40 * any("leaf1" in hop for hop in hops)})
    report = site.analyze(status=1)
    assert [finding["subject"] for finding in report["findings"]] == [
        {"kind": "switch", "name": "leaf1", "guid": guid(site.fabric["leaf1"])}
    ]
    assert report["bad_hosts"] == []
    assert report["affected_hosts"] == [f"node0{n}" for n in range(1, 9)]


def test_a_slow_trunk_is_a_warning(site):
    site.probe(lambda hops: {"min_rtt_us": 30_000 if ("leaf4", "spine1") in hops else 3})
    [finding] = site.analyze(status=0)["findings"]
    assert (finding["code"], finding["severity"]) == ("high_latency", "warning")
    assert {end["name"] for end in finding["subject"]["ends"]} == {"leaf4", "spine1"}


def test_a_topology_conf_goes_by_host_names(tmp_path):
    conf, results = tmp_path / "topology.conf", tmp_path / "results.jsonl"
    leaves = "".join(f"SwitchName=leaf{rack} Nodes={rack}[1-2]\n" for rack in "abc")
    conf.write_text(leaves + "SwitchName=spine Switches=leafa,leafb,leafc\n")
    with results.open("w") as lines:
        for pair in result_of("plan", "--topology", conf)["pairs"]:
            leaves_b = pair["src"].startswith("b") != pair["dst"].startswith("b")
            print(json.dumps({**pair, "sent": 20, "lost": 20 * leaves_b}), file=lines)
    report = result_of("analyze", "--topology", conf, "--results", results, status=1)
    [link] = report["bad_links"]
    assert {end["name"] for end in link["ends"]} == {"leafb", "spine"}
    assert (report["bad_hosts"], report["affected_hosts"]) == ([], ["b1", "b2"])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "# one window\n\n" + text.rstrip(),
        lambda text: text.replace('"0x000', '"0X').replace("c904", "C904"),
        lambda text: text.replace('"sent": 40', '"note": {"a": [1]}, "sent": 40.0'),
    ],
    ids=["windows", "comment", "guid-spelling", "more-fields"],
)
def test_results_as_people_save_them_give_the_same_report(site, save):
    site.probe(lambda hops: {"lost": 4 * (("leaf2", "spine3") in hops)})
    clean = site.analyze(status=1)
    site.results.write_bytes(save(site.results.read_text()).encode())
    assert site.analyze(status=1) == clean


@pytest.mark.parametrize(
    "line, cause",
    [
        ('{"src": A, "dst": B, "sent": 4', "cut short"),
        ('{"src": A, "dst": B, "sent": 4,}\n', "not valid JSON"),
        ('[{"src": A, "dst": B, "sent": 4, "lost": 0}]\n', "one whole object on each line"),
        ('{"src": A, "dst": B, "sent": 4}\n', '"lost" is missing'),
        ('{"src": A, "dst": B, "sent": 4, "lost": 5}\n', "more than the 4 sent"),
        ('{"src": A, "dst": B, "sent": -4, "lost": 0}\n', "expected a whole number"),
        ('{"src": A, "dst": B, "sent": "4", "lost": 0}\n', "with no quotes"),
        ('{"src": A, "dst": A, "sent": 4, "lost": 0}\n', "the same port"),
        ('{"src": A, "dst": "nowhere", "sent": 4, "lost": 0}\n', "neither a port GUID"),
        ('{"src": A, "dst": LEAF, "sent": 4, "lost": 0}\n', "which is a switch"),
        ('{"src": A, "dst": B, "sent": 4, "lost": 0, "min_rtt_us": "3us"}\n', "microseconds"),
    ],
)
def test_a_bad_result_is_refused_with_file_line_and_cause(site, line, cause):
    names = {"A": "node01", "B": "node02", "LEAF": "leaf1"}
    text = '{"src": A, "dst": B, "sent": 4, "lost": 0}\n' + line
    site.results.write_text(
        re.sub(r"\b(A|B|LEAF)\b", lambda name: f'"{guid(site.fabric[names[name[0]]])}"', text)
    )
    message = refusal_of("analyze", *site.files, "--results", site.results)
    assert message.startswith(f"ibmedic: {site.results}:2: ")
    assert cause in message


def test_results_of_another_fabric_are_refused(site):
    site.results.write_text('{"src": "0x1", "dst": "0x2", "sent": 4, "lost": 4}\n')
    message = refusal_of("analyze", *site.files, "--results", site.results)
    assert f"{site.results}:1: 0x0000000000000001 is not in the topology" in message


def test_wrong_usage_says_what_is_needed(site, tmp_path):
    assert "--topology is required" in refusal_of("plan")
    assert "either a snapshot's folder or --topology" in refusal_of("analyze")
    assert "give a topology file with --topology" in refusal_of("analyze", site.topology)
    assert "compares two snapshots" in refusal_of("analyze", *site.files, "--since", tmp_path)
    absent = tmp_path / "absent"
    assert f"{absent}: cannot be read" in refusal_of("analyze", *site.files, "--results", absent)


@needs_real_files
@pytest.mark.parametrize(
    "name, scope",
    [
        ("selene-compute.txt", "666 switches and 3675 host ports"),
        ("topograph-ndr.txt", "40 switches and 542 host ports"),
        ("loginoff-qdr.txt", "8 switches and 145 host ports"),
    ],
)
def test_real_fabrics_with_no_degraded_link(name, scope):
    report = result_of("analyze", "--topology", TOPOLOGIES / name)
    codes = {finding["code"] for finding in report["findings"]}
    assert (codes - {"uplinks_uneven", "rail_swapped"}, report["scope"]) == (set(), scope)


@needs_real_files
def test_avakas_has_one_degraded_link_and_usable_tables():
    files = [
        "--topology",
        TOPOLOGIES / "avakas/ports.txt",
        "--routes",
        TOPOLOGIES / "avakas/routes",
    ]
    [finding] = result_of("analyze", *files)["findings"]
    assert (finding["code"], finding["subject"]["ends"][0]["host"]) == ("link_degraded", "node008")
    assert "DDR" in finding["summary"]
    assert result_of("plan", *files)["blind"] == []


@needs_real_files
def test_adapters_that_name_no_host_are_different_hosts(tmp_path):
    topology, results = TOPOLOGIES / "topograph-ndr.txt", tmp_path / "results.jsonl"
    ports = re.findall(r'^Ca\s.*"localhost .*\n\[1\]\((\w+)\)', topology.read_text(), re.MULTILINE)
    assert len(ports) == 3
    dead = f"0x{int(ports[0], 16):016x}"
    with results.open("w") as lines:
        for pair in result_of("plan", "--topology", topology)["pairs"]:
            print(json.dumps({**pair, "sent": 9, "lost": 9 * (dead in pair.values())}), file=lines)
    report = result_of("analyze", "--topology", topology, "--results", results, status=1)
    critical = [one["subject"] for one in report["findings"] if one["severity"] == "critical"]
    assert [link["ends"][0]["guid"] for link in critical] == [dead]
    assert "localhost" not in report["bad_hosts"]


@needs_real_files
@pytest.mark.parametrize("command", ["plan", "analyze"])
def test_odd_fabrics_load_and_a_truncated_one_is_refused(command):
    for name in ["ufm-lab-small.txt", *(f"ibtopotool-{n}.topo" for n in range(1, 5))]:
        assert result_of(command, "--topology", TOPOLOGIES / name)
    message = refusal_of(command, "--topology", TOPOLOGIES / "topograph-truncated.txt")
    assert "topograph-truncated.txt:10: the file ends with 1 node and no link" in message


def test_a_topology_conf_may_have_empty_leaves(tmp_path):
    tree = "SwitchName=a Nodes=n[1-2]\nSwitchName=b\nSwitchName=c Nodes=(null)\n"
    (tmp_path / "topology.conf").write_text(tree + "SwitchName=s Switches=a,b,c\n")
    done = run("plan", "--topology", tmp_path / "topology.conf")
    assert (done.returncode, done.stderr) == (0, "")
