"""`analyze` on cabling: against a plan, and against a host's or a leaf's fellows."""

import csv
import io
import json
import lzma

import pytest

from tests.cli.openapi import checked
from tests.cli.program import ROOT, run
from tests.ibsim.fabrics import rail_tree
from tests.ibsim.outputs import verdicts

DATA = ROOT.parent / "shared/data/cabling"
SHEET = rail_tree(hosts=6, rails=4, spines=3).sheet()
CABLES = 48


@pytest.fixture
def fabric():
    return rail_tree(hosts=6, rails=4, spines=3)


@pytest.fixture
def analyze(fabric, tmp_path):
    def go(plan=None, *options):
        (tmp_path / "fabric.txt").write_text(fabric.text())
        (tmp_path / "plan").write_bytes((plan or "").encode())
        cabling = ["--cabling", tmp_path / "plan"] if plan else []
        return run("analyze", "--topology", tmp_path / "fabric.txt", *cabling, *options)

    return go


def report_of(done):
    assert done.returncode in (0, 1), done.stderr
    return checked("/v1/report", 200, done.stdout)


def counts(report):
    cabling = report["cabling"]
    return [cabling["matched"], *(len(cabling[k]) for k in ("miswired", "missing", "unplanned"))]


def rows():
    return list(csv.DictReader(io.StringIO(SHEET)))


def as_ndt():
    lines = ["#Fields:StartDevice,StartPort,EndDevice,EndPort,Length"]
    for row in rows():
        ends = [f"{row[side + '-Node']},{row[side + '-Port']}" for side in "AZ"]
        lines += [f"{ends[0]},{ends[1]},3m", f"{ends[1]},{ends[0]},3m"]
    return "\n".join([*lines, "leaf0,Port 30,,,"]) + "\n"


def as_topo():
    lines = []
    for row in rows():
        port = row["Z-Port"]
        far = f"{port}/P1" if port.startswith("mlx") else f"P{port}"
        lines += [f"MQM8700 {row['A-Node']}"]
        lines += [f"   P{row['A-Port'].split()[1]} -4x-50G-> HCA {row['Z-Node']} {far}"]
    return "\n".join(lines) + "\n"


PLANS = {
    "a sheet": SHEET,
    "a sheet from a spreadsheet": "\ufeffHall 2;;\r\n;;\r\n"
    + SHEET.upper().replace(",", ";").replace("\n", "\r\n;;;;;;\r\n"),
    "a sheet with tabs": SHEET.replace(",", "\t"),
    "NDT": as_ndt(),
    ".topo": as_topo(),
    "an earlier topology": rail_tree(hosts=6, rails=4, spines=3).text(),
}


@pytest.mark.parametrize("form", PLANS)
def test_each_form_of_plan_finds_what_was_changed(fabric, analyze, form):
    clean = report_of(analyze(PLANS[form], "--json"))
    assert (counts(clean), clean["findings"]) == ([CABLES, 0, 0, 0], [])
    fabric.swap("leaf1", 2, "leaf1", 5)
    fabric.pull("leaf2", 7)
    fabric.cable("leaf0", 20, "spine2", 20)
    report = report_of(analyze(PLANS[form], "--json"))
    assert counts(report) == [CABLES - 3, 2, 1, 1]
    by_code = {finding["code"]: finding for finding in report["findings"]}
    assert len(report["findings"]) == 3
    assert by_code.keys() == {"cable_miswired", "cable_missing", "cable_unplanned"}
    assert by_code["cable_miswired"]["action"].startswith("Swap the cables in leaf1 port")


def test_a_sheets_labels_and_places_show_wherever_its_cable_is_named(fabric, analyze):
    fabric.cable("gpu2 mlx5_0", 1, "leaf0", 2, "2xHDR")
    sheet = SHEET.replace("C002,leaf0,Port 2", "=C002,leaf0,1/2")
    (finding,) = report_of(analyze(sheet, "--json"))["findings"]
    end = finding["subject"]["ends"][1]
    assert (end["port"], end["label"], end["place"]) == (2, "1/2", "rack R7 U7")
    for options in ([], ["--format", "csv"]):
        text = " ".join(analyze(sheet, *options).stdout.split())
        assert "=C002" in text and "rack R7 U7" in text and ",=" not in text


@pytest.mark.parametrize(
    "row, words",
    [
        ("C099,leaf0,,R7,7,spine0,9", "is empty"),
        ("C099,leaf0,uplink,R7,7,spine0,9", "uplink"),
    ],
)
def test_a_row_that_cannot_be_read_is_named_by_its_line(analyze, row, words):
    done = analyze(f"{SHEET}{row}\n")
    assert done.returncode == 2 and f"plan:{CABLES + 2}" in done.stderr and words in done.stderr


def test_another_table_is_refused_with_the_columns_that_it_lacks(analyze):
    done = analyze("StartDevice,StartPort,EndDevice\na,1,b\n")
    assert done.returncode == 2 and "lacks the column EndPort" in done.stderr


def test_another_fabrics_plan_is_one_finding(analyze):
    (finding,) = report_of(analyze(SHEET.replace("leaf", "tor"), "--json"))["findings"]
    assert "may be another fabric's" in finding["summary"]


def test_with_no_plan_each_part_is_held_to_its_fellows(fabric, analyze):
    assert report_of(analyze(None, "--json"))["findings"] == []
    fabric.swap("leaf1", 2, "leaf2", 2)
    fabric.pull("leaf3", 5)
    fabric.pull("leaf0", 7)
    fabric.cable("leaf1", 20, "leaf3", 20)
    assert verdicts(report_of(analyze(None, "--json"))) == [
        "warning cable_between_leaves leaf1:20 leaf3:20",
        "warning rail_missing gpu5:1",
        "warning rail_swapped gpu2:1 leaf2:2",
        "warning uplinks_uneven leaf0",
    ]


@pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")
def test_the_real_plan(tmp_path):
    for name in ("ibnetdiscover_director.txt", "switch_to_switch_topo2.ndt"):
        (tmp_path / name[:3]).write_bytes(lzma.decompress((DATA / f"{name}.xz").read_bytes()))
    plans = ["--cabling", tmp_path / "swi", "--cabling", DATA / "switch_to_host_topo1.ndt"]
    done = run("analyze", "--topology", tmp_path / "ibn", *plans, "--json")
    assert counts(json.loads(done.stdout)) == [5414, 2, 2, 107]
