"""Settings of the preloaded library (tests/lab/preload), which makes rxe play other adapters."""

from collections.abc import Sequence
from dataclasses import dataclass

from .guest import Guest
from .system import ROOT, WORK

LIBRARY = ROOT / "build/tests/lab/preload/libadapter.so"
SWITCHES = "/run/lab/switches"
FLIP_BITS, STALL_LARGE, HANG_SECOND_ADAPTER, RENUMBERED = range(4)  # Offsets in that file.
RENUMBERING = 0x1000  # What a port that is renumbered adds to its LID.
NOWHERE = "10.1.0.253"  # Where packets to an unknown LID go.


@dataclass(frozen=True)
class Subnet:
    """InfiniBand addresses: the LID and port GUID of node01, node02 and so on."""

    ports: tuple[tuple[int, int], ...] = tuple(
        (0x100 + 3 * n, 0x0002C90300A00000 + 0x10 * n) for n in range(1, 7)
    )
    sm_lid: int = 1


@dataclass(frozen=True)
class Adapter:
    """With the defaults it is plain rxe, but for the faults that can be switched on at run time."""

    subnet: Subnet | None = None
    limited_pkey: bool = False
    no_inline: bool = False
    timestamps: bool = False
    garbles_source_qp: bool = False
    needs_relaxed_ordering: bool = False

    def install(self, guest: Guest, guests: Sequence[Guest]) -> None:
        """Applies to the programs that the guest starts from now on."""
        guest.run(f"printf 0000 1<>{SWITCHES}")
        environment = {"LD_PRELOAD": str(WORK / "bin" / LIBRARY.name), "LAB_SWITCHES": SWITCHES}
        flags = {
            "LAB_LIMITED_PKEY": self.limited_pkey,
            "LAB_NO_INLINE": self.no_inline,
            "LAB_TIMESTAMPS": self.timestamps,
            "LAB_GARBLES_SOURCE_QP": self.garbles_source_qp,
            "LAB_NEEDS_RELAXED_ORDERING": self.needs_relaxed_ordering,
        }
        environment |= {name: "1" for name, wanted in flags.items() if wanted}
        if self.subnet:
            lines = [f"{self.subnet.sm_lid} {NOWHERE}"]
            for peer, (lid, guid) in zip(guests, self.subnet.ports):
                lines.append(f"{peer.address()} {lid} {guid}")
            environment["LAB_SUBNET"] = "/run/lab/subnet"
            guest.write(environment["LAB_SUBNET"], "\n".join(lines) + "\n")
            # InfiniBand has no ARP, so making an address handle never waits for a dead peer.
            neighbours = {peer.address(): peer.mac() for peer in guests if peer is not guest}
            neighbours[NOWHERE] = "52:54:00:00:01:fd"
            batch = "".join(
                f"neighbour replace {address} lladdr {mac} dev eth1 nud permanent\n"
                for address, mac in neighbours.items()
            )
            guest.run(f"printf '{batch}' | ip -batch -")
        guest.environment = environment


def uninstall(guest: Guest) -> None:
    native = "LAB_SUBNET" in guest.environment
    guest.environment = {}
    if native and guest.powered:
        guest.run("ip neighbour flush dev eth1 nud all")


def set_switch(guest: Guest, offset: int, position: int) -> None:
    """Writes in place, since running programs have the file mapped."""
    guest.run(f"printf {position} | dd of={SWITCHES} bs=1 seek={offset} conv=notrunc status=none")
