"""`ibmedic explain` as an operator runs it."""

import gzip
import json
import random
import subprocess

import pytest

from tests.cli.program import PROGRAM, ROOT

DATA = ROOT.parent / "shared" / "data"
real = pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")

TOPOLOGY = """\
switchguid=0x1(1)
Switch 4 "S-0000000000000001" # "leaf" base port 0 lid 1 lmc 0
[1] "H-0000000000000070"[1](71) # "n7 mlx5_1" lid 57 4xHDR

caguid=0x70
Ca 1 "H-0000000000000070" # "n7 mlx5_1"
[1](71) "S-0000000000000001"[1] # lid 57 lmc 0 "leaf" lid 1 4xHDR
"""
TO_LID_57 = "".join(
    f"[n{host}:9:0:9] log.c:1 Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81)\n"
    f"[n{host}:9:0:9] log.c:1 DCI QP 0x1 wqe[4]: SEND s-e [rqpn 0x2 rlid 57] [inl len 20]\n"
    for host in (1, 2, 3)
).encode()


def run_on_bytes(*arguments, log=b""):
    command = [PROGRAM, "explain", *arguments]
    return subprocess.run(command, input=log, capture_output=True, timeout=120)


def explain(*arguments, log=b""):
    result = run_on_bytes("--json", *arguments, log=log)
    report = json.loads(result.stdout)
    assert result.returncode == (report["status"] == "critical")
    return report


def codes(report):
    return [(finding["severity"], finding["code"]) for finding in report["findings"]]


@real
def test_many_senders_out_of_rnr_retries_convict_only_their_peer():
    report = explain(DATA / "logs" / "rnr-many-to-one.log")
    assert codes(report) == [("critical", "receiver_not_ready")]
    assert report["bad_hosts"] == ["node11"]
    assert report["findings"][0]["summary"].startswith("14 ranks on 13 hosts ")


@real
def test_flushes_follow_a_retry_error_that_names_no_host():
    report = explain(DATA / "logs" / "retry-then-flush.log")
    assert codes(report) == [("critical", "retry_exceeded"), ("info", "no_inline_data")]
    assert report["bad_hosts"] == []
    assert "flushed requests on rank 0 (2 lines" in report["findings"][0]["evidence"][-1]


@real
def test_a_one_sided_hang_is_no_fabric_fault():
    report = explain(DATA / "logs" / "one-sided-hang.log")
    assert codes(report) == [("warning", "transfer_stalls"), ("info", "harmless_warning")]
    assert "after 512 KiB" in report["findings"][0]["summary"]
    assert "plx2_0 on test[1-2]" in report["findings"][1]["summary"]


@real
def test_shared_memory_is_named_whatever_the_text_says_of_links():
    report = explain(DATA / "logs" / "endpoint-shared-memory.log")
    assert codes(report) == [("warning", "shared_memory_failed")]
    assert report["findings"][0]["subject"] == {"kind": "host", "host": "b23"}
    assert "different transports" in report["findings"][0]["evidence"][-1]


def test_a_topology_turns_a_lid_into_a_bad_host(tmp_path):
    (tmp_path / "fabric").write_text(TOPOLOGY)
    (tmp_path / "job.out").write_bytes(TO_LID_57)
    unnamed = explain(tmp_path / "job.out")
    assert unnamed["bad_hosts"] == []
    assert "--topology" in unnamed["findings"][0]["action"]

    named = explain(tmp_path / "job.out", "--topology", tmp_path / "fabric")
    assert named["bad_hosts"] == ["n7"]
    assert named["findings"][0]["evidence"][0].startswith(f"{tmp_path}/job.out:1: [n1:9:0:9]")
    assert "`ibmedic probe n7` on n1" in named["findings"][0]["action"]


@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_standard_input_is_read_and_the_verdict_comes_first(arguments):
    result = run_on_bytes(*arguments, log=TO_LID_57)
    assert result.returncode == 1
    assert result.stdout.startswith(b"CRITICAL: retry_exceeded on LID 57\n")


def test_a_log_cannot_steer_the_terminal():
    result = run_on_bytes(log=b"\x1b]0;title\x07\x9b\xff CUDA out of memory\n")
    assert b"]0;title\\x07\\x9b\\xff CUDA out of memory" in result.stdout
    assert b"\x1b" not in result.stdout


def test_unreadable_input_is_refused_with_the_cause(tmp_path):
    (tmp_path / "job.gz").write_bytes(gzip.compress(TO_LID_57))
    for name, cause in ("absent", b"No such file"), (".", b"zcat"), ("job.gz", b"zcat"):
        result = run_on_bytes(tmp_path / name)
        assert (result.returncode, result.stdout) == (2, b"")
        assert cause in result.stderr


def test_an_empty_or_binary_file_cannot_tell():
    for log in b"", random.Random(1).randbytes(8 << 20):
        report = explain(log=log)
        assert (report["status"], report["findings"]) == ("unknown", [])


def test_an_error_is_found_at_the_end_of_a_100_mb_line():
    report = explain(log=b"x" * 100_000_000 + b" CUDA out of memory")
    assert codes(report) == [("warning", "job_out_of_memory")]
    assert len(report["findings"][0]["evidence"][0]) < 500
