"""The page gives no false all-clear, and serves an operator's ordinary tasks."""

import json
import subprocess
import time
from contextlib import closing, contextmanager
from itertools import product

import pytest
from selenium.webdriver import ActionChains

from tests.cli.crowd import Crowd
from tests.cli.openapi import checked
from tests.cli.program import eventually, free_ports, get, run
from tests.cli.test_history import slow_down
from tests.cli.wire import Wire, heartbeat
from tests.ibsim.fabrics import fat_tree

SELECTED = "return getSelection().toString()"


@pytest.fixture
def crowd(tmp_path, browser):
    with closing(Crowd(tmp_path, hosts=64, chance_loss=0)) as crowd, crowd.daemon("collector"):
        eventually(lambda: crowd.report()["coverage"]["pairs"] and crowd.is_whole(crowd.report()))
        browser.open(f"http://127.0.0.1:{crowd.http}/")
        browser.expect("h1", "No fault found")
        yield crowd
        browser.open("about:blank")


def test_a_selection_neither_freezes_the_verdict_nor_is_lost(crowd, browser):
    word = browser.driver.find_element("css selector", ".figure")
    ActionChains(browser.driver).double_click(word).perform()
    browser.script("getSelection().selectAllChildren(document.querySelector('.figure:last-child'))")
    browser.focus("#choices a")
    selected = browser.script(SELECTED)
    subject = crowd.inject("uplink", 1)
    browser.expect("h1", "critical finding")
    assert browser.script(SELECTED) == selected != ""
    assert browser.script("return document.activeElement.textContent") == "Findings"

    browser.follow(".finding details:last-child summary")
    browser.expect(".finding pre", f"One end   {subject['ends'][0]['name']}")
    path = f"/v1/tickets/{crowd.report()['findings'][0]['id']}"
    assert "Cable (critical)" in checked("/v1/tickets/{id}", *get(crowd.http, path))["ticket"]
    browser.follow(".finding .copy")
    assert "One end" in browser.script(SELECTED)
    crowd.repair()
    browser.expect(".finding", "None, unless it returns")


def test_hosts_that_must_get_no_jobs_are_named_silenced_or_not(crowd, browser):
    host = crowd.inject("port", 1)["host"]
    browser.expect("#unfit code", host)
    crowd.run("silence", host, "--for", "1h", "--reason", "new cable").check_returncode()
    browser.expect(".verdict.warning h1", "1 silenced fault")
    assert browser.texts("#unfit code") == [host]
    browser.expect("#holds", "new cable")
    assert "Z" not in "".join(browser.texts(".evidence")) and "`" not in browser.texts("main")[0]
    browser.search(host)
    browser.expect("#title .badge.critical", "no")
    browser.expect("#holds", "new cable")


def test_a_pause_is_no_all_clear_and_a_healthy_host_is_fit(crowd, browser):
    one, other = browser.script("return foldHosts(['a9','a10','b01','b02','b04','c']).split('],b')")
    assert (one, other) == ("a[9-10", "[01-02,04],c")
    hosts = [
        agent["host"]
        for agent in checked("/v1/topology", *get(crowd.http, "/v1/topology"))["agents"]
    ]
    browser.search(f"{hosts[0]} to {hosts[-1]}")
    browser.expect("#ways h3", f"From {hosts[0]}")
    browser.expect(".mark.info .fault")
    browser.search(hosts[0])
    browser.expect("#title .badge.ok", "yes")
    crowd.run("pause", "1h", "--reason", "a benchmark").check_returncode()
    browser.expect("#title .badge.unknown", "not being probed")
    browser.follow(".brand")
    browser.expect(".verdict.unknown h1", "probing is paused")
    browser.expect("#holds", "a benchmark")
    browser.follow("#choices a:nth-child(3)")
    browser.expect("#worst h2", "The worst")
    assert browser.complaints() == []


def test_the_overview_fits_a_phone_and_keeps_its_theme(crowd, browser):
    crowd.inject("leaf", 1)
    browser.expect("#unfit code", "[")
    browser.resize(800, width=360)
    try:
        assert browser.script("return document.documentElement.scrollWidth") <= 360
    finally:
        browser.resize(900)
    theme = "return document.documentElement.dataset.theme"
    browser.follow("#theme")
    chosen = browser.script(theme)
    browser.driver.refresh()
    assert browser.script(theme) == chosen


def test_a_leaf_whose_hosts_are_off_is_still_a_leaf(tmp_path, browser):
    fabric = fat_tree(3, 2, 2)
    fabric.add("leaf9", is_switch=True)
    for spine in (1, 2):
        fabric.cable("leaf9", spine, f"spine{spine}", 9)
    (tmp_path / "topology").write_text(fabric.text())
    run("analyze", "--topology", tmp_path / "topology", "--html", tmp_path / "page.html")
    browser.open(tmp_path / "page.html")
    assert browser.texts(".band .name") == ["Spines", "Leaves", "Hosts"]


def test_the_history_is_filtered_by_severity(site, browser):
    site.configure(more='topology = "topology.txt"\n')
    slow_down(site, (1, 1))
    with site.daemon("collector"), site.daemon("agent"):
        browser.open(f"http://127.0.0.1:{site.http}/#/history")
        browser.expect(".timeline summary", "no_rdma_device")
        browser.expect(".timeline summary", "link_degraded")
        browser.follow("nav[aria-label='Severity'] a:last-child")
        browser.expect("nav[aria-label='Severity'] [aria-current='page']", "Critical")
        browser.expect(".timeline summary", "no_rdma_device")
        assert len(browser.texts(".timeline summary")) == 1
        assert get(site.http, "/v1/events?severity=bad")[0] == 400
        browser.open("about:blank")


def test_newer_warnings_push_no_critical_finding_off_the_history(site, browser):
    site.configure(more='topology = "topology.txt"\n')
    fabric = fat_tree(32, 32, 2)
    (site.folder / "topology.txt").write_text(fabric.text())
    with site.daemon("collector"), site.daemon("agent"):
        browser.open(f"http://127.0.0.1:{site.http}/#/history")
        browser.expect(".timeline summary", "no_rdma_device")
        time.sleep(1)  # The history's times are whole seconds.
        for leaf, step in product(range(1, 33), range(7)):
            spine = (leaf + step) % 32 + 1
            fabric.cable(f"leaf{leaf}", 2 + spine, f"spine{spine}", leaf, "1xHDR")
        (site.folder / "topology.txt").write_text(fabric.text())
        browser.expect(".timeline", "There are older ones")
        assert (
            "no_rdma_device" not in get(site.http, "/v1/events?limit=200")[1].split("offenders")[0]
        )
        browser.expect(".timeline summary", "no_rdma_device")
        browser.open("about:blank")


def test_a_host_that_is_not_probed_keeps_its_row_in_the_heat_map(tmp_path, browser):
    with closing(Crowd(tmp_path, hosts=4, chance_loss=0)) as crowd, crowd.daemon("collector"):
        with closing(Wire(crowd.cluster, crowd.folder / "key")) as wire:
            wire.ask(heartbeat("idle01", ports=0))
            browser.open(f"http://127.0.0.1:{crowd.http}/")
            browser.expect("#heat tr:last-child th", "idle01")
            row = "#heat .panel:first-child tr:last-child td"
            assert len(browser.texts(f"{row}.unprobed")) == len(browser.texts(row)) == 5
            browser.open("about:blank")


def test_a_healthy_hosts_losses_are_put_down_to_others(crowd, browser):
    broken = crowd.inject("cable", 1)["ends"][0]["name"]
    browser.expect("#unfit code", broken)
    hosts = {one["host"] for one in json.loads(get(crowd.http, "/v1/topology")[1])["agents"]}

    def has_lost(host):
        ports = json.loads(get(crowd.http, f"/v1/hosts/{host}")[1])["ports"]
        return any(port["pings"]["lost"] for port in ports)

    browser.search(next(filter(has_lost, hosts - {broken})))
    browser.expect("#ports", "No finding blames it now")
    browser.search(broken)
    browser.expect("#title .badge.critical", "no")
    assert "No finding blames it" not in browser.texts("#ports")[0]


@contextmanager
def nginx(folder, upstream):
    (port,) = free_ports(1)
    paths = "".join(
        f"{kind}_temp_path {folder};" for kind in "client_body proxy fastcgi uwsgi scgi".split()
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log {folder}/access.log; {paths} server {{ listen 127.0.0.1:{port};\n"
        f"location /fabric/ {{ proxy_pass http://127.0.0.1:{upstream}/;"
        " proxy_set_header X-Real-IP $remote_addr; } } }\n"
    )
    with subprocess.Popen(
        ["/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf"]
    ) as proxy:
        try:
            eventually(lambda: get(port, "/")[0])
            yield port
        finally:
            proxy.terminate()


def test_behind_a_proxy_a_refusal_says_what_is_wrong_with_the_token(site, browser):
    with nginx(site.folder, site.http) as port:

        def open_with(password):
            browser.open(f"http://anyone:{password}@127.0.0.1:{port}/fabric/")

        with site.daemon("collector"):
            open_with("any")
            browser.expect("body", "no token is configured")
        run("keygen", site.folder / "token")
        token = (site.folder / "token").read_text().strip()
        site.configure(more='[http]\ntoken_file = "token"\n')
        with site.daemon("collector"):
            assert "the token is missing" in get(port, "/fabric/v1/report")[1]
            open_with("wrong")
            browser.expect("body", "the token is wrong")
            open_with("".join(f"%{byte:02x}" for byte in token.encode()))
            browser.expect("h1", "no host is being probed")
        (site.folder / "token").unlink()
        run("keygen", site.folder / "token")
        with site.daemon("collector"):
            browser.expect("#stale", "Reload the page")
            browser.open("about:blank")


def test_what_a_host_last_said_is_not_taken_for_its_state(crowd, browser):
    browser.search("node0001")
    browser.expect("#ports", "active")
    crowd.close()
    browser.expect("#ports", "not known; last active")
    browser.expect("#title", "not known: it is not being probed")


def test_remarks_are_folded_and_each_fabric_has_its_map(site, browser):
    for name, leaves in ("compute", 3), ("storage", 2):
        text = fat_tree(leaves, 2, 2).text()
        if name == "storage":
            text = text.replace("2c90", "2c91").replace("leaf", "store").replace("spine", "top")
        (site.folder / name).write_text(text)
    blocks = "".join(
        f'[[fabric]]\nname = "{name}"\ntopology = "{name}"\nsweep = false\n'
        for name in ("compute", "storage")
    )
    site.configure(more=blocks, ports=0)
    with site.daemon("collector"), site.daemon("agent"):
        browser.open(f"http://127.0.0.1:{site.http}/")
        browser.expect("#findings > details:not([open]) > summary", "1 remark")
        browser.expect("#map h2", "9 switches")
        browser.follow("nav[aria-label='Fabric'] a:last-child")
        browser.expect("#map h2", "4 switches")
        browser.open("about:blank")
