"""Silences, the pause, drains and reloads. The fault is a host whose adapters are all excluded."""

import json
import re
import signal
import subprocess

import pytest

from tests.cli.openapi import checked
from tests.cli.program import ROOT, Site, eventually, get, run


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def check_as(site, host, *options):
    config = site.folder / f"{host}.toml"
    config.write_text(site.config.read_text().replace("node01", host))
    done = run("check", "--config", config, *options)
    return done.returncode, done.stdout


def test_every_setting_of_the_shipped_configuration_is_real(tmp_path):
    config = tmp_path / "all.toml"
    shipped = (ROOT / "config/ibmedic.toml").read_text()
    config.write_text(re.sub(r"^#(?=\S)", "", shipped, flags=re.MULTILINE))
    assert run("keygen", tmp_path / "key", "--config", config).stderr == ""


def test_the_cap_holds_across_a_restart_until_a_host_is_released(site):
    site.configure(more="[drain]\nmax_hosts = 2\n")
    drain = (1, "drain no_rdma_device: a has no RDMA device.\n")
    with site.daemon("collector") as collector:
        assert check_as(site, "a", "--drain") == drain
        assert check_as(site, "b", "--drain")[0] == 1
        collector.terminate()
        collector.wait()
    with site.daemon("collector"):
        status, line = check_as(site, "c", "--drain")
        assert status == 0 and line.startswith("keep no_rdma_device") and "cap of 2" in line
        assert check_as(site, "a", "--drain") == drain
        assert "ibmedic_drains_refused_total 1\n" in get(site.http, "/metrics")[1]


def test_with_no_collector_a_hosts_own_fault_drains_it_unless_only_observing(site):
    assert check_as(site, "a", "--drain")[0] == 1
    site.configure(more="[drain]\nobserve_only = true\n")
    status, line = check_as(site, "a", "--drain")
    assert status == 0 and line.startswith("keep no_rdma_device") and "observe_only" in line


def test_nagios_gets_its_own_statuses(site):
    line = "IBMEDIC CRITICAL - no_rdma_device: a has no RDMA device. | critical=1 warning=0\n"
    assert check_as(site, "a", "--format", "nagios") == (2, line)
    for wrong in (["--config", site.folder / "absent"], ["--bogus"], ["--ranks", "0"]):
        done = run("check", "--format", "nagios", *wrong)
        assert done.returncode == 3 and done.stdout.startswith("IBMEDIC UNKNOWN - ")


def test_a_silenced_finding_stays_visible_and_neither_alerts_nor_drains(site):
    reason = 'new "adapter" <b>\x1b[2J'
    with site.daemon("collector") as collector, site.daemon("agent"):
        eventually(lambda: site.report()["bad_hosts"] == ["node01"])
        assert site.run("silence", "node1", "--for", "1h", "--reason", "typo").returncode == 2
        assert site.run("silence", "node01", "--for", "1h").returncode == 2
        done = site.run("silence", "node[01-02]", "--for", "1h", "--reason", reason)
        assert done.returncode == 0 and "\x1b" not in done.stdout
        assert "does not know node02" in done.stdout
        eventually(lambda: not site.report()["bad_hosts"])
        report = checked("/v1/report", *get(site.http, "/v1/report"))
        (finding,) = report["findings"]
        assert (finding["severity"], finding["silenced"]) == ("info", "critical")
        assert [silence["reason"] for silence in report["silences"]] == [reason, reason]
        assert site.run("report", "--bad-hosts").stdout == "node01\n"
        assert site.run("check", "--drain").stdout.startswith("keep no_rdma_device")
        eventually(lambda: site.run("check").returncode == 0)
        collector.kill()
        collector.wait()
        with site.daemon("collector"):
            assert len(json.loads(site.run("silence", "--list", "--json").stdout)["silences"]) == 2
            assert site.run("silence", "--end", "node01").returncode == 0
            eventually(lambda: site.report()["bad_hosts"] == ["node01"])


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
