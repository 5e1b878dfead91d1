"""Agents that die in the middle of a probe, ports that flap or hang, and what is left over."""

import contextlib
import json
import operator
import time

import pytest

from tests.lab.checks import assert_check, drain_verdict
from tests.lab.rig.adapter import Adapter
from tests.lab.rig.report import host, link
from tests.lab.rig.resources import Cycles, holdings, leaks
from tests.lab.rig.system import WORK, each, wait_for

two_rails = pytest.mark.cluster(hosts=3, rails=2, adapters=[None, Adapter()])
STEPS = ["ping-pong", "retry", "RNR", "connect", "transfer", "soak"]


def interrupt_probe(cluster, prober, responder, victim, step):
    """Kills the victim's agent once the probe has come to the step, and starts it again."""
    # On a terminal it shows its steps. The soak keeps it from ending first.
    probe = prober.start(f"script -qefc 'ibmedic probe {responder} --soak 10m' /dev/null")
    wait_for(step, lambda: f": {step}" in probe.output() or probe.status() is not None, 60, 0)
    cluster.kill_agent(victim).repair()
    return probe.wait(), probe.output()


def probes_pass(prober, responder):
    """Not so while a port is being reopened, or a transfer buffer is lent."""
    result = prober.run(f"ibmedic probe {responder} --json", nobody=True, check=False)
    lines = json.loads(result.stdout)["probes"] if result.status != 2 else []
    # A flap leaves librdmacm broken on rxe.
    return {line["result"] for line in lines if line["probe"] != "connect_cm"} == {"ok"}


def test_an_agent_dies_at_each_step_of_a_probe(cluster, hosts, watch):
    # Side by side: a prober, a responder, and the one that dies.
    trios = [(hosts[0], hosts[1], hosts[1]), (hosts[2], hosts[3], hosts[2])]
    watch.allow(host(hosts[1]), host(hosts[2]), codes=["agent_silent"])
    before = holdings(cluster.agents[hosts[0]])

    def starts():
        return [guest.log.read_text().count("reporting to collector") for guest in hosts[1:3]]

    for step in STEPS:
        earlier = starts()
        endings = each(trios, lambda trio: interrupt_probe(cluster, *trio, step))
        causes = [f"the agent on {hosts[1]} stopped or restarted", "local agent does not answer"]
        for (status, output), cause in zip(endings, causes):
            assert status == 2 and cause in output, f"at {step}: {output!r}"
        watch.until("the agents to be back", lambda _: all(map(operator.gt, starts(), earlier)))
    cluster.wait_until_covered()
    watch.healthy()
    watch.until("every probe", lambda _: all(each(trios, lambda trio: probes_pass(*trio[:2]))))
    assert leaks(cluster.agents[hosts[0]], before) == {}
    watch.healthy()


def test_connections_leak_nothing(cluster, hosts, watch):
    source, target = hosts[0], hosts[3]
    with contextlib.closing(Cycles(source, target, per_round=100)) as cycles:
        before = {job: holdings(job) for job in (cycles.job, cluster.agents[target])}
        cycles.again()
        for job, held in before.items():
            assert leaks(job, held) == {}, job.guest
    watch.healthy()


@two_rails
def test_a_verbs_call_hangs_on_one_port_of_two_while_the_collector_is_away(
    lab, cluster, hosts, watch
):
    """Both take a minute to show: the hang to count, and the agents to drop their results."""
    peer, stuck, restarted = hosts
    agent = cluster.agents[stuck]
    watch.allow(host(stuck), codes=["qp_create_failed"], bad=[stuck])
    cluster.stop_collector()
    began = time.monotonic()
    with lab.hang_second_adapter(stuck):
        assert drain_verdict(stuck, "10s").startswith("keep check_incomplete")
        cluster.stop_agent(restarted)
        cluster.start_agent(restarted)
        assert drain_verdict(peer, "10s").startswith("keep check_incomplete")
        wait_for("the hang to last", lambda: "Verbs calls hang" in stuck.log.read_text(), 120, 1)
        assert time.monotonic() - began > 60
        answer = assert_check(cluster, fails_on=[stuck], passes_on=[peer])[peer]
        assert any("No collector" in note for note in answer.report["notes"])

        cluster.start_collector()
        assert watch.finding("qp_create_failed", host(stuck))["subject"]["device"] == "rxe1"
        before = holdings(agent)
        # Each of the two also offers the adapter that hangs more to do.
        answers = assert_check(cluster, fails_on=[stuck], passes_on=[peer])
        for answer in answers.values():
            lines = [line for line in answer.report["probes"] if "rxe0" in line["from"]]
            assert {line["result"] for line in lines if line["probe"] == "ping_pong"} == {"ok"}
        watch.until("a transfer on the other port", lambda _: transfers(cluster, stuck, "rxe0"))
        assert leaks(agent, before) == {}
        watch.until(
            "one finding, on the whole adapter",
            lambda report: [bool(f["subject"].get("port")) for f in report.faults] == [False],
        )
        assert agent.status_figure("Threads") <= 24
    watch.healthy()
    cluster.wait_until_covered()
    assert_check(cluster, passes_on=[stuck])
    assert drain_verdict(peer) == "fit\n"


def transfers(cluster, guest, device):
    lines = cluster.ask(guest, "check --timeout 6s").report["probes"]
    passed = [(line["probe"], line["from"]) for line in lines if line["result"] == "ok"]
    return any(probe == "transfer" and device in port for probe, port in passed)


@two_rails
@pytest.mark.flaps
def test_a_port_flaps_a_hundred_times(lab, cluster, hosts, watch):
    flapper, peer = hosts[2], hosts[0]
    watch.allow(host(flapper), link(flapper), codes=["port_down", "link_flapping"], bad=[flapper])
    before = {job: holdings(job) for job in cluster.agents.values()}
    resets = flapper.log.read_text().count("rxe0: port error")
    lab.flap(flapper, 100)
    watch.until(
        "the agent to hear of them",
        lambda _: flapper.log.read_text().count("rxe0: port error") > resets + 10,
    )
    watch.until(
        "the port to be back",
        lambda report: not report.find("port_down", host(flapper), link(flapper)),
    )
    cluster.wait_until_covered()
    watch.until("every probe", lambda _: probes_pass(peer, flapper))
    watch.hold(4, lambda report: {f["code"] for f in report.faults} <= {"link_flapping"})
    for job, held in before.items():
        assert leaks(job, held) == {}, job.guest
    watch.close()
    cluster.stop()  # The warning would outlast the test.


@pytest.mark.cluster(hosts=2)
def test_sanitizers_find_nothing_in_a_busy_agent(cluster, hosts):
    """There is no watch, since these agents are slow enough to be blamed for it."""
    programs = dict(zip(hosts, ["ibmedic-address", "ibmedic-thread"]))
    for guest, program in programs.items():
        assert (WORK / "bin" / program).exists(), f"{program} is not built: run ./dev test"
        cluster.stop_agent(guest, "KILL")
        # The default quarantine would not fit in a guest.
        command = f"env ASAN_OPTIONS=quarantine_size_mb=32 {program} agent"
        cluster.agents[guest] = guest.start(command)
    agents = [cluster.agents[guest] for guest in hosts]

    def complaints():
        outputs = [agent.output() for agent in agents]
        return [text[-4000:] for text in outputs if "Sanitizer" in text or "runtime error" in text]

    def exercise(pair):
        source, target = pair

        def probed():
            assert complaints() == []
            return source.run(f"ibmedic probe {target}", check=False, timeout=300).status != 2

        wait_for(f"a probe of {target}", probed, 180, 1)
        source.run(f"ibmedic check --nodelist {target}", check=False)
        Cycles(source, target, per_round=25).close()

    try:
        each([hosts, hosts[::-1]], exercise)
        statuses = each(agents, lambda agent: agent.stop())
    finally:
        found = complaints()
        cluster.stop()
        assert found == []
    assert statuses == [0, 0]
