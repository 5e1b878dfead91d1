"""`ibmedic help`, and what a mistyped command is told."""

import json
import subprocess

import pytest

from tests.cli.program import PROGRAM, run


def printed(*arguments):
    done = run(*arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def refusal(*arguments):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_a_code_has_its_meaning_severity_conditions_and_remedy():
    entry = json.loads(printed("help", "congestion", "--json"))
    assert (entry["code"], entry["severity"]) == ("congestion", "info")
    assert [case["severity"] for case in entry["cases"]] == ["info", "info", "info", "warning"]
    assert "not at the cable" in entry["remedy"]

    text = " ".join(printed("help", "congestion").split())
    assert "Default severity: info" in text
    for part in entry["meaning"], *entry["condition"].splitlines(), entry["remedy"]:
        assert part in text


@pytest.mark.parametrize("spelling", ["LINK_DOWN", "link-down", "Link-Down"])
def test_case_and_hyphens_are_forgiven(spelling):
    assert printed("help", spelling) == printed("help", "link_down")


def test_alone_it_lists_the_codes_and_points_at_the_commands():
    entries = json.loads(printed("help", "--json"))["codes"]
    assert len(entries) > 50
    text = " ".join(printed("help").split())
    for entry in entries:
        assert f"{entry['code']} {entry['meaning']}" in text
    assert "`ibmedic --help`" in text


@pytest.mark.parametrize("command", ["check", "probe", "keygen", "help"])
def test_a_command_has_its_own_help(command):
    text = printed(command, "--help")
    assert printed("help", command) == text
    assert json.loads(printed("help", command, "--json")) == {"command": command, "help": text}


@pytest.mark.parametrize(
    "arguments, hint",
    [
        (["help", "packet_los"], "did you mean packet_loss?"),
        (["help", "Link-Dwon", "--json"], "did you mean link_down?"),
        (["help", "flapping"], "did you mean link_flapping?"),
        (["help", "reprot"], "did you mean report?"),
        (["help", "xyzzy"], "`ibmedic help` lists the codes"),
        (["reprot"], '"reprot" is no command; did you mean report?'),
        (["chekc", "--timeout", "5s"], "did you mean check?"),
        (["histroy", "--help"], "did you mean history?"),
        (["--config", "any.toml", "hlep"], "did you mean help?"),
        (["xyzzy"], "`ibmedic --help` lists them"),
    ],
)
def test_an_unknown_word_exits_2_with_a_hint(arguments, hint):
    assert hint in refusal(*arguments)


@pytest.mark.parametrize("arguments", [[], ["--jsno"], ["report", "extra"]])
def test_other_wrong_usage_is_not_taken_for_a_mistyped_command(arguments):
    assert "is no command" not in refusal(*arguments)


@pytest.mark.parametrize("more", ["--json", "link_down"])
def test_the_page_is_only_printed_whole(more):
    assert "excludes" in refusal("help", "--format", "markdown", more)


def test_a_configured_severity_is_shown_beside_the_default(tmp_path):
    config = tmp_path / "ibmedic.toml"
    config.write_text('[severity]\nlink_degraded = "critical"\n')

    def shown(*arguments):
        return printed("help", *arguments, "--config", config)

    assert "Default severity: warning\nConfigured severity: critical" in shown("link_degraded")
    assert "Configured" not in shown("link_down")
    entries = json.loads(shown("--json"))["codes"]
    assert [
        (entry["code"], entry["severity"], entry["configured_severity"])
        for entry in entries
        if "configured_severity" in entry
    ] == [("link_degraded", "warning", "critical")]
    assert shown("--format", "markdown") == printed("help", "--format", "markdown")


def test_a_file_that_was_asked_for_must_be_right(tmp_path):
    assert "absent.toml" in refusal("help", "link_down", "--config", tmp_path / "absent.toml")


@pytest.mark.parametrize("fault", ["wrong", "unreadable"])
def test_only_help_works_without_the_default_file(tmp_path, fault):
    file = tmp_path / "ibmedic/ibmedic.toml"
    file.parent.mkdir()
    if fault == "wrong":
        file.write_text("[agent\n")
    else:
        file.mkdir()  # root could read a file of any mode

    def with_own_etc(*arguments):
        private = ["unshare", "--user", "--map-root-user", "--mount"]
        script = 'mount --bind "$0" /etc && exec "$@"'
        command = [*private, "sh", "-c", script, tmp_path, PROGRAM, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    done = with_own_etc("help", "link_down")
    assert (done.returncode, done.stdout) == (0, printed("help", "link_down"))
    assert "going on without /etc/ibmedic/ibmedic.toml" in done.stderr
    assert with_own_etc("keygen", tmp_path / "key").returncode == 2
