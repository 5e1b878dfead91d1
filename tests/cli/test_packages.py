"""What `cmake --install` and `./dev package` make. tests/lab/site installs and runs it."""

import os
import re
import subprocess

import pytest

from tests.cli.packages import UBUNTU_22_04, beyond, built, output_of
from tests.cli.program import ROOT, run

BUILD = ROOT / "build"
INSTALLED = {
    "bin/ibmedic",
    "lib/systemd/system/ibmedic-agent.service",
    "lib/systemd/system/ibmedic-collector.service",
    "lib/sysusers.d/ibmedic.conf",
    "lib/tmpfiles.d/ibmedic.conf",
    "lib/udev/rules.d/60-ibmedic.rules",
    "share/bash-completion/completions/ibmedic",
    "share/doc/ibmedic/install.md",
    "share/man/man1/ibmedic.1",
    "share/ibmedic/ibmedic.toml",
    "share/ibmedic/nhc/ibmedic.nhc",
    "share/ibmedic/slurm/prolog",
}
# The releases of the packages that the .deb may depend on, as each system first came.
UBUNTU = {
    "22.04": {"libc6": "2.35", "libstdc++6": "12", "libssl3": "3.0.2", "libibverbs1": "39.0"},
    "24.04": {"libc6": "2.39", "libstdc++6": "14", "libssl3": "3.0.13", "libibverbs1": "50.0"},
}
# 24.04 has some under names that end in t64, and these provide the old ones.
IN_BOTH = {
    "libarchive13": "3.6.0",
    "libgcc-s1": "12",
    "librdmacm1": "39.0",
    "libsystemd0": "249",
    "zlib1g": "1:1.2.11",
}
IN_BOTH |= {"ibverbs-providers": "39.0", "systemd": "249"}


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", BUILD, "--prefix=/opt/ibmedic", DESTDIR=str(root))
    return root / "opt/ibmedic"


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb") / "root"
    output_of("dpkg-deb", "--raw-extract", built("*.deb"), folder)
    return folder


@pytest.fixture(scope="module")
def options():
    """Each command's long options, as its help has them."""
    commands = re.findall(r"^  (\w[\w-]*)", run("--help").stdout.split("Subcommands:")[1], re.M)
    assert {"agent", "check", "explain"} <= set(commands)
    return {
        command: set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", run(command, "--help").stdout, re.M))
        for command in commands
    }


def test_cmake_installs_everything_and_only_under_its_prefix(prefix):
    assert INSTALLED <= files_in(prefix)
    assert len(files_in(prefix.parents[1])) == len(files_in(prefix))
    scripts = ("prolog", "health-check", "task-prolog", "print-settings", "../nhc/health-check")
    for script in scripts:
        assert (prefix / "share/ibmedic/slurm" / script).stat().st_mode & 0o777 == 0o755


def test_the_deb_has_the_same_files_and_a_configuration(prefix, deb):
    assert {name for name in files_in(deb / "usr") if "/licenses/" not in name} == files_in(prefix)
    assert files_in(deb / "etc") == {"ibmedic/ibmedic.toml"}
    assert (deb / "DEBIAN/conffiles").read_text() == "/etc/ibmedic/ibmedic.toml\n"


@pytest.mark.parametrize("release", UBUNTU)
def test_ubuntu_has_what_the_deb_depends_on(release):
    there = IN_BOTH | UBUNTU[release]
    for dependency in output_of("dpkg-deb", "--field", built("*.deb"), "Depends").split(","):
        name, least = re.fullmatch(r"(\S+)(?: \(>= (\S+)\))?", dependency.strip()).groups("0")
        output_of("dpkg", "--compare-versions", there[name], "ge", least)


def test_the_debs_program_needs_only_what_ubuntu_22_04_ships(deb):
    assert beyond(UBUNTU_22_04, deb / "usr/bin/ibmedic") == set()
    # The program of a plain build is an example of what must not get in.
    assert "libspdlog.so.1.10" in beyond(UBUNTU_22_04, BUILD / "ibmedic")


def test_apt_can_meet_the_deb_s_dependencies():
    assert "libibverbs1" in output_of("dpkg-deb", "--field", built("*.deb"), "Depends")
    assert "Inst ibmedic" in output_of("apt-get", "install", "--simulate", built("*.deb"))


def test_the_rpm_keeps_the_configuration_and_owns_no_system_folder(tmp_path):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "RPM", "-B", tmp_path)
    query = ["rpm", "--dbpath", tmp_path / "db", "--query", "--package", *tmp_path.glob("*.rpm")]
    lines = output_of(*query, "--queryformat", "[%{FILENAMES} %{FILEFLAGS:fflags}\n]").splitlines()
    assert "/etc/ibmedic/ibmedic.toml cn" in lines
    assert {f"/usr/{name}" for name in INSTALLED} <= {
        line.split()[0].removesuffix(".gz") for line in lines
    }
    assert [line for line in lines if "ibmedic" not in line] == []
    assert "systemd-sysusers ibmedic.conf" in output_of(*query, "--scripts")


def test_the_man_pages_have_every_command_and_option(prefix, options):
    def rendered(name):
        page = prefix / f"share/man/man1/{name}.1"
        command = ["man", "--warnings", "--local-file", page]
        environment = {"PATH": os.environ["PATH"], "MANWIDTH": "200", "LC_ALL": "C"}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    overview = rendered("ibmedic")
    for command, names in options.items():
        assert f"ibmedic-{command}(1)" in overview
        assert set(re.findall(r"--[\w-]+", rendered(f"ibmedic-{command}"))) >= names
    assert re.search(r"--topology FILE\s+From ibnetdiscover", rendered("ibmedic-analyze"))


def test_completion_offers_commands_options_and_files(prefix, options, tmp_path):
    def offers(*words):
        script = (
            '. "$0"; cd "$1"; COMP_WORDS=(ibmedic "${@:2}"); COMP_CWORD=$(($# - 1)); _ibmedic;'
            ' printf "%s\n" "${COMPREPLY[@]}"'
        )
        completion = prefix / "share/bash-completion/completions/ibmedic"
        lines = output_of("bash", "-c", script, completion, tmp_path, *words).splitlines()
        return set(filter(None, lines))

    (tmp_path / "a job.out").touch()
    assert offers("") >= set(options)
    for command, names in options.items():
        assert offers(command, "--") == names
    assert offers("--config", "x", "ch") == {"check"}
    assert offers("explain", "") == offers("check", "--config", "a") == {"a job.out"}
    assert offers("check", "--timeout", "") == set()
