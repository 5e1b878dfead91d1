"""The catalogue of codes agrees with the source, the settings and the commands."""

import json
import re

import pytest

from tests.cli.program import ROOT, run, settings

# Written like a setting, but the kernel's or a file's name.
NO_SETTINGS = {"kernel.shmall", "kernel.shmmni", "limits.conf"}

STRING = r'"(?:[^"\\\n]|\\.)*"'


@pytest.fixture(scope="module")
def entries():
    return json.loads(run("help", "--json").stdout)["codes"]


@pytest.fixture(scope="module")
def sources():
    return {
        path.relative_to(ROOT): path.read_text()
        for folder in ("daemon", "lib", "probes")
        for path in (ROOT / folder).rglob("*.[ch]pp")
        if path.parent != ROOT / "lib/report/catalogue"
    }


def texts_of(entry):
    cases = [case[key] for case in entry["cases"] for key in ("condition", "remedy")]
    return "\n".join([entry["meaning"], entry["remedy"], *cases, *entry["notes"]])


def codes_in(source):
    """The literals that stand where a code does."""
    word = r'"([a-z0-9_]+)"'
    found = re.findall(rf"{word},\s*(?:Severity::|&\w+::code\b)", source)
    found += re.findall(rf"\b(?:find_code|kind_of)\({word}", source)
    found += re.findall(rf"\bcode\s*[=!]=\s*{word}", source)
    for value in re.findall(r"\bcode =\s([^,;{}]*)", source):
        found += re.findall(rf"(?:^|[?:])\s*{word}", value)
    for body in re.findall(
        r"^std::string_view code_of\([^;]*\{.*?\n\}", source, re.DOTALL | re.MULTILINE
    ):
        found += re.findall(word, body)
    # The calls of the file's own functions that take one.
    for name, before in re.findall(r"(\w+)(?: = \[&?\])?\(([^()]*)[\w*&] code[,)]", source):
        argument = rf"(?:{STRING}|\{{[^{{}}]*\}}|\([^()]*\)|[^,(){{}}\"])+,"
        found += re.findall(rf"\b{name}\((?:{argument}){{{before.count(',')}}}\s*{word}", source)
    return set(found)


def wrong_settings(text):
    known = settings()
    sections = {name.split(".")[0] for name in known if "." in name} | {"severity"}
    dotted = set(re.findall(r"\b[a-z_]+\.[a-z_]+\b", text))
    headings = set(re.findall(r"\[(\w+)\]", text))
    # Without its section, a setting that is renamed would go unnoticed.
    bare = set(re.findall(r"`(\w+)`", text)) & {name.partition(".")[2] for name in known}
    return (dotted - known - NO_SETTINGS) | (headings - sections) | bare


def test_the_page_is_what_the_catalogue_gives():
    page = (ROOT / "docs/findings.md").read_text()
    assert page == run("help", "--format", "markdown").stdout, "run ./dev docs"


def test_the_source_uses_no_code_that_the_catalogue_lacks(entries, sources):
    codes = {entry["code"] for entry in entries}
    used = {(str(path), code) for path, source in sources.items() for code in codes_in(source)}
    assert {use for use in used if use[1] not in codes} == set()
    # This also fails where codes come to be written in a way that codes_in() does not see.
    assert codes - {code for _, code in used} == set()


def test_codes_are_seen_however_they_are_written():
    source = """
      void stop(Inquiry& inquiry, Kinds kinds, const char* code, std::string summary);
      stop(inquiry, {Kind::kA, Kind::kB}, "passed", "summary");
      Finding finding{.code = name == "other" ? "either" : "or", .summary = "text"};
      if (finding.code != "compared" && count(findings, "counted", &Finding::code)) {}
    """
    assert codes_in(source) == {"passed", "either", "or", "compared", "counted"}


def test_each_setting_that_an_entry_names_exists(entries):
    wrong = {entry["code"]: wrong_settings(texts_of(entry)) for entry in entries}
    assert {code: names for code, names in wrong.items() if names} == {}


def test_a_wrong_setting_is_noticed():
    text = "`sweep.m_key_file`, `sweep.mkey`, `swep.port`, `[[expect]]`, `[expected]`, `routed`"
    assert wrong_settings(text) == {"sweep.mkey", "swep.port", "expected", "routed"}


def test_each_command_that_an_entry_names_exists(entries):
    text = "\n".join(map(texts_of, entries))
    named = set(re.findall(r"`(?:ibmedic |(?=\w+ --))(\w+)( --[\w-]+)?", text))
    assert ("probe", " --soak") in named
    for command, option in named:
        done = run("help", command)
        assert done.returncode == 0 and option in done.stdout, (command, option)
