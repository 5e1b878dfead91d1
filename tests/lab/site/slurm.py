"""A real Slurm: slurmctld on this machine, and slurmd with the shipped scripts in the guests."""

import re
import secrets
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tests.lab.rig.guest import Guest
from tests.lab.rig.system import HEAD, WORK, LabError, each, run, spawn, wait_for

FOLDER = WORK / "slurm"
SCRIPTS = "/usr/share/ibmedic/slurm"
# Seconds between health checks. A round must end before the next starts, or they pile up.
NEVER, OFTEN = 3600, 45


def _config(hosts: Sequence[Guest], rollout: str) -> str:
    return f"""\
ClusterName=lab
SlurmctldHost={HEAD}
SlurmUser=root
StateSaveLocation={FOLDER}/state
SlurmdSpoolDir=/run/slurmd
ProctrackType=proctrack/pgid
DebugFlags=NO_CONF_HASH
MailProg=/bin/true
MessageTimeout=30
SlurmdParameters=config_overrides
NodeName={",".join(guest.name for guest in hosts)}
PartitionName=all Nodes=ALL Default=YES

SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=86400
SuspendTimeout=1
ResumeTimeout=300
SlurmctldParameters=power_save_interval=1

SchedulerParameters=sched_interval=2,batch_sched_delay=0
{rollout}
"""


class Slurm:
    def __init__(self, hosts: Sequence[Guest]) -> None:
        self._hosts = hosts
        self.rollout = ""
        self._key = secrets.token_hex(32)
        self._config = FOLDER / "slurm.conf"
        self._log = WORK / "slurmctld.log"
        self._daemons: list[subprocess.Popen[bytes]] = []

    def start(self) -> None:
        (FOLDER / "state").mkdir(parents=True)
        Path("/run/munge").mkdir()
        key = FOLDER / "munge.key"
        key.touch(0o600)
        key.write_text(self._key)
        munged = ["/usr/sbin/munged", "--foreground", f"--key-file={key}"]
        self._daemons.append(spawn([*munged, f"--seed-file={FOLDER}/seed"], WORK / "munged.log"))
        wait_for("munged", Path("/run/munge/munge.socket.2").exists, 10)
        self._start_controller()
        self.install(self._hosts[0])
        self._hosts[0].run("systemctl start munge")
        # As docs/slurm.md says: add the lines that it prints, and restart.
        self.rollout = self._hosts[0].run(f"{SCRIPTS}/print-settings").stdout
        controller = self._daemons.pop()
        controller.terminate()
        controller.wait()
        self._start_controller()
        each(self._hosts, self.install)
        each(self._hosts, lambda guest: guest.run("systemctl restart munge slurmd"))
        self.wait_until_idle()

    def _text(self, health_interval: int) -> str:
        interval = f"HealthCheckInterval={health_interval}"
        return _config(self._hosts, self.rollout.replace("HealthCheckInterval=300", interval))

    def _start_controller(self) -> None:
        self._config.write_text(self._text(NEVER))
        self._daemons.append(spawn(["/usr/sbin/slurmctld", "-D", "-f", self._config], self._log))

    def close(self) -> None:
        for daemon in self._daemons:
            daemon.kill()
            daemon.wait()

    def install(self, guest: Guest) -> None:
        folders = "/etc/munge /var/lib/munge /var/log/munge"
        guest.run(f"rm -rf {folders} && install -d -m 700 -o munge {folders}")
        guest.write("/etc/munge/munge.key", self._key, mode=0o600)
        guest.run("chown munge /etc/munge/munge.key")
        guest.write("/etc/slurm/slurm.conf", self._text(NEVER))
        # Nothing uses control groups, but the plugin for version 2 would need D-Bus to load.
        guest.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")

    def command(self, *command: str) -> str:
        variables = ["PATH=/usr/bin:/bin", f"SLURM_CONF={self._config}"]
        return run("env", "-i", *variables, *command, cwd=Path("/"))

    @contextmanager
    def health_checks(self) -> Iterator[None]:
        """They are rare otherwise, so that a test knows which script has acted."""
        self._reconfigure(OFTEN)
        try:
            yield
        finally:
            self._reconfigure(NEVER)
        each(self._hosts, lambda g: g.run("while pgrep -x health-check; do sleep 1; done"))

    def _reconfigure(self, health_interval: int) -> None:
        self._config.write_text(self._text(health_interval))
        self.command("scontrol", "reconfigure")

    # Nodes.

    def _nodes(self, field: str) -> dict[str, str]:
        lines = self.command("sinfo", "--Node", "--noheader", f"--format=%N {field}").splitlines()
        return {name: value for name, _, value in (line.partition(" ") for line in lines)}

    def state(self, guest: Guest) -> str:
        return self._nodes("%T")[guest.name]

    def reasons(self) -> dict[str, str]:
        return {name: reason for name, reason in self._nodes("%E").items() if reason != "none"}

    def update(self, guest: Guest, *changes: str) -> None:
        self.command("scontrol", "update", f"NodeName={guest.name}", *changes)

    def wait_until_idle(self) -> None:
        def idle() -> bool:
            return set(self._nodes("%T").values()) <= {"idle", "drained"}

        wait_for("idle nodes", idle, 60, 0.5)

    def drains(self) -> list[str]:
        """Every drain so far, however short, by its node."""
        return re.findall(r"node (\w+) state set to DRAIN", self._log.read_text())

    # Jobs.

    def submit(self, *options: str) -> int:
        """A job that leaves a mark on each of its nodes."""
        script = "--wrap=srun touch /run/job-$SLURM_JOB_ID"
        output = "--output=/run/job-%j.out"
        return int(self.command("sbatch", "--parsable", output, script, *options))

    def job(self, number: int) -> dict[str, str]:
        text = self.command("scontrol", "show", "job", str(number))
        return dict(re.findall(r"(\w+)=(\S*)", text))

    def finish(self, number: int) -> list[Guest]:
        """Waits for the job to succeed, and returns the hosts on which it ran."""

        def ended() -> bool:
            state = self.job(number)["JobState"]
            if state in ("FAILED", "CANCELLED", "NODE_FAIL"):
                raise LabError(f"job {number} ended as {state}")
            return state == "COMPLETED"

        wait_for(f"job {number} to end", ended, 120, 0.5)
        test = f"[ -e /run/job-{number} ]"
        return [guest for guest in self._hosts if guest.run(test, check=False).status == 0]
