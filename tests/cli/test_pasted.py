"""What operators paste: listings of ports and counters, and other forms of a topology."""

import json

import pytest

from tests.cli.program import run
from tests.cli.test_explain import codes, explain


def ibstat(device, state="Active", physical="LinkUp", lid=7, rate=200):
    return (
        f"CA '{device}'\n\tCA type: MT4123\n\tPort 1:\n\t\tState: {state}\n"
        f"\t\tPhysical state: {physical}\n\t\tRate: {rate}\n\t\tBase lid: {lid}\n"
        "\t\tPort GUID: 0x0000000000000071\n\t\tLink layer: InfiniBand\n"
    )


def ibstatus(device, state="Active", physical="LinkUp", lid=7, rate=200):
    return (
        f"Infiniband device '{device}' port 1 status:\n\tbase lid:\t {lid:#x}\n\tsm lid:\t 0x1\n"
        f"\tstate:\t\t 1: {state.upper()}\n\tphys state:\t 2: {physical}\n"
        f"\trate:\t\t {rate} Gb/sec (4X HDR)\n\tlink_layer:\t InfiniBand\n\n"
    )


def devinfo(device, state="Active", physical="", lid=7, rate=0):
    return (
        f"hca_id:\t{device}\n\tboard_id:\tMT_1\n\t\tport:\t1\n"
        f"\t\t\tstate:\tPORT_{state.upper()} (1)\n"
        f"\t\t\tsm_lid:\t1\n\t\t\tport_lid:\t{lid}\n\t\t\tlink_layer:\tInfiniBand\n"
    )


def rdma_link(device, state="Active", physical="LinkUp", lid=7, rate=0):
    physical = physical.upper().replace("KU", "K_U")
    return f"link {device}/1 lid {lid} sm_lid 1 state {state.upper()} physical_state {physical}\n"


def pdsh(outputs):
    """With the hosts' lines mixed."""
    rows = [[f"{host}: {line}\n" for line in text.splitlines()] for host, text in outputs.items()]
    return "".join(line for turn in zip(*rows) for line in turn)


def clush(outputs):
    return "".join(f"{'-' * 15}\n{host} (1)\n{'-' * 15}\n{text}" for host, text in outputs.items())


def prompts(outputs):
    return "".join(f"[root@{host} ~]# ibstat\n{text}" for host, text in outputs.items())


def pasted(text):
    return explain(log=text.encode())


@pytest.mark.parametrize("tool", [ibstat, ibstatus, devinfo, rdma_link])
@pytest.mark.parametrize("label", [pdsh, clush, prompts])
def test_the_host_whose_port_has_lost_its_link_is_named(tool, label):
    spare = tool("mlx5_1", "Down", "Disabled", 65535)
    hosts = {f"g{number}": tool("mlx5_0") + spare for number in range(1, 5)}
    assert (pasted(label(hosts))["status"], codes(pasted(label(hosts)))) == ("ok", [])
    for lid, line_end in (7, "\r\n"), (65535, "\r"):
        hosts["g3"] = tool("mlx5_0", "Down", "Polling", lid) + spare
        report = pasted(label(hosts).replace("\n", line_end))
        assert (report["bad_hosts"], codes(report)) == (["g3"], [("critical", "port_down")])


def test_a_listing_of_a_spare_adapter_convicts_nobody():
    report = pasted(pdsh({"g1": ibstat("mlx5_1", "Down", "Polling", 65535)}))
    assert (report["bad_hosts"], codes(report)) == ([], [("warning", "port_down")])


def test_ports_that_wait_for_a_manager_are_one_fault_of_the_fabric():
    waiting = "\t\tState: Initializing\n\t\tPhysical state: LinkUp\n"
    report = pasted(pdsh({host: ibstat("mlx5_0", "Initializing", lid=0) for host in ("g1", "g2")}))
    assert (report["bad_hosts"], codes(report)) == ([], [("critical", "no_subnet_manager")])
    assert codes(pasted(waiting)) == [("critical", "no_subnet_manager")]
    assert codes(pasted(ibstat("mlx5_0") + waiting)) == [("warning", "no_subnet_manager")]


def test_a_port_that_is_slower_than_on_other_hosts():
    hosts = {f"g{number}": ibstat("mlx5_0", rate=200 if number else 50) for number in range(4)}
    (finding,) = pasted(pdsh(hosts))["findings"]
    assert (finding["code"], finding["subject"]["ends"][0]["host"]) == ("link_degraded", "g0")


def test_totals_warn_and_two_readings_tell_old_errors_from_new():
    def perfquery(errors):
        return f"# Port counters: Lid 9 port 3 (CapMask: 0x1)\nPortRcvErrors:......{errors}\n"

    assert pasted(perfquery(2))["status"] == "ok"
    assert codes(pasted(perfquery(900))) == [("warning", "link_errors")]
    assert codes(pasted(perfquery(900) + perfquery(900))) == [("info", "link_errors")]
    assert "(+20)" in pasted(perfquery(5) + perfquery(25))["findings"][0]["summary"]
    report = pasted(
        'Errors for 0x100 "MF0;l1:MQM8700/U1"\n   GUID 0x100 port ALL: [PortRcvErrors == 900]\n'
        "   GUID 0x100 port 1: [PortXmitWait == 99999999]\n"
        "   GUID 0x100 port 2: [PortRcvErrors == 900 (900.000)]\n       Link info: 2 2[  ] "
        '==( 4X 53.125 Gbps Active/  LinkUp)==>  0x201 4 1[  ] "g2 mlx5_0" ( )\n'
    )
    (finding,) = report["findings"]
    assert [(end["name"], end["port"]) for end in finding["subject"]["ends"]][1] == ("l1", 2)
    assert (finding["subject"]["ends"][0]["host"], report["bad_hosts"]) == ("g2", [])


def iblinkinfo(one_line, slow=False, lidless=False):
    ends = {name: (0x100 * lid, lid) for lid, name in enumerate(["l1", "s1", "g1", "g2", "g3"], 1)}
    ends["g3"] = (0x500, 0 if lidless else 5)
    cables = {("l1", port): (f"g{port}", 1) for port in (1, 2, 3)}
    cables |= {("l1", 4): ("s1", 1), ("l1", 5): ("s1", 2)}
    cables |= {far: own for own, far in cables.items()}
    text = ""
    for name, (guid, lid) in ends.items():
        described = {other: other + " mlx5_0" * other.startswith("g") for other in ends}
        is_host = name.startswith("g")
        if not one_line:
            text += f"CA: {described[name]}:\n" if is_host else f"Switch: {guid:#018x} {name}:\n"
        for port in range(1, 2 if is_host else 7):
            text += (
                f'{guid:#018x} "{described[name]:>30}" ' if one_line else f"  {guid:#x}" * is_host
            )
            text += f"{lid:6} {port:4}[  ] ==("
            if (name, port) not in cables:
                text += '                Down/ Polling)==>             [  ] "" ( )\n'
                continue
            far, far_port = cables[name, port]
            narrow = slow and "g2" in (name, far)
            text += f" {1 if narrow else 4}X 25.78125 Gbps Active/  LinkUp)==>  "
            text += f"{ends[far][0]:#018x} " * one_line
            text += f'{ends[far][1]:6} {far_port:4}[  ] "{described[far]}" '
            text += f'({"Could be 4X" * narrow} )\n'
    return text


def analyze(tmp_path, text):
    (tmp_path / "topology").write_text(text)
    done = run("analyze", "--json", "--topology", str(tmp_path / "topology"))
    return json.loads(done.stdout) if done.returncode < 2 else done.stderr


@pytest.mark.parametrize("one_line", [False, True])
def test_iblinkinfo_is_a_topology(tmp_path, one_line):
    clean = analyze(tmp_path, iblinkinfo(one_line))
    assert (clean["status"], clean["scope"]) == ("ok", "2 switches and 3 host ports")
    (finding,) = analyze(tmp_path, iblinkinfo(one_line, slow=True))["findings"]
    assert "1xEDR" in finding["summary"] and finding["subject"]["ends"][0]["host"] == "g2"
    (finding,) = analyze(tmp_path, iblinkinfo(one_line, lidless=True))["findings"]
    assert finding["code"] == "lid_missing" and "g3" in finding["summary"]
    lines = iblinkinfo(one_line).splitlines(keepends=True)
    assert "truncated" in analyze(tmp_path, "".join(lines[:7]))
    assert "twice" in analyze(tmp_path, "".join(lines + lines))


def test_slurms_yaml_gives_its_default_tree(tmp_path):
    def tree(hosts, more=""):
        switches = f"    switches:\n      - switch: s1\n        nodes: {hosts}\n"
        return f"- topology: t\n{more}  tree:\n{switches}"

    block = "- topology: b\n  block:\n    blocks:\n      - block: b1\n        nodes: a[1-4]\n"
    text = "---\n" + block + tree("a[1-2]") + tree("a[1-5]", "  cluster_default: true\n")
    assert analyze(tmp_path, text)["scope"].endswith("1 switch and 5 host ports")
    assert "has no tree" in analyze(tmp_path, block)
    assert "topology:4: " in analyze(tmp_path, tree("a[2-"))
    assert "not YAML" in analyze(tmp_path, tree('"a'))
