"""The collector's history, through restarts and crashes. Slow cables in a file are the faults."""

import json
import random
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from http.client import HTTPException

import pytest

from tests.cli.openapi import checked
from tests.cli.program import PROGRAM, Site, eventually, get
from tests.ibsim.fabrics import fat_tree

SIDE = 8


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.configure(more='topology = "topology.txt"\n')
    slow_down(site)
    return site


def slow_down(site, *trunks):
    """Leaves just these trunks at 1x. Each is the numbers of a leaf and a spine."""
    fabric = fat_tree(SIDE, SIDE, 2)
    for leaf, spine in trunks:
        fabric.cable(f"leaf{leaf}", 2 + spine, f"spine{spine}", leaf, "1xHDR")
    (site.folder / "topology.txt").write_text(fabric.text())


def trunk_of(finding):
    leaf, spine = sorted(end["name"] for end in finding["subject"]["ends"])
    return int(leaf[4:]), int(spine[5:])


def shown(site):
    """When each slow trunk was first seen; nothing while no collector answers."""
    try:
        status, body = get(site.http, "/v1/report")
    except HTTPException:
        return {}
    return {trunk_of(one): one["since"] for one in json.loads(body)["findings"]} if status else {}


def change_to(site, *trunks):
    slow_down(site, *trunks)
    eventually(lambda: shown(site).keys() == set(trunks))


def events(site, query=""):
    return checked("/v1/events", *get(site.http, f"/v1/events?{query}"))


def faults(history):
    return [one for one in history["events"] if one["finding"]["code"] != "rate_changed"]


def test_history_has_each_time_and_ranks_the_repeat_offender(site):
    slow_down(site, (1, 1), (2, 2))
    with site.daemon("collector"):
        change_to(site, (1, 1))
        change_to(site, (1, 1), (2, 2))
        history = events(site)
        assert sorted((trunk_of(one["finding"]), "ended" in one) for one in faults(history)) == [
            ((1, 1), False),
            ((2, 2), False),
            ((2, 2), True),
        ]
        ranking = [(trunk_of(one), one["times"]) for one in history["offenders"]]
        assert ranking == [((2, 2), 2), ((1, 1), 1)]
        assert len(faults(events(site, "name=spine2&port=2"))) == 2
        assert events(site, "name=spine2&port=1")["events"] == []
        assert events(site, "limit=4")["more"] and not events(site, "limit=5")["more"]
        assert not events(site, "name=%27+OR+1--")["known"]

        text = site.run("history", "leaf2", "--since", "1h").stdout
        assert text.startswith("2 findings and 2 changes on leaf2 since ") and "leaf1" not in text
        assert "2 times  link leaf2 port 4 - spine2 port 2" in text
        assert "lasted" in text and "so far" in text
        assert len(json.loads(site.run("history", "--json").stdout)["events"]) == 5
        assert site.run("history", "leaf3").stdout.startswith("No finding on leaf3")
        mistyped = site.run("history", "laef2")
        assert mistyped.returncode == 2 and "laef2" in mistyped.stderr


def test_a_wrong_query_is_told_its_fault(site):
    with site.daemon("collector"):
        for query, cause in {
            "since=5": "not a duration",
            "since=%22%ff": "not a duration",
            "limit=0": "from 1 to 10000",
            "name=a&port=x": "from 1 to 255",
            "port=1": "with a name",
            "host=a": "the parameters are",
        }.items():
            assert cause in events(site, query)["error"]
        assert get(site.http, "/nothing")[0] == 404


def test_a_restart_keeps_the_start_and_raises_no_alarm_anew(site):
    slow_down(site, (1, 1), (2, 2))
    with site.daemon("collector"):
        before = shown(site)
    slow_down(site, (1, 1))
    with site.daemon("collector"):
        assert shown(site) == before and len(before) == 2
        clearing = {trunk_of(one): "clearing" in one for one in site.report()["findings"]}
        assert clearing == {(1, 1): False, (2, 2): True}
        assert site.run("silence", "leaf2", "--for", "1h", "--reason", "work").returncode == 0
        eventually(lambda: len(site.report()["bad_links"]) == 1)
        assert site.run("forget", "leaf2", "4").returncode == 0
        eventually(lambda: shown(site).keys() == {(1, 1)})
    assert site.log("collector").count("link_degraded on link leaf1") == 1


def test_fifty_kills_lose_no_finding_and_never_damage_the_database(site):
    chance = random.Random(1)
    trunks = [(leaf, spine) for leaf in range(1, SIDE + 1) for spine in range(1, SIDE + 1)]
    seen = {}
    for attempt in range(50):
        # The last attempt's trunk is mended, so only the database knows of it.
        slow_down(site, trunks.pop())
        command = [PROGRAM, "collector", "--config", site.config]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as collector:
            try:
                if attempt % 10 == 0:  # At the moment that a new finding shows.
                    eventually(lambda: shown(site))
                    slow_down(site, fresh := trunks.pop())
                    seen[fresh] = eventually(lambda: shown(site).get(fresh))
                else:
                    threading.Timer(0.4 * chance.random() ** 2, collector.kill).start()
                    while collector.poll() is None:
                        if now := shown(site):
                            assert seen.items() <= now.items()
                            seen = now
            finally:
                collector.kill()
        # On a copy, so that the next collector meets the journal as it was left.
        copy = shutil.copytree(site.folder / "state", site.folder / f"copy{attempt}")
        with closing(sqlite3.connect(copy / "collector.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with site.daemon("collector"):
        kept = [(trunk_of(one["finding"]), one["began"]) for one in faults(events(site))]
    assert len(seen) >= 5
    assert sorted(one for one in kept if one[0] in seen) == sorted(seen.items())


def test_a_database_from_a_newer_release_is_refused_untouched(site):
    file = site.folder / "state/collector.db"
    file.parent.mkdir()
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    slow_down(site, (1, 1))
    with site.daemon("collector"):
        assert (1, 1) in shown(site)
        assert "newer ibmedic" in " ".join(site.report()["notes"])
        refused = site.run("history")
        assert refused.returncode == 2 and "newer ibmedic" in refused.stderr
    assert file.read_bytes() == before


def test_a_damaged_database_is_set_aside_and_a_new_one_begun(site):
    state = site.folder / "state"
    slow_down(site, (1, 1))
    with site.daemon("collector") as collector:
        collector.terminate()
        collector.wait()
    whole = (state / "collector.db").read_bytes()

    def with_byte(at, value):
        return whole[:at] + bytes([value]) + whole[at + 1 :]

    damaged = [b"x" * len(whole), whole[:4096] + b"x" * (len(whole) - 4096), whole[:5000], b""]
    damaged += [with_byte(18, 5), with_byte(47, 0x14), with_byte(63, 0), with_byte(63, 3)]
    damaged.append(whole.replace(b"offender BLOB", b"offendex BLOB"))
    for number, content in enumerate(damaged, start=1):
        (state / "collector.db").write_bytes(content)
        with site.daemon("collector"):
            assert f"collector.db.damaged-{number}" in str(site.report()["notes"])
            assert "No history" not in str(site.report()["notes"])
            assert [trunk_of(one["finding"]) for one in events(site)["events"]] == [(1, 1)]
    assert [file.read_bytes() for file in sorted(state.glob("*.damaged-?"))] == damaged


def silences(site):
    return {silence["name"] for silence in site.report().get("silences", [])}


def silence(site, name):
    return site.run("silence", name, "--for", "1h", "--reason", "work")


def test_a_database_that_is_locked_at_the_start_is_merged_later(site):
    slow_down(site, (1, 1))
    with site.daemon("collector"):
        assert silence(site, "leaf2").returncode == 0
        began = shown(site)
    with closing(sqlite3.connect(site.folder / "state/collector.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        with site.daemon("collector"):
            unsaved = silence(site, "leaf3")
            assert unsaved.returncode == 2 and "could not be saved" in unsaved.stderr
            assert silences(site) == {"leaf3"}
            assert "locked database" in site.check_as("a", "--drain")[1]
            other.rollback()
            eventually(lambda: silences(site) == {"leaf2", "leaf3"})
            assert silence(site, "leaf4").returncode == 0
            eventually(lambda: shown(site) == began)
    with site.daemon("collector"):
        assert silences(site) == {"leaf2", "leaf3", "leaf4"}
        assert len(events(site)["events"]) == 1
