"""Bit errors, modules and reasons for downs, as devices behind a responder give them."""

import csv
import io
import json
import lzma
import random
import subprocess
from contextlib import closing

import pytest

from tests.cli.browser import Browser
from tests.cli.openapi import checked
from tests.cli.program import get
from tests.ibsim.collector import HTTP_PORT, Collector
from tests.ibsim.fabrics import REAL_TOPOLOGIES, Fabric
from tests.ibsim.outputs import PROGRAM, verdicts
from tests.ibsim.responder import GENERAL_INFO, REGISTER, Port, Responder
from tests.ibsim.simulator import wait_for

REAL_TABLE = REAL_TOPOLOGIES.parent / "physical/ber-30458-ports.csv.xz"
TRUNK = "leaf2:3 spine1:2"


@pytest.fixture
def responder(sim):
    sim.start_opensm()
    responder = Responder(sim)
    responder.advance(30 * 86400)
    yield responder
    for request in responder.requests():
        assert request.mad[3] == 0x01, "only Get"
        assert request.mad[40] & 0x80 == 0, "never the bit that clears"
        assert request.others_in_flight == 0


def analyze(sim, name, *options):
    sim.run([PROGRAM, "snapshot", name])
    return json.loads(sim.run([PROGRAM, "analyze", name, "--json", *options], check=False).stdout)


def ends(collector):
    links = checked("/v1/links", 200, collector.get("/v1/links"))["links"]
    return {(end["name"], end["port"]): end for link in links for end in link["ends"]}


def advance(responder, collector, seconds):
    """Returns when the collector has read the new counts."""
    wait_for(lambda: "bit_error_rates" in ends(collector)["leaf2", 3], "a reading")
    responder.advance(seconds)
    wait_for(lambda: ends(collector)["leaf2", 3].get("seconds") == seconds, "the next reading")


def test_a_new_fault_shows_in_the_growth_though_not_in_the_average(sim, responder):
    assert verdicts(analyze(sim, "before")) == []
    responder["spine1"].ports[2].rates = (3e-5, 0, 0)
    responder.advance(300)
    assert verdicts(analyze(sim, "average")) == []
    report = analyze(sim, "after", "--since", "before")
    assert verdicts(report) == [f"warning bit_errors {TRUNK}"]
    (finding,) = report["findings"]
    assert finding["summary"] == (
        "spine1 port 2 receives with a raw bit error rate of 3e-5 over 5 min; the limit is 1e-5."
    )
    assert "The rate has risen 30000 times, from 1e-9." in finding["evidence"]
    serials = [responder["leaf2"].ports[3].serial, responder["spine1"].ports[2].serial]
    assert [end["serial"] for end in finding["subject"]["ends"]] == serials
    text = sim.run([PROGRAM, "analyze", "after", "--since", "before", "--format", "csv"]).stdout
    (row,) = csv.DictReader(io.StringIO(text))
    assert [row["a_serial"], row["b_serial"], row["raw_ber"]] == [*serials, "3e-05"]


def test_a_counter_that_was_cleared_gives_no_rate(sim, responder):
    responder["spine1"].ports[2].errors = (0, 0, 2)
    responder.advance(1)
    analyze(sim, "before")
    responder["spine1"].ports[2] = Port(responder["spine1"].ports[2].serial)
    responder.advance(300)
    assert verdicts(analyze(sim, "after", "--since", "before")) == []


@pytest.mark.parametrize("microwatts", [True, False])
def test_optics_name_the_end_the_lane_and_the_cause(sim, responder, microwatts):
    for device in responder.devices.values():
        device.has_microwatts = microwatts
    responder["leaf2"].ports[3].receive_dbm = (1, 1, -9, 1)
    responder["leaf1"].ports[4].transmit_dbm = (-3, 2, 2, 2)
    responder["spine2"].ports[1].receive_dbm = (-4, 1, 1, 1)
    responder["node06"].ports[1].celsius = 73
    responder["node01"].ports[1].copper = responder["leaf1"].ports[1].copper = True
    responder.advance(1)
    summaries = sorted(finding["summary"] for finding in analyze(sim, "one")["findings"])
    assert [summary.split(" is ")[0] for summary in summaries] == [
        "The receive power of lane 2 of leaf2 port 3",
        "The temperature of node06 mlx5_0 port 1",
        "The transmit power of lane 0 of leaf1 port 4",
    ]
    causes = [summary.split("cause is ")[1][:9] for summary in summaries]
    assert causes == ["the fibre", "heat.", "that modu"]


def test_devices_that_cannot_answer_are_no_fault_and_are_not_asked_again(sim, responder):
    responder["leaf1"].silent = True
    responder["leaf2"].has_registers = False
    for name, status in {"node01": 0x04, "node02": 0x0C, "node03": 0x14, "node04": 0x1C}.items():
        responder[name].status = status
    responder["node05"].status = 0x01  # busy
    responder.advance(1)
    collector = Collector(sim)
    collector.hold(3)
    assert "Bit errors were not read on 13 of 24 ports." in collector.report()["notes"]
    for name in ("leaf1", "leaf2"):
        asked = [one.mad[17] for one in responder.requests() if one.lid == responder[name].lid]
        assert asked == [GENERAL_INFO]
    assert any(one.mad[17] == REGISTER for one in responder.requests())


def test_a_device_with_a_key_is_read_and_the_key_is_in_no_output(sim, tree, responder):
    responder["leaf2"].key = 0x5EC2E7C0DE5EC2E7
    responder.advance(1)
    keys = sim.folder / "guid2vskey"
    keys.write_text(f"0x{tree['leaf2'].guid:016x} 0x5ec2e7c0de5ec2e7\n\n")
    keys.chmod(0o600)
    (sim.folder / "keyed.toml").write_text('[sweep]\nvs_key_file = "guid2vskey"\n')
    for name, options, ports in (("open", [], 20), ("keyed", ["--config", "keyed.toml"], 24)):
        census = json.loads(sim.run([PROGRAM, "snapshot", name, "--json", *options]).stdout)
        assert census["ports_with_bit_errors"] == ports
    saved = "".join(file.read_text() for file in (sim.folder / "keyed").iterdir())
    assert "5ec2e7" not in saved.lower() and str(responder["leaf2"].key) not in saved


def test_only_symbol_errors_that_go_on_make_a_bad_host(sim, responder):
    collector = Collector(sim)
    cable = "node04:1 leaf2:2"
    port = responder["leaf2"].ports[2]
    port.rates = (1e-3, 1e-8, 0)
    advance(responder, collector, 300)
    assert collector.expect(f"warning bit_errors {cable}")["bad_hosts"] == []

    end = ends(collector)["leaf2", 2]
    assert (end["serial"], end["firmware"]) == (port.serial, "31.2012.1024")
    assert end["fec"] == "RS(272,258) and PLR"
    assert end["bit_error_rates"]["raw"] == pytest.approx(1e-3)
    metrics = collector.get("/metrics")
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    series = [line for line in metrics.splitlines() if line.startswith("ibmedic_link_bit_error_")]
    assert sum(port.serial in line for line in series) == sum("kind=" in s for s in series) == 3
    assert 'ibmedic_link_bit_error_limit_ratio_bucket{le="1"} 11' in series

    port.rates = (1e-3, 1e-8, 1e-11)
    advance(responder, collector, 301)
    collector.hold(1, f"warning bit_errors {cable}")
    advance(responder, collector, 302)
    assert collector.expect(f"critical bit_errors {cable}")["bad_hosts"] == ["node04"]


def test_a_link_that_went_down_says_why_and_a_command_is_no_bad_cable(sim, tree, responder):
    collector = Collector(sim)
    responder["leaf2"].ports[3].last_down = "Hi_SER_or_Hi_BER"
    responder["spine2"].ports[3].last_down = "Down_by_management_command"
    responder.advance(1)
    sim.unlink(tree["leaf2"].id, 3)
    sim.unlink(tree["spine2"].id, 3)
    report = collector.expect(f"critical link_down {TRUNK}", "info link_disabled leaf3:4 spine2:3")
    evidence = report["findings"][0]["evidence"]
    assert "leaf2 port 3 gives its reason for the last down: too many bit errors." in evidence
    assert any(responder["leaf2"].ports[3].serial in line for line in evidence)
    assert len(report["bad_links"]) == 1


def test_a_record_follows_its_cable_across_a_restart(sim, tree, responder):
    collector = Collector(sim, 'clear_after = "1h"')
    near, far = responder["leaf2"].ports, responder["spine1"].ports
    bad = (near[3], far[2])
    far[2].rates = (1e-4, 0, 0)
    advance(responder, collector, 300)
    collector.expect(f"warning bit_errors {TRUNK}")

    sim.unlink(tree["leaf2"].id, 3)
    collector.expect(f"critical link_down {TRUNK}")
    near[3], far[2] = Port("NEW1"), Port("NEW2")
    responder.advance(1)
    sim.relink(tree["leaf2"].id, 3)
    (change,) = collector.expect(f"info cable_replaced {TRUNK}")["findings"]
    assert change["summary"].startswith(f"The cable is now NEW1 and NEW2; it was {bad[0].serial}")

    collector.stop()
    responder["leaf3"].ports[4], responder["spine2"].ports[3] = bad
    responder.advance(1)
    collector.start()
    report = collector.expect("info cable_moved leaf3:4 spine2:3", f"info cable_replaced {TRUNK}")
    move = report["findings"][0]
    assert move["summary"].endswith("it was the link leaf2 port 3 - spine1 port 2.")
    assert "It keeps its record, which has 1 flap and many bit errors." in move["evidence"]
    events = json.loads(collector.command("history", bad[1].serial, "--json").stdout)["events"]
    assert {"bit_errors", "link_down"} & {event["finding"]["code"] for event in events}
    assert "cable_moved" in {event["finding"]["code"] for event in events}


@pytest.mark.skipif(not REAL_TABLE.exists(), reason="../shared/data is absent")
def test_a_real_fabrics_rates_give_its_27_ports(simulate):
    """The table has no port of the far end, so its rows are dealt to a fabric that is as large."""
    side = 124
    fabric = Fabric()
    fabric.add("node01", False)
    for name in (f"{tier}{n}" for tier in ("leaf", "spine") for n in range(1, side + 1)):
        fabric.add(name, True)
    fabric.cable("node01", 1, "leaf1", side + 1)
    ports = []
    for leaf, spine in ((a, b) for a in range(1, side + 1) for b in range(1, side + 1)):
        fabric.cable(f"leaf{leaf}", spine, f"spine{spine}", leaf)
        ports += [(f"leaf{leaf}", spine), (f"spine{spine}", leaf)]
    random.Random(1).shuffle(ports)
    sim = simulate(fabric.text())
    sim.start_opensm()
    responder = Responder(sim, logs=False)
    past = []
    with lzma.open(REAL_TABLE, "rt", encoding="utf-8-sig") as table:
        for row, (name, number) in zip(csv.DictReader(table), ports):
            rates = tuple(float(row[f"{kind} BER"]) for kind in ("Raw", "Effective", "Symbol"))
            responder[name].ports[number].rates = rates
            if excess := [r / m for r, m in zip(rates, (1e-5, 1e-11, 1e-14)) if r > m]:
                past.append((max(excess), f"{name} port {number}"))
    responder.advance(86400)
    report = analyze(sim, "real")
    assert {(one["severity"], one["code"]) for one in report["findings"]} == {
        ("warning", "bit_errors")
    }
    named = [one["summary"].split(" receives")[0] for one in report["findings"]]
    assert sorted(named) == sorted(name for _, name in past) and len(past) == 27
    assert named[0] == max(past)[1]


def test_the_page_shows_a_cables_module_and_its_bit_errors_over_time(sim, responder):
    collector = Collector(sim)
    port = responder["leaf2"].ports[2]
    port.rates = (1e-3, 0, 0)
    advance(responder, collector, 300)
    with closing(Browser()) as browser:
        browser.open(f"http://127.0.0.1:{HTTP_PORT}/#/map/ber")
        browser.expect(".mark.warning", "port 2")
        browser.follow("#worst a")
        browser.expect(".end", port.serial)
        browser.expect(".end", "°C")
        browser.expect("#plots figcaption", "Raw bit error rate at leaf2 port 2: 1e-3")
        browser.screenshot(sim.folder / "cable.png")
        assert browser.complaints() == []
    guid = ends(collector)["leaf2", 2]["guid"]
    assert checked("/v1/series", *get(HTTP_PORT, f"/v1/series?guid={guid}&port=2"))["raw"]
