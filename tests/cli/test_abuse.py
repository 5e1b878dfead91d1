"""Bad input and bad clients, sent to our own daemons on loopback."""

import os
import resource
import socket
import struct
from contextlib import ExitStack, closing, suppress

import msgpack
import pytest

from tests.cli.program import eventually, get, run
from tests.cli.wire import Wire, heartbeat


@pytest.fixture
def wire(site):
    with site.daemon("collector") as collector:
        with closing(Wire(site.cluster, site.folder / "key")) as wire:
            yield wire
        assert collector.poll() is None, site.log("collector")


def is_closed(connection):
    connection.settimeout(5)
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


def test_a_newer_agent_is_understood_as_far_as_it_can_be(site, wire):
    refusal = wire.ask({"type": "a request of the future"})
    assert (refusal["type"], "does not know" in refusal["why"]) == ("refusal", True)
    newer = heartbeat("newer", version="9.0.0", protocol=9, novel={"list": [1.5, b"x"]})
    assert wire.ask(newer)["type"] == "ack"
    eventually(lambda: site.report()["coverage"]["reporting"] == 1)
    assert site.report()["findings"] == []


@pytest.mark.parametrize(
    "message, cause",
    [
        ({"type": "heartbeat", "host": "nameless", "instance": 1}, "must describe its host"),
        (heartbeat("x" * 256), "255 bytes"),
        (heartbeat("wide", ports=257), "256 ports"),
        (heartbeat("long", used_ports=["x"] * 250_000), "250000 values"),
        (heartbeat("deep", novel=[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]), "16 levels"),
        (heartbeat("odd", cluster_port=1e300), "whole number"),
        ([], "malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_past_a_limit_is_refused_with_the_cause(site, wire, message, cause):
    assert cause in wire.ask(message)["why"]
    assert wire.ask(heartbeat("good"))["type"] == "ack"
    eventually(lambda: site.report()["coverage"]["reporting"])
    assert site.report()["coverage"]["hosts"] == 1


def test_a_huge_message_is_refused_before_it_has_come(wire):
    assert "limit of 4 MiB" in wire.ask_raw(struct.pack(">I", 2**32 - 1))["why"]


def test_a_huge_request_on_the_local_socket_is_refused_too(site):
    with site.daemon("agent"), socket.socket(socket.AF_UNIX) as local:
        eventually(lambda: local.connect_ex(str(site.folder / "agent.sock")) == 0)
        local.sendall(struct.pack(">I", 3 << 20))
        assert "limit of 2 MiB" in msgpack.unpackb(local.makefile("rb").read()[4:])["why"]


@pytest.mark.parametrize(
    "request_text", [b"GET /" + b"x" * 9000 + b" HTTP/1.1\r\n\r\n", b"\0\r\n\r\n"], ids=len
)
def test_http_that_is_too_long_or_malformed_gets_400(site, request_text):
    with site.daemon("collector"), socket.create_connection(("127.0.0.1", site.http)) as client:
        client.sendall(request_text)
        assert client.recv(100).startswith(b"HTTP/1.1 400")


def test_idle_clients_make_room_for_others(site):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    rooms = {site.http: 256, site.agent_http: 256, site.cluster: 1000, site.agent_cluster: 128}
    with site.daemon("collector"), site.daemon("agent"), ExitStack() as stack:
        eventually(lambda: site.report()["coverage"]["reporting"])
        for port, room in rooms.items():
            idle = [socket.create_connection(("127.0.0.1", port)) for _ in range(room + 10)]
            for connection in idle:
                stack.enter_context(connection)
            assert is_closed(idle[0])
        assert get(site.http, "/v1/report")[0] == 200
        assert get(site.agent_http, "/metrics")[0] == 200
        assert '"reporting": 1' in site.run("report", "--json").stdout
        with closing(Wire(site.agent_cluster, site.folder / "key")) as peer:
            assert peer.ask({"type": "describe"})["name"] == "node01"


def test_the_wrong_key_gets_nothing_and_both_logs_name_the_cause(site):
    run("keygen", site.folder / "other")
    with site.daemon("collector"):
        site.configure(key="other")
        with site.daemon("agent"):
            for role in ("agent", "collector"):
                eventually(lambda: "cluster key" in site.log(role))
            with closing(Wire(site.agent_cluster, site.folder / "key")) as peer:
                assert peer.ask({"type": "describe"}) is None
            eventually(lambda: "refused a local client" in site.log("agent"))
        assert site.report()["coverage"]["hosts"] == 0


def test_the_agents_threads_stay_on_its_cpus(site):
    cpu = max(os.sched_getaffinity(0))
    plain = site.config.read_text()
    site.config.write_text(plain.replace("[agent]", f'[agent]\ncpus = "{cpu}-{cpu}, 8000"'))
    with site.daemon("agent") as agent:

        def confined():
            with suppress(ProcessLookupError):  # A worker may end meanwhile.
                threads = os.listdir(f"/proc/{agent.pid}/task")
                sets = [os.sched_getaffinity(int(thread)) for thread in threads]
                return len(sets) > 1 and sets.count({cpu}) == len(sets)

        eventually(confined)
    for cpus, cause in {"8000": "no CPU", "3-1": "list of CPU numbers"}.items():
        site.config.write_text(plain.replace("[agent]", f'[agent]\ncpus = "{cpus}"'))
        refused = site.run("agent")
        assert (refused.returncode, cause in refused.stderr) == (2, True)
