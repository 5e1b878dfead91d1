"""A real RDMA program fails, and `explain` asks the collector whose fault that was."""

from tests.lab.rig.report import link


def start_transfer(watch, sender, receiver):
    """perftest's server tells its client to connect before it listens, and may lose that race."""
    # rxe never gives up with 7 retries, and perftest takes another count only with librdmacm.
    program = "ib_write_bw -R --retry_count=3 -s 4096 -t 1 -u 17 -n 5000000"

    def listens(_):
        return ":18515" in receiver.run("rdma resource show cm_id").stdout

    for _ in range(8):
        server = receiver.start(program)
        watch.until("the server", listens)
        client = sender.start(f"stdbuf -oL {program} {receiver.address()}")
        # A background transfer would also pass for its traffic, while it is still connecting.
        watch.until("its heading", lambda _, job=client: "#bytes" in job.output() or job.status())
        if "#bytes" in client.output():
            return server, client
        server.stop()
        assert "RDMA_CM_EVENT_REJECTED" in client.output(), client.output()
        watch.until("the server's end", lambda report: not listens(report))
    raise AssertionError(f"the server never listened in time: {client.output()}")


def test_the_collector_names_the_host_that_a_log_cannot(lab, cluster, hosts, watch):
    victim, broken, reader = hosts[:3]
    watch.allow(link(broken), bad=[broken])
    server, client = start_transfer(watch, victim, broken)
    with lab.fault(server.stop):
        before = lab.counters(broken)["rcvd_pkts"]
        watch.until("traffic", lambda _: lab.counters(broken)["rcvd_pkts"] - before > 1000)
        cable = lab.break_cable(broken)
        watch.until("the program to fail", lambda _: client.status())
    reader.write("/run/job.out", client.output())
    reader.write("/run/alone.toml", '[agent]\nsocket = "/run/none"\n')
    alone = cluster.ask(reader, "explain /run/job.out --config /run/alone.toml", nobody=True)
    assert [fault["code"] for fault in alone.report.faults] == ["retry_exceeded"], client.output()
    assert alone.report["bad_hosts"] == []

    def explain():
        return cluster.ask(reader, "explain /run/job.out --since 2m", nobody=True).report

    with cable:
        watch.finding("link_down", link(broken))
        report = explain()
        assert report["bad_hosts"] == [broken.name], (report, client.output())
        assert report.find("link_down", link(broken)).cites("job.out:")
    watch.healthy()
    report = watch.until(
        "the counters, which are read each minute",
        lambda _: "retry_exceeded_err +" in str((report := explain())["notes"]) and report,
        timeout=120,
    )
    assert report["bad_hosts"] == []
    assert report.find("link_down", link(broken)).cites("It ended")
