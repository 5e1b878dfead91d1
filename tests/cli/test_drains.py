"""`check --drain` with real daemons. The fault is a host whose adapters are all excluded."""

import json
import signal
import socket
import time
from contextlib import closing

import pytest

from tests.cli.program import Site, eventually, get
from tests.cli.wire import Wire, heartbeat

IN_SERVICE = ("--drain", "--state", "in-service")


def drained(site):
    return int(get(site.http, "/metrics")[1].split("\nibmedic_drained_hosts ")[1].split()[0])


@pytest.fixture
def slurm(site):
    """Makes a stand-in for sinfo list these reasons, and gives the variables that find it."""

    def show(*reasons):
        lines = [f"other{n}|2026-01-01T10:00:00|{reason}" for n, reason in enumerate(reasons)]
        (site.folder / "nodes").write_text("\n".join([*lines, "a|Unknown|none\n"]))
        (site.folder / "sinfo").write_text(f"#!/bin/sh\ncat {site.folder}/nodes\n")
        (site.folder / "sinfo").chmod(0o755)
        return {"PATH": f"{site.folder}:/usr/bin:/bin"}

    return show


def test_the_cap_holds_across_a_restart_until_a_host_is_released(site):
    site.configure(more="[drain]\nmax_hosts = 2\n")
    drain = (1, "drain no_rdma_device: a has no RDMA device.\n")
    with site.daemon("collector") as collector:
        assert site.check_as("a", "--drain") == drain
        assert site.check_as("b", "--drain")[0] == 1
        collector.terminate()
        collector.wait()
    with site.daemon("collector"):
        status, line = site.check_as("c", "--drain")
        assert status == 0 and line.startswith("keep no_rdma_device") and "cap of 2" in line
        assert site.check_as("a", "--drain") == drain
        assert "ibmedic_drains_refused_total 1\n" in get(site.http, "/metrics")[1]

        # Someone has given it a reason of their own.
        assert site.check_as("a", "--drain", "--state", "out-of-service") == drain
        assert drained(site) == 1
        assert site.check_as("c", *IN_SERVICE)[0] == 1


def test_with_no_collector_a_hosts_own_fault_drains_it_unless_only_observing(site):
    assert site.check_as("a", "--drain")[0] == 1
    site.configure(more="[drain]\nobserve_only = true\n")
    status, line = site.check_as("a", "--drain")
    assert status == 0 and line.startswith("keep no_rdma_device") and "observe_only" in line


def test_while_the_collector_stalls_slurms_drains_count_against_the_cap(site, slurm):
    site.configure(more="[drain]\nmax_hosts = 2\n")
    ours, check = "ibmedic: port_down: x", (*IN_SERVICE, "--timeout", "1s")
    with site.daemon("collector") as collector:
        collector.send_signal(signal.SIGSTOP)
        status, line = site.check_as("a", *check, **slurm(ours, "new disk"))
        assert (status, line) == (1, "drain no_rdma_device: [no collector] a has no RDMA device.\n")
        status, line = site.check_as("a", *check, **slurm(ours, ours))
        assert status == 0 and "cap of 2" in line
        variables = slurm()
        (site.folder / "nodes").unlink()
        assert site.check_as("a", *check, **variables)[1].startswith("keep no_rdma_device")


def test_a_second_collector_grants_no_second_cap(site, tmp_path_factory):
    second = Site(tmp_path_factory.mktemp("second"))
    for one in (site, second):
        one.configure(key=site.folder / "key", more="[drain]\nmax_hosts = 1\n")
    site.edit('"]\nkey_file', f'", "127.0.0.1:{second.cluster}"]\nkey_file')
    with second.daemon("collector"):
        with site.daemon("collector"):
            assert site.check_as("a", "--drain")[0] == 1
        assert "cap of 1" in site.check_as("b", "--drain")[1]


def test_a_node_that_never_had_an_adapter_is_fit_at_once(site):
    site.configure(ports=0)
    began = time.monotonic()
    assert site.check_as("a", "--drain", "--wait", "100s") == (0, "fit\n")
    with site.daemon("collector"), site.daemon("agent"):
        assert site.run("check", "--drain", "--wait", "100s").stdout == "fit\n"
        (finding,) = eventually(lambda: site.report()["findings"])
        assert (finding["code"], finding["severity"]) == ("no_rdma_device", "info")
    assert time.monotonic() - began < 100


def remember_a_port(site):
    """Leaves an agent.db by which node01 once had a port."""
    site.configure(ports=0)
    site.edit('exclude = ["*"]', 'exclude = ["[!x]*"]')
    with site.daemon("collector"):
        with closing(Wire(site.cluster, site.folder / "key")) as wire:
            wire.ask(heartbeat("node01", used_ports=["x:1"]))
        eventually(lambda: site.report()["coverage"]["hosts"])
        with site.daemon("agent"):
            eventually(lambda: b"x:1" in b"".join(map(read, site.folder.glob("state/agent.db"))))
            assert site.run("check", "--drain").stdout.startswith("drain no_rdma_device")


def read(file):
    return file.read_bytes()


def test_a_host_misses_its_own_ports_and_never_anothers(site):
    remember_a_port(site)
    assert site.check_as("node01", "--drain")[0] == 1
    assert site.check_as("node02", "--drain") == (0, "fit\n")
    site.edit("node01", "node02")
    with site.daemon("agent"):
        assert site.run("check", "--drain").stdout == "fit\n"
        eventually((site.folder / "state/agent-node02.db").exists)
    site.edit("node02", "node01")
    assert site.check_as("node01", "--drain")[0] == 1


def test_a_drained_host_whose_agent_has_left_is_reported(site):
    with site.daemon("collector"), site.daemon("agent") as agent:
        assert site.run("check", "--drain").returncode == 1
        assert "not resumed" not in str(site.report()["notes"])
        agent.terminate()
        eventually(lambda: "not resumed until they are up again: node01" in str(site.report()))


def test_a_silenced_fault_drains_outside_the_cap_unless_it_allows_jobs(site):
    site.configure(more="[drain]\nmax_hosts = 0\n")
    silence = ("silence", "node01", "--for", "1h", "--reason", "new card")
    with site.daemon("collector"), site.daemon("agent"):
        eventually(lambda: site.report()["bad_hosts"])
        assert "cap of 0" in site.run("check", "--drain").stdout
        assert site.run(*silence).returncode == 0
        done = site.run("check", "--drain")
        assert done.stdout.startswith("drain no_rdma_device: [silenced: new card] node01 has no")
        assert (done.returncode, drained(site)) == (1, 0)

        assert site.run(*silence, "--allow-jobs").returncode == 0
        (listed,) = json.loads(site.run("silence", "--list", "--json").stdout)["silences"]
        assert listed["allow_jobs"]
        assert site.run("check", "--drain").stdout.startswith("keep no_rdma_device")
        assert site.run("report", "--bad-hosts").stdout == "\n"


def test_an_agent_learns_its_name_in_slurm_and_keeps_it_with_no_disk(site):
    site.edit('name = "node01"\n', "")
    system = socket.gethostname().split(".")[0]
    with site.daemon("collector"):
        with site.daemon("agent"):
            eventually(lambda: site.report()["bad_hosts"] == [system])
            assert "gpu7 has no" in site.run("check", "--drain", SLURMD_NODENAME="gpu7").stdout
            eventually(lambda: site.report()["bad_hosts"] == ["gpu7"])
            assert site.run("check").stdout == "CRITICAL: gpu7 has no RDMA device.\n"
        (site.folder / "state/agent.db").unlink()
        with site.daemon("agent"):
            eventually(lambda: site.log("agent").count("is gpu7 in Slurm") == 2)
            assert site.report()["coverage"]["hosts"] == 1
