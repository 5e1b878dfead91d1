"""A healthy cluster, idle or busy, is left alone and blamed for nothing."""

import pytest

from tests.lab.checks import assert_check, figures_of, probe_results
from tests.lab.rig.system import each

TRAFFIC_COUNTERS = {"sent_pkts", "rcvd_pkts", "rdma_sends", "rdma_recvs", "ack_deferred"}
PROBES = ["ping_pong", "retry", "rnr", "connect", "connect_cm", "transfer"]
DRILLS = ["drill_rnr", "drill_retry", "drill_recovery"]


def test_a_minute_with_a_cpu_hog_and_a_jumping_clock_moves_no_error_counter(
    lab, cluster, hosts, watch
):
    before = each(hosts, lab.counters)
    with lab.hog_cpu(hosts[1]):
        for hours in (1, -2):
            hosts[0].run(f"date -s '{hours} hours'")
            watch.stays_healthy(30)
    assert_check(cluster, passes_on=hosts[:1])
    hosts[0].run("date -s '1 hours'")
    for guest, old, new in zip(hosts, before, each(hosts, lab.counters)):
        moved = {name: new[name] - old[name] for name in new if new[name] != old[name]}
        assert moved.keys() <= TRAFFIC_COUNTERS, f"{guest}: {moved}"
        assert moved["sent_pkts"] > 600, f"{guest} hardly probed"


def test_a_flood_towards_one_host_is_not_critical(lab, hosts, watch):
    target, *senders = hosts
    # The flood does fill the queues of Soft-RoCE, and the two cores that it runs on.
    watch.excused_warnings = {"high_latency"}
    before = lab.counters(target)["rcvd_pkts"]
    floods = {g: f"timeout 90 ib_write_bw -x 1 -n 5000000 -p {18600 + g.number}" for g in senders}
    jobs = [target.start(flood) for flood in floods.values()]
    watch.until(
        "the flood's servers", lambda _: target.run("ss -ltn").stdout.count(":1860") == len(floods)
    )
    jobs += [sender.start(f"{flood} {target.name}") for sender, flood in floods.items()]
    with lab.fault(lambda: each(jobs, lambda job: job.stop())):
        watch.until("the flood", lambda _: lab.counters(target)["rcvd_pkts"] - before > 10_000)
        watch.hold(15)
        assert [job.output() for job in jobs if job.status() is not None] == []
    watch.healthy()


@pytest.mark.parametrize("nobody", [False, True], ids=["root", "nobody"])
def test_check_passes_everywhere(cluster, hosts, watch, nobody):
    for answer in assert_check(cluster, passes_on=hosts, nobody=nobody).values():
        assert answer.report["status"] == "ok"
    watch.healthy()


def test_report_command_gives_the_collectors_report(cluster, hosts, watch):
    answer = cluster.ask(hosts[0], "report", nobody=True)
    assert (answer.status, answer.report["status"]) == (0, "ok")
    assert answer.report["coverage"]["hosts"] == len(hosts)
    text = hosts[0].run("ibmedic report").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text


def test_probe_runs_every_probe(cluster, hosts, watch):
    answer = cluster.ask(hosts[0], f"probe {hosts[1]}", nobody=True)
    assert probe_results(answer) == dict.fromkeys(PROBES, "ok"), answer.report["probes"]
    assert answer.status == 0
    assert "read_gbps" not in figures_of(answer, "transfer"), "a user has filled the link"
    watch.healthy()


def test_drills_provoke_real_errors_and_blame_nobody(lab, cluster, hosts, watch):
    before = lab.counters(hosts[0])
    answer = cluster.ask(hosts[0], f"probe {hosts[1]} --drills --soak 3s")
    expected = dict.fromkeys([*PROBES, *DRILLS, "soak"], "ok")
    assert probe_results(answer) == expected, answer.report["probes"]
    assert answer.status == 0
    assert figures_of(answer, "transfer")["read_gbps"] > 0
    after = lab.counters(hosts[0])
    for counter in ("retry_rnr_exceeded_err", "retry_exceeded_err"):
        assert after[counter] > before[counter]
    watch.stays_healthy(3)


@pytest.mark.parametrize("option", ["--drills", "--soak 3s"])
def test_drills_and_soak_are_refused_to_ordinary_users(hosts, watch, option):
    result = hosts[0].run(f"ibmedic probe {hosts[1]} {option}", nobody=True, check=False)
    assert result.status == 2
    assert "root" in result.stderr
