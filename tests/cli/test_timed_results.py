"""`ibmedic analyze` plays results that have a time through the collector's pipeline."""

import json
import random

import pytest

from tests.cli.program import run
from tests.cli.test_plan_analyze import Site, refusal_of, result_of

START = 1_800_000_000


class Timed(Site):
    def __init__(self, folder):
        super().__init__(folder)
        self.pairs = result_of("plan", *self.files)["pairs"]
        self.name = {guid: node.name.split()[0] for guid, node in self.hosts.items()}
        self.bad = sorted(self.name.values())[9]

    def write(self, seconds, weather, interval=10, stagger=False):
        """`weather(time, src, dst)` gives a loss and a round trip, or None for no line."""
        chance = random.Random(1)
        phases = {guid: chance.uniform(0, interval) * stagger for guid in self.hosts}
        lines = []
        for start in range(0, seconds, interval):
            for pair in self.pairs:
                first = start + phases[pair["src"]]
                names = self.name[pair["src"]], self.name[pair["dst"]]
                sent = round(interval * 0.8)
                pings = [weather(first + (n + 0.5) * interval / sent, *names) for n in range(sent)]
                if None not in pings:
                    times = [rtt for loss, rtt in pings if chance.random() >= max(loss, 1e-4)]
                    line = {
                        "time": START + first + interval,
                        "sent": sent,
                        "lost": sent - len(times),
                    }
                    lines.append({**pair, **line, "min_rtt_us": min(times, default=None)})
        lines.sort(key=lambda line: line["time"])
        self.results.write_text("".join(json.dumps(line) + "\n" for line in lines))

    def analyze(self, *more, status=0):
        return result_of("analyze", *self.files, "--results", self.results, *more, status=status)

    def cable(self, loss, start, end):
        return lambda time, *hosts: (loss if self.bad in hosts and start <= time < end else 0, 3)


@pytest.fixture
def site(tmp_path):
    return Timed(tmp_path)


def outline(report):
    return [(one["finding"]["code"], one["worst"], "ended" in one) for one in report["events"]]


@pytest.mark.parametrize("interval, stagger", [(2, False), (10, False), (10, True), (60, False)])
def test_a_cable_that_was_dead_is_one_event_that_ends_after_clear_after(site, interval, stagger):
    # A long interval in which the cable also worked would show only a loss.
    start = 120 if interval == 60 else 125
    site.write(720, site.cable(1, start, start + 120), interval, stagger)
    report = site.analyze()
    assert (report["status"], outline(report)) == ("ok", [("link_down", "critical", True)])
    (event,) = report["events"]
    assert event["finding"]["subject"]["ends"][0]["host"] == site.bad
    assert 0 <= event["began"] - START - start <= 3 + interval
    assert 420 <= event["ended"] - START - start <= 425 + 2 * interval


def test_the_settings_apply_and_the_text_lists_the_events(site, tmp_path):
    site.write(300, site.cable(0.05, 60, 180))
    report = site.analyze(status=1)
    assert report["bad_hosts"] == [site.bad] and report["findings"][0]["clearing"]
    assert report["findings"][0]["id"] == report["events"][0]["finding"]["id"]
    config = tmp_path / "ibmedic.toml"
    config.write_text('[collector]\nclear_after = "30s"\n')
    assert outline(site.analyze("--config", config)) == [("packet_loss", "critical", True)]
    text = run("analyze", *site.files, "--results", site.results, "--config", config).stdout
    assert "1 finding until 2027-01-15T08:05:00Z" in text and "critical packet_loss, lasted" in text


def test_a_host_with_no_more_lines_stays_bad_and_one_that_was_sound_is_only_silent(site):
    sound = sorted(site.name.values())[30]

    def weather(time, src, dst):
        if time > 123 and src in (site.bad, sound):
            return None
        return (
            1 if (site.bad in (src, dst) and time > 60) or (dst == sound and time > 123) else 0,
            3,
        )

    site.write(600, weather)
    report = site.analyze(status=1)
    assert report["bad_hosts"] == [site.bad] and report["findings"][0]["unchecked"]
    assert sorted(one["code"] for one in report["findings"]) == [
        "agent_silent",
        "agent_silent",
        "link_down",
    ]


@pytest.mark.parametrize("interval", [2, 10, 60])
def test_congestion_is_no_bad_cable(site, interval):
    busy = set(sorted(site.name.values())[::4])

    def weather(time, *hosts):
        return (0.03, 900) if busy & set(hosts) and 65 <= time < 295 else (0, 3)

    site.write(420, weather, interval)
    events = site.analyze()["events"]
    assert "congestion" in {one["finding"]["code"] for one in events}
    assert "critical" not in {one["worst"] for one in events}


def test_a_faint_loss_is_named_within_ten_minutes(site):
    site.write(660, site.cable(0.001, 60, 660))
    assert outline(site.analyze()) == [("packet_loss", "warning", False)]


@pytest.mark.parametrize(
    "times, cause",
    [
        ([START, START - 1], "earlier than on the line before"),
        ([START, None], "some have none"),
        ([None, START], "some have none"),
        ([START, START * 1000], "not milliseconds"),
        ([START, "2027-01-01T00:00:00Z"], "seconds since 1970"),
        ([START, START + 40 * 86400], "31 days"),
    ],
)
def test_a_wrong_time_is_refused_with_its_line(site, times, cause):
    lines = [{**site.pairs[0], "sent": 5, "lost": 0, "time": time} for time in times]
    site.results.write_text("".join(json.dumps(line) + "\n" for line in lines))
    refusal = refusal_of("analyze", *site.files, "--results", site.results)
    assert "results.jsonl:2" in refusal and cause in refusal
