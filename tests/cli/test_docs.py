"""The manual and the example configuration keep up with the program."""

import re

from tests.cli.program import ROOT, run, settings


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_each_link_leads_to_a_file_and_a_heading():
    links = [
        (page, page.parent / file if file else page, anchor)
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text())
    ]
    assert len(links) > 100
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []
    # The packages hold that folder alone.
    manual = ROOT / "docs"
    assert [link for link in links if link[0].parent == manual != link[1].resolve().parent] == []


def test_the_example_has_each_setting_with_a_value_that_is_accepted(tmp_path):
    example = (ROOT / "config/ibmedic.toml").read_text()
    example = re.sub(r"^#(?=\S)", "", example, flags=re.MULTILINE)
    shown, section = set(), ""
    for heading, key in re.findall(r"^(?:\[+(\w+)\]|(\w+) =)", example, re.MULTILINE):
        if heading:
            section = heading + "."
        elif section != "severity.":
            shown.add(section + key)
    assert shown == settings()

    (tmp_path / "ibmedic.toml").write_text(example)
    run("keygen", tmp_path / "key", "--config", tmp_path / "ibmedic.toml").check_returncode()
