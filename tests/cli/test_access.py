"""Who may read HTTP, and which secrets the daemons take."""

import gzip
import http.client
import socket
from contextlib import closing

import pytest

from tests.cli.program import get, run


def with_token(site):
    run("keygen", site.folder / "token")
    site.configure(more='[http]\ntoken_file = "token"\n')
    return {"Authorization": "Bearer " + (site.folder / "token").read_text().strip()}


@pytest.mark.parametrize("role", ["collector", "agent"])
def test_a_token_is_needed_on_loopback_too(site, role):
    token = with_token(site)
    port = site.http if role == "collector" else site.agent_http
    with site.daemon(role):
        assert (get(port, "/metrics")[0], get(port, "/metrics", token)[0]) == (401, 200)


def test_without_a_token_loopback_serves_only_this_hosts_own_requests(site):
    own = ["localhost", "127.0.0.1:80", "[::1]:80", socket.gethostname()]
    foreign = [{"Host": "evil.example"}, {"Host": "10.0.0.1"}, {"X-Forwarded-For": "10.0.0.1"}]
    with site.daemon("collector"):
        assert {get(site.http, "/v1/report", {"Host": host})[0] for host in own} == {200}
        assert {get(site.http, "/v1/report", headers)[0] for headers in foreign} == {401}


def test_http_listens_only_on_its_address(site):
    site.configure(more='[http]\naddress = "127.0.0.1"\n')
    with site.daemon("collector"), pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", site.http))


def test_an_agent_that_lacks_the_token_goes_on(site):
    with_token(site)
    (site.folder / "token").unlink()
    with site.daemon("agent"):
        assert "token" in site.log("agent")
        assert get(site.agent_http, "/metrics", {"X-Forwarded-For": "10.0.0.1"})[0] == 401


@pytest.mark.parametrize(
    "role, secret",
    [("agent", "key"), ("collector", "key"), ("collector", "token"), ("collector", "m_key")],
)
def test_a_secret_that_anyone_can_read_is_refused(site, role, secret):
    with_token(site)
    site.edit("[sweep]\n", '[sweep]\nm_key_file = "m_key"\n')
    (site.folder / "m_key").touch(0o600)
    (site.folder / secret).chmod(0o644)
    done = site.run(role)
    assert done.returncode == 2 and f"chmod o= {site.folder / secret}" in done.stderr


def test_a_reply_is_compressed_for_those_who_ask(site):
    def page(encodings):
        with closing(http.client.HTTPConnection("127.0.0.1", site.http)) as connection:
            connection.request("GET", "/", headers={"Accept-Encoding": encodings})
            response = connection.getresponse()
            return response.getheader("Content-Encoding"), response.read()

    with site.daemon("collector"):
        (none, plain), (coding, packed) = page("gzip;q=0, identity"), page("br, GZIP;q=0.5")
    assert (none, coding) == (None, "gzip")
    assert gzip.decompress(packed) == plain and len(packed) < len(plain) / 2
