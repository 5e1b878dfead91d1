"""These tests share one installed cluster, need a process of their own, and run in order.

It has the default settings, so a repaired host stays bad for five minutes. test_rollout.py breaks
and repairs one, test_services.py runs meanwhile, and test_slurm.py sees it return.
"""

import shutil

import pytest

from tests.lab.rig.report import Watch
from tests.lab.rig.system import ROOT, WORK, wait_for
from tests.lab.site.installation import Installation
from tests.lab.site.slurm import Slurm

KEPT_LOGS = ROOT / "build/site-logs"


@pytest.fixture(scope="session")
def installation():
    installation = Installation()
    try:
        installation.start()
        yield installation
    finally:
        installation.save_journals()
        installation.lab.close()
        shutil.rmtree(KEPT_LOGS, ignore_errors=True)
        KEPT_LOGS.mkdir()
        for log in [*WORK.glob("*.log"), *WORK.glob("*.console")]:
            shutil.copy(log, KEPT_LOGS)


@pytest.fixture(scope="session")
def lab(installation):
    return installation.lab


@pytest.fixture
def hosts(installation):
    yield installation.hosts
    installation.lab.repair_all()


@pytest.fixture
def watch(installation, request):
    # Soft-RoCE shares two cores with Slurm and every guest's check, which delays it.
    excused = {"high_latency"} if "slurm" in request.fixturenames else set()

    # A test may end before the probes have seen its repair.
    def settled():
        report = installation.fetch_report()
        faults = report.faults if report else []
        return all(one.get("clearing") or one["code"] in excused for one in faults) and report

    faults = wait_for("the faults of earlier tests to be over", settled, 90).faults
    watch = Watch(installation.report, [fault for fault in faults if fault.get("clearing")])
    watch.excused_warnings = excused
    yield watch
    watch.close()
    watch.verify()


@pytest.fixture(scope="session")
def slurm_daemons(installation):
    slurm = Slurm(installation.nodes)
    try:
        slurm.start()
        yield slurm
    finally:
        slurm.close()


@pytest.fixture
def slurm(slurm_daemons):
    slurm_daemons.wait_until_idle()
    return slurm_daemons


@pytest.fixture(scope="session")
def quick_clearing(installation):
    """From here on a finding ends soon after its repair, and the cap is two hosts."""
    installation.configure_collector('[collector]\nclear_after = "3s"\n[drain]\nmax_hosts = 2\n')


@pytest.fixture
def drained(slurm):
    """Gives the nodes that have been drained since the test began, however briefly."""
    before = len(slurm.drains())
    return lambda: set(slurm.drains()[before:])
