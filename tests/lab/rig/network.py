"""The lab's switches (bridges), cables (taps and veth pairs) and losses (nftables rules)."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .guest import MANAGEMENT, Guest
from .system import run

HEAD_ADDRESS = "10.0.0.254"
FABRIC_MTU = 4200  # Room for RoCE's largest payload, 4096 bytes.
SPINE = "spine1"
ROCE = "udp dport 4791"


def uplink(leaf: str) -> str:
    """The spine's end of the cable to a leaf."""
    return f"{SPINE}-{leaf}"


def loss_rules(
    port: str, rate: float, *, inbound: bool = True, outbound: bool = True, over_bytes: int = 0
) -> list[str]:
    """Rules for the cable at a switch's port; `inbound` is towards that switch."""
    matches = []
    if rate < 1 or over_bytes:
        # A lost ARP packet would stall all traffic for a second, and so distort the rate.
        matches.append(ROCE)
    if over_bytes:
        matches.append(f"meta length gt {over_bytes}")
    if rate < 1:
        matches.append(f"numgen random mod 10000 lt {round(rate * 10000)}")
    sides = ["iifname"] * inbound + ["oifname"] * outbound
    return [" ".join([side, f'"{port}"', *matches, "drop"]) for side in sides]


class Traffic(NamedTuple):
    bytes: int
    packets: int


def sent_by(guest: Guest, network: int = 1) -> Traffic:
    """In whole frames, as the far end of its cable counts them. That costs the guest nothing."""
    counters = Path("/proc/net/dev").read_text().partition(f"{guest.tap(network)}:")[2].split()
    return Traffic(int(counters[0]), int(counters[1]))


class Network:
    def __init__(self, guests: Sequence[Guest]) -> None:
        self._guests = guests
        self._switches: list[str] = []
        self._rules: list[str] = []
        # This machine must stay silent on the fabric.
        for switch in Path("/proc/sys/net/ipv6/conf").glob("default/disable_ipv6"):
            switch.write_text("1")
        commands = ["link set lo up", *_bridge("management")]
        more_rails = guests[0].networks[2:]
        for rail in more_rails:
            commands += _bridge(f"rail{rail}")
        commands.append(f"address add {HEAD_ADDRESS}/24 dev management")
        for guest in guests:
            for network in guest.networks:
                mtu = 1500 if network == MANAGEMENT else FABRIC_MTU
                commands.append(f"tuntap add {guest.tap(network)} mode tap")
                commands.append(f"link set {guest.tap(network)} mtu {mtu} up")
            commands.append(f"link set {guest.tap(MANAGEMENT)} master management")
            commands += [f"link set {guest.tap(rail)} master rail{rail}" for rail in more_rails]
        _ip(commands)
        self.wire({"leaf1": guests})

    def wire(self, leaves: Mapping[str, Sequence[Guest]]) -> None:
        """Rebuilds rail 1: each guest on its leaf, and each leaf under the spine."""
        commands = [f"link delete {uplink(leaf)}" for leaf in self._switches if leaf != SPINE]
        commands += [f"link delete {switch}" for switch in self._switches]
        commands += _bridge(SPINE)
        self._switches = [SPINE, *leaves]
        for leaf, guests in leaves.items():
            lower, upper, mtu = f"{leaf}-{SPINE}", uplink(leaf), f"mtu {FABRIC_MTU}"
            ports = [lower, *(guest.tap() for guest in guests)]
            commands += _bridge(leaf)
            commands.append(f"link add {lower} {mtu} type veth peer name {upper} {mtu}")
            commands.append(f"link set {upper} master {SPINE} up")
            commands += [f"link set {port} master {leaf} up" for port in ports]
        _ip(commands)

    def plug(self, guest: Guest, network: int, plugged: bool) -> None:
        """Connects or cuts a cable without the guest seeing its link change."""
        _ip([f"link set {guest.tap(network)} {'up' if plugged else 'down'}"])

    def add_rules(self, rules: Iterable[str]) -> None:
        self._rules += rules
        self._load_rules()

    def remove_rules(self, rules: Iterable[str]) -> None:
        for rule in rules:
            self._rules.remove(rule)
        self._load_rules()

    def _load_rules(self) -> None:
        lines = [
            "flush ruleset",
            "add table bridge lab",
            "add chain bridge lab faults { type filter hook forward priority 0; }",
            *(f"add rule bridge lab faults {rule}" for rule in self._rules),
        ]
        run("nft", "-f", "-", stdin="\n".join(lines) + "\n")


def _bridge(name: str) -> list[str]:
    return [f"link add {name} type bridge mcast_snooping 0", f"link set {name} up"]


def _ip(commands: Iterable[str]) -> None:
    run("ip", "-batch", "-", stdin="\n".join(commands) + "\n")
