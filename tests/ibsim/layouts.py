"""Registers by their fields' names, from the layout file of Debian's mstflint."""

from __future__ import annotations

import functools
from pathlib import Path
from xml.etree import ElementTree

LAYOUTS = Path("/usr/share/mstflint/prm_dbs/switch/ext/register_access_table.adb")


def bits_of(text: str) -> int:
    """As in "0x60.8": bytes, and bits beyond those."""
    whole, _, part = text.partition(".")
    return 8 * int(whole or "0", 16) + int(part or "0")


@functools.cache
def nodes() -> dict[str, ElementTree.Element]:
    return {node.attrib["name"]: node for node in ElementTree.parse(LAYOUTS).iter("node")}


@functools.cache
def field_of(node: str, name: str) -> tuple[int, int, dict[str, int]]:
    """Its offset and size in bits, and the names of its values."""
    (field,) = (one.attrib for one in nodes()[node] if one.attrib["name"] == name)
    pairs = (pair.split("=") for pair in field.get("enum", "").split(",") if pair)
    return bits_of(field["offset"]), bits_of(field["size"]), {k: int(v, 16) for k, v in pairs}


def register_id(name: str) -> int:
    return field_of("access_reg_summary_ctrl_ext", "id")[2][name]


def pack(node: str, **values: int | str | bytes) -> bytes:
    """A text is the name of a value. Bytes are a nested node, or an array."""
    data = bytearray(bits_of(nodes()[node].attrib["size"]) // 8)
    for name, value in values.items():
        offset, size, names = field_of(node, name)
        start = offset // 32 * 4
        if isinstance(value, bytes):
            data[start : start + len(value)] = value
            continue
        number = (names[value] if isinstance(value, str) else value) & ((1 << size) - 1)
        word = int.from_bytes(data[start : start + 4], "big") | number << offset % 32
        data[start : start + 4] = word.to_bytes(4, "big")
    return bytes(data)
