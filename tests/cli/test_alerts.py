"""Alerts, as a real Alertmanager takes them."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.cli.program import Site, eventually, free_ports, get
from tests.ibsim.fabrics import fat_tree

# Of "secret".
HASH = "$2b$04$nyBoHVkaGVkCQdrDIVRBVevkr3hohV9wZjwXypz6cFgPOjaM6kg02"


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    (site.alerts,) = free_ports(1)
    (tmp_path / "am.yml").write_text("route: {receiver: none}\nreceivers: [{name: none}]\n")
    set_rate(site, "1xHDR")
    configure(site, f'alertmanagers = ["http://127.0.0.1:{site.alerts}/"]\n')
    return site


def configure(site, alerts):
    page = 'page_url = "https://head/ib/"\n'
    site.configure(more=f'topology = "topology.txt"\nclear_after = "0s"\n[alerts]\n{page}{alerts}')


def set_rate(site, rate):
    fabric = fat_tree(2, 2, 2)
    fabric.cable("leaf2", 3, "spine1", 2, rate)
    (site.folder / "topology.txt").write_text(fabric.text())


@contextmanager
def alertmanager(site, *options):
    command = ["prometheus-alertmanager", "--config.file=am.yml", "--storage.path=am"]
    command += [f"--web.listen-address=127.0.0.1:{site.alerts}", "--cluster.listen-address="]
    with subprocess.Popen([*command, *options], cwd=site.folder, stderr=subprocess.DEVNULL) as own:
        try:
            eventually(lambda: get(site.alerts, "/-/ready")[0])
            yield
        finally:
            own.kill()


def firing(site):
    alerts = json.loads(get(site.alerts, "/api/v2/alerts")[1])
    return {alert["annotations"]["code"]: alert for alert in alerts}


def has_failed(site):
    return "Alerts are not reaching" in str(site.report()["notes"])


def test_each_incident_is_one_alert_that_outlasts_an_outage_and_ends_with_its_fault(site):
    with site.daemon("collector"), site.daemon("agent"):
        eventually(lambda: has_failed(site) and site.report()["bad_hosts"])
        with alertmanager(site):
            eventually(lambda: len(firing(site)) == 2 and not has_failed(site))
            alerts = firing(site)
            for finding, urgency in zip(site.report()["findings"], ["now", "morning"], strict=True):
                alert = alerts[finding["code"]]
                assert (alert["labels"]["incident"], alert["labels"]["urgency"]) == (
                    finding["id"],
                    urgency,
                )
                assert alert["annotations"]["action"] == finding["action"]
            link = alerts["link_degraded"]["generatorURL"]
            assert link.startswith("https://head/ib/#/link/leaf2/-/3/0x")
            set_rate(site, "4xHDR")
            eventually(lambda: len(firing(site)) == 1)
            assert site.run("silence", "node01", "--for", "1h", "--reason", "x").returncode == 0
            eventually(lambda: not firing(site))


def test_tls_needs_a_trusted_certificate_and_the_password_comes_from_its_file(site):
    request = "openssl req -x509 -newkey ed25519 -nodes -keyout tls.key -out tls.crt -subj /CN=am"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names], cwd=site.folder, check=True, capture_output=True)
    (site.folder / "web.yml").write_text(
        "tls_server_config: {cert_file: tls.crt, key_file: tls.key}\n"
        f"basic_auth_users: {{ibmedic: '{HASH}'}}\n"
    )
    (site.folder / "login").touch(0o600)
    configure(
        site, f'alertmanagers = "https://127.0.0.1:{site.alerts}"\ncredentials_file = "login"'
    )
    trust = {"SSL_CERT_FILE": str(site.folder / "tls.crt")}
    with alertmanager(site, "--web.config.file=web.yml"):
        for password, variables, cause in [
            ("secret", {}, "verify failed"),
            ("x", trust, "HTTP 401"),
        ]:
            (site.folder / "login").write_text(f"ibmedic:{password}\n")
            with site.daemon("collector", **variables):
                eventually(lambda: cause in str(site.report()["notes"]))
        (site.folder / "login").write_text("ibmedic:secret\n")
        curl = ["curl", "-s", "--noproxy", "*", "--cacert", "tls.crt", "-u", "ibmedic:secret"]
        curl.append(f"https://127.0.0.1:{site.alerts}/api/v2/alerts")
        with site.daemon("collector", **trust):
            eventually(lambda: b"link_degraded" in subprocess.check_output(curl, cwd=site.folder))


def test_a_password_in_the_address_is_refused_and_not_shown(site):
    configure(site, 'alertmanagers = ["http://me:hunter2@127.0.0.1:1"]\n')
    done = site.run("report")
    assert "credentials_file" in done.stderr and "hunter2" not in done.stderr
