"""Jobs on findings, and `explain --job`, with scripts in place of Slurm's commands."""

import json
import os
import time

import pytest

from tests.cli.openapi import checked
from tests.cli.program import Site, eventually, get
from tests.ibsim.fabrics import fat_tree

RUNNING = "11 ada node[01-02]\n12 bo node[03,05]\n13 cy node04\n14 di node[01,06]\n"


@pytest.fixture
def site(tmp_path):
    fabric = fat_tree(3, 2, 2)
    fabric.cable("leaf2", 3, "spine1", 2, "1xHDR")
    (tmp_path / "topology.txt").write_text(fabric.text())
    site = Site(tmp_path)
    site.configure(more='topology = "topology.txt"\n')
    return site


def slurm(site, **scripts):
    (site.folder / "bin").mkdir(exist_ok=True)
    for name, body in scripts.items():
        (site.folder / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (site.folder / "bin" / name).chmod(0o755)
    return {"PATH": f"{site.folder / 'bin'}:{os.environ['PATH']}"}


def test_a_finding_and_show_name_only_the_jobs_that_cross_the_part(site):
    with site.daemon("collector", **slurm(site, squeue=f"printf '{RUNNING}'")):
        eventually(lambda: site.report()["findings"][0].get("jobs"))
        (finding,) = checked("/v1/report", *get(site.http, "/v1/report"))["findings"]
        assert finding["jobs"] == [{"id": "12", "user": "bo"}]
        text = site.run("report").stdout
        assert "Jobs: 12 (bo)" in text and "Crossed by" not in text
        for part, jobs in {
            "leaf1": "11 (ada), 14 (di)",
            "spine2": "12 (bo), 14 (di)",
            "node04": "13 (cy)",
            "node04 mlx5_0": "none",
        }.items():
            assert f"Jobs on it: {jobs}\n" in site.run("show", *part.split()).stdout


def test_a_slurm_that_hangs_delays_nothing(site):
    with site.daemon("collector", **slurm(site, squeue="exec sleep 20")) as collector:
        assert "jobs" not in site.report()["findings"][0]
        assert "squeue has not answered yet" in site.run("show", "leaf1").stdout
        collector.terminate()
        assert collector.wait() == 0


def accounts(site, nodes, folder):
    """Those of a version that does not keep a job's output file."""
    now = int(time.time())
    heading = "JobID JobIDRaw JobName User State NodeList Start End WorkDir".split()
    row = ["77", "77", "a|b", "bo", "FAILED", nodes, now - 300, now, folder]
    table = "\n".join("\x1f".join(map(str, line)) for line in (heading, row))
    (site.folder / "table").write_text(table + "\n")
    return slurm(
        site,
        scontrol="echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1",
        sacct=f'case "$*" in *StdOut*) exit 1;; esac; cat {site.folder}/table',
    )


def test_a_job_that_has_ended_is_explained_by_what_its_own_traffic_crossed(site):
    folder = site.folder / "runs [1]"
    folder.mkdir()
    (folder / "slurm-77.out").write_text("epoch 3\n")
    (folder / "slurm-177.out").write_text("another job's\n")
    with site.daemon("collector"):
        for nodes, codes in {"node[03,05]": ["link_degraded"], "node[03-04]": []}.items():
            done = site.run("explain", "--job", 77, "--json", **accounts(site, nodes, folder))
            report = json.loads(done.stdout)
            assert [one["code"] for one in report["findings"] if "since" in one] == codes
            assert [note for note in report["notes"] if "log is" in note] == [
                f"Its log is {folder}/slurm-77.out."
            ]
        done = site.run(
            "explain", "--job", 77, "--format", "ticket", **accounts(site, "node[03,05]", folder)
        )
        assert "leaf2 port 3" in done.stdout and "Job 77 of bo is FAILED" in done.stdout


@pytest.mark.parametrize("job, cause", [("12; id", "no job's number"), ("12", "does not tell")])
def test_a_job_that_cannot_be_found_says_why(site, job, cause):
    done = site.run("explain", "--job", job, **slurm(site, scontrol="exit 1", sacct="exit 1"))
    assert done.returncode == 2 and cause in done.stderr
