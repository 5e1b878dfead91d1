"""The daemons and the commands that talk to them, on loopback and with no adapter."""

import json
import signal
import socket
import ssl
import subprocess
import threading

import pytest

from tests.cli.program import eventually, get, run


def test_keygen_writes_one_private_line_and_never_overwrites(tmp_path):
    key = tmp_path / "key"
    assert run("keygen", key).returncode == 0
    (line,) = key.read_text().splitlines()
    assert len(line) >= 32 and line.isprintable()
    assert key.stat().st_mode & 0o777 == 0o600
    again = run("keygen", key)
    assert (again.returncode, key.read_text()) == (2, line + "\n")
    assert str(key) in again.stderr


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ('collectors = ["a"]\n[agent\n', 2, "]"),
        ('\ncolectors = ["a"]\n', 2, "no such setting"),
        ('[agent]\nclear_after = "5m"\n', 2, "[collector]"),
        ("[collector]\nclear_after = 300\n", 2, "duration"),
        ('[collector]\nhosts = "n[1-"\n', 2, "hosts"),
        ('[severity]\nlink_dwon = "info"\n', 2, "has this code; did you mean link_down?"),
    ],
)
def test_a_wrong_configuration_is_refused_with_file_line_and_cause(tmp_path, text, line, cause):
    config = tmp_path / "wrong.toml"
    config.write_text(text)
    done = run("check", "--config", config)
    assert done.returncode == 2
    assert f"{config}:{line}: " in done.stderr and cause in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [[], ["nonsense"], ["probe"], ["check", "--timeout", "10"], ["check", "--config", "/no/file"]],
)
def test_wrong_usage_exits_2(arguments):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr


def test_check_with_no_device_is_one_line(site):
    done = site.run("check")
    assert (done.returncode, done.stdout) == (1, "CRITICAL: node01 has no RDMA device.\n")
    assert json.loads(site.run("check", "--json").stdout)["bad_hosts"] == ["node01"]


def test_a_collector_with_no_evidence_says_unknown(site):
    assert "no collector answers" in site.run("report").stderr
    with site.daemon("collector"):
        done = site.run("report", "--json")
        assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "unknown")
        assert get(site.http, "/v1/health")[0] == 503
        assert get(site.http, "/v1/nothing")[0] == 404


def test_hosts_are_remembered_until_forgotten(site):
    with site.daemon("collector") as collector:
        with site.daemon("agent") as agent:
            eventually(lambda: site.report()["coverage"]["reporting"] == 1)
            agent.terminate()
            assert agent.wait() == 0
        eventually(lambda: "Stopped cleanly" in str(site.report()["notes"]))
        collector.terminate()
        assert collector.wait() == 0
    with site.daemon("collector"):
        assert site.report()["coverage"]["hosts"] == 1
        assert site.run("forget", "node02").returncode == 2
        assert site.run("forget", "node01").stdout == "Forgot host node01\n"
    with site.daemon("collector"):
        assert site.report()["coverage"]["hosts"] == 0


def test_any_listed_key_is_accepted_and_no_other(site):
    run("keygen", site.folder / "new")
    run("keygen", site.folder / "other")
    both = (site.folder / "key").read_text() + (site.folder / "new").read_text()
    (site.folder / "both").write_text("\ufeff" + both.replace("\n", "\r\n"))
    (site.folder / "both").chmod(0o640)
    site.configure(key="both")
    with site.daemon("collector"):
        for key, status in {"key": 0, "new": 0, "other": 2}.items():
            site.configure(key=key)
            done = site.run("report")
            assert done.returncode == status
        assert "cluster key" in done.stderr
        eventually(lambda: "cluster key" in site.log("collector"))


def test_a_client_without_the_key_gets_no_handshake(site):
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with site.daemon("collector"), socket.create_connection(("127.0.0.1", site.cluster)) as plain:
        with pytest.raises(ssl.SSLError):
            context.wrap_socket(plain)


def test_a_server_with_a_certificate_in_place_of_the_key_is_refused(site):
    pem = site.folder / "server.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost".split()
    subprocess.run([*make, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    received = []

    def serve(listener):
        try:
            received.append(context.wrap_socket(listener.accept()[0], server_side=True).recv(99))
        except ssl.SSLError:
            pass

    with socket.create_server(("127.0.0.1", site.cluster)) as listener:
        server = threading.Thread(target=serve, args=[listener], daemon=True)
        server.start()
        done = site.run("report")
        server.join(10)
    assert (done.returncode, received) == (2, [])
    assert "certificate" in done.stderr


def test_the_key_is_rotated_while_all_stay_in_touch(site):
    run("keygen", site.folder / "new")
    old, new = [(site.folder / name).read_text() for name in ("key", "new")]

    def greetings():
        return site.log("agent").count("reporting to collector")

    with site.daemon("collector") as collector, site.daemon("agent") as agent:
        eventually(greetings)
        # In each step the agent goes first, so it meets a collector that is a step behind.
        for keys in (old + new, new + old, new):
            (site.folder / "key").write_text(keys)
            for daemon in (agent, collector):
                before = greetings()
                daemon.send_signal(signal.SIGHUP)
                eventually(lambda: greetings() > before)
                assert "ibmedic_collectors_connected 1" in get(site.agent_http, "/metrics")[1]
        eventually(lambda: site.report()["coverage"]["reporting"] == 1)
