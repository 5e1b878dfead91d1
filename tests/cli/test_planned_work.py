"""Silences of planned work, what does not come back from it, and a host that keeps failing."""

import getpass
import time
from contextlib import closing

from tests.cli.openapi import checked
from tests.cli.program import eventually, get
from tests.cli.wire import Wire, heartbeat

WORK = ("--for", "1h", "--reason", "new racks")


def report_of(site):
    return checked("/v1/report", *get(site.http, "/v1/report"))


def codes(site):
    return [finding["code"] for finding in report_of(site)["findings"]]


def test_a_silence_waits_for_its_start_and_says_whose_it_is(site):
    with site.daemon("collector"), site.daemon("agent"):
        eventually(lambda: site.report()["bad_hosts"])
        assert site.run("silence", "node01", "--from", "2020-01-01", *WORK).returncode == 2
        start = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time.time() + 4))
        assert site.run("silence", "node01", "--from", start, *WORK).returncode == 0
        report = report_of(site)
        assert (report["status"], report["planned_silences"][0]["by"]) == (
            "critical",
            getpass.getuser(),
        )
        assert getpass.getuser() in site.run("silence", "--list").stdout
        eventually(lambda: report_of(site)["findings"][0].get("silenced"))


def test_a_silence_of_the_whole_fabric_keeps_the_cap(site):
    site.configure(more="[drain]\nmax_hosts = 0\n")
    with site.daemon("collector"), site.daemon("agent"):
        eventually(lambda: site.report()["bad_hosts"])
        assert site.run("silence", "--all", *WORK).returncode == 0
        assert report_of(site)["findings"][0]["silenced"] == "critical"
        done = site.run("check", "--drain")
        assert done.returncode == 0 and "cap of 0" in done.stdout


def test_a_host_that_is_still_off_after_its_silence_is_a_finding(site):
    site.configure(ports=0)
    with site.daemon("collector"):
        with site.daemon("agent") as agent:
            eventually(lambda: site.report()["coverage"]["reporting"])
            assert site.run("silence", "node01", *WORK).returncode == 0
            agent.terminate()
            agent.wait()
        eventually(lambda: not site.report()["coverage"]["reporting"])
        assert "host_not_back" not in codes(site)
        assert site.run("silence", "--end", "node01").returncode == 0
        eventually(lambda: "host_not_back" in codes(site))
        with site.daemon("agent"):
            eventually(lambda: "host_not_back" not in codes(site))


def test_forget_takes_a_hostlist(site):
    with site.daemon("collector"):
        for name in ("n1", "n2", "n3"):
            with closing(Wire(site.cluster, site.folder / "key")) as wire:
                wire.ask(heartbeat(name))
                wire.ask(heartbeat(name, leaving=True))
        eventually(lambda: site.report()["coverage"]["hosts"] == 3)
        assert site.run("forget", "n[1-2]").returncode == 0
        eventually(lambda: site.report()["coverage"]["hosts"] == 1)


def test_the_reason_of_a_second_drain_for_one_fault_asks_for_verify(site):
    in_service = ("check", "--drain", "--state", "in-service")
    with site.daemon("collector"):
        assert "verify" not in site.run(*in_service).stdout
        assert "verify" not in site.run("check", "--drain", "--state", "drained").stdout
        site.run("check", "--drain", "--state", "out-of-service")  # ends the first drain
        assert "`ibmedic verify node01` passes" in site.run(*in_service).stdout
