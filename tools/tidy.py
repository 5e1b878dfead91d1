"""Runs clang-tidy on the given files, but not on those that passed before unchanged.

A pass is remembered under a digest of the file, the project headers that it includes, its compiler
flags and the checks. The checkout's folder is not part of it, so all clones share the cache.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "ibmedic" / "tidy"
BUILD = ROOT / "build/lint"  # Configured without precompiled headers, and never built.
TIDY = "clang-tidy-19"
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    names = INCLUDE.findall(file.read_text())
    places = [folder / name for name in names for folder in (file.parent, ROOT)]
    return [place.resolve() for place in places if place.is_file()]


def with_headers(source: Path) -> set[Path]:
    found, pending = {source}, [source]
    while pending:
        new = set(direct_includes(pending.pop())) - found
        found |= new
        pending += new
    return found


def digest(source: Path, command: str, version: str) -> str:
    parts = [version, (ROOT / ".clang-tidy").read_text(), command.replace(str(ROOT), "")]
    for file in sorted(with_headers(source)):
        parts += [str(file.relative_to(ROOT)), file.read_text()]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def sources_for(files: list[Path], compiled: list[Path]) -> set[Path]:
    """Headers are checked through a source that includes them, their own if they have one."""
    sources = {file for file in files if file.suffix == ".cpp"}
    for header in (file for file in files if file.suffix == ".hpp"):
        if not any(header in with_headers(source) for source in sources):
            users = [source for source in compiled if header in with_headers(source)]
            users.sort(key=lambda source: source.stem != header.stem)
            sources.update(users[:1])
    return sources


def check(source: Path, stamp: Path) -> bool:
    command = [TIDY, "--quiet", "-p", str(BUILD), str(source)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    database = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    sources = sources_for([Path(name).resolve() for name in sys.argv[1:]], list(commands))
    if unbuilt := sources - commands.keys():
        sys.exit(f"no CMake target builds {', '.join(map(str, sorted(unbuilt)))}")

    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    stamps = {source: CACHE / digest(source, commands[source], version) for source in sources}
    due = [source for source in sorted(sources) if not stamps[source].exists()]
    print(f"clang-tidy: {len(due)} to check, {len(sources) - len(due)} unchanged", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: check(source, stamps[source]), due))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
