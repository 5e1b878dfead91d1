"""Makes a simulated fabric's devices answer the queries for their physical layer.

The replies, and the only requests that get one, are built from mstflint's layouts.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tests.ibsim.layouts import pack, register_id
from tests.ibsim.simulator import Simulator

NDR_BITS_PER_SECOND = 425e9
GENERAL_INFO, REGISTER = 0x17, 0x51
LANES = 4


@dataclass
class Port:
    serial: str
    rates: tuple[float, float, float] = (1e-9, 0, 0)  # raw, effective and symbol, from now on
    errors: tuple[float, float, float] = (0, 0, 0)
    seconds: float = 0
    receive_dbm: tuple[float, ...] = (1.5,) * LANES
    transmit_dbm: tuple[float, ...] = (2.0,) * LANES
    celsius: float = 50
    copper: bool = False
    last_down: str = "No_link_down_indication"


@dataclass
class Device:
    lid: int
    ports: dict[int, Port] = field(default_factory=dict)
    silent: bool = False
    status: int = 0  # of its registers
    has_registers: bool = True
    has_microwatts: bool = True
    key: int = 0


@dataclass
class Request:
    lid: int
    others_in_flight: int  # to that LID
    mad: bytes


def halves(name: str, count: float) -> dict[str, int]:
    return {f"{name}_high": round(count) >> 32, f"{name}_low": round(count)}


def statistics(port: Port) -> bytes:
    raw, effective, symbol = port.errors
    values = (
        halves("time_since_last_clear", 1000 * port.seconds)
        | halves("phy_received_bits", port.seconds * NDR_BITS_PER_SECOND)
        | halves("phy_effective_errors", effective)
        | halves("phy_symbol_errors", symbol)
    )
    for lane in range(LANES):
        values |= halves(f"phy_raw_errors_lane{lane}", raw / LANES)
    return pack("phys_layer_stat_cntrs_ext", **values)


def module(port: Port, microwatts: bool) -> bytes:
    def power(dbm: float) -> int:
        return round(1000 * math.pow(10, dbm / 10) if microwatts else dbm)

    values: dict[str, int | str | bytes] = {
        "cable_type": "Passive_copper_cable" if port.copper else "Optical_Module",
        "vendor_name": b"Acme".ljust(16),
        "vendor_pn": b"AC-400".ljust(16),
        "vendor_sn": port.serial.encode().ljust(16),
    }
    if not port.copper:
        values |= {"monitor_cap_mask": 0b1101, "temperature": round(256 * port.celsius)}
        values |= {"temperature_low_th": -5 * 256, "temperature_high_th": 75 * 256}
        for way, lanes in (("rx", port.receive_dbm), ("tx", port.transmit_dbm)):
            values |= {f"{way}_power_low_th": power(-10), f"{way}_power_high_th": power(7)}
            values |= {f"{way}_power_lane{lane}": power(dbm) for lane, dbm in enumerate(lanes)}
    return pack("pddr_module_info_ext", **values)


@functools.cache
def start_of(register: str, port: int, **index: int | str) -> tuple[int, bytes]:
    """The ID, and the first two words."""
    node = "pphcr_ext" if register == "PPHCR" else f"{register.lower()}_reg_ext"
    return register_id(register), pack(node, local_port=port, pnat=1, **index)[:8]


@functools.cache
def fixed_pages(number: int) -> list[tuple[tuple[int, bytes], bytes]]:
    ranges = b"".join(pack("pphcr_bin_range_ext", low_val=n, high_val=n) for n in range(16))
    bins = pack("pphcr_ext", local_port=number, num_of_bins=16, bin_range=ranges)
    counts = b"".join((10**9 >> 6 * n).to_bytes(8, "big") for n in range(16))
    histogram = start_of("PPCNT", number, grp="RS_FEC_Histogram_group")
    operation = start_of("PDDR", number, page_select="Operational_info_page")
    fec = "Ethernet_Consortium_LL_50G_RS_FEC_PLR"
    return [
        (start_of("PPHCR", number), bins),
        (histogram, histogram[1] + pack("ppcnt_rs_fec_histograms_counters_ext", hist=counts)),
        (operation, operation[1] + pack("pddr_operation_info_page_ext", fec_mode_active=fec)),
    ]


def pages(device: Device, number: int, port: Port) -> Iterator[tuple[tuple[int, bytes], bytes]]:
    yield from fixed_pages(number)
    start = start_of("PPCNT", number, grp="Physical_Layer_Statistical_Counters")
    yield start, start[1] + statistics(port)
    start = start_of("PDDR", number, page_select="link_down_info")
    yield start, start[1] + pack("pddr_link_down_info_page_ext", local_reason_opcode=port.last_down)
    for unit in ("dbm", "uW"):
        start = start_of("PDDR", number, page_select="Module_info_page", module_info_ext=unit)
        yield start, start[1] + module(port, unit == "uW" and device.has_microwatts)


def records(device: Device) -> Iterator[bytes]:
    def record(attribute: int, modifier: int, words: bytes, status: int, data: bytes) -> bytes:
        numbers = ((device.lid, 2), (attribute, 2), (modifier, 4), (device.key, 8), (0, 4))
        request = b"".join(value.to_bytes(size, "big") for value, size in numbers) + words
        return request + status.to_bytes(2, "big") + data.ljust(224, b"\0")[:224]

    info = bytearray(132)
    info[68:80] = b"".join(part.to_bytes(4, "big") for part in (31, 2012, 1024))
    info[128:132] = (device.has_registers << 20).to_bytes(4, "big")
    yield record(GENERAL_INFO, 0, bytes(8), 0, bytes(info))
    for number, port in device.ports.items():
        for (register, words), page in pages(device, number, port):
            yield record(REGISTER, register, words, device.status, bytes(4) + page)


class Responder:
    """Programs that the simulator starts from now on get its answers, and see HDR links as NDR.

    The fabric must have been routed. Change `devices`, by their descriptions' first word or by
    their IDs, and then `advance`.
    """

    def __init__(self, sim: Simulator, logs: bool = True) -> None:
        self.devices: dict[str, Device] = {}
        self._names: dict[str, str] = {}
        self._folder = sim.folder / "responder"
        self._folder.mkdir()
        for record in sim.run(["ibnetdiscover"]).stdout.split("\n\n"):
            self._add(record)
        if logs:
            (self._folder / "requests").touch()
        sim.preload("responder", RESPONDER_FOLDER=str(self._folder))

    def __getitem__(self, name: str) -> Device:
        return self.devices[self._names.get(name, name)]

    def advance(self, seconds: float) -> None:
        """Lets each port count errors at its rates, and publishes all."""
        bits = seconds * NDR_BITS_PER_SECOND
        for port in (port for device in self.devices.values() for port in device.ports.values()):
            raw, effective, symbol = (n + bits * rate for n, rate in zip(port.errors, port.rates))
            port.errors = (raw, effective, symbol)
            port.seconds += seconds
        answering = (device for device in self.devices.values() if not device.silent)
        table = sorted(record for device in answering for record in records(device))
        (self._folder / "next").write_bytes(b"".join(table))
        (self._folder / "next").rename(self._folder / "replies")

    def requests(self) -> list[Request]:
        log = (self._folder / "requests").read_bytes()
        entries = (log[at : at + 259] for at in range(0, len(log) - 258, 259))
        return [Request(int.from_bytes(one[:2], "big"), one[2], one[3:]) for one in entries]

    def _add(self, record: str) -> None:
        if node := re.search(r'^(Switch|Ca)\s+(\d+) "(\S+)"\s+# "([^ "]*)', record, re.MULTILINE):
            lid = re.findall(r"(?:port 0|#) lid (\d+)", record)[0]
            numbers = range(1, int(node[2]) + 1)
            ports = {number: Port(f"SN{int(lid):05}P{number:03}") for number in numbers}
            self.devices[node[3]] = Device(int(lid), ports)
            self._names[node[4]] = node[3]
