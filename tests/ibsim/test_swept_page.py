"""What only a sweep gives the page: counters, and a switch that has vanished."""

from contextlib import closing

from tests.cli.browser import Browser
from tests.cli.openapi import checked
from tests.cli.program import get
from tests.ibsim.collector import HTTP_PORT, Collector


def test_the_page_shows_a_cables_counters_and_a_missing_leaf(sim, tree):
    sim.start_opensm(at=tree["node02"].id)
    collector = Collector(sim)
    with closing(Browser()) as browser:
        browser.open(f"http://127.0.0.1:{HTTP_PORT}/")
        browser.expect("h1", "No fault in the switches' counters; no host is being probed")
        sim.set_counter(tree["spine1"].id, 2, "SymbolErrorCounter", 500)
        collector.expect("critical link_errors leaf2:3 spine1:2")
        ports = checked("/v1/counters", *get(HTTP_PORT, "/v1/counters"))["ports"]
        damaged = [(int(one["guid"], 16), one["port"]) for one in ports if "damaged" in one]
        assert damaged == [(tree["spine1"].guid, 2)]

        browser.open(f"http://127.0.0.1:{HTTP_PORT}/#/switch/spine1")
        browser.follow("#links tr:nth-child(2) a")
        browser.expect("h1", "leaf2 port 3")
        browser.expect("#counters", "SymbolErrorCounter 500")
        browser.expect("#counters", "a finding counts over its own, longer time")

        sim.unlink(tree["leaf3"].id)
        browser.follow(".brand")
        browser.expect(".band .name", "Missing")
        browser.expect(".tile.faulty", "leaf3")
        browser.follow(".tile.faulty")
        browser.expect("h1", "leaf3")
        browser.expect(".timeline", "switch_down")
        browser.search("spine1")
        browser.expect("#links", "down since")

        sim.relink(tree["leaf3"].id)
        browser.follow("a[href='#/history']")
        browser.expect(".timeline summary", "lasted")
        browser.expect(".story", "Cut off node05, node06")
        assert browser.complaints() == []


def test_a_flapping_link_that_is_down_says_so_and_each_flap_counts(sim, tree):
    sim.start_opensm(at=tree["node02"].id)
    collector = Collector(sim)
    sim.set_counter(tree["spine1"].id, 2, "LinkDownedCounter", 4)
    collector.expect("critical link_flapping leaf2:3 spine1:2")
    sim.unlink(tree["spine1"].id, 2)
    with closing(Browser()) as browser:
        browser.open(f"http://127.0.0.1:{HTTP_PORT}/")
        browser.expect(".finding", "It is down now.")
        browser.follow(".finding h3 a")
        browser.expect("#title", "down since")
        browser.follow("a[href='#/history']")
        browser.expect("#offenders", "leaf2")
        assert int(browser.texts("#offenders td:nth-child(2)")[0]) >= 4
