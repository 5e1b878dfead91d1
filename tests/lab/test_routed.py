"""Routed RoCE: six hosts under three leaves and two spines, with nothing configured."""

import json
import time
from contextlib import closing

import pytest

from tests.cli.browser import Browser
from tests.lab.rig.cluster import COLLECTOR_HTTP, http_get
from tests.lab.rig.report import link
from tests.lab.rig.routers import HOSTS, SPINES

numbered = pytest.mark.cluster(hosts=6, leaves=3, links="numbered")
unnumbered = pytest.mark.cluster(hosts=6, leaves=3, links="unnumbered")
LINKS = [(leaf, spine) for leaf in ("leaf1", "leaf2", "leaf3") for spine in SPINES]


def trunks():
    """Each as its ends' names, by its ends' addresses."""
    topology = json.loads(http_get("127.0.0.1", COLLECTOR_HTTP, "/v1/topology")[1])
    nodes = topology["nodes"]
    return {
        frozenset(end.get("address") for end in ends): [nodes[end["node"]]["name"] for end in ends]
        for ends in (one["ends"] for one in topology["links"])
        if nodes[ends[0]["node"]]["kind"] == "switch"
    }


@pytest.fixture
def places(cluster, watch):
    """Waits until the traces have shown the fabric, and gives each link as findings name it."""
    ends = {one: frozenset(cluster.routers.addresses(one)) for one in LINKS}
    watch.until("the traced topology", lambda _: trunks().keys() == set(ends.values()))
    return {one: link(*trunks()[addresses]) for one, addresses in ends.items()}


def names_only_the_lossy_uplink(cluster, watch, places, uplink):
    watch.allow(places[uplink])
    began = time.monotonic()
    cluster.routers.set_loss(uplink, 0.1)
    finding = watch.finding("packet_loss", places[uplink])
    print(f"named after {time.monotonic() - began:.1f} s: {finding['summary']}")
    ends = finding["subject"]["ends"]
    assert {end["address"] for end in ends} == set(cluster.routers.addresses(uplink))
    watch.hold(4, lambda report: [one.candidates for one in report.faults] == [[places[uplink]]])
    return finding


def mend(cluster, watch, uplink):
    cluster.routers.set_loss(uplink, 0)
    watch.healthy()


@numbered
def test_a_lossy_uplink_is_named_by_its_addresses(cluster, hosts, watch, places):
    uplink = ("leaf2", "spine1")
    cluster.routers.count_traces("leaf2", hosts[2])
    began = time.monotonic()
    names_only_the_lossy_uplink(cluster, watch, places, uplink)
    assert 0 < cluster.routers.counted("leaf2") <= 5 * (time.monotonic() - began)

    watch.until("each pair, once", lambda report: report["coverage"]["pairs"] == 30)
    assert "set collector.topology" not in str(watch.report().get("notes"))

    address = cluster.routers.addresses(uplink)[1]
    assert "packet_loss" in hosts[0].run(f"ibmedic show {address}", check=False).stdout
    path = hosts[0].run(f"ibmedic path {hosts[2]} {hosts[0]}", check=False).stdout
    assert "takes 2 of these 4 trunks" in path
    assert [address in line for line in path.splitlines() if "packet_loss" in line] == [True] * 2
    with closing(Browser()) as browser:
        browser.open(f"http://127.0.0.1:{COLLECTOR_HTTP}/")
        browser.expect(".mark.critical", address)
        assert browser.texts(".band .name")[:2] == ["Spines", "Leaves"]
        browser.follow(".finding h3 a")
        browser.expect(".end", address)
        browser.expect("#title", "traced")
        assert browser.complaints() == []
    mend(cluster, watch, uplink)


@numbered
def test_flows_move_off_a_link_that_goes_down(cluster, watch, places):
    down, lossy = ("leaf1", "spine2"), ("leaf3", "spine1")
    # The map keeps a link only once a second round of traces has shown it. That begins 30 s after
    # the first, lasts as long, and yields to the flows that the last test made lose.
    watch.stays_healthy(cluster.routers.started + 100 - time.monotonic())
    cluster.routers.set_up(down, False)
    address = cluster.routers.addresses(down)[0]
    watch.until("a note", lambda report: any(address in note for note in report["notes"]))
    names_only_the_lossy_uplink(cluster, watch, places, lossy)
    cluster.routers.set_up(down, True)
    mend(cluster, watch, lossy)


@unnumbered
def test_an_unnumbered_uplink_is_named_by_dns(cluster, watch, places):
    uplink = ("leaf3", "spine2")
    watch.until("names", lambda _: ["leaf3", "spine2"] in trunks().values())
    names_only_the_lossy_uplink(cluster, watch, {uplink: link(*uplink)}, uplink)
    mend(cluster, watch, uplink)


@unnumbered
def test_a_route_by_another_rail_is_named_beside_the_loss(lab, cluster, hosts, watch, places):
    broken = hosts[0]
    watch.suspect(broken)
    watch.allow("fabric", affected=[broken])
    lab.set_rails(broken, 2)
    broken.run(f"ip route replace {HOSTS} via 10.2.0.200 dev eth2")
    finding = watch.finding("route_by_other_rail", f"host {broken}")
    assert "leaves by rxe1:1" in finding["summary"]
    assert f"lost at {broken}," in watch.finding("packet_loss", "fabric")["summary"]
    broken.run(f"ip route replace {cluster.routers.route_of('leaf1')}")
    watch.healthy()
