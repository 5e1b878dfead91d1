"""What can go wrong around the collector: its process, its name, its clock and its disk."""

import contextlib
import dataclasses
import json
import os
import time
from pathlib import Path

import pytest

from tests.lab.checks import assert_check
from tests.lab.rig.cluster import COLLECTOR_HTTP, GUEST_CONFIG, PROGRAM, http_get
from tests.lab.rig.report import link
from tests.lab.rig.system import HEAD, WORK, each, run, spawn, wait_for

FAKE_CLOCK = {
    "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), "")),
    "FAKETIME_TIMESTAMP_FILE": str(WORK / "clock"),
    "FAKETIME_NO_CACHE": "1",
    "FAKETIME_DONT_FAKE_MONOTONIC": "1",
}
pytestmark = pytest.mark.cluster(hosts=3)


def ask(path):
    return json.loads(http_get("127.0.0.1", COLLECTOR_HTTP, path)[1])


def drain_verdict(guest):
    return guest.run("ibmedic check --drain --timeout 30s").stdout


def name_a_dead_cable(lab, guest, watch):
    watch.allow(link(guest), bad=[guest])
    with lab.break_cable(guest):
        watch.finding("link_down", link(guest))
    watch.healthy()


def test_the_collector_is_away_for_longer_than_agents_keep_their_results(cluster, hosts, watch):
    cluster.stop_collector()
    cluster.stop_agent(hosts[1])
    cluster.start_agent(hosts[1])
    time.sleep(61)
    answer = assert_check(cluster, passes_on=hosts[:1])[hosts[0]]
    assert any("No collector" in note for note in answer.report["notes"])
    assert drain_verdict(hosts[0]).startswith("keep check_incomplete")
    cluster.start_collector()
    cluster.wait_until_covered()
    watch.stays_healthy(5)
    assert drain_verdict(hosts[0]) == "fit\n"


def test_one_of_two_collectors_dies_and_a_third_name_does_not_resolve(lab, cluster, hosts, watch):
    config = WORK / "second.toml"
    config.write_text(
        'key_file = "key"\nstate_dir = ""\n[collector]\nhttp_port = 19480\ncluster_port = 19482\n'
    )
    second = spawn([PROGRAM, "collector", "--config", config], WORK / "second.log")
    collectors = f'["nowhere.invalid", "{HEAD}:19482", "{HEAD}"]'

    def restart(guest, text):
        guest.write("/etc/ibmedic/ibmedic.toml", text)
        cluster.stop_agent(guest)
        cluster.start_agent(guest)

    def second_is_whole():
        with contextlib.suppress(OSError):
            report = json.loads(http_get("127.0.0.1", 19480, "/v1/report")[1])
            return report["coverage"]["ports_probed"] == len(hosts)

    with lab.fault(second.kill):
        each(hosts, lambda guest: restart(guest, f"collectors = {collectors}\n"))
        wait_for("the second collector to cover all", second_is_whole, 60)
    second.wait()
    assert "collector nowhere.invalid" in hosts[0].log.read_text()
    assert cluster.ask(hosts[0], "report").report["coverage"]["reporting"] == len(hosts)
    # Its peers learn where it now is from the collector that is left.
    restart(hosts[1], GUEST_CONFIG)
    cluster.wait_until_covered()
    name_a_dead_cable(lab, hosts[1], watch)
    watch.close()
    cluster.stop()


def test_clocks_jump_an_hour_each_way(lab, cluster, hosts, watch):
    def set_clocks(hours, step):
        (WORK / "clock.new").write_text(f"{3600 * hours:+}\n")
        (WORK / "clock.new").rename(WORK / "clock")
        hosts[0].run(f"date -s '{step} hours'")

    set_clocks(0, 0)
    cluster.stop_collector()
    cluster.setup = dataclasses.replace(cluster.setup, collector_environment=FAKE_CLOCK)
    cluster.start_collector()
    cluster.wait_until_covered()
    for hours, step in [(1, 1), (-1, -2)]:
        set_clocks(hours, step)
        assert abs(ask("/v1/status")["time"] - time.time() - 3600 * hours) < 60
        watch.stays_healthy(5)
    name_a_dead_cable(lab, hosts[0], watch)
    assert_check(cluster, passes_on=hosts[:1])
    set_clocks(0, 1)


def test_the_state_disk_is_full_and_then_read_only(lab, cluster, hosts, watch):
    state = WORK / "state"

    def keeps_history(report):
        return not any("No history is being kept" in note for note in report["notes"])

    def restart_on(*mount):
        cluster.stop_collector()
        run(*mount, state)
        cluster.start_collector()
        cluster.wait_until_covered()

    restart_on("mount", "-t", "tmpfs", "-o", "size=1m", "state")
    with lab.fault(lambda: run("umount", "--lazy", state)):
        with open(state / "filler", "wb", buffering=0) as filler, pytest.raises(OSError):
            for _ in range(1000):
                filler.write(os.urandom(4096))
        name_a_dead_cable(lab, hosts[2], watch)
        assert not keeps_history(watch.report())
        (state / "filler").unlink()
        watch.until("the history to be kept again", keeps_history)
        assert "link_down" in [event["finding"]["code"] for event in ask("/v1/events")["events"]]

        restart_on("mount", "-o", "remount,ro")
        assert watch.until("the note", lambda report: not keeps_history(report))
        watch.stays_healthy(3)
        assert ask("/v1/events")["events"]
    watch.close()
    cluster.stop()
