"""A cluster with more than one collector."""

import contextlib
import json

import pytest

from tests.lab.rig.cluster import GUEST_CONFIG, PROGRAM, http_get
from tests.lab.rig.report import link
from tests.lab.rig.system import HEAD, WORK, each, spawn, wait_for


@pytest.mark.cluster(hosts=3)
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
    watch.allow(link(hosts[1]), bad=[hosts[1]])
    with lab.break_cable(hosts[1]):
        watch.finding("link_down", link(hosts[1]))
    watch.healthy()
    watch.close()
    cluster.stop()
