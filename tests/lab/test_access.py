"""Who may read the daemons' HTTP ports, and who may join the cluster."""

import pytest

from tests.lab.rig.cluster import AGENT_HTTP, COLLECTOR_HTTP, http_get
from tests.lab.rig.guest import MANAGEMENT
from tests.lab.rig.system import HEAD


def statuses(guest, url, *requests):
    """The HTTP status of each request, which is given as options of curl."""
    common = f"-s --noproxy '*' -o /dev/null -w '%{{http_code}} ' {url}"
    command = "curl " + " --next ".join(f"{options} {common}" for options in requests)
    return [int(status) for status in guest.run(command).stdout.split()]


def test_collector_asks_other_hosts_for_the_token(cluster, hosts):
    token = cluster.token
    expected = {
        "": 401,
        "-H 'Authorization: Bearer wrong'": 401,
        f"-H 'Authorization: Bearer {token[:-1]}'": 401,
        f"-H 'Authorization: Bearer {cluster.key}'": 401,
        f"-H 'Authorization: Bearer {token}'": 200,
        f"-u 'anyone:{token}'": 200,
        f"-u 'anyone:{token}' -X POST": 405,
    }
    url = f"http://{HEAD}:{COLLECTOR_HTTP}/v1/report"
    assert statuses(hosts[0], url, "") == [401], "with no token, only loopback may read"

    def restart_with(config):
        cluster.config.write_text(config)
        cluster.stop_collector()
        cluster.start_collector()

    usual = cluster.config.read_text()
    restart_with(f'{usual}[http]\ntoken_file = "token"\n')
    statuses(hosts[0], url, "--retry-connrefused --retry 5")
    assert dict(zip(expected, statuses(hosts[0], url, *expected))) == expected
    restart_with(usual)
    cluster.wait_until_covered()


def test_agent_asks_every_reader_for_its_token(cluster, hosts):
    assert statuses(hosts[0], f"http://127.0.0.1:{AGENT_HTTP}/v1/health", "") == [401]
    request = (hosts[0].address(MANAGEMENT), AGENT_HTTP, "/v1/health")
    assert http_get(*request)[0] == 401
    assert http_get(*request, {"Authorization": f"Bearer {cluster.token}"})[0] == 200


@pytest.mark.flaps
def test_health_follows_a_critical_finding(lab, cluster, hosts, watch):
    broken, peer = hosts[3], hosts[0]
    token = {"Authorization": f"Bearer {cluster.token}"}

    def health():
        ports = [(g.address(MANAGEMENT), AGENT_HTTP) for g in (broken, peer)]
        ports.append(("127.0.0.1", COLLECTOR_HTTP))
        return [http_get(address, port, "/v1/health", token)[0] for address, port in ports]

    watch.suspect(broken)
    with lab.port_down(broken):
        watch.until("503 from all but the peer", lambda _: health() == [503, 200, 503])
    watch.until("200 from all", lambda _: health() == [200, 200, 200])
    watch.healthy()


@pytest.mark.cluster(hosts=2)
def test_a_host_with_another_key_stays_outside(lab, cluster, watch):
    outsider = lab.hosts(3)[2]
    cluster.install(outsider, key=cluster.new_secret("other-key"))
    refused = outsider.run("ibmedic report", check=False)
    assert refused.status == 2
    assert "key" in refused.stderr

    cluster.start_agent(outsider)
    watch.hold(6, lambda report: report["coverage"]["hosts"] == 2)
    assert cluster.agents[outsider].status() is None
    cluster.stop_agent(outsider, "KILL")

    # The key was all that kept it out.
    cluster.install(outsider)
    assert cluster.ask(outsider, "report").report["coverage"]["hosts"] == 2
