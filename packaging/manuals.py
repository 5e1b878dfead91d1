"""Writes the man pages and the bash completion from the program's own --help.

usage: manuals.py PROGRAM FOLDER
"""

import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).parent
TEXT_COLUMN = 30  # Where CLI11 starts a description.


@dataclass
class Entry:
    """An option, a positional argument or a command."""

    term: str  # Such as "-v,--verbose" or "--topology FILE Excludes: DIR".
    text: str

    @property
    def names(self) -> list[str]:
        return self.term.split()[0].split(",")

    @property
    def value(self) -> str:
        """The name of an option's value; empty for a flag."""
        found = re.match(r"-\S+ ([A-Z]+)\b", self.term)
        return found[1] if found else ""

    @property
    def choices(self) -> list[str]:
        found = re.search(r"\{([\w,-]+)\}", self.term)
        return found[1].split(",") if found else []


@dataclass
class Help:
    summary: str
    usage: str
    sections: dict[str, list[Entry]] = field(default_factory=dict)
    footer: str = ""

    def entries(self, section: str) -> list[Entry]:
        return self.sections.get(section, [])


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def parse_help(text: str) -> Help:
    summary, _, rest = text.partition("Usage: ")
    usage, *lines = rest.splitlines()
    result = Help(" ".join(summary.split()), usage)
    entries: list[Entry] = []
    for line, following in zip(lines, [*lines[1:], ""]):
        if not line.strip():
            continue
        if re.fullmatch(r"\w+:", line):
            entries = result.sections.setdefault(line[:-1], [])
        elif line.startswith(" " * TEXT_COLUMN):
            entries[-1].text = f"{entries[-1].text} {line.strip()}".strip()
        elif line.startswith("  "):
            # A term that does not fit has its description on the next line.
            cut = len(line) if following.startswith(" " * TEXT_COLUMN) else TEXT_COLUMN
            entries.append(Entry(line[:cut].strip(), line[cut:].strip()))
        else:
            result.footer = f"{result.footer} {line}".strip()
    return result


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-")
    return r"\&" + re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text)


def man_page(name: str, version: str, page: Help, ending: str) -> str:
    lines = [f'.TH {name.upper()} 1 "" "{version}" "ibmedic manual"', ".nh", ".ad l"]
    lines += [".SH NAME", rf"{name} \- {page.summary}", ".SH SYNOPSIS", roff(page.usage)]
    titles = {"Subcommands": "COMMANDS", "Positionals": "ARGUMENTS", "Options": "OPTIONS"}
    for section, title in titles.items():
        if page.entries(section):
            lines.append(f".SH {title}")
        for entry in page.entries(section):
            value = "|".join(entry.choices) or entry.value
            term = rf"\fB{roff(', '.join(entry.names))}\fR \fI{roff(value)}\fR"
            lines += [".TP", term, roff(entry.text)]
    if page.footer:
        lines += [".SH NOTES", roff(page.footer)]
    return "\n".join([*lines, ending])


def completion(pages: dict[str, Help]) -> str:
    """`pages` has the program's own under the empty name."""
    words, values = [], []
    for command, page in pages.items():
        entries = page.entries("Options") + page.entries("Subcommands")
        names = " ".join(name for entry in entries for name in entry.names)
        paths = any(entry.names[0] in ("FILE", "DIR") for entry in page.entries("Positionals"))
        words.append(f"    '{command}') words='{names}' paths={int(paths)} ;;")
        for entry in page.entries("Options"):
            if entry.value:
                pattern = " | ".join(f"'{command} {name}'" for name in entry.names)
                paths = entry.value in ("FILE", "DIR", "PATH")
                choices = " ".join(entry.choices)
                values.append(f"    {pattern}) words='{choices}' paths={int(paths)} ;;")
    script = (HERE / "completion.bash.in").read_text()
    script = script.replace("@COMMANDS@", " | ".join(filter(None, pages)))
    return script.replace("@WORDS@", "\n".join(words)).replace("@VALUES@", "\n".join(values))


def main(folder: Path, *program: str) -> None:
    version = output_of(*program, "--version").strip()
    top = parse_help(output_of(*program, "--help"))
    commands = [entry.names[0] for entry in top.entries("Subcommands")]
    pages = {command: parse_help(output_of(*program, command, "--help")) for command in commands}
    manuals = folder / "man1"
    manuals.mkdir(parents=True, exist_ok=True)
    for stale in manuals.iterdir():
        stale.unlink()
    for command, page in pages.items():
        name = f"ibmedic-{command}"
        text = man_page(name, version, page, ".SH SEE ALSO\n.BR ibmedic (1)\n")
        (manuals / f"{name}.1").write_text(text)
    others = ",\n".join(f".BR ibmedic\\-{command} (1)" for command in commands)
    ending = f"{(HERE / 'files.roff').read_text()}.SH SEE ALSO\n{others}\n"
    (manuals / "ibmedic.1").write_text(man_page("ibmedic", version, top, ending))
    (folder / "ibmedic.bash").write_text(completion({"": top, **pages}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
