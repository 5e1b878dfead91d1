"""A mixed cluster's first day under Slurm, with the default settings."""

import json

from tests.lab.rig.report import host, link
from tests.lab.rig.system import wait_for
from tests.lab.site.installation import ADD_MANAGEMENT_ADAPTER, COLLECTOR
from tests.lab.site.slurm import SCRIPTS


def test_a_job_avoids_a_dead_cable_whose_host_is_drained(
    installation, lab, hosts, watch, slurm, drained
):
    assert "SchedulerParameters=sched_interval=2,batch_sched_delay=0,nohold_on" in slurm.rollout
    assert slurm.finish(slurm.submit("--nodes=5")) == installation.nodes
    assert drained() == set()
    assert watch.report()["bad_hosts"] == []

    head, broken, healthy = hosts[0], hosts[1], [hosts[0], *hosts[2:]]
    watch.allow(link(broken), bad=[broken])
    with lab.break_cable(broken):
        watch.finding("link_down", link(broken))
        job = slurm.submit("--nodes=3", f"--exclude={installation.bare}")
        wait_for("the job to be requeued", lambda: slurm.job(job)["Restarts"] == "1", 60, 0.5)
        answer = hosts[2].run("ibmedic report --json", nobody=True, check=False)
        assert (answer.status, json.loads(answer.stdout)["bad_hosts"]) == (1, [broken.name])
    wait_for("the job to wait", lambda: slurm.job(job)["JobState"] == "PENDING", 60, 0.5)
    # Slurm would let two minutes pass.
    slurm.command("scontrol", "update", f"JobId={job}", "StartTime=now+2")
    assert slurm.finish(job) == healthy
    reasons = slurm.reasons()
    assert list(reasons) == [broken.name]
    assert reasons[broken.name].startswith("ibmedic: link_down")
    assert drained() == {broken.name}
    errors = head.run(f"journalctl --unit={COLLECTOR} --priority=err --output=cat").stdout
    assert any(
        line.startswith("link_down on") and broken.name in line for line in errors.split("\n")
    )


def test_a_repaired_host_stays_out_while_it_is_bad(installation, hosts, watch, slurm):
    repaired = hosts[1]

    def is_kept_out():
        log = repaired.run(f"{SCRIPTS}/health-check").stderr
        return "not resumed: it is still a bad host" in log

    wait_for("a check that finds no fault", is_kept_out, 60)
    assert slurm.state(repaired) == "drained"
    assert watch.report()["bad_hosts"] == [repaired.name]


def test_a_management_adapter_that_fails_drains_nothing(installation, hosts, watch, slurm, drained):
    guest = hosts[2]
    watch.allow(host(guest), codes=["port_down"])
    guest.run("rdma link delete rxe9")
    assert watch.finding("port_down", host(guest))["severity"] == "warning"
    assert slurm.finish(slurm.submit(f"--nodelist={guest}")) == [guest]
    assert drained() == set()
    guest.run(ADD_MANAGEMENT_ADAPTER)
    installation.wait_until_covered()
