"""The page in Chromium, from a collector on loopback and from a file, and the list of cables."""

import csv
import io
import json

import pytest
from selenium.webdriver import Keys

from tests.cli.openapi import checked
from tests.cli.program import ROOT, Site, get, run
from tests.ibsim.fabrics import fat_tree

SELENE = ROOT.parent / "shared/data/topologies/selene-compute.txt"
MARKUP, FORMULA = "</script><script>alert(1)</script><img src=x>", "=cmd()|'/c calc'!A1,\x1b[2J"


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.configure(more='topology = "topology.txt"\n')
    return site


def slow_tree(site, leaves=4, hosts_per_leaf=4, **names):
    fabric = fat_tree(leaves, 2, hosts_per_leaf)
    fabric.cable("leaf2", hosts_per_leaf + 1, "spine1", 2, "1xHDR")
    for old, new in names.items():
        fabric[old].name = new
    (site.folder / "topology.txt").write_text(fabric.text())
    return fabric


def test_every_view_is_reached_by_keyboard_search_and_address(site, browser):
    fabric = slow_tree(site)
    with site.daemon("collector"):
        for path in ("status", "topology", "heat", "counters"):
            checked(f"/v1/{path}", *get(site.http, f"/v1/{path}"))
        browser.open(f"http://127.0.0.1:{site.http}/")
        browser.expect("h1", "1 warning")
        browser.expect(".mark", "▲ port 5")
        assert browser.texts(".band .name") == ["Spines", "Leaves"]
        assert browser.texts(".tile .detail").count("4 hosts") == 4

        browser.focus(".tile[tabindex='0']")
        browser.type(Keys.DOWN, Keys.RIGHT, Keys.ENTER)
        browser.expect("h1", "leaf2")
        browser.follow(".finding h3 a")
        browser.expect(".end", f"0x{fabric['spine1'].guid:016x}")
        browser.driver.refresh()
        browser.expect("h1", "leaf2 port 5 ↔ spine1 port 2")
        browser.expect(".timeline", "link_degraded")

        for text, name in {
            "NODE07": "node07",
            f"{fabric['node03'].port_guid:x}": "node03",
            f"lid {fabric['spine2'].lid}": "spine2",
            "node05.cluster.example": "node05",
            "leaf3 port 6": "leaf3 port 6 ↔ spine2 port 3",
            "leaf": "4 matches",
        }.items():
            browser.search(text)
            browser.expect("h1", name)
        browser.follow("a[href='#/history']")
        browser.expect("#offenders", "leaf2 port 5")
        assert browser.complaints() == []
        browser.open("about:blank")


def test_the_page_says_when_it_is_stale_and_recovers(site, browser):
    slow_tree(site)
    with site.daemon("collector"):
        browser.open(f"http://127.0.0.1:{site.http}/")
        browser.expect("#freshness", "Live")
    browser.expect("#stale:not([hidden])", "does not answer")
    browser.expect("h1", "1 warning")
    with site.daemon("collector"):
        browser.expect_none("#stale:not([hidden])")


def test_it_follows_the_systems_theme(site, browser):
    slow_tree(site)
    run("analyze", "--topology", site.folder / "topology.txt", "--html", site.folder / "page.html")
    browser.open(site.folder / "page.html")
    paper = "return getComputedStyle(document.body).backgroundColor"
    light = browser.script(paper)
    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
    browser.until(lambda: browser.script(paper) != light, "it stays light")
    browser.follow("#theme")
    assert browser.script(paper) == light


def test_a_description_stays_text_everywhere(site, browser):
    slow_tree(site, leaf2=MARKUP, spine1=FORMULA)
    file = site.folder / "page.html"
    with site.daemon("collector"):
        printed = site.run("report", "--html", file).stdout + site.run("history", "-v").stdout
        assert "=cmd()" in printed and "\x1b" not in printed
        (series,) = (one for one in get(site.http, "/metrics")[1].split("\n") if "=cmd" in one)
        assert MARKUP in json.loads(series.split("subject=")[1].split(",host=")[0])

        (row,) = csv.DictReader(io.StringIO(site.run("report", "--format", "csv").stdout))
        assert (row["a_name"], row["a_port"], row["b_port"]) == (MARKUP, "5", "2")
        assert row["b_name"] == "'" + FORMULA.replace("\x1b", "?")
        assert not any(cell.startswith(tuple("=+-@")) for cell in row.values())

        for address in (f"http://127.0.0.1:{site.http}/", file):
            browser.open(address)
            browser.expect(".finding h3", MARKUP)
            browser.follow(".finding h3 a")
            browser.expect(".timeline", MARKUP)
            browser.follow(".end a")
            browser.expect("#links", "=cmd()")
            assert browser.texts("h1") == [MARKUP]
            assert len(browser.texts("script, img")) == 2
        assert browser.complaints() == []


def test_a_name_stays_one_plain_line_in_a_drain_reason(site):
    name = "=cmd()<script>$(id)|\u202e"
    site.config.write_text(site.config.read_text().replace("node01", name))
    reason = "no_rdma_device: =cmd()<script>$(id)???? has no RDMA device."
    assert site.run("check", "--drain").stdout == f"drain {reason}\n"


@pytest.mark.parametrize("hosts_per_leaf, by", [(2, "host to host"), (16, "leaf to leaf")])
def test_analyze_writes_one_file_with_the_heat_map(site, browser, hosts_per_leaf, by):
    fabric = slow_tree(site, hosts_per_leaf=hosts_per_leaf)
    hosts = [f"0x{one.port_guid:016x}" for one in fabric.nodes.values() if not one.is_switch]
    results, file = site.folder / "results.jsonl", site.folder / "page.html"
    tallies = [
        {"src": a, "dst": b, "sent": 40, "lost": 40 * (hosts[-1] in (a, b)), "min_rtt_us": 2.5}
        for a in hosts
        for b in hosts
        if a != b
    ]
    results.write_text("".join(json.dumps(one) + "\n" for one in tallies))
    files = ["--topology", site.folder / "topology.txt", "--results", results]
    done = run("analyze", *files, "--html", file, "--format", "csv")
    rows = [(row["a_name"], row["b_name"]) for row in csv.DictReader(io.StringIO(done.stdout))]
    assert done.returncode == 1
    assert rows == [(f"node{len(hosts):02}", "leaf4"), ("leaf2", "spine1")]

    browser.open(file)
    browser.expect("#heat h2", by)
    assert browser.texts(".tile.faulty .name") == [f"node{len(hosts):02}"]
    first_row = browser.texts("#heat .panel:first-child tr:nth-child(2) td")
    assert (first_row[1], first_row[-1]) == ("0%", "100%" if hosts_per_leaf == 2 else "6.3%")
    assert browser.script("return performance.getEntriesByType('resource')") == []
    assert browser.complaints() == []

    refused = run("analyze", *files, "--html", site.folder / "absent/page.html")
    assert refused.returncode == 2 and "absent/page.html: cannot be written" in refused.stderr


@pytest.mark.skipif(not SELENE.exists(), reason="../shared/data is absent")
def test_a_real_fabric_falls_into_its_three_tiers(tmp_path, browser):
    run("analyze", "--topology", SELENE, "--html", tmp_path / "page.html")
    browser.open(tmp_path / "page.html")
    assert browser.texts(".band .name")[:3] == ["Cores", "Spines", "Leaves"]
    assert len(browser.texts(".tile.switch")) == 666
    assert browser.complaints() == []
