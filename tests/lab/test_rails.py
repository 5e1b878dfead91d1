"""Hosts with a second port: a rail, a management port, or one that cannot be used."""

import pytest

from tests.lab.checks import assert_check, drain_verdict
from tests.lab.rig.adapter import Adapter
from tests.lab.rig.report import host, link

pytestmark = pytest.mark.cluster(hosts=3, rails=2, adapters=[None, Adapter()])


def test_a_port_with_roce_off_is_not_in_service(cluster, hosts):
    answer = cluster.ask(hosts[1], "check", before="export LAB_SECOND_WITHOUT_ROCE=1")
    assert (answer.status, answer.report.faults) == (0, [])
    assert "1 port checked" in answer.report["scope"]


def test_two_ports_with_one_address_are_not_probed(lab, cluster, hosts, watch):
    bonded = hosts[2]
    move = "ip address flush dev eth2 scope global && ip address add {} dev eth2"
    watch.allow(host(bonded), codes=["address_shared"])
    bonded.run(move.format(f"{bonded.address(1)}/32"))
    with lab.fault(lambda: bonded.run(move.format(f"{bonded.address(2)}/24"))):
        watch.finding("address_shared", host(bonded))
        watch.hold(4)  # Pings to the wrong port would be lost by now.
    watch.healthy()
    cluster.wait_until_covered()


@pytest.mark.flaps
def test_two_rails_that_do_not_interconnect(lab, cluster, hosts, watch):
    watch.stays_healthy(6)
    assert all(lab.counters(guest, "rxe1")["rcvd_pkts"] > 0 for guest in hosts)
    broken = hosts[1]
    watch.suspect(broken)
    with lab.port_down(broken, rail=2):
        subject = watch.finding("port_down", host(broken), link(broken))["subject"]
        assert "rxe1" in str(subject) and "rxe0" not in str(subject)
        assert_check(cluster, fails_on=[broken], passes_on=[hosts[0]])
        assert len(watch.report().faults) == 1
    watch.healthy()


@pytest.mark.flaps
def test_a_rail_that_is_dead_from_the_first_start(lab, cluster, hosts, watch):
    broken = hosts[0]
    watch.allow(host(broken), codes=["port_down"], bad=[broken])
    cluster.stop_agent(broken, "KILL")
    with lab.port_down(broken, rail=2):
        cluster.install(broken)
        cluster.restart_collector_afresh()
        alone = cluster.ask(broken, "check").report.find("port_down", host(broken))
        assert (alone["severity"], alone["subject"]["device"]) == ("warning", "rxe1")
        cluster.start_agent(broken)
        assert watch.finding("port_down", host(broken)).cites("Most hosts of its make")
        assert drain_verdict(broken).startswith("drain port_down")
        probe = cluster.ask(hosts[2], f"probe {broken}")
        assert probe.status == 1 and "MPI" not in str(probe.report["notes"])
    watch.healthy()
    cluster.wait_until_covered()


@pytest.mark.flaps
def test_the_port_of_the_default_route_only_warns(lab, cluster, hosts, watch):
    guest = hosts[1]
    guest.run("ip route add default via 10.2.0.254")
    assert_check(cluster, passes_on=[guest])  # Which has the agent look at its ports.
    watch.allow(host(guest), codes=["port_down"])
    with lab.port_down(guest, rail=2):
        assert watch.finding("port_down", host(guest))["severity"] == "warning"
        assert drain_verdict(guest) == "fit\n"
    watch.healthy()
