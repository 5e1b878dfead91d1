"""Reading ibmedic's report, and watching it for blame that falls on the wrong part."""

import threading
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from .guest import Guest
from .system import wait_for

POLL_SECONDS = 0.2
PATIENCE_SECONDS = 60  # Generous: how fast faults are found is a benchmark's business.

T = TypeVar("T")


def host(guest: Guest) -> str:
    return f"host {guest.name}"


def link(*ends: Guest | str) -> str:
    """A host's own link, or the link between two switches."""
    return " ".join(["link", *sorted(map(str, ends))])


def place_of(subject: dict[str, Any]) -> str:
    """A subject in short: "host node01", "link node01", "link leaf1 spine1", "switch leaf1"."""
    kind = subject["kind"]
    if kind == "host":
        names = [subject["host"]]
    elif kind == "link":
        ends = subject["ends"]
        names = [ends[0]["host"]] if "host" in ends[0] else [end["name"] for end in ends]
    elif kind == "switch":
        names = [subject["name"]]
    else:
        names = subject.get("hosts", [])
    return " ".join([kind, *sorted(names)])


class Finding(dict[str, Any]):
    @property
    def place(self) -> str:
        return place_of(self["subject"])

    @property
    def candidates(self) -> list[str]:
        return [self.place, *map(place_of, self["alternatives"])]

    def cites(self, text: str) -> bool:
        return any(text in line for line in self["evidence"])

    def __str__(self) -> str:
        return f"{self['severity']} {self['code']} on {' or '.join(self.candidates)}"


class Report(dict[str, Any]):
    @property
    def findings(self) -> list[Finding]:
        return [Finding(finding) for finding in self["findings"]]

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding["severity"] != "info"]

    def find(self, code: str, *places: str) -> Finding | None:
        """The finding with this code that names one of the places, with no alternatives."""
        for finding in self.findings:
            if finding["code"] == code and finding.place in places and not finding["alternatives"]:
                return finding
        return None

    def __str__(self) -> str:
        lists = [f"{key} {self[key]}" for key in ("bad_hosts", "affected_hosts") if self[key]]
        return "; ".join([self["status"], *map(str, self.faults), *lists])


@dataclass(frozen=True)
class Permission:
    places: Collection[str]
    codes: Collection[str]

    def covers(self, finding: Finding) -> bool:
        named = any(place in self.places for place in finding.candidates)
        return named and (not self.codes or finding["code"] in self.codes)


class Watch:
    """Polls the report from now on. Blame that was not allowed beforehand fails the next wait."""

    def __init__(
        self, fetch: Callable[[], Report | None], lingering: Iterable[Finding] = ()
    ) -> None:
        """`lingering` are findings of earlier tests that have yet to clear."""
        self.timeline: list[tuple[float, str]] = []
        self.excused_warnings: Collection[str] = ()  # codes
        self.false_blame: Report | None = None
        self._fetch = fetch
        self._permissions: list[Permission] = []
        self._bad: set[str] = set()
        self._affected: set[str] = set()
        self._started = time.monotonic()
        for fault in lingering:
            self.allow(fault.place, codes=[fault["code"]])
            if fault["severity"] == "critical":
                self._bad.update(fault.place.split()[1:])
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._poll, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def allow(
        self,
        *places: str,
        codes: Collection[str] = (),
        bad: Iterable[Guest] = (),
        affected: Iterable[Guest] = (),
    ) -> None:
        """These places may have findings (of any code, by default), and these hosts be listed."""
        self._permissions.append(Permission(places, codes))
        self._bad.update(guest.name for guest in bad)
        self._affected.update(guest.name for guest in affected)

    def suspect(self, guest: Guest) -> None:
        """The host and its link may be blamed for anything."""
        self.allow(host(guest), link(guest), bad=[guest])

    def until(
        self, what: str, test: Callable[[Report], T | None], timeout: float = PATIENCE_SECONDS
    ) -> T:
        def attempt() -> T | None:
            report = self._look()
            self.verify()
            return None if report is None else test(report)

        return wait_for(what, attempt, timeout, POLL_SECONDS)

    def report(self) -> Report:
        return self.until("a report", lambda report: report)

    def finding(
        self, code: str, *places: str, where: Callable[[Finding], object] = lambda _: True
    ) -> Finding:
        def found(report: Report) -> Finding | None:
            finding = report.find(code, *places)
            return finding if finding and where(finding) else None

        return self.until(f"{code} on {' or '.join(places)}", found)

    def healthy(self) -> Report:
        """Waits until every finding has ended."""
        return self.until("status ok", lambda report: report if report["status"] == "ok" else None)

    def hold(self, seconds: float, test: Callable[[Report], object] = lambda _: True) -> None:
        """Lets time pass, during which each report must pass the test."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            report = self.report()
            if not test(report):
                raise AssertionError(f"the report changed to: {report}")
            time.sleep(POLL_SECONDS)

    def stays_healthy(self, seconds: float) -> None:
        self.hold(seconds, lambda report: report["status"] == "ok")

    def verify(self) -> None:
        if self.false_blame is not None:
            course = "".join(f"\n{seconds:6.1f} s: {state}" for seconds, state in self.timeline)
            raise AssertionError(f"false blame: {self.false_blame}{course}")

    def _poll(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            self._look()

    def _look(self) -> Report | None:
        with self._lock:
            report = self._fetch()
            state = "no answer" if report is None else str(report)
            if not self.timeline or self.timeline[-1][1] != state:
                self.timeline.append((time.monotonic() - self._started, state))
            if report is not None and self.false_blame is None and not self._is_fair(report):
                self.false_blame = report
            return report

    def _is_fair(self, report: Report) -> bool:
        for finding in report.faults:
            excused = finding["code"] in self.excused_warnings and finding["severity"] == "warning"
            if not excused and not any(allowed.covers(finding) for allowed in self._permissions):
                return False
        bad, affected = set(report["bad_hosts"]), set(report["affected_hosts"])
        return bad <= self._bad and affected <= self._affected
