"""The OCI image, unpacked, with no container engine."""

import json
import shutil

import pytest

from tests.lab.rig.report import Report
from tests.lab.rig.system import ROOT, run, wait_for

UNPACKED = ROOT / "build/packages/unpacked"


@pytest.fixture
def bundle():
    (archive,) = (ROOT / "build/packages").glob("*.oci.tar")
    shutil.rmtree(UNPACKED, ignore_errors=True)
    (UNPACKED / "layout").mkdir(parents=True)
    run("tar", "-xf", archive, cwd=UNPACKED / "layout")
    tag = run("umoci", "list", "--layout", "layout", cwd=UNPACKED).strip()
    run("umoci", "unpack", "--rootless", "--image", f"layout:{tag}", "bundle", cwd=UNPACKED)
    yield UNPACKED / "bundle"
    shutil.rmtree(UNPACKED)


def test_an_agent_runs_from_it_under_the_name_that_it_is_given(cluster, hosts, watch, bundle):
    guest, root = hosts[0], "/run/container"
    (program,) = json.loads((bundle / "config.json").read_text())["process"]["args"]
    mounts = " && ".join(
        f"mount --bind {folder} {root}{folder}"
        for folder in ("/dev", "/proc", "/sys", "/etc/ibmedic")
    )
    guest.run(f"cp -a {bundle}/rootfs {root} && cp /etc/hosts {root}/etc && {mounts}", timeout=120)
    cluster.stop_agent(guest)
    agent = guest.start(f"env IBMEDIC_NAME=worker-1.site chroot {root} {program} agent")

    def check():
        done = guest.run(f"chroot {root} {program} check --json", check=False)
        report = Report(json.loads(done.stdout))
        return report if "ping_pong" in str(report.get("probes")) else None

    try:
        report = wait_for("a check with peers", check, 60, 1)
        assert (report["status"], report.faults) == ("ok", [])
        assert "worker-1.site" in hosts[1].run("ibmedic show worker-1").stdout
    finally:
        status = agent.stop()
    assert status == 0
    guest.run(f"umount {root}/dev {root}/proc {root}/sys {root}/etc/ibmedic && rm -r {root}")
    cluster.start_agent(guest)
    cluster.wait_until_covered()
    watch.healthy()
