"""Run under umad2sim, it passes the MADs of preload/relayed_ports.cpp to one ibsim and back.

    relay.py SOCKET
"""

import ctypes
import socket
import socketserver
import sys
import threading

MAD_BYTES = 256
CLASSES = {0x01: 0, 0x81: 0, 0x04: 1, 0x0A: 1}  # with their QPs


class Port:
    def __init__(self) -> None:
        self._umad = ctypes.CDLL("libibumad.so.3")
        self._umad.umad_init()
        self._port = self._umad.umad_open_port(None, 0)
        self._agents = {
            one: self._umad.umad_register(self._port, one, 1, 0, None) for one in CLASSES
        }
        self._lock = threading.Lock()

    def ask(self, packet: bytes) -> bytes:
        umad, mad = self._umad, packet[2:]
        buffer = ctypes.create_string_buffer(bytes(umad.umad_size()) + mad)
        qkey = ctypes.c_uint32(0x80010000)
        umad.umad_set_addr(buffer, int.from_bytes(packet[:2], "big"), CLASSES[mad[1]], 0, qkey)
        with self._lock:
            umad.umad_send(self._port, self._agents[mad[1]], buffer, MAD_BYTES, 200, 0)
            got = umad.umad_recv(self._port, buffer, ctypes.byref(ctypes.c_int(MAD_BYTES)), 1000)
        if got < 0 or umad.umad_status(buffer) != 0:
            return b"\0\1" + mad
        return b"\0\0" + buffer.raw[umad.umad_size() :][:MAD_BYTES]


class Server(socketserver.ThreadingUnixStreamServer):
    socket_type = socket.SOCK_SEQPACKET


def main() -> None:
    port = Port()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            while packet := self.request.recv(2 + MAD_BYTES):
                self.request.send(port.ask(packet))

    Server(sys.argv[1], Handler).serve_forever()


if __name__ == "__main__":
    main()
