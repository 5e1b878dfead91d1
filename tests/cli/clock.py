"""Gives a program a wall clock of its own, through libfaketime."""

from pathlib import Path


def fake_clock(file: Path) -> dict[str, str]:
    """The variables by which it follows that file: an offset such as "+3600", or "@DATE TIME"."""
    return {
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
