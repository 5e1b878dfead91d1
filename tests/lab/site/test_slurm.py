"""The shipped scripts and `survey`, under a real Slurm."""

import json

from tests.lab.rig.report import host, link
from tests.lab.rig.system import each, wait_for
from tests.lab.site.installation import AGENT, COLLECTOR, DEB, DPKG, unit_property
from tests.lab.site.slurm import SCRIPTS


def test_the_task_prolog_warns_of_the_limit_that_the_job_really_gets(hosts, slurm):
    options = f"--nodes=2 --chdir=/ --task-prolog={SCRIPTS}/task-prolog"
    srun = f"ulimit -l 8192; srun {options} sh -c 'ulimit -l'"
    lines = sorted(slurm.command("sh", "-c", srun).splitlines())
    assert lines[:2] == ["8192", "8192"]
    [warning] = lines[2:]
    assert "only 8192 KiB" in warning and "PropagateResourceLimitsExcept" in warning


def test_a_host_that_wakes_straight_into_a_job_is_not_drained(
    installation, lab, hosts, watch, slurm, drained
):
    sleeper = hosts[3]
    slurm.update(sleeper, "State=POWER_DOWN")
    sleeper.start("sh -c 'sleep 1; systemctl poweroff'")
    wait_for("the power to go", lambda: not sleeper.powered, 60)
    wait_for("Slurm to save power", lambda: slurm.state(sleeper) == "idle~", 60, 0.5)
    job = slurm.submit(f"--nodelist={hosts[0]},{hosts[2]},{sleeper}")
    # Slurm ignores a node that booted before it was asked to.
    wait_for("Slurm to wake it", lambda: slurm.state(sleeper).endswith("#"), 60, 0.5)

    # It is diskless, and its link trains more slowly than it boots.
    lab.boot([sleeper])
    installation.install(sleeper)
    slurm.install(sleeper)
    watch.allow(host(sleeper), codes=["port_down"], bad=[sleeper])
    sleeper.run("rdma link delete rxe0 && ip link set eth1 down")
    sleeper.run("rdma link add rxe0 type rxe netdev eth1")
    sleeper.run(f"systemctl start munge slurmd {AGENT}")
    waiting = "pgrep --full '^ibmedic check .*--wait'"
    wait_for("the Prolog to wait", lambda: sleeper.run(waiting, check=False).stdout, 90, 1)
    watch.hold(3)
    sleeper.run("ip link set eth1 up")

    wait_for("an outcome", lambda: drained() or slurm.job(job)["JobState"] != "RUNNING", 90, 0.5)
    assert drained() == set()
    assert slurm.finish(job) == [hosts[0], *hosts[2:]]
    installation.wait_until_covered()


def test_the_repaired_host_returns_once_it_has_been_clean_for_five_minutes(
    installation, hosts, watch, slurm, drained
):
    repaired = hosts[1]
    assert slurm.state(repaired) == "drained"
    watch.until(
        "its finding to end", lambda report: not report.find("link_down", link(repaired)), 300
    )
    slurm.update(hosts[3], "State=DRAIN", "Reason=new disk")
    with slurm.health_checks():
        wait_for("the host to be resumed", lambda: slurm.state(repaired) == "idle", 180, 0.5)
    assert slurm.reasons() == {hosts[3].name: "new disk"}
    assert drained() <= {hosts[3].name}
    slurm.update(hosts[3], "State=RESUME")
    journal = hosts[0].run(f"journalctl --unit={COLLECTOR} --priority=err --output=cat").stdout
    assert "has ended" not in journal
    # The lab's slurm.conf, like Slurm's default, passes the submit host's limit on.
    journal = repaired.run("journalctl --identifier=ibmedic-slurm --output=cat").stdout
    assert "PropagateResourceLimitsExcept=MEMLOCK" in journal


def test_a_job_is_shown_on_its_cables_and_explained_once_it_has_ended(hosts, slurm, quick_clearing):
    head, other = hosts[:2]
    script = "echo ibv_reg_mr failed with error Cannot allocate memory; until [ -e /run/end ]; do"
    options = ["--parsable", "--output=/run/train-%j.out", f"--nodelist={head},{other}"]
    job = slurm.command("sbatch", *options, f"--wrap={script} sleep 1; done; exit 1").strip()

    def jobs_on(guest):
        shown = json.loads(head.run(f"ibmedic show {guest} rxe0 --json").stdout)
        return shown["parts"][0].get("jobs")

    wait_for("the job", lambda: jobs_on(other) == [{"id": job, "user": "root"}], 120, 3)
    assert jobs_on(hosts[2]) == []
    head.run("touch /run/end")
    wait_for("its end", lambda: slurm.job(job)["JobState"] == "FAILED", 90, 0.5)
    notes = json.loads(head.run(f"ibmedic explain --job {job} --json", check=False).stdout)["notes"]
    assert notes[0].startswith(f"Job {job} of root is FAILED, on ")
    assert notes[1] == f"Its log is /run/train-{job}.out."


def test_healthy_nodes_start_jobs_with_the_collector_down_and_a_peer_broken(
    installation, lab, hosts, slurm, drained, quick_clearing
):
    head, broken = hosts[0], hosts[3]
    head.run(f"systemctl stop {COLLECTOR}")
    with lab.break_cable(broken):
        assert (
            slurm.finish(slurm.submit("--nodes=3", f"--exclude={broken},{installation.bare}"))
            == hosts[:3]
        )
    head.run(f"systemctl start {COLLECTOR}")
    installation.wait_until_covered()
    assert drained() == set()


def test_an_upgrade_restarts_the_daemons_and_keeps_configuration_key_and_state(
    installation, hosts, slurm, watch
):
    head = hosts[0]
    kept = "cat /etc/ibmedic/*; stat -c %i /var/lib/ibmedic/agent.db /var/lib/ibmedic/collector.db"
    pids = [unit_property(head, unit, "MainPID") for unit in (AGENT, COLLECTOR)]
    before = head.run(kept).stdout
    head.run(f"{DPKG} --install {DEB}", timeout=120)
    assert head.run(kept).stdout == before
    for unit in (AGENT, COLLECTOR):
        assert unit_property(head, unit, "MainPID") not in ["0", *pids]
    installation.wait_until_covered()


def test_when_every_port_goes_down_there_is_one_finding_and_the_cap_holds(
    lab, hosts, watch, slurm, drained, quick_clearing
):
    hosts[3].write("/etc/ibmedic/slurm.env", "BOOT_SECONDS=0\n")  # It has just woken.
    watch.allow("fabric", *map(host, hosts), codes=["port_down"], bad=hosts, affected=hosts)
    each(hosts, lab.port_down)
    watch.until("one finding", lambda report: [f.place for f in report.faults] == ["fabric"])
    each(hosts, lambda guest: guest.run(f"{SCRIPTS}/health-check"))
    assert len(drained()) == 2
    assert [finding.place for finding in watch.report().faults] == ["fabric"]
    for guest in hosts:
        if guest.name not in drained():
            log = guest.run("journalctl --identifier=ibmedic-slurm --output=cat").stdout
            assert f"not draining {guest}: port_down (not drained: the cap of 2 hosts)" in log
    lab.repair_all()
    watch.healthy()
    each(hosts, lambda guest: guest.run(f"{SCRIPTS}/health-check"))
    assert slurm.reasons() == {}


def test_after_its_removal_jobs_start_and_survey_runs_from_a_folder(lab, hosts, slurm, drained):
    def uninstall(guest):
        guest.run(f"{DPKG} --purge ibmedic && rm -r /etc/ibmedic", timeout=120)
        assert not guest.run("pgrep -x ibmedic; ls /var/lib/ibmedic", check=False).stdout
        guest.run(f"dpkg-deb --extract {DEB} /tmp/home", nobody=True)

    each(hosts, uninstall)
    each(hosts, lab.renew_adapter)
    broken = hosts[1]
    with lab.break_cable(broken):
        nodes = ",".join(map(str, hosts))
        command = f"cd /tmp/home && salloc --nodelist={nodes} usr/bin/ibmedic survey --json"
        answer = hosts[0].run(command, nobody=True, check=False, timeout=180)
    assert answer.status == 1, answer.stderr
    assert json.loads(answer.stdout)["bad_hosts"] == [broken.name]
    assert drained() == set()

    command = command.replace("survey", "accept --load 6s")
    report = json.loads(hosts[0].run(command, nobody=True, timeout=180).stdout)
    assert (report["result"], report["load"]["ports_loaded"]) == ("pass", len(hosts))
