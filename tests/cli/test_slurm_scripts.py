"""The scripts for Slurm and NHC, against stand-ins for ibmedic, scontrol and logger."""

import re
import shutil
import subprocess

import pytest

from tests.cli.program import ROOT

FAULT = "link_down node01's cable lost 40 of 40 probes"
OURS = f"ibmedic: {FAULT}"
DRAIN = f'echo "drain {FAULT}"; exit 1'
FIT = "echo fit"
DRAINED = ["NodeName=node01", "State=DRAIN", f"Reason={OURS}"]
RESUMED = ["NodeName=node01", "State=UNDRAIN"]
NO_VERDICTS = {
    "keep": "echo keep link_down, but observe_only is set",
    "crash": "kill -SEGV $$",
    "crash after a verdict": "echo drain link_down x; kill -ABRT $$",
    "could not run": "echo drain link_down x; exit 2",
    "drain with status 0": "echo drain link_down x",
    "fit with status 1": "echo fit; exit 1",
    "silence": "exit 1",
    "no reason": "echo drain; exit 1",
    "two lines": "echo drain link_down x; echo more; exit 1",
    "control characters": r"printf 'drain link_down \033[2J\n'; exit 1",
}


class Node:
    """The scripts as they are installed, under a prefix that also has the stand-ins."""

    def __init__(self, folder):
        self.folder = folder
        self.shared = folder / "share/ibmedic"
        for part in ("slurm", "nhc"):
            shutil.copytree(ROOT / "config" / part, self.shared / part)
        (folder / "bin").mkdir()
        self.stand_in("logger", f'if [ $# -gt 4 ]; then echo "$6"; else cat; fi >>{folder}/log')
        self.stand_in(
            "scontrol",
            f'if [ "$1" = show ]; then cat {folder}/$2; else shift; printf "%s\\n" "$@"'
            f" >>{folder}/updates; fi",
        )
        (folder / "config").write_text("PropagateResourceLimitsExcept = MEMLOCK\n")
        self.configure("")
        self.set_state("IDLE")

    def stand_in(self, name, script):
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def configure(self, settings):
        defaults = f"BOOT_SECONDS=0\nPROLOG_NOTE={self.folder}/note\n"
        (self.folder / "settings").write_text(defaults + settings)

    def set_state(self, state, reason=""):
        text = f"NodeName=node01 Arch=x86_64\n   State={state} ThreadsPerCore=1\n"
        if reason:
            text += f"   Reason={reason} [root@2026-01-01T10:00:00]\n"
        (self.folder / "node").write_text(text + "   Comment=Reason=ibmedic: x State=DRAIN\n\n")

    def read(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    def run(self, command, check, **environment):
        """Returns the exit status and the changes that were asked of Slurm."""
        (self.folder / "updates").unlink(missing_ok=True)
        self.stand_in("ibmedic", f'echo "$@" >{self.folder}/arguments\n{check}')
        if isinstance(command, str):
            command = [self.shared / "slurm" / command]
        environment.update(
            SLURMD_NODENAME="node01",
            IBMEDIC_SLURM_SETTINGS=self.folder / "settings",
            IBMEDIC_NHC_NOTE=self.folder / "nhc-note",
        )
        self.result = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=25
        )
        return self.result.returncode, self.read("updates").splitlines()

    def nhc(self, check):
        """Prints what NHC would pass on to its helpers, which it does through eval."""
        link = self.folder / "ibmedic.nhc"
        if not link.exists():
            link.symlink_to(self.shared / "nhc/ibmedic.nhc")
        driver = (
            """set -f; die() { shift; eval echo offline "'$*'"; exit 1; }; log() { echo nhc; }"""
            f"\nONLINE_NODE='echo online'; . {link}"
            "\ncheck_ibmedic --ranks 8; eval $ONLINE_NODE; log"
        )
        self.run(["/bin/bash", "-c", driver], check, NHC_RM="slurm")
        return self.result.stdout.splitlines()


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def test_the_prolog_fails_and_gives_the_finding_as_the_reason(node):
    assert node.run("prolog", DRAIN, SLURM_JOB_ID="7") == (1, DRAINED)
    assert f"job 7 may not start on node01: {FAULT}" in node.read("log")


def test_a_fit_node_s_prolog_leaves_slurmctld_alone(node):
    node.stand_in("scontrol", f"touch {node.folder}/asked")
    assert node.run("prolog", FIT) == (0, [])
    assert not (node.folder / "asked").exists()
    assert node.read("arguments") == "check --drain --timeout 10s --state in-service\n"


def test_the_prolog_works_through_a_link(node):
    (node.folder / "50-ibmedic").symlink_to(node.shared / "slurm/prolog")
    assert node.run([node.folder / "50-ibmedic"], DRAIN) == (1, DRAINED)


@pytest.mark.parametrize("check", NO_VERDICTS.values(), ids=NO_VERDICTS)
def test_without_a_verdict_nobody_is_drained_or_resumed(node, check):
    assert node.run("prolog", check) == (0, [])
    assert node.run("health-check", check) == (0, [])
    assert "not draining node01" in node.read("log") and "\033" not in node.read("log")
    assert node.nhc(check) == ["online", "nhc"]
    node.set_state("IDLE+DRAIN", OURS)
    assert node.run("health-check", check) == (0, [])
    node.set_state("IDLE+DRAIN", f"NHC: check_ibmedic: {FAULT}")
    assert node.nhc(check) == ["offline check_ibmedic: " + FAULT.replace("'", "")]


def test_a_check_that_hangs_and_cannot_be_killed_is_abandoned(node):
    node.configure("CHECK_SECONDS=0\n")
    # This child escapes the kill and keeps the output open, as one that is stuck in a driver does.
    assert node.run("prolog", "echo drain link_down x; setsid sleep 30 & sleep 30") == (0, [])
    assert "no verdict" in node.read("log")


def test_a_library_s_warning_does_not_spoil_the_verdict(node):
    assert node.run("prolog", f"echo libibverbs: Warning >&2; {DRAIN}") == (1, DRAINED)


@pytest.mark.parametrize("settings", ["if (", "exit 1", "CHECK_SECONDS=10s", "BOOT_SECONDS=09"])
def test_broken_settings_drain_nobody(node, settings):
    node.configure(f"{settings}\n")
    assert node.run("prolog", DRAIN, PATH=f"{node.folder}/bin:/usr/bin:/bin") == (0, [])
    assert "checks nothing" in node.read("log")
    assert node.run("health-check", DRAIN)[1] == []


def test_settings_saved_on_windows_are_read(node):
    text = '\ufeffCHECK_OPTIONS="--ranks 64"\r\nCHECK_SECONDS=20\r\nBOOT_SECONDS=0\r\n'
    (node.folder / "settings").write_text(text)
    node.run("prolog", FIT)
    assert node.read("arguments") == "check --drain --timeout 20s --ranks 64 --state in-service\n"


def test_a_prolog_that_was_copied_alone_drains_nobody(node):
    (node.shared / "slurm/common.sh").unlink()
    assert node.run("prolog", DRAIN, PATH=f"{node.folder}/bin:/usr/bin:/bin") == (0, [])
    assert "checks nothing" in node.read("log")


@pytest.mark.parametrize(
    "state, reason, check, updates",
    [
        ("IDLE", "", DRAIN, DRAINED),
        ("ALLOCATED", "", DRAIN, DRAINED),
        ("IDLE", "", FIT, []),
        ("IDLE+DRAIN", OURS, FIT, RESUMED),
        ("MIXED+DRAIN", OURS, FIT, RESUMED),
        ("IDLE+DRAIN", "ibmedic: link_down with other figures", DRAIN, []),
        ("IDLE+DRAIN", "ibmedic: port_down mlx5_0", DRAIN, DRAINED),
        ("IDLE+DRAIN", "new disk", DRAIN, []),
        ("IDLE+DRAIN", "new disk", FIT, []),
        ("IDLE+DRAIN", f"keep for the vendor; was {OURS}", FIT, []),
        ("IDLE+DRAIN", "Prolog error", FIT, []),
        ("IDLE+DRAIN", "", FIT, []),
        ("MIXED+REBOOT_REQUESTED", "reboot requested", DRAIN, DRAINED),
        ("IDLE+DRAIN", "ibmedic: link_down [silenced: over] x", DRAIN, DRAINED),
        ("DOWN", "Not responding", DRAIN, []),
        ("DOWN+DRAIN", OURS, FIT, []),
        ("MIXED+DRAIN+REBOOT_REQUESTED", OURS, FIT, []),
        ("MIXED+DRAIN+POWER_DOWN", OURS, FIT, []),
    ],
)
def test_the_health_check_changes_only_what_is_its_own(node, state, reason, check, updates):
    node.set_state(state, reason)
    assert node.run("health-check", check) == (0, updates)


def test_the_prolog_keeps_another_s_reason_and_still_stops_the_job(node):
    node.set_state("MIXED+DRAIN", "new disk")
    assert node.run("prolog", DRAIN) == (1, [])


@pytest.mark.parametrize("check, updates", [(DRAIN, DRAINED), (FIT, RESUMED)])
def test_the_health_check_takes_over_from_a_prolog_that_missed_slurmctld(node, check, updates):
    (node.folder / "node").write_text("slurm_load_node error: Unable to contact slurm controller")
    assert node.run("prolog", DRAIN) == (1, [])
    node.set_state("IDLE+DRAIN", "Prolog error")
    assert node.run("health-check", check) == (0, updates)
    assert node.run("health-check", check) == (0, []), "the next such error is someone else's"


def test_a_booting_node_is_given_time_for_its_ports(node):
    node.configure("BOOT_SECONDS=999999999\n")
    assert node.run("health-check", DRAIN) == (0, [])
    assert node.nhc(DRAIN) == ["online", "nhc"]
    assert node.read("arguments") == "", "no place under the cap may be asked for"
    assert node.run("prolog", DRAIN) == (1, DRAINED)
    assert "--wait 60s" in node.read("arguments")
    node.set_state("IDLE+DRAIN", OURS)
    assert node.run("health-check", FIT) == (0, RESUMED)
    node.set_state("IDLE+DRAIN", f"NHC: check_ibmedic: {FAULT}")
    assert node.nhc(DRAIN)[0].startswith("offline")


def test_a_reason_stays_text(node):
    reason = f"link_down '$(touch {node.folder}/ran)' * `touch {node.folder}/ran` State=DOWN"
    (node.folder / "line").write_text(f"drain {reason}\n")
    check = f"cat {node.folder}/line; exit 1"
    assert node.run("health-check", check)[1] == [*DRAINED[:2], f"Reason=ibmedic: {reason}"]
    assert node.nhc(check) == ["offline check_ibmedic: " + reason.replace("'", "")]
    assert not (node.folder / "ran").exists()


def test_nhc_resumes_a_fit_node_and_passes_its_arguments_on(node):
    node.set_state("IDLE+DRAIN", f"NHC: check_ibmedic: {FAULT}")
    assert node.nhc(FIT) == ["online", "nhc"]
    assert node.read("arguments") == "check --drain --timeout 10s --state drained --ranks 8\n"


@pytest.mark.parametrize(
    "state, reason, told",
    [("IDLE", "", "in-service"), ("IDLE+DRAIN", OURS, "drained"), ("DOWN", "x", "out-of-service")],
)
def test_the_check_is_told_what_slurm_holds(node, state, reason, told):
    node.set_state(state, reason)
    node.run("health-check", DRAIN)
    assert node.read("arguments").endswith(f"--state {told}\n")


@pytest.mark.parametrize(
    "again, outcome",
    [
        ("echo 'keep link_down (not drained: the cap of 2 hosts): x'", (0, DRAINED + RESUMED)),
        ("exit 2", (1, DRAINED)),
        (DRAIN, (1, DRAINED)),
    ],
)
def test_a_drain_that_no_collector_counted_is_withdrawn_past_the_cap(node, again, outcome):
    first = DRAIN.replace("link_down", "link_down [no collector]")
    check = f"if [ -e {node.folder}/updates ]; then {again}; else {first}; fi"
    assert node.run("prolog", check) == outcome


@pytest.mark.parametrize("status, updates", [(0, RESUMED), (1, [])])
def test_a_resume_needs_the_sites_other_checks_to_pass(node, status, updates):
    node.set_state("IDLE+DRAIN", OURS)
    node.stand_in("nhc", f'echo "nhc $*" >>{node.folder}/runs; exit {status}')
    assert node.run("health-check", FIT) == (0, updates)
    path = f"{node.folder}/bin"
    assert node.run([node.shared / "nhc/health-check"], FIT, PATH=path) == (0, updates)
    assert node.read("runs") == "nhc MARK_OFFLINE=0 DETACHED_MODE=0\nnhc \n"


@pytest.mark.parametrize("mishap", ["reason", "scontrol", "settings"])
def test_nhc_holds_a_node_that_it_drained_until_it_is_fit(node, mishap):
    (offline,) = node.nhc(DRAIN)
    node.set_state("IDLE+DRAIN", "NHC: Watchdog timer unable to terminate hung NHC process")
    if mishap == "scontrol":
        (node.folder / "node").unlink()
    node.configure("if (\n" if mishap == "settings" else "")
    assert node.nhc(NO_VERDICTS["keep"]) == [offline]
    node.configure("")
    assert node.nhc(FIT) == node.nhc(NO_VERDICTS["keep"]) == ["online", "nhc"]


def test_nhc_lets_go_of_a_node_that_was_resumed_by_hand(node):
    node.nhc(DRAIN)
    assert node.nhc(NO_VERDICTS["keep"]) == ["online", "nhc"]


@pytest.mark.parametrize(
    "limit, propagated, excepted, remedies",
    [
        (64, "NONE", "(null)", ["LimitMEMLOCK"]),
        (64, "ALL", "(null)", ["LimitMEMLOCK", "PropagateResourceLimitsExcept"]),
        (64, "(null)", "CORE", ["LimitMEMLOCK", "PropagateResourceLimitsExcept"]),
        ("unlimited", "(null)", "CORE,MEMLOCK", []),
    ],
)
def test_the_health_check_tells_once_of_jobs_memlock(node, limit, propagated, excepted, remedies):
    (node.folder / "config").write_text(
        f"PropagateResourceLimits = {propagated}\nPropagateResourceLimitsExcept = {excepted}\n"
    )
    node.configure(f"ulimit() {{ echo {limit}; }}\n")
    for _ in range(2):
        assert node.run("health-check", FIT) == (0, [])
    assert re.findall(r"memlock_low.*Set (\w+)", node.read("log")) == remedies


def test_the_printed_settings_keep_the_sites_own(node):
    (node.folder / "config").write_text(
        "BatchStartTimeout       = 10 sec\nHealthCheckInterval     = 60 sec\n"
        "HealthCheckProgram      = /usr/sbin/nhc\nProlog[0]               = /etc/slurm/prolog.d/*\n"
        "PrologFlags             = Alloc,Contain\nSchedulerParameters     = bf_continue\n"
        "SuspendExcStates        = (null)\n"
    )
    assert node.run("print-settings", FIT) == (0, [])
    link, *lines = node.result.stdout.splitlines()
    assert link.startswith("#") and link.endswith("prolog /etc/slurm/prolog.d/50-ibmedic")
    assert lines == [
        "PrologFlags=Alloc,Contain,DeferBatch",
        "SchedulerParameters=bf_continue,nohold_on_prolog_fail",
        "BatchStartTimeout=120",
        f"HealthCheckProgram={node.shared}/nhc/health-check",
        "HealthCheckInterval=60",
        "HealthCheckNodeState=ANY,CYCLE",
        "SuspendExcStates=DRAIN",
    ]


UNLIMITED = str(2**64 - 1)


@pytest.mark.parametrize(
    "soft, hard, variables, warning",
    [
        ("64", "unlimited", {}, "64 KiB.*LimitMEMLOCK"),
        ("65536", "65536", {}, None),
        ("unlimited", "unlimited", {}, None),
        ("unlimited", "unlimited", {"SLURM_RLIMIT_MEMLOCK": "65536"}, "64 KiB.*Propagate"),
        ("unlimited", "unlimited", {"SLURM_RLIMIT_MEMLOCK": "U0"}, " 0 KiB.*Propagate"),
        ("64", "unlimited", {"SLURM_RLIMIT_MEMLOCK": UNLIMITED}, None),
        ("64", "8192", {"SLURM_RLIMIT_MEMLOCK": UNLIMITED}, "8192 KiB.*LimitMEMLOCK"),
        ("64", "8192", {"SLURM_RLIMIT_MEMLOCK": str(2**30)}, "8192 KiB.*LimitMEMLOCK"),
        ("unlimited", "unlimited", {"SLURM_RLIMIT_MEMLOCK": "a[1]"}, None),
        ("64", "64", {"SLURM_PROCID": "1"}, None),
        ("64", "64", {"SLURM_STEP_NUM_NODES": "1"}, None),
    ],
)
def test_the_task_prolog_warns_once_of_the_job_s_limit(soft, hard, variables, warning):
    # A test may not be allowed to raise its own limits, so `ulimit` has a stand-in too.
    script = f'ulimit() {{ [ "$1" = -S ] && echo {soft} || echo {hard}; }}; . "$0"'
    result = subprocess.run(
        ["/bin/sh", "-c", script, ROOT / "config/slurm/task-prolog"],
        env={"SLURM_PROCID": "0", "SLURM_NNODES": "2", **variables},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (0, "")
    expected = f"print ibmedic: memlock_low.*{warning}.*\n" if warning else ""
    assert re.fullmatch(expected, result.stdout)
