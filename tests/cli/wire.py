"""Speaks the cluster protocol as another program would, through `openssl s_client`."""

import hmac
import struct
import subprocess
from pathlib import Path
from typing import Any

import msgpack


def _derive(key: str, purpose: str) -> str:
    return hmac.new(purpose.encode(), key.encode(), "sha256").hexdigest()


def heartbeat(name: str, ports: int = 1, **more: Any) -> Any:
    info: Any = {"device": "mlx5_0", "state": 4, "ip": "10.0.0.1", "subnet": "10.0.0.0/24"}
    all_ports = [
        {"info": {**info, "number": n + 1}, "epoch": n + 1, "in_use": True} for n in range(ports)
    ]
    status: Any = {"name": name, "ports": all_ports, **more}
    return {"type": "heartbeat", "host": name, "instance": 1, "status": status, **more}


class Wire:
    def __init__(self, port: int, key_file: Path, seconds: int = 60) -> None:
        key = key_file.read_text().strip()
        command = ["timeout", str(seconds), "openssl", "s_client", "-quiet", "-tls1_3"]
        command += ["-connect", f"127.0.0.1:{port}", "-psk", _derive(key, "tls").encode().hex()]
        command += ["-psk_identity", _derive(key, "identity")[:16]]
        self._client = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def close(self) -> None:
        self._client.terminate()
        self._client.wait()

    def ask(self, message: Any) -> Any:
        body = msgpack.packb(message)
        return self.ask_raw(struct.pack(">I", len(body)) + body)

    def ask_raw(self, data: bytes) -> Any:
        """The answer, or None where the connection has closed."""
        assert self._client.stdin and self._client.stdout
        self._client.stdin.write(data)
        self._client.stdin.flush()
        length = self._client.stdout.read(4)
        if not length:
            return None
        return msgpack.unpackb(self._client.stdout.read(struct.unpack(">I", length)[0]))
