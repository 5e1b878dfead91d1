"""A collector with hosts that a load generator plays."""

import json
import time
from contextlib import closing

from tests.cli.clock import fake_clock
from tests.cli.crowd import Crowd, faults_of, names
from tests.cli.program import eventually, get


def test_faults_among_1280_ports_are_named_and_chance_losses_are_not(tmp_path):
    """With so many, it plans on another thread, and judges only some pairs."""

    def named_alone():
        report = crowd.report()
        for fault in faults_of(report):
            assert subject in [fault["subject"], *fault["alternatives"]], fault
        return names(report, subject)

    with closing(Crowd(tmp_path, hosts=160, chance_loss=1e-4)) as crowd, crowd.daemon("collector"):
        eventually(lambda: crowd.report()["coverage"]["pairs"])
        eventually(lambda: crowd.is_whole(crowd.report()))
        assert crowd.report()["status"] == "ok"
        subject = crowd.inject("uplink", 1)
        eventually(named_alone)
        assert crowd.report()["bad_hosts"] == []


def test_the_clock_jumps_an_hour_each_way(tmp_path):
    def set_clock(hours):
        (tmp_path / "clock.new").write_text(f"{3600 * hours:+}\n")
        (tmp_path / "clock.new").rename(tmp_path / "clock")

    set_clock(0)
    with closing(Crowd(tmp_path, hosts=32, chance_loss=0)) as crowd:
        with crowd.daemon("collector", **fake_clock(tmp_path / "clock")):
            eventually(lambda: crowd.is_whole(crowd.report()))
            for hours in (1, -1):
                set_clock(hours)
                now = json.loads(get(crowd.http, "/v1/status")[1])["time"]
                assert abs(now - time.time() - 3600 * hours) < 60
                for _ in range(25):
                    assert crowd.report()["status"] == "ok"
                    time.sleep(0.2)
            subject = crowd.inject("uplink", 1)
            eventually(lambda: names(crowd.report(), subject))
            crowd.repair()
            eventually(lambda: crowd.report()["status"] == "ok")
