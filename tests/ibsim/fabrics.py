"""Small fabrics, written as ibnetdiscover would, for ibsim to load."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

# Files from real clusters, which are not part of the project.
REAL_TOPOLOGIES = Path(__file__).resolve().parents[3] / "shared/data/topologies"

SWITCH_GUIDS = 0x0002C90300000000
ADAPTER_GUIDS = 0x0002C90400000000


@dataclass
class Node:
    name: str
    guid: int
    lid: int
    is_switch: bool
    cables: dict[int, tuple[Node, int, str]] = field(default_factory=dict, repr=False)

    @property
    def id(self) -> str:
        """What ibsim calls it."""
        return f"{'S' if self.is_switch else 'H'}-{self.guid:016x}"

    @property
    def port_guid(self) -> int:
        """ibsim ignores a file's port GUIDs, and adds the port's number to the node's."""
        return self.guid if self.is_switch else self.guid + 1

    @property
    def description(self) -> str:
        return self.name if self.is_switch or " " in self.name else f"{self.name} mlx5_0"

    def record(self) -> str:
        if self.is_switch:
            lines = [
                f"vendid=0x2c9\ndevid=0xd2f0\nswitchguid=0x{self.guid:x}({self.guid:x})",
                f'Switch\t{max(8, *self.cables)} "{self.id}"\t\t# "{self.description}"'
                f" enhanced port 0 lid {self.lid} lmc 0",
            ]
        else:
            lines = [
                f"vendid=0x2c9\ndevid=0x101b\ncaguid=0x{self.guid:x}",
                f'Ca\t1 "{self.id}"\t\t# "{self.description}"',
            ]
        address = "" if self.is_switch else f"lid {self.lid} lmc 0 "
        for port, (peer, peer_port, rate) in sorted(self.cables.items()):
            near, far = ("" if end.is_switch else f"({end.port_guid:x}) " for end in (self, peer))
            lines.append(
                f'[{port}]{near}\t"{peer.id}"[{peer_port}]{far}\t\t'
                f'# {address}"{peer.description}" lid {peer.lid} {rate}'
            )
        return "\n".join(lines) + "\n"


class Fabric:
    """Nodes by name. They get LIDs from 1 in the order of their making, which OpenSM keeps."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}

    def __getitem__(self, name: str) -> Node:
        return self.nodes[name]

    def add(self, name: str, is_switch: bool) -> Node:
        lid = len(self.nodes) + 1
        guid = (SWITCH_GUIDS if is_switch else ADAPTER_GUIDS) + 0x100 * lid
        self.nodes[name] = Node(name, guid, lid, is_switch)
        return self.nodes[name]

    def cable(self, a: str, a_port: int, b: str, b_port: int, rate: str = "4xHDR") -> None:
        """Adds a cable, or gives one another rate."""
        self[a].cables[a_port] = (self[b], b_port, rate)
        self[b].cables[b_port] = (self[a], a_port, rate)

    def pull(self, name: str, port: int) -> tuple[str, int]:
        """Takes a cable out, and gives its far end."""
        peer, peer_port, _ = self[name].cables.pop(port)
        del peer.cables[peer_port]
        return peer.name, peer_port

    def swap(self, a: str, a_port: int, b: str, b_port: int) -> None:
        """Puts two cables into each other's ports."""
        one, other = self.pull(a, a_port), self.pull(b, b_port)
        self.cable(a, a_port, *other)
        self.cable(b, b_port, *one)

    def sheet(self) -> str:
        """As a cabling plan, with labels from C001 and every switch in rack R7."""
        rows = ["Label,A-Node,A-Port,A-Rack,A-U,Z-Node,Z-Port"]
        for node in self.nodes.values():
            for port, (peer, peer_port, _) in sorted(node.cables.items()):
                if peer.lid < node.lid:
                    far = f"{peer.name},{peer_port}" if peer.is_switch else peer.description
                    far = far.replace(" ", ",")
                    rows.append(f"C{len(rows):03},{node.name},Port {port},R7,{node.lid},{far}")
        return "\n".join(rows) + "\n"

    def text(self) -> str:
        return "\n".join(node.record() for node in self.nodes.values() if node.cables)


def fat_tree(leaves: int, spines: int, hosts_per_leaf: int) -> Fabric:
    """node01 and on, then leaf1 and on, then spine1 and on.

    A leaf has its hosts from port 1, and then its spines. A spine has leaf N on port N.
    """
    fabric = Fabric()
    hosts = [fabric.add(f"node{n + 1:02}", False) for n in range(leaves * hosts_per_leaf)]
    for leaf in range(1, leaves + 1):
        fabric.add(f"leaf{leaf}", True)
        for port in range(1, hosts_per_leaf + 1):
            fabric.cable(hosts.pop(0).name, 1, f"leaf{leaf}", port)
    for spine in range(1, spines + 1):
        fabric.add(f"spine{spine}", True)
        for leaf in range(1, leaves + 1):
            fabric.cable(f"leaf{leaf}", hosts_per_leaf + spine, f"spine{spine}", leaf)
    return fabric


def rail_tree(hosts: int, rails: int, spines: int) -> Fabric:
    """Adapter K of gpuN is on port N of leafK. Each leaf has two cables to each spine."""
    fabric = Fabric()
    for rail in range(rails):
        adapters = [fabric.add(f"gpu{n + 1} mlx5_{rail}", False) for n in range(hosts)]
        fabric.add(f"leaf{rail}", True)
        for port, adapter in enumerate(adapters, 1):
            fabric.cable(adapter.name, 1, f"leaf{rail}", port)
    for spine in range(spines):
        fabric.add(f"spine{spine}", True)
        for rail in range(rails):
            for n in (1, 2):
                fabric.cable(f"leaf{rail}", hosts + 2 * spine + n, f"spine{spine}", 2 * rail + n)
    return fabric
