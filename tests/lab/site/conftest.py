"""These tests share one installed cluster, and need a process of their own."""

import shutil

import pytest

from tests.lab.rig.report import Watch
from tests.lab.rig.system import ROOT, WORK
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
    watch = Watch(installation.report)
    if "slurm" in request.fixturenames:
        # Soft-RoCE shares two cores with Slurm and every guest's check, which delays it.
        watch.excused_warnings = {"high_latency"}
    yield watch
    watch.close()
    watch.verify()


@pytest.fixture(scope="session")
def slurm_daemons(installation):
    slurm = Slurm(installation.hosts)
    try:
        slurm.start()
        yield slurm
    finally:
        slurm.close()


@pytest.fixture
def slurm(slurm_daemons):
    slurm_daemons.wait_until_idle()
    yield slurm_daemons
    slurm_daemons.resume_all()


@pytest.fixture
def drained(slurm):
    """Gives the nodes that have been drained since the test began, however briefly."""
    before = len(slurm.drains())
    return lambda: set(slurm.drains()[before:])
