"""`accept` and `verify`: real traffic, on six hosts under three leaves."""

import time

import pytest

from tests.lab.rig.network import SPINE, sent_by
from tests.lab.rig.report import host, link
from tests.lab.rig.system import wait_for

pytestmark = pytest.mark.cluster(hosts=6, leaves=3, clear_after="1h")
IDLE_BYTES = 300_000  # in a second; the probes send far less, and the load far more


def sends(guest):
    before = sent_by(guest).bytes
    time.sleep(1)
    return sent_by(guest).bytes - before


def test_a_healthy_fabric_is_accepted_with_every_cable_loaded(cluster, hosts, watch):
    answer = cluster.ask(hosts[0], "accept --load 9s")
    load = answer.report["load"]
    assert (answer.status, answer.report["result"], answer.report.faults) == (0, "pass", [])
    assert (load["ports_loaded"], load["trunks_loaded"], load["trunks"]) == (6, 3, 3)
    watch.stays_healthy(3)


def test_the_load_needs_the_key_and_ends_with_its_caller(hosts, watch):
    for command in ("accept", f"verify {hosts[1]}"):
        refused = hosts[0].run(f"ibmedic {command}", nobody=True, check=False)
        assert refused.status == 2 and "root, or the cluster key" in refused.stderr
    for signal in ("TERM", "STOP"):
        caller = hosts[0].start("ibmedic accept")
        wait_for("the load", lambda: sends(hosts[3]) > IDLE_BYTES, 60)
        caller.signal(signal)
        wait_for("its end", lambda: max(sends(hosts[3]), sends(hosts[4])) < IDLE_BYTES, 15)
        caller.stop("KILL")
    watch.healthy()


def test_a_slow_host_is_named_and_none_of_its_partners(lab, cluster, hosts, watch):
    slow = hosts[2]
    watch.allow(link(slow), host(slow))
    with lab.limit_rate(slow, "10mbit"):
        answer = cluster.ask(hosts[0], "accept --load 12s")
    assert (answer.status, answer.report["result"]) == (1, "fail")
    assert {fault.place for fault in answer.report.faults} == {link(slow)}
    assert answer.report.find("low_bandwidth", link(slow))


def test_a_trunk_that_loses_only_under_load_fails_until_it_is_mended(lab, cluster, hosts, watch):
    trunk = link("leaf2", SPINE)
    watch.allow(trunk, "switch leaf2")
    with lab.lose_under_load("leaf2"):
        watch.stays_healthy(3)
        for command in ("accept --load 9s", "verify leaf2 --load 9s"):
            answer = cluster.ask(hosts[0], command)
            assert (answer.status, answer.report["result"]) == (1, "fail")
            assert [trunk in fault.candidates for fault in answer.report.faults] == [True]
    assert cluster.ask(hosts[0], "verify leaf2 --load 6s").status == 0


def test_a_host_that_was_drained_twice_stays_out_until_its_cable_passes(lab, cluster, hosts, watch):
    def drain_verdict(state):
        return broken.run(f"ibmedic check --drain --state {state}", check=False).stdout

    broken = hosts[4]
    watch.suspect(broken)
    # ARP still passes. Once its entries expire, it is chance which transfers begin at all.
    others = [guest for guest in hosts if guest is not broken]
    with lab.break_routes(way for one in others for way in ((broken, one), (one, broken))):
        watch.until("a bad host", lambda report: report["bad_hosts"] == [broken.name])
        assert "verify" not in drain_verdict("in-service")
        drain_verdict("out-of-service")  # ends the first drain
        assert f"`ibmedic verify {broken}` passes" in drain_verdict("in-service")
        failure = cluster.ask(hosts[0], f"verify {broken} --load 3s")
        assert failure.status == 1
        assert [fault.place for fault in failure.report.faults] == [link(broken)]
    assert drain_verdict("drained").startswith("keep")
    proof = cluster.ask(hosts[0], f"verify {broken} --load 6s")
    assert proof.status == 0, proof.report["notes"]
    watch.until("its release", lambda report: not report["bad_hosts"], 5)
    watch.until("its return", lambda _: drain_verdict("drained") == "fit\n", 15)
    assert "verified" in hosts[0].run(f"ibmedic history {broken}").stdout
    watch.stays_healthy(3)
