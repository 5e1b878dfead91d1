"""`ibmedic explain` on the logs of several jobs, and on the reported cases."""

import json
import random
import re

import pytest

from tests.cli.program import run
from tests.cli.test_explain import DATA, codes, explain, real


def start(hosts, day=None):
    stamp = f"[2026-03-{day:02} 08:00:00] " if day else ""
    return "".join(
        f"{stamp}g{host}:7:7 [0] NCCL INFO Bootstrap: Using eth0:192.0.2.{host}<0>\n"
        for host in hosts
    )


def retries(senders, peer):
    return "".join(
        f"g{host}:7:8 [0] a.cc:1 NCCL WARN NET/IB: Got completion from peer 192.0.2.{peer}<1> with "
        "status=12 opcode=0 len=0 vendor err 129 (Send) hca mlx5_0\n"
        for host in senders
    )


HOSTS = [1, 2, 3, 4]
CRASH = "g4:7:8 [0] a.h:1 NCCL WARN Cuda failure 'out of memory'\n"
BAD = retries([1, 2, 3], 4)
TIME_OUT = "[rank0]: Watchdog caught collective operation timeout: WorkNCCL\n"


def explain_files(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return explain(*(str(folder / name) for name in files))


@pytest.mark.parametrize(
    "files",
    [
        {"a.log": start(HOSTS, 1) + CRASH + start(HOSTS, 2) + BAD},
        {"a.log": start(HOSTS) + CRASH + "srun: error: g4: task 3: Exited\n" + start(HOSTS) + BAD},
        {"a.log": start(HOSTS) + CRASH, "b.log": start(HOSTS) + BAD},
        {"slurm-8.out": CRASH, "slurm-9.out": start(HOSTS), "slurm-9.err": BAD},
    ],
)
def test_one_jobs_crash_does_not_hide_anothers_bad_host(tmp_path, files):
    report = explain_files(tmp_path, files)
    assert codes(report) == [("critical", "retry_exceeded"), ("warning", "job_out_of_memory")]
    assert (report["bad_hosts"], report["scope"]) == (["g4"], "2 jobs, 2 with an error")


@pytest.mark.parametrize("day", [None, 1])
def test_the_ranks_of_one_job_stay_together(tmp_path, day):
    files = {f"rank-{n}.out": start([n], day) + retries([n], 4) * (n != 4) for n in HOSTS}
    assert explain_files(tmp_path, files)["bad_hosts"] == ["g4"]
    assert explain(str(tmp_path))["bad_hosts"] == ["g4"]
    assert explain(log="".join(files.values()).encode())["bad_hosts"] == ["g4"]


def test_a_host_that_has_since_run_a_job_is_not_bad():
    report = explain(log=(start(HOSTS, 1) + BAD + start(HOSTS, 2)).encode())
    assert (report["bad_hosts"], codes(report)) == ([], [("warning", "retry_exceeded")])


def write_month(folder, culprit, error):
    """Any job may fail, and g1 is in every one."""
    rng = random.Random(5)
    for number in range(300):
        hosts = [1, *rng.sample(range(2, 40), 5)]
        victim, other = rng.sample(hosts, 2)
        log = start(hosts)
        if culprit in hosts and rng.random() < 0.7:
            log += error(victim if victim != culprit else other, culprit)
        elif rng.random() < 0.1:
            log += rng.choice([error(other, victim), CRASH])
        (folder / f"slurm-{1000 + number}.out").write_text(log)
    (folder / "old.gz").write_bytes(b"\x1f\x8b\x08")


@pytest.mark.parametrize("error", [lambda a, b: retries([a], b), lambda a, b: TIME_OUT])
@pytest.mark.parametrize("culprit", [17, None])
def test_a_months_logs_give_the_host_that_keeps_failing(tmp_path, culprit, error):
    write_month(tmp_path, culprit, error)
    report = explain(str(tmp_path))
    offenders = [f["subject"]["host"] for f in report["findings"] if f["code"] == "repeat_offender"]
    assert offenders == ([f"g{culprit}"] if culprit else [])
    assert set(report["bad_hosts"]) <= set(offenders)
    assert report["scope"].startswith("300 jobs") and "old.gz" in report["notes"][-1]


@real
def test_the_reported_cases():
    for case in json.loads((DATA / "cases" / "expected.json").read_text()):
        command = ["explain"] if case["command"] == "explain" else ["analyze", "--topology"]
        report = json.loads(run(*command, str(DATA / "cases" / case["file"]), "--json").stdout)
        said = str([{**finding, "evidence": []} for finding in report["findings"]])
        assert report["status"] in case["status"], case["file"]
        assert report["bad_hosts"] == case["bad_hosts"], case["file"]
        assert all(re.search(one, said, re.IGNORECASE) for one in case["mentions"]), case["file"]
