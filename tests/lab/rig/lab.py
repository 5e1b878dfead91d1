"""The guests and their network, with a call for each fault."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from types import TracebackType

from . import adapter, image
from .adapter import Adapter
from .guest import BOOT_SECONDS, MANAGEMENT, Guest
from .network import FABRIC_MTU, HEAD_ADDRESS, ROCE, Network, loss_rules, uplink
from .system import HEAD, ROOT, WORK, LabError, each, isolate

MAX_HOSTS = 6
PROGRAMS = {
    "ibmedic": ROOT / "build/ibmedic",
    "ibmedic-address": ROOT / "build/address/ibmedic",
    "ibmedic-thread": ROOT / "build/thread/ibmedic",
    "lab_peer": ROOT / "build/tests/lab/preload/lab_peer",
    adapter.LIBRARY.name: adapter.LIBRARY,
}
CGROUP = "/sys/fs/cgroup/lab"


class Fault:
    """A fault in force. Repair it by the call, or by leaving its `with` block."""

    def __init__(self, undo: Callable[[], object]) -> None:
        self._undo: Callable[[], object] | None = undo

    def repair(self) -> None:
        undo, self._undo = self._undo, None
        if undo:
            undo()

    def __enter__(self) -> "Fault":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # After a failure the fault stays, so that the state that failed can still be shown.
        if error is None:
            self.repair()


class Lab:
    """One a process, which it moves into a private network for good."""

    def __init__(self, rails: int = 2) -> None:
        """Each guest has interfaces for so many rails, and begins with the first in use."""
        self.image = image.prepare()
        self.guests = [Guest(number, self.image, rails) for number in range(1, MAX_HOSTS + 1)]
        # Guests run copies, so that neither the checkout's place nor a rebuild matters to them.
        programs = [(name, path.open("rb")) for name, path in PROGRAMS.items() if path.exists()]
        isolate({HEAD: HEAD_ADDRESS, **{g.name: g.address(MANAGEMENT) for g in self.guests}})
        (WORK / "bin").mkdir()
        for name, source in programs:
            with source, (WORK / "bin" / name).open("wb") as copy:
                shutil.copyfileobj(source, copy)
            (WORK / "bin" / name).chmod(0o755)
        for folder in (WORK, WORK / "bin"):
            folder.chmod(0o755)
        self.network = Network(self.guests)
        self._rails = {guest: 1 for guest in self.guests}
        self._adapters: dict[Guest, Adapter] = {}
        self._faults: list[Fault] = []
        self.flapped: set[Guest] = set()

    def close(self) -> None:
        for guest in self.guests:
            guest.power_off()

    def describe(self) -> str:
        return f"{self.image.accelerator.upper()} on {len(os.sched_getaffinity(0))} cores"

    def hosts(self, count: int) -> list[Guest]:
        """The first guests, booted."""
        self.boot(self.guests[:count])
        return self.guests[:count]

    def boot(self, guests: Iterable[Guest]) -> None:
        booting = [guest for guest in guests if not guest.powered]
        for guest in booting:
            guest.power_on()
        each(booting, self._set_up)

    def _set_up(self, guest: Guest) -> None:
        guest.environment = {}
        self.flapped.discard(guest)
        guest.run("true", timeout=BOOT_SECONDS)
        for rail in range(1, self._rails[guest] + 1):
            _add_rail(guest, rail)
        if guest in self._adapters:
            self._adapters[guest].install(guest, self.guests)

    def set_rails(self, guest: Guest, rails: int) -> None:
        """Each rail is a switch and a subnet of its own. No program may have one that goes open."""
        for rail in range(self._rails[guest] + 1, rails + 1):
            _add_rail(guest, rail)
        for rail in range(rails + 1, self._rails[guest] + 1):
            guest.run(
                f"rdma link delete rxe{rail - 1} && ip address flush eth{rail}"
                f" && ip link set eth{rail} down"
            )
        self._rails[guest] = rails

    def renew_adapter(self, guest: Guest) -> None:
        """After a flap, rxe leaves the kernel's own QP in error, and librdmacm with it."""
        if guest in self.flapped:
            self.remove_adapter(guest).repair()
            self.flapped.discard(guest)

    def set_adapter(self, guest: Guest, model: Adapter | None) -> None:
        """Programs started from now on see this adapter; None is rxe with no library preloaded."""
        self._adapters.pop(guest, None)
        adapter.uninstall(guest)
        if model:
            self._adapters[guest] = model
            model.install(guest, self.guests)

    def counters(self, guest: Guest, device: str = "rxe0") -> dict[str, int]:
        folder = f"/sys/class/infiniband/{device}/ports/1/hw_counters"
        lines = guest.run(f"cd {folder} && grep . *").stdout.split()
        return {name: int(value) for name, value in (line.split(":") for line in lines)}

    # Faults of the network.

    def break_cable(
        self,
        guest: Guest,
        rate: float = 1,
        *,
        sent: bool = True,
        received: bool = True,
        over_bytes: int = 0,
        rail: int = 1,
    ) -> Fault:
        """The host's cable loses this share of the packets each way, while its port stays up."""
        port = guest.tap(rail)
        return self._drop(
            loss_rules(port, rate, inbound=sent, outbound=received, over_bytes=over_bytes)
        )

    def lose_under_load(self, leaf: str) -> Fault:
        """The leaf's uplink loses 3% of what goes beyond the pace of the routine probes."""
        pace = f"{ROCE} limit rate over 300/second burst 600 packets"
        share = "numgen random mod 100 lt 3 drop"
        return self._drop([f'{side}ifname "{uplink(leaf)}" {pace} {share}' for side in "io"])

    def break_routes(self, routes: Iterable[tuple[Guest, Guest]]) -> Fault:
        """Drops RDMA packets from the first to the second host of each pair."""
        return self._drop(
            [f"ip saddr {a.address()} ip daddr {b.address()} {ROCE} drop" for a, b in routes]
        )

    def cut_management(self, guest: Guest) -> Fault:
        self.network.plug(guest, MANAGEMENT, False)
        return self.fault(lambda: self.network.plug(guest, MANAGEMENT, True))

    # Faults of a host.

    def port_down(self, guest: Guest, rail: int = 1) -> Fault:
        self.flapped.add(guest)
        return self._change(guest, f"ip link set eth{rail} down", f"ip link set eth{rail} up")

    def flap(self, guest: Guest, times: int) -> None:
        """Takes the port down and up again, several times a second, and returns afterwards."""
        self.flapped.add(guest)
        # Two programs in all, since an emulated guest is slow to start one.
        script = (
            f"import time\nfor state in ['down', 'up'] * {times}:\n"
            " print('link set eth1', state, flush=True); time.sleep(0.08)"
        )
        guest.run(f'/usr/bin/python3 -ISc "{script}" | ip -batch -', timeout=60 + 2 * times)

    def add_delay(self, guest: Guest, milliseconds: int) -> Fault:
        add = f"tc qdisc add dev eth1 root netem delay {milliseconds}ms"
        return self._change(guest, add, "tc qdisc delete dev eth1 root")

    def limit_rate(self, guest: Guest, rate: str) -> Fault:
        """It sends no faster, and loses nothing."""
        add = f"tc qdisc add dev eth1 root netem rate {rate} limit 100000"
        return self._change(guest, add, "tc qdisc delete dev eth1 root")

    def change_address(self, guest: Guest) -> Fault:
        """Moves the port to another address in its subnet, and to another index of its GIDs."""
        old, new = f"{guest.address()}/24", f"10.1.0.{100 + guest.number}/24"
        guest.run("echo 1 >/proc/sys/net/ipv4/conf/eth1/promote_secondaries")
        move = "ip address add {} dev eth1 && ip address delete {} dev eth1"
        back = f"ip address flush dev eth1 scope global && ip address add {old} dev eth1"
        return self._change(guest, move.format(new, old), back)

    def remove_adapter(self, guest: Guest) -> Fault:
        # The command returns only once every program has closed the device.
        removal = guest.start("rdma link delete rxe0")

        def restore() -> None:
            removal.wait()
            guest.run("rdma link add rxe0 type rxe netdev eth1")

        return self.fault(restore, lambda: guest.powered)

    def exhaust_qps(self, guest: Guest) -> Fault:
        """Leaves room for three more verbs objects: a PD, a CQ and an MR, but then no QP."""
        usage = guest.run(f"cat {CGROUP}/rdma.current").stdout
        used = int(re.findall(r"rxe0 .*hca_object=(\d+)", usage)[0])
        limit = f"echo rxe0 hca_object={{}} >{CGROUP}/rdma.max"
        return self._change(guest, limit.format(used + 3), limit.format("max"))

    def hog_cpu(self, guest: Guest, seconds: int = 300) -> Fault:
        hog = guest.start(f"timeout {seconds} sh -c 'while :; do :; done'")
        return self.fault(hog.stop, lambda: guest.powered)

    def flip_bits(self, guest: Guest) -> Fault:
        """One bit flips in each message or RDMA read of 256 bytes or more that arrives."""
        return self._switch(guest, adapter.FLIP_BITS)

    def stall_large_transfers(self, guest: Guest) -> Fault:
        """The host's RDMA reads and writes of 1 MiB or more never complete."""
        return self._switch(guest, adapter.STALL_LARGE)

    def hang_second_adapter(self, guest: Guest) -> Fault:
        """ibv_create_qp on rail 2 does not return."""
        return self._switch(guest, adapter.HANG_SECOND_ADAPTER)

    def change_lid(self, guest: Guest) -> Fault:
        """The subnet manager gives the port another LID, and the old one leads nowhere."""
        others = [other for other in self._adapters if other is not guest]

        def turn(guests: Sequence[Guest], position: int, verb: str) -> None:
            for one in guests:
                adapter.set_switch(one, adapter.RENUMBERED, position)
                if one is guest:
                    # The library cannot raise LID_CHANGE, but this makes rxe raise GID_CHANGE.
                    guest.run(f"ip address {verb} 10.1.0.{200 + guest.number}/32 dev eth1")

        turn([guest, *others], guest.number, "add")
        return self.fault(lambda: turn([*others, guest], 0, "delete"), lambda: guest.powered)

    def cut_power(self, guest: Guest) -> Fault:
        guest.power_off()
        return self.fault(lambda: self.boot([guest]))

    def shut_down(self, guest: Guest) -> Fault:
        guest.shut_down()
        return self.fault(lambda: self.boot([guest]))

    # Bookkeeping.

    def fault(
        self, undo: Callable[[], object], needed: Callable[[], object] = lambda: True
    ) -> Fault:
        """Registers a fault. `needed` tells whether there is still anything to undo."""
        self._faults.append(Fault(lambda: undo() if needed() else None))
        return self._faults[-1]

    def repair_all(self) -> None:
        while self._faults:
            self._faults.pop().repair()

    def _drop(self, rules: Sequence[str]) -> Fault:
        self.network.add_rules(rules)
        return self.fault(lambda: self.network.remove_rules(rules))

    def _change(self, guest: Guest, command: str, undo: str) -> Fault:
        guest.run(command)
        return self.fault(lambda: guest.run(undo), needed=lambda: guest.powered)

    def _switch(self, guest: Guest, offset: int) -> Fault:
        if guest not in self._adapters:
            raise LabError(f"this fault needs the preloaded library: set an adapter on {guest}")
        adapter.set_switch(guest, offset, 1)
        return self.fault(lambda: adapter.set_switch(guest, offset, 0), lambda: guest.powered)


def _add_rail(guest: Guest, rail: int) -> None:
    guest.run(
        f"ip link set eth{rail} mtu {FABRIC_MTU} up"
        f" && ip address add {guest.address(rail)}/24 dev eth{rail}"
        f" && rdma link add rxe{rail - 1} type rxe netdev eth{rail}"
    )
