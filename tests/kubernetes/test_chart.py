"""What the chart installs, as the API server takes it."""

import base64
import json

from tests.cli.program import run
from tests.kubernetes.control_plane import CHART, NAMESPACE

ACCOUNT = f"--as=system:serviceaccount:{NAMESPACE}:ibmedic-collector"


def installed(plane, what):
    return plane.get(what, "--namespace", NAMESPACE)


def test_the_program_takes_the_settings_and_the_nodes_name(plane, tmp_path):
    values = tmp_path / "values.json"
    values.write_text(json.dumps({"settings": {"expect": [{"ports": 8, "gbps": 12.5}]}}))
    plane.install("settings.probes.traffic_class=106", values=values)
    config = tmp_path / "ibmedic.toml"
    config.write_text(installed(plane, "configmap/ibmedic")["data"]["ibmedic.toml"])
    assert "traffic_class = 106\n" in config.read_text()
    (agent,) = installed(plane, "daemonset/ibmedic-agent")["spec"]["template"]["spec"]["containers"]
    (name,) = (one["name"] for one in agent["env"])
    (tmp_path / "none").mkdir()
    done = run("check", "--sysfs", tmp_path / "none", "--config", config, **{name: "gpu7.site"})
    assert (done.returncode, done.stderr) == (1, "")
    assert "gpu7.site has no RDMA device" in done.stdout


def test_an_upgrade_keeps_the_key(plane):
    plane.install()
    before = installed(plane, "secret/ibmedic")["data"]
    plane.install("collector.sweep=true", "agent.privileged=false")
    assert installed(plane, "secret/ibmedic")["data"] == before
    assert len(base64.b64decode(before["key"])) == 64 and before["key"] != before["token"]


def test_agents_get_no_token_and_the_collector_the_least_rights(plane):
    def rights(namespace):
        table = plane.kubectl("auth", "can-i", "--list", ACCOUNT, "--namespace", namespace)
        rows = [line.split(None, 3) for line in table.splitlines()[1:] if line[0] != " "]
        return {row[0]: row[3] for row in rows if not row[0].startswith("selfsubject")}

    plane.install()
    pod = installed(plane, "daemonset/ibmedic-agent")["spec"]["template"]["spec"]
    assert pod["automountServiceAccountToken"] is False
    assert rights(NAMESPACE) == {"nodes": "[get]", "nodes/status": "[patch]"}
    plane.install("cordon=true")
    assert rights("default") == {
        "nodes": "[get patch]",
        "nodes/status": "[patch]",
        "events": "[create]",
    }


def test_the_example_job_is_valid(plane):
    made = plane.kubectl(
        "create",
        "--dry-run=server",
        "--output=json",
        "--filename",
        CHART / "examples/checked-job.yaml",
    )
    pod = json.loads(made)["spec"]["template"]["spec"]
    assert pod["initContainers"][0]["resources"] == pod["containers"][0]["resources"] != {}
