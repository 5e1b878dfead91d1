"""The collector on a disk that fails. This needs the private mounts of these tests."""

import json
import os

import pytest

from tests.cli.program import Site, eventually, get
from tests.ibsim.fabrics import fat_tree
from tests.lab.rig.system import run


def test_the_state_disk_is_full_and_then_read_only(tmp_path):
    site, state = Site(tmp_path), tmp_path / "state"
    site.configure(more='topology = "topology.txt"\n')

    def set_rate(rate):
        fabric = fat_tree(2, 2, 2)
        fabric.cable("leaf1", 3, "spine1", 1, rate)
        (tmp_path / "topology.txt").write_text(fabric.text())

    def keeps_history():
        return not any("No history is being kept" in note for note in site.report()["notes"])

    def codes():
        events = json.loads(get(site.http, "/v1/events")[1])["events"]
        return [event["finding"]["code"] for event in events if event["changes"]]

    set_rate("4xHDR")
    state.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=1m", "state", state)
    with site.daemon("collector"):
        with open(state / "filler", "wb", buffering=0) as filler, pytest.raises(OSError):
            for _ in range(1000):
                filler.write(os.urandom(4096))
        set_rate("1xHDR")
        eventually(lambda: site.report()["findings"])
        set_rate("4xHDR")
        eventually(lambda: not site.report()["findings"])
        assert not keeps_history()
        assert site.run("pause", "1m").returncode == 2
        (state / "filler").unlink()
        eventually(keeps_history)
        assert codes() == ["link_degraded"]

    run("mount", "-o", "remount,ro", state)
    with site.daemon("collector"):
        eventually(lambda: not keeps_history())
        assert (site.report()["findings"], codes()) == ([], ["link_degraded"])
    run("umount", state)
