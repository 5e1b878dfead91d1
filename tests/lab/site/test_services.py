"""The .deb and its units, under a real systemd."""

import json

from tests.lab.rig.report import Report, host
from tests.lab.rig.system import wait_for
from tests.lab.site.installation import (
    AGENT,
    COLLECTOR,
    CONFIG,
    CONFIG_FILE,
    unit_property,
)


def as_unit(guest, unit, command):
    """Runs a command with the user, groups and control group of a unit's daemon."""
    processes = f"/sys/fs/cgroup/system.slice/{unit}/cgroup.procs"
    script = (
        f"read pid <{processes}; echo 0 >{processes};"
        " groups=$(echo $(sed -n s/^Groups://p /proc/$pid/status) | tr ' ' ,);"
        f" exec setpriv --reuid=ibmedic --regid=ibmedic --groups=$groups sh -c '{command}'"
    )
    return guest.run(script, check=False)


def test_every_probe_works_inside_the_sandbox(hosts):
    answer = Report(json.loads(hosts[3].run("ibmedic check --json", nobody=True).stdout))
    assert answer["status"] == "ok"
    assert {line["result"] for line in answer["probes"]} <= {"ok", "skipped"}
    assert any("node" in line.get("to", "") for line in answer["probes"])


def test_only_the_collector_may_use_umad_and_only_the_daemons_read_the_key(hosts):
    head = hosts[0]
    opens = ": <>/dev/infiniband/umad0"
    assert as_unit(head, COLLECTOR, opens).status == 0
    assert "Permission denied" in as_unit(head, AGENT, opens).stderr
    assert "not permitted" in as_unit(head, COLLECTOR, ": </dev/infiniband/rdma_cm").stderr
    assert head.run("stat -c '%U %G %a' /etc/ibmedic/key").stdout == "root ibmedic 640\n"


def test_a_killed_and_a_hung_agent_come_back(installation, hosts, watch):
    killed, hung = hosts[2], hosts[3]
    watch.allow(host(killed), host(hung), codes=["agent_silent", "receiver_not_ready"])
    for guest, signal in ((killed, "KILL"), (hung, "STOP")):
        guest.run(f"systemctl kill --kill-whom=main --signal={signal} {AGENT}")
    for guest in (killed, hung):
        restarted = lambda: unit_property(guest, AGENT, "NRestarts") == "1"  # noqa: E731
        wait_for(f"the agent of {guest} to be restarted", restarted, 90, 3)
    installation.wait_until_covered()
    assert "Watchdog timeout" in hung.run(f"journalctl --unit={AGENT} --output=cat").stdout
    # By now each other daemon has run for longer than its watchdog allows it to be silent.
    assert unit_property(hosts[0], COLLECTOR, "NRestarts") == "0"
    assert unit_property(hosts[0], AGENT, "NRestarts") == "0"


def test_reload_takes_a_good_configuration_and_survives_a_bad_one(installation, hosts, watch):
    guest = installation.bare
    pid = unit_property(guest, AGENT, "MainPID")

    def reload_with(addition):
        guest.write(CONFIG_FILE, CONFIG + addition)
        guest.run(f"systemctl reload {AGENT}")

    reload_with("[agent]\nhttp_prot = 1\n")
    errors = f"journalctl --unit={AGENT} --priority=err --output=cat"
    wait_for("the complaint", lambda: "http_prot" in guest.run(errors).stdout, 30, 1)
    reload_with("[agent]\nhttp_port = 19999\n")
    wait_for("the new port", lambda: guest.run("ss -Hltn sport = 19999").stdout, 30, 1)
    guest.write(CONFIG_FILE, CONFIG)
    installation.wait_until_covered()
    assert unit_property(guest, AGENT, "MainPID") == pid
    assert unit_property(guest, AGENT, "ActiveState") == "active"


def test_the_agent_lets_go_of_its_adapter_for_a_restart_of_the_driver(installation, hosts, watch):
    guest = hosts[3]
    unit = "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n"
    # As the real one, it refuses while a program has a device open.
    unit += "ExecStop=/bin/sh -c '! ls -l /proc/*/fd | grep uverbs && touch /run/unloaded'\n"
    guest.write("/run/systemd/system/openibd.service", unit)
    guest.run("systemctl daemon-reload && systemctl start openibd && systemctl restart openibd")
    guest.run("test -e /run/unloaded")
    installation.wait_until_covered()
