"""Faults of a host: its agent, its power, its limits and its adapter."""

import pytest

from tests.lab.checks import assert_check, probe_results
from tests.lab.rig.report import host


def test_stopped_agent(lab, cluster, hosts, watch):
    stopped, peer = hosts[1], hosts[0]
    watch.allow(host(stopped), codes=["receiver_not_ready", "agent_silent"])
    refusals = lab.counters(stopped)["send_rnr_err"]
    with cluster.freeze_agent(stopped):
        watch.finding(
            "receiver_not_ready", host(stopped), where=lambda found: found.cites("status 13")
        )
        assert lab.counters(stopped)["send_rnr_err"] > refusals
        # The stopped host's own check gets no answer from its agent, and must not hang.
        assert_check(cluster, passes_on=[stopped, peer])
        assert [fault["code"] for fault in watch.report().faults] == ["receiver_not_ready"]
    watch.healthy()
    watch.stays_healthy(6)  # It now finds its own probes lost and its connections gone.


def test_a_killed_agent_and_a_cut_management_network(lab, cluster, hosts, watch):
    killed, cut = hosts[2], hosts[3]
    watch.allow(host(killed), host(cut), codes=["agent_silent"])
    with cluster.kill_agent(killed), lab.cut_management(cut):
        assert_check(cluster, passes_on=[killed, hosts[0]])
        watch.finding("agent_silent", host(killed))
        watch.finding("agent_silent", host(cut))
        assert_check(cluster, passes_on=[cut, hosts[0]])
    watch.healthy()


# Long enough that a check which merely waited for the finding to end would fail.
@pytest.mark.cluster(clear_after="20s")
def test_power_loss_is_a_fault_and_a_shutdown_or_a_restart_is_none(lab, cluster, hosts, watch):
    peer, restarted, asleep, dead = hosts
    watch.allow(host(dead), codes=["host_unreachable", "agent_silent"], bad=[dead])

    def probes_pass(_):
        return dead.run(f"ibmedic probe {peer}", check=False).status == 0

    with cluster.shut_down(asleep), cluster.cut_power(dead):
        assert cluster.stop_agent(restarted) == 0
        cluster.start_agent(restarted)
        # The host that said goodbye has then been away for longer.
        watch.finding("host_unreachable", host(dead))
        assert_check(cluster, passes_on=[peer, restarted])
        report = watch.report()
        assert (report["bad_hosts"], len(report.faults)) == ([dead.name], 1)
        lab.boot([asleep, dead])
    watch.until("its probes to pass", probes_pass)
    assert_check(cluster, passes_on=[dead, asleep])
    cluster.wait_until_covered()
    watch.healthy()


def test_queue_pairs_exhausted(lab, cluster, hosts, watch):
    full = hosts[1]
    watch.allow(host(full), codes=["qp_create_failed"], bad=[full])
    with lab.exhaust_qps(full):
        answers = assert_check(cluster, fails_on=[full], passes_on=[hosts[0]])
        assert answers[full].report.find("qp_create_failed", host(full))
        watch.finding("qp_create_failed", host(full))
    assert_check(cluster, passes_on=[full])
    watch.healthy()


def test_low_memlock_of_the_caller(cluster, hosts, watch):
    guest = hosts[2]
    watch.allow(host(guest), codes=["memlock_low"], bad=[guest])
    answer = cluster.ask(guest, "check", nobody=True, before="ulimit -l 4")
    finding = answer.report.find("memlock_low", host(guest))
    assert finding, answer.report.findings
    assert (answer.status, finding["severity"]) == (1, "critical")
    assert "4 KiB" in finding["summary"]
    assert_check(cluster, passes_on=[guest], nobody=True)
    # What systemd gives a monitoring service.
    nagios = guest.run("ulimit -l 8192; ibmedic check --format nagios", nobody=True)
    assert nagios.stdout.startswith("IBMEDIC OK")
    watch.healthy()


def test_adapter_removed_and_added_again(lab, cluster, hosts, watch):
    bare = hosts[2]
    watch.suspect(bare)
    cluster.ask(hosts[0], f"probe {bare}")  # So that librdmacm has opened the device too.
    with lab.remove_adapter(bare):
        watch.until("the host to be named", lambda report: report["bad_hosts"] == [bare.name])
        assert_check(cluster, fails_on=[bare], passes_on=[hosts[0]])
        assert [f["code"] for f in watch.report().faults] in (["no_rdma_device"], ["port_down"])
    watch.healthy()
    assert set(probe_results(cluster.ask(hosts[0], f"probe {bare}")).values()) == {"ok"}
    assert cluster.agents[bare].status() is None


@pytest.mark.cluster(hosts=2)
def test_check_without_a_device_says_so_in_one_line(lab, cluster):
    bare = lab.hosts(3)[2]
    bare.run("rm -rf /etc/ibmedic")
    with lab.remove_adapter(bare):
        bare.run("while [ -e /sys/class/infiniband/rxe0 ]; do sleep 0.1; done")
        result = bare.run("ibmedic check", nobody=True, check=False)
    assert result.status == 1
    (line,) = (result.stdout + result.stderr).splitlines()
    assert "RDMA device" in line


def test_wrong_configuration_is_refused_with_file_line_and_cause(hosts):
    hosts[0].write("/run/wrong.toml", '[collector]\n\nclear_after = "soon"\n')
    result = hosts[0].run("ibmedic agent --config /run/wrong.toml", check=False)
    assert result.status == 2
    assert "/run/wrong.toml:3" in result.stderr and "soon" in result.stderr
