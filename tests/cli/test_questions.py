"""`show`, `path` and the names of parts, from files and from a collector."""

import json
import time
from contextlib import closing

import pytest

from tests.cli.openapi import checked
from tests.cli.program import Site, eventually, get, run
from tests.cli.wire import Wire
from tests.ibsim.fabrics import fat_tree, rail_tree

WORK = ("--for", "1h", "--reason", "work")


@pytest.fixture
def fabric():
    return rail_tree(hosts=4, rails=2, spines=2)


@pytest.fixture
def file(fabric, tmp_path):
    (tmp_path / "topology.txt").write_text(fabric.text())
    return tmp_path / "topology.txt"


@pytest.fixture
def site(file, fabric, tmp_path):
    (tmp_path / "plan.csv").write_text(fabric.sheet())
    site = Site(tmp_path)
    site.configure(more='topology = "topology.txt"\ncabling = ["plan.csv"]\n')
    return site


def ends_of(done):
    assert done.returncode == 0, done.stderr
    (part,) = json.loads(done.stdout)["parts"]
    return [(end["name"], end.get("device"), end["port"]) for end in part["subject"]["ends"]]


def roce_beat(name, number, firmware="28.39", gbps=200.0, **more):
    gid = [0] * 10 + [255, 255, 10, 1, 0, number]
    info = {"device": "mlx5_3", "number": 1, "state": 4, "gbps": gbps, "ip": f"10.1.0.{number}"}
    info |= {"subnet": "10.1.0.0/24", "address": {"gid": gid}, "traits": {"firmware": firmware}}
    status = {"name": name, "ports": [{"info": info, "epoch": number, "in_use": True}]}
    return {"type": "heartbeat", "host": name, "instance": 1, "status": status, **more}


def test_each_spelling_of_a_cable_names_it(file, fabric):
    adapter, leaf = fabric["gpu3 mlx5_1"], fabric["leaf1"]
    guid = f"{adapter.port_guid:016x}"
    colons = ":".join(guid[at : at + 4] for at in range(0, 16, 4))
    for spelling in [
        *("gpu3 mlx5_1", "GPU3.cluster.example MLX5_1", "gpu3:mlx5_1", "gpu3 mlx5_1:1"),
        *("gpu3 mlx5_1 port 1", "leaf1 3", "Leaf1 port 3", "leaf1:3", "leaf1 1/3"),
        *(f"0x{guid}", colons, adapter.id, f"0x{leaf.guid:x} 3", f"fe80::{colons}"),
        *(f"lid={adapter.lid}", f"LID 0x{adapter.lid:x}", "link gpu3 mlx5_1 port 1 - leaf1 port 3"),
    ]:
        done = run("show", *spelling.split(), "--topology", file, "--json")
        assert ends_of(done) == [("gpu3", "mlx5_1", 1), ("leaf1", None, 3)], spelling


@pytest.mark.parametrize(
    "spelling, hint",
    [("laef1", "did you mean leaf1"), ("7", "lid=7"), ("gpu1 mlx5_7", "has mlx5_0, mlx5_1")],
)
def test_what_names_nothing_gets_a_hint(file, spelling, hint):
    done = run("show", *spelling.split(), "--topology", file)
    assert (done.returncode, done.stdout) == (2, "") and hint in done.stderr


def test_what_fits_several_parts_lists_them(file, fabric):
    fabric["gpu2 mlx5_0"].lid = fabric["gpu1 mlx5_0"].lid
    file.write_text(fabric.text())
    done = run("show", "lid=1", "--topology", file)
    assert done.returncode == 2 and "gpu1 mlx5_0 port 1; gpu2 mlx5_0 port 1" in done.stderr


def test_a_switch_has_its_hosts_and_long_names_fit_the_width(tmp_path):
    text = fat_tree(2, 2, 3).text().replace("spine1", "spine-" + "x" * 57)
    (tmp_path / "t").write_text(text.replace("leaf1", "leaf-" + "y" * 58))
    for command in (
        ["show", "leaf2"],
        ["show", "leaf-" + "y" * 58, 4],
        ["path", "node01", "node06"],
    ):
        printed = run(*command, "--topology", tmp_path / "t").stdout
        assert 0 < max(map(len, printed.splitlines())) <= 100 and "\033" not in printed
    assert "Hosts: node[04-06]" in run("show", "leaf2", "--topology", tmp_path / "t").stdout


def test_with_no_routes_a_path_claims_only_what_is_certain(file):
    rails = json.loads(run("path", "gpu1", "gpu4", "--topology", file, "--json").stdout)["rails"]
    assert [[hop["ends"][1]["name"] for hop in rail["back"]["hops"]] for rail in rails] == [
        ["leaf0", "gpu1"],
        ["leaf1", "gpu1"],
    ]
    assert "4 ways on" in run("path", "gpu1:mlx5_0", "gpu4:mlx5_1", "--topology", file).stdout
    assert "is a switch" in run("path", "gpu1", "leaf0", "--topology", file).stderr


def test_the_endpoints_and_the_commands_share_the_spellings(site, fabric):
    lid = f"lid={fabric['gpu2 mlx5_1'].lid}"
    with site.daemon("collector"):
        (part,) = checked("/v1/parts", *get(site.http, "/v1/parts?name=c006"))["parts"]
        assert [end["name"] for end in part["subject"]["ends"]] == ["gpu2", "leaf1"]
        found = checked("/v1/search", *get(site.http, "/v1/search?name=gpu[1-2]"))
        assert [one["host"] for one in found["subjects"]] == ["gpu1", "gpu2"]
        assert len(checked("/v1/path", *get(site.http, "/v1/path?from=gpu1&to=gpu2"))["rails"]) == 2
        assert get(site.http, "/v1/parts?name=nothing")[0] == 404
        assert "rack R7" in site.run("show", "leaf1", "Port", "2").stdout
        assert "cut off mlx5_1 of gpu2" in site.run("silence", lid, *WORK).stdout
        (silence,) = checked("/v1/report", *get(site.http, "/v1/report"))["silences"]
        assert (silence["name"], silence["device"]) == ("gpu2", "mlx5_1")
        assert site.run("silence", "--end", "GPU2", "mlx5_1").returncode == 0


def test_a_rail_has_its_own_history_and_ticket_after_its_fault_has_ended(site, fabric, file):
    site.configure(more='topology = "topology.txt"\ncabling = ["plan.csv"]\nclear_after = "0s"\n')
    healthy = fabric.text()
    fabric.cable("gpu2 mlx5_1", 1, "leaf1", 2, "1xHDR")
    file.write_text(fabric.text())
    with site.daemon("collector"):
        eventually(lambda: site.report()["bad_links"])
        file.write_text(healthy)
        eventually(lambda: not site.report()["findings"])
        today = time.strftime("%Y-%m-%d", time.localtime(time.time() - 60))
        text = site.run("history", "gpu2", "mlx5_1", "--since", today).stdout
        assert "link_degraded" in text and "came back at 4xHDR; it ran at 1xHDR" in text
        assert site.run("history", "gpu2", "mlx5_0").stdout.startswith("No finding")
        assert "yet to come" in site.run("history", "--since", "2999-01-01").stderr

        ticket = " ".join(site.run("history", "--format", "ticket").stdout.split())
        for fact in ("Cable C006", "has ended", "gpu2 mlx5_1 port 1", "rack R7", "From 20", " Do "):
            assert fact in ticket
        heading, row = site.run("history", "--format", "csv").stdout.splitlines()
        assert '"C006"' in row and heading.endswith("ended,findings,jobs")
        assert "no finding names a part" in site.run("report", "--format", "ticket").stdout
        (worst,) = checked("/v1/top", *get(site.http, "/v1/top"))["rows"]
        assert worst["subject"]["ends"][0]["name"] == "gpu2" and "1 time" in worst["summary"]


def test_roce_ports_by_address_with_their_speeds_congestion_and_changes(tmp_path):
    site = Site(tmp_path)
    transfer = {"probe": 5, "result": 1, "from": 1, "to": 2, "size": 4 << 20, "ended": 0}
    congestion = [{"port": 2, "marks": 5e4, "pausing": 0.3}]
    with site.daemon("collector"), closing(Wire(site.cluster, site.folder / "key")) as wire:
        wire.ask(roce_beat("n1", 1))
        wire.ask(roce_beat("n2", 2, congestion=congestion))
        outcomes = [transfer | {"figures": {"gbps": 180.0}}]
        wire.ask(roce_beat("n1", 1, outcomes=outcomes, congestion=[{"port": 1, "paused": 0.3}]))
        eventually(lambda: "180 Gb/s" in site.run("show", "n1").stdout)
        (port,) = checked("/v1/hosts/N1", *get(site.http, "/v1/hosts/N1"))["ports"]
        assert (port["speed"]["gbps"], port["congestion"]["paused"]) == (180, 0.3)
        assert 'bandwidth_bytes_per_second{host="n1"' in get(site.http, "/metrics")[1]
        assert "90% of its link's 200" in site.run("top", "--by", "bandwidth").stdout
        top = json.loads(site.run("top", "--by", "congestion", "--json").stdout)
        assert [row["subject"]["host"] for row in top["rows"]] == ["n2"]
        for address in (
            "10.1.0.2",
            "::ffff:10.1.0.2",
            "10.1.0.2<4433>",
            "00:" * 10 + "255:255:10:01:00:02",
        ):
            assert ends_of(site.run("show", address, "--json")) == [("n2", "mlx5_3", 1)]

        wire.ask(roce_beat("n1", 1, firmware="28.41"))
        wire.ask(roce_beat("n2", 2, firmware="28.41", gbps=100.0))
        eventually(lambda: "came back at 100 Gb/s" in site.run("history", "n2").stdout)
        events = checked("/v1/events", *get(site.http, "/v1/events?name=n1"))["events"]
        assert [one["finding"]["summary"] for one in events if one["worst"] == "info"] == [
            "The adapter firmware went from 28.39 to 28.41 on n[1-2]."
        ]
        assert site.run("forget", "n2").returncode == 0
        assert "rate_changed" in site.run("history", "N2").stdout
        assert site.run("show", "n2").returncode == 0
    with site.daemon("collector"):
        (port,) = json.loads(get(site.http, "/v1/hosts/n1")[1])["ports"]
        assert port["speed"]["days"][-1]["gbps"] == pytest.approx(180, rel=0.001)
