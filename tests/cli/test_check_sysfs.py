"""`check --sysfs` on real trees and on made ones, and `check` on a host with no adapter."""

import json
import time

import pytest

from tests.cli.program import ROOT, run

TREES = ROOT.parent / "shared/data/sysfs"
real = pytest.mark.skipif(not TREES.is_dir(), reason="needs ../shared/data")


@pytest.fixture
def config(tmp_path):
    def write(more=""):
        file = tmp_path / "ibmedic.toml"
        file.write_text(f'[agent]\nname = "node01"\nsocket = "absent.sock"\n{more}')
        return file

    return write


@pytest.fixture
def tree(tmp_path):
    """Four healthy rails, as `cp -rL` would copy them."""
    folder = tmp_path / "infiniband"
    files = {
        "board_id": "MT_0000000838",
        "ports/1/state": "4: ACTIVE",
        "ports/1/phys_state": "5: LinkUp",
        "ports/1/link_layer": "InfiniBand",
        "ports/1/rate": "400 Gb/sec (4X NDR)",
        "device/current_link_speed": "32.0 GT/s PCIe",
        "device/max_link_speed": "32.0 GT/s PCIe",
        "device/current_link_width": "16",
        "device/max_link_width": "16",
    }
    for rail in range(4):
        for name, text in files.items():
            file = folder / f"mlx5_{rail}" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text + "\n")
    return folder


def check(folder, config_file):
    result = run("check", "--sysfs", folder, "--json", "--config", config_file)
    report = json.loads(result.stdout)
    assert result.returncode == (report["status"] == "critical")
    return report


def verdicts(report):
    return [f"{finding['severity']} {finding['code']}" for finding in report["findings"]]


@real
def test_h100_is_fit_and_its_stuck_counter_is_named(config):
    report = check(TREES / "h100", config())
    assert (report["status"], report["scope"]) == ("ok", "9 of 9 ports active")
    assert set(verdicts(report)) == {"info counter_saturated"}
    stuck = [f for f in report["findings"] if "link_downed is stuck at 255" in f["summary"]]
    assert [finding["subject"]["device"] for finding in stuck] == ["mlx5_1"]


@real
def test_old_adapters_with_unreadable_counters_are_fit(config):
    report = check(TREES / "mlx4-i40iw", config())
    assert (report["status"], report["scope"]) == ("ok", "3 of 3 ports active")
    assert report["findings"] == []


@real
def test_the_bond_of_h100_does_not_pass_for_a_ninth_rail(config):
    assert check(TREES / "h100", config("[[expect]]\nports = 8\ngbps = 400"))["status"] == "ok"
    report = check(TREES / "h100", config("[[expect]]\nports = 9\ngbps = 400"))
    assert "8 of the 9 ports" in report["findings"][0]["summary"]


@pytest.mark.parametrize(
    "file, text, expected",
    [
        ("ports/1/rate", "400 Gb/sec (4X NDR)", []),
        ("ports/1/rate", "200 Gb/sec (2X NDR)", ["warning link_degraded"]),
        ("ports/1/rate", "", []),
        ("ports/1/state", "1: DOWN", ["warning port_down"]),
        ("ports/1/state", "2: INIT", ["warning port_down"]),
        ("device/current_link_width", "8", ["warning pcie_degraded"]),
        ("device/current_link_speed", "Unknown", []),
    ],
)
def test_one_file_changed(tree, config, file, text, expected):
    (tree / "mlx5_2" / file).write_text(text + "\n")
    assert verdicts(check(tree, config())) == expected
    assert verdicts(check(tree, config('exclude = ["mlx5_2"]'))) == []


@pytest.mark.parametrize("hosts, bad", [("node[01-04]", ["node01"]), ("login1", [])])
def test_an_expectation_holds_for_its_hosts(tree, config, hosts, bad):
    (tree / "mlx5_2/ports/1/state").write_text("1: DOWN\n")
    assert check(tree, config(f'[[expect]]\nhosts = "{hosts}"\nports = 4'))["bad_hosts"] == bad


@pytest.mark.parametrize("state, verdict", [("2: INIT", "critical"), ("1: DOWN", "warning")])
def test_an_ethernet_port_does_not_stand_in_for_the_rails(tree, config, state, verdict):
    (tree / "mlx5_3/ports/1/link_layer").write_text("Ethernet\n")
    for rail in range(3):
        (tree / f"mlx5_{rail}/ports/1/state").write_text(f"{state}\n")
    assert verdicts(check(tree, config())) == [f"{verdict} port_down"]


def test_a_bridge_to_nvswitches_is_left_out(tree, config):
    (tree / "mlx5_2/ports/1/rate").write_text("100 Gb/sec (2X HDR)\n")
    (tree / "mlx5_2/device/vpd").write_bytes(b"\x82\x00VA SMDL=SW_MNG\x78")
    report = check(tree, config())
    assert (report["findings"], report["scope"]) == ([], "3 of 3 ports active")


def test_the_wait_ends_and_takes_nothing_from_the_time_limit(config):
    began = time.monotonic()
    file = config('exclude = ["*"]')
    result = run("check", "--wait", "3s", "--timeout", "2500ms", "--json", "--config", file)
    assert time.monotonic() - began >= 3
    assert verdicts(json.loads(result.stdout)) == ["critical no_rdma_device"]


def test_too_many_ranks_are_refused(config):
    result = run("check", "--ranks", 5000, "--config", config())
    assert (result.returncode, result.stdout) == (2, "")
    assert "--ranks" in result.stderr
