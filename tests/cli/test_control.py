"""Silences, the pause and reloads. The fault is a host whose adapters are all excluded."""

import json
import re
import signal
import socket
import subprocess

import pytest

from tests.cli.openapi import checked
from tests.cli.program import ROOT, eventually, get, run


def test_every_setting_of_the_shipped_configuration_is_real(tmp_path):
    config = tmp_path / "all.toml"
    shipped = (ROOT / "config/ibmedic.toml").read_text()
    config.write_text(re.sub(r"^#(?=\S)", "", shipped, flags=re.MULTILINE))
    assert run("keygen", tmp_path / "key", "--config", config).stderr == ""


def test_accept_does_not_pass_a_site_of_which_it_has_seen_nothing(site):
    with site.daemon("collector"):
        done = site.run("accept", "--load", "0s")
    assert done.returncode == 1 and "No port and no cable was seen" in done.stdout


def test_verify_says_why_a_known_host_cannot_be_loaded(site):
    with site.daemon("collector"), site.daemon("agent"):
        eventually(lambda: "node01" in site.run("show", "node01").stdout)
        known, unknown = site.run("verify", "node01"), site.run("verify", "node99")
    assert known.returncode == 2 and "it has no working port" in known.stderr
    assert unknown.returncode == 2 and "knows no host" in unknown.stderr


def test_nagios_gets_its_own_statuses(site):
    line = "IBMEDIC CRITICAL - no_rdma_device: a has no RDMA device. | critical=1 warning=0\n"
    assert site.check_as("a", "--format", "nagios") == (2, line)
    for wrong in (["--config", site.folder / "absent"], ["--bogus"], ["--ranks", "0"]):
        done = run("check", "--format", "nagios", *wrong)
        assert done.returncode == 3 and done.stdout.startswith("IBMEDIC UNKNOWN - ")


def test_a_silenced_finding_stays_visible_and_does_not_alert(site):
    reason = 'new "adapter" <b>\x1b[2J'
    with site.daemon("collector") as collector, site.daemon("agent"):
        eventually(lambda: site.report()["bad_hosts"] == ["node01"])
        assert site.run("silence", "node1", "--for", "1h", "--reason", "typo").returncode == 2
        assert site.run("silence", "node01", "--for", "1h").returncode == 2
        done = site.run("silence", "node[01-02]", "--for", "1h", "--reason", reason)
        assert done.returncode == 0 and "\x1b" not in done.stdout
        assert "does not know node02" in done.stdout
        report = checked("/v1/report", *get(site.http, "/v1/report"))
        (finding,) = report["findings"]
        assert (finding["severity"], finding["silenced"]) == ("info", "critical")
        assert [silence["reason"] for silence in report["silences"]] == [reason, reason]
        assert site.run("report", "--bad-hosts").stdout == "node01\n"
        eventually(lambda: site.run("check").returncode == 0)
        collector.kill()
        collector.wait()
        with site.daemon("collector"):
            assert len(json.loads(site.run("silence", "--list", "--json").stdout)["silences"]) == 2
            assert site.run("silence", "--end", "node01").returncode == 0
            eventually(lambda: site.report()["bad_hosts"] == ["node01"])


def test_a_pause_shows_with_its_reason_as_soon_as_it_is_made(site):
    with site.daemon("collector"):
        for reason in ("HPL run", "another run", "a third"):
            assert site.run("pause", "1h", "--reason", reason).returncode == 0
            report = checked("/v1/report", *get(site.http, "/v1/report"))
            assert report["pause_reason"] == reason
        assert re.search("paused until .*: a third", site.run("silence", "--list").stdout)
        assert site.run("pause", "0s").returncode == 0
        assert "paused_until" not in site.report()


@pytest.mark.parametrize("role", ["collector", "agent"])
def test_a_reload_onto_a_taken_port_or_a_foreign_address_runs_on_as_before(site, role):
    http = site.http if role == "collector" else site.agent_http
    cluster = site.cluster if role == "collector" else site.agent_cluster
    with site.daemon(role) as daemon, socket.create_server(("", 0)) as other:
        taken = other.getsockname()[1]
        changes = [(f"_port = {port}", f"_port = {taken}") for port in (http, cluster)]
        changes.append(("[sweep]", '[http]\naddress = "192.0.2.1"\n[sweep]'))
        for count, change in enumerate(changes, 1):
            site.configure()
            site.edit(*change)
            daemon.send_signal(signal.SIGHUP)
            eventually(lambda: site.log(role).count("as before: cannot listen") == count)
        assert get(http, "/metrics")[0] == 200


def test_a_reload_takes_a_good_configuration_and_survives_a_bad_one(site):
    with site.daemon("collector") as collector:
        wrong = ['hosts = "n[1-"', 'routes = "routes.txt"', 'node_name_map = "absent"']
        for count, line in enumerate(wrong, 1):
            site.configure(more=line)
            collector.send_signal(signal.SIGHUP)
            eventually(lambda: site.log("collector").count("not reloaded") == count)
        site.configure(more='hosts = "n[1-7]"\n')
        collector.send_signal(signal.SIGHUP)
        eventually(lambda: "ibmedic_hosts 7\n" in get(site.http, "/metrics")[1])
        assert collector.poll() is None


def test_a_name_stays_text_in_the_metrics(site):
    site.config.write_text(site.config.read_text().replace('"node01"', "'n\"}\\1'"))
    with site.daemon("collector"), site.daemon("agent"):
        eventually(lambda: site.report()["bad_hosts"])
        metrics = get(site.http, "/metrics")[1]
        assert site.run("report", "--bad-hosts").stdout == "\n"
    assert 'host="n\\"}\\\\1"' in metrics
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)


def test_survey_outside_an_allocation_says_so():
    done = run("survey")
    assert done.returncode == 2 and "allocation" in done.stderr


def test_survey_keeps_the_allocations_tasks_per_gpu_from_its_step(site):
    srun = site.folder / "srun"
    srun.write_text(f"#!/bin/sh\nenv >{site.folder}/inherited\n")
    srun.chmod(0o755)
    slurm = {"SLURM_JOB_NODELIST": "n[1-2]", "SLURM_NTASKS_PER_GPU": "1"}
    site.run("survey", PATH=f"{site.folder}:/usr/bin:/bin", SLURM_NTASKS_PER_TRES="1", **slurm)
    inherited = (site.folder / "inherited").read_text()
    assert "SLURM_JOB_NODELIST" in inherited and "SLURM_NTASKS_PER" not in inherited
