"""Rail 1 as a routed fabric: leaves and spines are Linux routers in network namespaces."""

import time
from collections.abc import Mapping, Sequence

from .guest import Guest
from .network import FABRIC_MTU, ROCE, uplink
from .system import WORK, each, run

SPINES = ("spine1", "spine2")
HOSTS = "10.1.0.0/24"
Link = tuple[str, str]  # a leaf and a spine


def _number(router: str) -> int:
    return int(router[-1])


def loopback(router: str) -> str:
    return f"10.254.{1 if router in SPINES else 0}.{_number(router)}"


def _in(router: str, *command: str, stdin: str = "") -> str:
    return run("nsenter", f"--net=/run/netns/{router}", *command, stdin=stdin)


def _ip(router: str, *commands: str) -> None:
    _in(router, "ip", "-batch", "-", stdin="\n".join(commands) + "\n")


class Routers:
    """Numbered links have Linux's limit on ICMP and no names. Unnumbered ones have the opposite."""

    def __init__(self, leaves: Mapping[str, Sequence[Guest]], numbered: bool) -> None:
        self._leaves = leaves
        self._numbered = numbered
        self._down: set[Link] = set()
        self.started = time.monotonic()
        for router in (*leaves, *SPINES):
            self._add_router(router)
        for leaf in leaves:
            self._add_leaf(leaf)
        self._set_routes()
        each([(leaf, guest) for leaf in leaves for guest in leaves[leaf]], self._add_guest)
        self._names = (WORK / "hosts").read_text()
        if not numbered:
            names = (f"{loopback(one)} lo0.{one}.lab\n" for one in (*leaves, *SPINES))
            (WORK / "hosts").write_text(self._names + "".join(names))

    def close(self) -> None:
        (WORK / "hosts").write_text(self._names)
        for leaf, guests in self._leaves.items():
            run("ip", "link", "delete", f"{leaf}-router")
            each(
                [guest for guest in guests if guest.powered],
                lambda guest: guest.run(
                    f"ip address flush dev eth1 scope global"
                    f" && ip address add {guest.address()}/24 dev eth1"
                ),
            )
        for router in (*self._leaves, *SPINES):
            run("ip", "netns", "delete", router)

    def addresses(self, link: Link) -> tuple[str, str]:
        """Those that the leaf and the spine answer from."""
        leaf, spine = link
        if not self._numbered:
            return loopback(leaf), loopback(spine)
        stem = f"10.255.{_number(spine)}"
        return f"{stem}.{2 * _number(leaf) + 1}", f"{stem}.{2 * _number(leaf)}"

    def set_loss(self, link: Link, rate: float) -> None:
        """Of all that goes to RoCE's port, traces too, either way. A spine has one lossy link."""
        leaf, spine = link
        drop = f"{ROCE} numgen random mod 1000 lt {round(rate * 1000)} drop"
        self._set_rules(
            spine,
            {"prerouting": f'iifname "{leaf}" {drop}', "postrouting": f'oifname "{leaf}" {drop}'}
            if rate
            else {},
        )

    def set_up(self, link: Link, is_up: bool) -> None:
        """As a routing protocol would, it moves the flows with no loss."""
        leaf, spine = link
        if is_up:
            _ip(leaf, f"link set {spine} up")
            self._down.discard(link)
        else:
            self._down.add(link)
        self._set_routes()
        if not is_up:
            _ip(leaf, f"link set {spine} down")

    def count_traces(self, leaf: str, guest: Guest) -> None:
        self._set_rules(
            leaf, {"prerouting": f"ip saddr {guest.address()} {ROCE} ip ttl lt 8 counter"}
        )

    def counted(self, leaf: str) -> int:
        return int(_in(leaf, "nft", "list", "ruleset").split("counter packets ")[1].split()[0])

    @staticmethod
    def _set_rules(router: str, rules: Mapping[str, str]) -> None:
        lines = ["flush ruleset", "add table ip lab"]
        for hook, rule in rules.items():
            lines.append(f"add chain ip lab {hook} {{ type filter hook {hook} priority 0; }}")
            lines.append(f"add rule ip lab {hook} {rule}")
        _in(router, "nft", "-f", "-", stdin="\n".join(lines) + "\n")

    def _add_router(self, router: str) -> None:
        run("ip", "netns", "add", router)
        settings = {
            "ip_forward": 1,
            "fib_multipath_hash_policy": 3,
            "fib_multipath_hash_fields": 0x37,  # The default leaves out the ports.
            "icmp_errors_use_inbound_ifaddr": 1,
            "icmp_ratelimit": 1000 if self._numbered else 0,
            **{
                f"conf/{which}/{name}": 0
                for which in ("all", "default")
                for name in ("rp_filter", "send_redirects")
            },
        }
        script = (f"echo {value} >/proc/sys/net/ipv4/{name}" for name, value in settings.items())
        _in(router, "sh", "-ec", "\n".join(script))
        _ip(router, "link set lo up", f"address add {loopback(router)}/32 dev lo")

    def _add_leaf(self, leaf: str) -> None:
        mtu = f"mtu {FABRIC_MTU}"
        commands = [
            f"link set {uplink(leaf)} down",
            f"link add {leaf}-router {mtu} type veth peer name hosts {mtu} netns {leaf}",
            f"link set {leaf}-router master {leaf} up",
            *(
                f"link add {s} {mtu} netns {leaf} type veth peer name {leaf} {mtu} netns {s}"
                for s in SPINES
            ),
        ]
        run("ip", "-batch", "-", stdin="\n".join(commands) + "\n")
        _ip(
            leaf,
            f"address add 10.11.{_number(leaf)}.1/32 dev hosts",
            "link set hosts up",
            *(f"route add {guest.address()} dev hosts" for guest in self._leaves[leaf]),
        )
        for spine in SPINES:
            for router, port, address in zip(
                (leaf, spine), (spine, leaf), self.addresses((leaf, spine))
            ):
                length = 31 if self._numbered else 32
                _ip(router, f"address add {address}/{length} dev {port}", f"link set {port} up")

    def _set_routes(self) -> None:
        for leaf, guests in self._leaves.items():
            spines = [spine for spine in SPINES if (leaf, spine) not in self._down]
            for spine in spines:
                way = f"via {self.addresses((leaf, spine))[0]} dev {leaf} onlink"
                _ip(spine, *(f"route replace {guest.address()} {way}" for guest in guests))
            for other in self._leaves.keys() - {leaf}:
                ways = " ".join(
                    f"nexthop via {self.addresses((other, spine))[1]} dev {spine} onlink"
                    for spine in spines
                    if (other, spine) not in self._down
                )
                _ip(other, *(f"route replace {guest.address()} {ways}" for guest in guests))

    @staticmethod
    def route_of(leaf: str) -> str:
        """That of a guest under it."""
        return f"{HOSTS} via 10.11.{_number(leaf)}.1 dev eth1 onlink"

    def _add_guest(self, place: tuple[str, Guest]) -> None:
        leaf, guest = place
        guest.run(
            "ip address flush dev eth1 scope global"
            f" && ip address add {guest.address()}/32 dev eth1"
            f" && ip route add {self.route_of(leaf)}"
        )
