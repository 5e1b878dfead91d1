"""One seed of each row of the live benchmark, with no topology, with a sweep and with traces."""

import pytest

from tests.bench import live
from tests.bench.accuracy_fabrics import SITES

# With no topology, so faint a loss behind a leaf takes longer to place than the row lasts.
OUT_OF_REACH = {("8 0.1% on a trunk", "N")}


def play_random_hour(fabric, knows, seed):
    (site,) = (site for site in SITES if site.name == fabric)
    run = live.Run("", f"random {site.files()[0].parent}", knows, seed)
    return live.play([run], jobs=1)[run]


@pytest.mark.parametrize("knows", "NSE")
def test_every_row_meets_every_goal(knows):
    results = live.play(live.row_runs([1], knows), jobs=1)
    assert len(results) > 25
    flaws = {
        str(run): live.flaws(result)
        for run, result in results.items()
        if (run.name, knows) not in OUT_OF_REACH
    }
    assert {run: found for run, found in flaws.items() if found} == {}
    assert [str(run) for run, result in results.items() if result["left_open"]] == []


@pytest.mark.parametrize(
    "name, knows, seed",
    [
        ("4 a trunk loses all in bursts", "T", 2001),
        ("9 0.3% on a host's cable", "N", 1007),
        ("16 a rack loses power", "S", 2005),
        ("21 5% on two cables of four hosts", "E", 11),
        ("32 an uplink is withdrawn, and its neighbour loses 10%", "E", 12),
        ("29 0.3% on a cable, then 30% on its leaf's uplink", "N", 2004),
        ("31 a dead cable's first replies are late", "T", 13),
        ("31 a dead cable's first replies are late", "T", 15),
        ("35 a leaf is off, after a cable's rare flaps", "R", 2),
        ("35 a leaf is off, after a cable's rare flaps", "S", 6005),
        ("37 a bad cable's leaf is off", "S", 5007),
        ("42 a bad cable's leaf passes nothing", "R", 5009),
        ("43 a bad cable's leaf is congested", "S", 3),
        ("44 a bad uplink's leaf is off", "N", 5005),
        ("44 a bad uplink's leaf is off", "N", 5006),
        ("44 a bad uplink's leaf is off", "N", 5017),
        ("44 a bad uplink's leaf is off", "S", 5002),
        ("44 a bad uplink's leaf is off", "T", 5006),
        ("49 a bad uplink's rack loses power", "N", 5005),
        ("49 a bad uplink's rack loses power", "N", 5016),
        ("49 a bad uplink's rack loses power", "N", 5020),
        ("49 a bad uplink's rack loses power", "S", 5009),
    ],
)
def test_a_history_that_once_gave_a_wrong_verdict(name, knows, seed):
    runs = [run for run in live.row_runs([seed], knows) if run.name == name]
    assert [live.flaws(result) for result in live.play(runs, jobs=1).values()] == [[]]


def test_a_dead_uplink_is_not_put_down_to_a_cable_with_a_faint_loss():
    (result,) = live.play(live.row_runs([6014], "T", [51]), jobs=1).values()
    assert result["healthy_bad"] == []


def test_each_kind_of_bad_cable_outlasts_its_leafs_outage():
    results = live.play(live.row_runs(range(2, 12), "S", [37]), jobs=1)
    assert [live.flaws(result) for result in results.values()] == [[]] * 10


@pytest.mark.parametrize(
    "fabric, knows, seed",
    [
        ("dragonfly", "T", 2024),  # a dead leaf left findings on its cables
        ("dragonfly", "T", 2096),
        ("parallel", "N", 3099),  # a lossy leaf's last host was bad, beside a congested one
        ("tree2", "S", 4002),  # a failover drained a host whose cable had flapped
    ],
)
def test_a_random_hour_that_once_gave_a_wrong_verdict(fabric, knows, seed):
    assert live.flaws(play_random_hour(fabric, knows, seed)) == []


def test_a_lossy_switch_is_not_taken_apart_into_its_hosts_cables():
    assert play_random_hour("torus", "T", 5111)["healthy_bad"] == []


def test_leaves_that_each_have_a_lossy_uplink_are_one_entry_each():
    assert live.flaws(play_random_hour("tree2", "T", 6006)) == []


def test_the_flows_on_a_dead_link_are_not_named_once_their_traces_are_old():
    assert play_random_hour("tree3", "E", 5185)["wrong"] == []


def test_a_finding_on_a_pair_that_is_not_in_the_plan_ends():
    assert play_random_hour("tree3", "R", 3109)["left_open"] == 0


def test_a_bundle_from_any_moment_gives_the_same_faults():
    results = live.play(live.row_runs([1], "S", range(1, 13)), 1, "--bundles")
    assert any(result["faults"] for result in results.values())
    assert live.bundles_that_differ(results) == {}
