"""Faults of a host's cable and port."""

import pytest

from tests.lab.checks import LAUNCH_SECONDS, assert_check, probe_results
from tests.lab.rig.report import host, link


def test_dead_cable(lab, cluster, hosts, watch):
    broken, *peers = hosts
    watch.allow(link(broken), bad=[broken])
    with lab.break_cable(broken):
        watch.finding("link_down", link(broken), where=lambda found: found.cites("status 12"))
        assert_check(cluster, fails_on=[broken], passes_on=peers)
        hurried = cluster.ask(broken, "check --timeout 2s", nobody=True)
        assert hurried.status == 1
        assert hurried.seconds < 2 + LAUNCH_SECONDS
        report = watch.report()
        assert [fault.place for fault in report.faults] == [link(broken)]
        assert report["bad_hosts"] == [broken.name]
        assert report["bad_links"] == [report.faults[0]["subject"]]
    watch.healthy()


def test_lossy_cable(lab, cluster, hosts, watch):
    broken = hosts[1]
    watch.allow(link(broken), bad=[broken])
    with lab.break_cable(broken, rate=0.05):
        # A round trip crosses the cable twice, and the first estimate rests on a few losses.
        finding = watch.finding(
            "packet_loss",
            link(broken),
            where=lambda found: found["severity"] == "critical"
            and 0.02 <= found["loss_rate"] <= 0.2,
        )
        assert "size_bytes" not in finding
        assert_check(cluster, fails_on=[broken], passes_on=[hosts[0]])
        assert watch.report()["bad_hosts"] == [broken.name]
    watch.healthy()


def test_cable_that_loses_only_large_packets(lab, cluster, hosts, watch):
    broken = hosts[3]
    watch.suspect(broken)
    with lab.break_cable(broken, over_bytes=1000):
        finding = watch.finding(
            "packet_loss",
            link(broken),
            where=lambda found: "size_bytes" in found and found["loss_rate"] > 0.5,
        )
        assert 900 <= finding["size_bytes"] <= 4096
        assert_check(cluster, fails_on=[broken], passes_on=[hosts[0]])
        assert [fault.place for fault in watch.report().faults] == [link(broken)]
    watch.healthy()


@pytest.mark.flaps
def test_port_down(lab, cluster, hosts, watch):
    broken = hosts[1]
    watch.suspect(broken)
    with lab.port_down(broken):
        watch.finding("port_down", host(broken), link(broken))
        assert_check(cluster, fails_on=[broken], passes_on=[hosts[0]])
        watch.hold(4)  # Until the peers' probes have been lost too.
        report = watch.report()
        assert [fault["code"] for fault in report.faults] == ["port_down"]
        assert report["bad_hosts"] == [broken.name]
    watch.healthy()
    assert_check(cluster, passes_on=[broken])


@pytest.mark.flaps
def test_a_cable_dead_in_one_direction_and_another_hosts_port_down(lab, hosts, watch):
    cut, down = hosts[0], hosts[3]
    watch.suspect(cut)
    watch.suspect(down)
    with lab.break_cable(cut, sent=False), lab.port_down(down):
        watch.finding("link_down", link(cut))
        watch.finding("port_down", host(down), link(down))
        assert watch.report()["bad_hosts"] == [cut.name, down.name]
    watch.healthy()


def test_check_needs_no_collector(lab, cluster, hosts, watch):
    broken, *peers = hosts
    watch.suspect(broken)
    cluster.stop_collector()
    with lab.break_cable(broken):
        assert_check(cluster, fails_on=[broken], passes_on=peers)
    cluster.start_collector()
    cluster.wait_until_covered()
    watch.healthy()
    assert_check(cluster, passes_on=[broken])
    watch.healthy()


def test_port_changes_its_address(lab, cluster, hosts, watch):
    moved, peer = hosts[3], hosts[0]

    def reachable(_):
        results = probe_results(cluster.ask(peer, f"probe {moved}"))
        return set(results.values()) == {"ok"}

    watch.suspect(moved)
    with lab.change_address(moved):
        watch.until("probes to reach the new address", reachable)
        watch.healthy()
        watch.stays_healthy(5)  # Probes still sent to the old address would be lost by now.
    watch.until("probes to reach the old address again", reachable)
    watch.healthy()
