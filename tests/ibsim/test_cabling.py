"""Cabling, as the collector sweeps a fabric on which somebody works."""

import json
from contextlib import closing

import pytest

from tests.cli.browser import Browser
from tests.ibsim.collector import Collector
from tests.ibsim.fabrics import rail_tree
from tests.ibsim.outputs import verdicts
from tests.ibsim.simulator import wait_for


@pytest.fixture
def tree():
    return rail_tree(hosts=4, rails=3, spines=2)


@pytest.fixture
def plan(sim, tree):
    (sim.folder / "plan.csv").write_text(tree.sheet())
    sim.start_opensm()
    return sim.folder / "plan.csv"


def swap_rails(sim, tree, collector=None):
    """Those of gpu3 on leaf1 and leaf2."""
    for leaf in ("leaf1", "leaf2"):
        sim.unlink(tree[leaf].id, 3)
    if collector:
        wait_for(lambda: collector.report()["findings"], "the cables to be missed")
    for leaf, adapter in (("leaf1", "gpu3 mlx5_2"), ("leaf2", "gpu3 mlx5_1")):
        sim.console(f'Link "{tree[leaf].id}"[3] "{tree[adapter].id}"[1]')


def faults(collector):
    return [line for line in verdicts(collector.report()) if not line.startswith("info")]


@pytest.mark.parametrize("has_plan, code", [(True, "cable_miswired"), (False, "rail_swapped")])
def test_two_cables_put_back_in_each_others_ports(sim, tree, plan, has_plan, code):
    collector = Collector(sim, f'cabling = ["{plan}"]\n' if has_plan else "")
    collector.hold(2)
    swap_rails(sim, tree, collector)
    wait_for(lambda: [line.split()[1] for line in faults(collector)] == [code], "the swap")
    wait_for(lambda: collector.command("history").stdout.count("moved") >= 2, "the history")
    assert collector.report()["bad_hosts"] == []


def test_a_planned_cable_that_goes_down_is_one_finding_with_its_label(sim, tree, plan):
    collector = Collector(sim, f'cabling = ["{plan}"]\n')
    sim.unlink(tree["leaf1"].id, 5)
    wait_for(lambda: faults(collector), "the link")
    collector.hold(2, *faults(collector))
    (finding,) = collector.report()["findings"]
    assert finding["code"] == "link_down"
    assert "C015" in collector.command("report").stdout


def test_accept_checks_the_cabling_and_never_passes_what_it_could_not_load(sim, tree, plan):
    collector = Collector(sim)
    accept = ("accept", "--cabling", str(plan))
    assert collector.command(*accept, "--load", "0s").returncode == 0
    unloaded = collector.command(*accept, "--load", "5s")
    assert unloaded.returncode == 1 and "No port was loaded" in unloaded.stdout

    swap_rails(sim, tree)
    page = sim.folder / "accept.html"
    done = collector.command(*accept, "--load", "0s", "--json", "--html", str(page))
    report = json.loads(done.stdout)
    assert (done.returncode, report["result"]) == (1, "fail")
    assert "critical cable_miswired" in str(verdicts(report))
    with closing(Browser()) as browser:
        browser.open(page)
        browser.expect("h1", "FAIL")
        browser.expect(".finding", "each other's ports")
        browser.expect("#acceptance td", "miswired")
        browser.screenshot(sim.folder / "accept.png")
    assert "cable_miswired" in collector.command(*accept, "--load", "0s", "--format=csv").stdout


def test_a_silence_says_what_the_work_will_cut_off(sim, plan):
    collector = Collector(sim)

    def cut_off(*arguments):
        done = collector.command("silence", *arguments, "--for", "1h", "--reason", "work")
        return done.stdout.splitlines()[-1]

    assert cut_off("spine1") == "The work will cut off no host."
    assert cut_off("leaf1") == "The work will cut off mlx5_1 of gpu[1-4]."
    assert cut_off("leaf2", "3") == "The work will cut off mlx5_2 of gpu3."
    assert cut_off("gpu[1-4]", "--with-leaves") == "The work will cut off gpu[1-4]."
    assert "leaf0" in collector.command("silence", "--list").stdout
