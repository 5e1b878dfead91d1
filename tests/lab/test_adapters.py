"""Adapters other than rxe, as the preloaded library plays them."""

import json

import pytest

from tests.lab.checks import assert_check, probe_results
from tests.lab.rig.adapter import RENUMBERING, Adapter, Subnet
from tests.lab.rig.cluster import COLLECTOR_HTTP, http_get
from tests.lab.rig.report import host, link

# node02 can be made to fail, and no probe of node03 works unless it allows for its quirks.
QUIRKY = Adapter(no_inline=True, garbles_source_qp=True, needs_relaxed_ordering=True)
mixed = pytest.mark.cluster(adapters=[None, Adapter(), QUIRKY, None])
native = pytest.mark.cluster(adapters=[Adapter(subnet=Subnet(), limited_pkey=True)] * 4)
stamping = pytest.mark.cluster(hosts=6, adapters=[Adapter(timestamps=True)] * 3)


@mixed
def test_large_transfers_stall(lab, cluster, hosts, watch):
    broken = hosts[1]
    watch.allow(host(broken), codes=["transfer_stalls"], bad=[broken])
    with lab.stall_large_transfers(broken):
        answers = assert_check(cluster, fails_on=[broken], passes_on=[hosts[0]])
        assert answers[broken].report.find("transfer_stalls", host(broken))
        assert watch.finding("transfer_stalls", host(broken))["size_bytes"] == 1 << 20
        # The background's retests now hold their buffer nearly all the time.
        probe = cluster.ask(broken, f"probe {hosts[0]}")
        assert (probe.status, probe_results(probe)["transfer"]) == (1, "stalled")
    assert_check(cluster, passes_on=[broken])
    watch.healthy()


@mixed
def test_payload_bit_flips(lab, cluster, hosts, watch):
    broken = hosts[1]
    watch.allow(host(broken), link(broken), codes=["data_corrupt"], bad=[broken])
    # Once the first transfers are over, only the check's own failure brings the next one soon.
    watch.stays_healthy(12)
    with lab.flip_bits(broken):
        watch.finding("data_corrupt", host(broken), link(broken))
        assert_check(cluster, fails_on=[broken], passes_on=[hosts[0]])
    watch.healthy()


@mixed
def test_no_inline_data_is_only_noted(cluster, hosts, watch):
    guest = hosts[2]
    assert watch.finding("no_inline_data", host(guest))["severity"] == "info"
    assert not watch.report().find("no_inline_data", host(hosts[0]))
    assert set(probe_results(cluster.ask(guest, f"probe {hosts[0]}")).values()) == {"ok"}
    assert_check(cluster, passes_on=[guest])
    watch.healthy()


@native
def test_native_infiniband_runs_every_probe_that_needs_no_ip(cluster, hosts, watch):
    answer = cluster.ask(hosts[0], f"probe {hosts[1]}")
    results = probe_results(answer)
    assert results.pop("connect_cm") == "skipped"
    assert set(results.values()) == {"ok"}, answer.report["probes"]
    assert all(probe["detail"] for probe in answer.report["probes"] if probe["result"] == "skipped")
    assert_check(cluster, passes_on=hosts[:2])
    watch.stays_healthy(3)


@native
def test_native_infiniband_dead_cable(lab, cluster, hosts, watch):
    broken = hosts[2]
    watch.allow(link(broken), bad=[broken])
    with lab.break_cable(broken):
        finding = watch.finding(
            "link_down", link(broken), where=lambda found: found.cites("status 12")
        )
        _, guid = Subnet().ports[broken.number - 1]
        assert finding["subject"]["ends"][0]["guid"] == f"{guid:#018x}"
        assert_check(cluster, fails_on=[broken], passes_on=[hosts[0]])
    watch.healthy()


@native
def test_native_infiniband_port_gets_another_lid(lab, cluster, hosts, watch):
    moved, peer = hosts[3], hosts[0]
    lid, _ = Subnet().ports[moved.number - 1]

    def is_known_by(wanted):
        _, page = http_get("127.0.0.1", COLLECTOR_HTTP, f"/v1/hosts/{moved}")
        return json.loads(page)["ports"][0]["lid"] == wanted

    with lab.change_lid(moved):
        watch.until("the new LID", lambda _: is_known_by(lid + RENUMBERING))
        watch.stays_healthy(5)  # Probes still sent to the old LID would be lost by now.
        results = probe_results(cluster.ask(peer, f"probe {moved}", nobody=True))
        assert results["ping_pong"] == results["transfer"] == "ok"
    watch.until("the old LID", lambda _: is_known_by(lid))
    cluster.wait_until_covered()
    watch.healthy()


@stamping
def test_a_delay_shows_with_wrapping_timestamps_and_with_none(lab, hosts, watch):
    slow = [hosts[1], hosts[4]]
    for guest in slow:
        watch.allow(host(guest), link(guest), codes=["high_latency", "low_bandwidth"])
    # The adapters' clocks wrap at least once before the delay has been found and has cleared.
    with lab.add_delay(slow[0], milliseconds=30), lab.add_delay(slow[1], milliseconds=30):
        for guest in slow:
            assert watch.finding("high_latency", host(guest), link(guest))["severity"] == "warning"
    watch.healthy()
