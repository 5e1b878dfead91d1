"""Bit errors and modules from files: `analyze --physical`, `explain` and the collector."""

import csv
import io
import json
import lzma
import os
import time

import pytest

from tests.cli.openapi import checked
from tests.cli.program import ROOT, eventually, get, run

DATA = ROOT.parent / "shared/data/physical"
SEEDS = ROOT / "tests/fuzz/diagnosis"
IBDIAGNET = (SEEDS / "ibdiagnet/ibdiagnet2.db_csv").read_text()
TELEMETRY = (SEEDS / "port_table/telemetry.csv").read_text()
MLXLINK = (SEEDS / "mlxlink/port.txt").read_text()
KEY = "5ec2e7c0de5ec2e7"
TABLE = """\
NodeGUID,PortNumber,Node Name,Attached To,Raw BER,Effective BER,Symbol BER,SN
0x0002c90400000100,1,node01 mlx5_0,leaf1,2.5E-09,1.5E-254,1.5E-254,AC0001
0x0002c90300000300,1,leaf1,node01 mlx5_0,3.5E-05,2.0E-15,1.5E-254,AC0001
0x0002c90300000300,9,leaf1,spine1,4.0E-04,5.0E-09,1.5E-254,=AC0009
"""
real = pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")


@pytest.fixture
def file(tmp_path):
    def write(text, name="input"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def report_of(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode in (0, 1), done.stderr
    return checked("/v1/report", 200, done.stdout)


def verdicts(report):
    return [
        (one["severity"], one["code"], *(end["name"] for end in one["subject"].get("ends", [])))
        for one in report["findings"]
    ]


def reordered(text):
    return "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Bit errors, week 12\n\n" + text + ",,,,,,,\n",
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace("Raw BER", "total_raw_ber").replace("PortNumber", "PORT NUMBER"),
        lambda text: "".join('"' + row.replace(",", '","') + '"\n' for row in text.splitlines()),
        reordered,
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_gives_the_same(file, saved):
    clean = report_of("analyze", "--physical", file(TABLE))
    assert verdicts(clean) == [
        ("warning", "bit_errors", "leaf1", "spine1"),
        ("warning", "bit_errors", "node01", "leaf1"),
    ]
    assert report_of("analyze", "--physical", file(saved(TABLE))) == clean


def test_a_code_of_fec_may_have_a_point(file):
    clean = report_of("analyze", "--physical", file(TELEMETRY))
    assert report_of("analyze", "--physical", file(TELEMETRY.replace(",14,", ",14.0,"))) == clean


@pytest.mark.parametrize(
    "text, cause",
    [
        ("host,errors\nn1,3\n", "lacks the columns NodeGUID (or Node Name) and PortNumber and Raw"),
        (TABLE.replace("PortNumber", "Slot"), "lacks the column PortNumber"),
        (TABLE.replace("3.5E-05", "high"), "input:3: "),
        (TABLE.replace("3.5E-05", "35"), "is no bit error rate"),
        (TABLE.splitlines()[0], "has no row"),
        (TELEMETRY.replace("4000", '"4,000"'), "no separator of thousands"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused_with_the_cause(file, text, cause):
    done = run("analyze", "--physical", file(text))
    assert done.returncode == 2 and cause in " ".join(done.stderr.split())


def test_the_csv_has_serials_and_rates_as_text(file):
    text = run("analyze", "--physical", file(TABLE), "--format", "csv").stdout
    rows = [(row["a_serial"], row["raw_ber"]) for row in csv.DictReader(io.StringIO(text))]
    assert rows == [("'=AC0009", "0.0004"), ("AC0001", "3.5e-05")]


def test_two_readings_of_telemetry_are_judged_by_their_growth(file):
    header = "Node_GUID,Port_Number,Symbol_Errors,Time_since_last_clear_[Min]\n"
    first = file(header + "0x1,1,900000,1000\n0x1,2,0,100000\n", "first")
    later = file(header + "0x1,1,900000,1005\n0x1,2,500,100005\n", "later")
    for files, port in (([later], 1), ([first, later], 2), ([later, first], 2)):
        report = report_of("analyze", *(word for one in files for word in ("--physical", one)))
        assert [one["subject"]["ends"][0]["port"] for one in report["findings"]] == [port]


def test_ibdiagnets_file_is_a_topology_with_cables_and_counters(file):
    before = file(IBDIAGNET, "before.db_csv")
    os.utime(before, (time.time() - 600,) * 2)
    after = file(IBDIAGNET.replace(",1,7,0,0", ",1,97,0,0"), "after.db_csv")
    report = report_of("analyze", "--topology", after, "--since", before)
    assert verdicts(report) == [
        ("warning", "link_errors", "node01", "leaf1"),
        ("warning", "bit_errors", "node02", "leaf1"),
    ]
    assert [end["serial"] for end in report["findings"][1]["subject"]["ends"]] == ["AC0002"] * 2


@pytest.mark.parametrize(
    "text",
    [
        IBDIAGNET,
        IBDIAGNET[: IBDIAGNET.index(KEY) + len(KEY) + 3],
        IBDIAGNET.replace("MKey,LID", "LID,MKey"),
        IBDIAGNET.replace(",0x0002c90400000100,1,0x5ec", ",1,0x5ec"),
        IBDIAGNET.replace("START_NODES\n", "").replace("START_PORTS\n", ""),
        IBDIAGNET[IBDIAGNET.index("NodeGuid,PortGuid,PortNum,MKey") :],
    ],
    ids=["whole", "cut", "columns swapped", "a cell lost", "no sections", "the tail"],
)
def test_no_key_reaches_any_output_however_the_file_is_damaged(file, tmp_path, text):
    given, page = file(text), file("", "page.html")
    for command in (
        ["analyze", "--topology", given, "--json", "--html", page],
        ["analyze", "--physical", given],
        ["analyze", "--topology", file(IBDIAGNET, "whole"), "--routes", given],
        ["analyze", "--topology", file(IBDIAGNET, "whole"), "--results", given],
        ["analyze", "--topology", file(IBDIAGNET, "whole"), "--node-name-map", given],
        ["plan", "--topology", given, "--json"],
        ["explain", given],
    ):
        done = run(*command)
        shown = (done.stdout + done.stderr + page.read_text()).lower()
        assert shown and KEY[:8] not in shown and str(int(KEY, 16)) not in shown


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("", "", []),
        (": 1.5,1.4", ": 1.5,-9.1", ["warning optics_failing"]),
        ("100000,200000", "100000,9000000000000", ["warning bit_errors"]),
        ("Errors                      : 0", "Errors : 70000", ["critical bit_errors"]),
        (": Active", ": ACTIVE", []),
        (": Active", ": Polling", ["critical link_down"]),
        (": Active", ": Disable", ["info link_disabled"]),
        ("Opcode                      : 0", "Opcode : 15", ["warning link_errors"]),
    ],
)
def test_explain_judges_the_output_of_mlxlink(file, old, new, expected):
    assert old in MLXLINK
    text = MLXLINK.replace(old, new)
    coloured = "$ mlxlink -d mlx5_0 -m -c\n" + text.replace(": ", ": \033[32m").replace(
        "\n", "\r\n"
    )
    for saved in (text, coloured):
        report = report_of("explain", file(saved))
        assert [" ".join(verdict[:2]) for verdict in verdicts(report)] == expected
        assert report["status"] != "unknown"


def test_explain_names_the_host_that_pdsh_gives(file):
    lines = zip(MLXLINK.splitlines(), MLXLINK.replace(": 51 [", ": 74 [").splitlines())
    report = report_of("explain", file("".join(f"n1: {a}\nn2: {b}\n" for a, b in lines)))
    assert verdicts(report) == [("warning", "optics_failing", "n2")]


def test_explain_takes_two_readings_of_one_module_for_a_window(file):
    later = MLXLINK.replace("1000.0", "1001.0").replace(",400000", ",900400000")
    assert verdicts(report_of("explain", file(later))) == []
    (finding,) = report_of("explain", file(MLXLINK, "a"), file(later, "b"))["findings"]
    assert "3.5e-5 over 1 min" in finding["summary"].replace("60 s", "1 min")
    assert "Nearly all raw errors are on lane 3." in finding["evidence"]


def test_a_failed_mlxlink_is_not_called_healthy(file):
    text = (SEEDS / "mlxlink/port.json").read_text()
    for damaged in (text.replace('"code": 0', '"code": 1'), text[:300]):
        done = run("explain", file(damaged))
        assert done.returncode == 2 and "mlxlink" in done.stderr


def test_the_collector_follows_files_and_says_when_they_are_stale(site, file):
    def rewrite(path, text, age):
        file(text, "next")
        os.utime(path.with_name("next"), (time.time() - age,) * 2)
        path.with_name("next").rename(path)

    def wait_for(*expected):
        eventually(lambda: verdicts(site.report()) == list(expected))
        return site.report()

    topology = file(IBDIAGNET.replace(",2,4,4,2,13,", ",2,4,9,2,15,"), "ibdiagnet2.db_csv")
    table = file(TABLE.replace("E-0", "E-2"), "rates.csv")
    more = f'clear_after = "0s"\ntopology = "{topology.name}"\nphysical = ["{table.name}"]\n'
    site.configure(more=more, ports=0)
    with site.daemon("collector"):
        assert not any("stale" in note for note in wait_for()["notes"])
        rewrite(topology, IBDIAGNET, 0)
        host = ("warning", "bit_errors", "node02", "leaf1")
        assert not wait_for(host)["findings"][0].get("unchecked")
        rewrite(table, TABLE, 7200)
        report = wait_for(("warning", "bit_errors", "leaf1", "spine1"), host)
        assert any("rates.csv says is stale" in note for note in report["notes"])
        assert report["findings"][0]["unchecked"]

        rewrite(topology, IBDIAGNET[: IBDIAGNET.index(KEY) + 20], 0)
        eventually(lambda: any("was refused" in note for note in site.report()["notes"]))
        links = checked("/v1/links", *get(site.http, "/v1/links"))["links"]
        assert [link["ends"][0]["serial"] for link in links] == ["AC0001", "AC0002", "=AC0009"]
        paths = ["/v1/report", "/v1/links", "/v1/topology", "/v1/events", "/metrics"]
        shown = "".join(get(site.http, path)[1] for path in paths) + site.log("collector")
        assert KEY[:8] not in shown.lower()


@pytest.mark.parametrize(
    "block, cause",
    [
        ('devices = ["mlx5_0"]', "needs a name"),
        ('name = "a"', "needs devices"),
        ('name = "a"\ndevices = ["x"]\n[[fabric]]\nname = "a"\ndevices = ["y"]', "has the name"),
        ('name = "a"\ndevices = ["x"]\nroutes = "r"', "routes needs topology"),
    ],
)
def test_a_fabric_block_that_makes_no_sense_is_refused(file, block, cause):
    done = run("report", "--config", file(f"[[fabric]]\n{block}\n"))
    assert done.returncode == 2 and cause in " ".join(done.stderr.split())


@real
def test_the_real_table_gives_its_27_ports_the_worst_first(file):
    text = lzma.decompress((DATA / "ber-30458-ports.csv.xz").read_bytes()).decode()
    report = report_of("analyze", "--physical", file(text))
    findings = report["findings"]
    assert {verdict[:2] for verdict in verdicts(report)} == {("warning", "bit_errors")}
    lines = [line for one in findings for line in (one["summary"], *one["evidence"])]
    assert len({line.split(" receives")[0] for line in lines if " receives" in line}) == 27
    assert len(findings) == 26 and lines[0].startswith("core251 port 11 ")
    excess = [one["times_limit"] for one in findings]
    assert excess == sorted(excess, reverse=True)


@real
@pytest.mark.parametrize(
    "name, note",
    [
        ("mlxlink-400g-first.json", "raw 5e-10, effective 0"),
        ("mlxlink-400g-later.json", "raw 5.3e-10"),
        ("mlxlink-module.txt", "bit errors of 1 port are unknown"),
    ],
)
def test_real_output_of_mlxlink_is_healthy(name, note):
    report = json.loads(run("explain", DATA / name, "--json").stdout)
    assert report["status"] == "ok" and note in " ".join(report["notes"])
