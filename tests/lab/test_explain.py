"""A real RDMA program fails, and `explain` asks the collector whose fault that was."""

from tests.lab.rig.report import link


def test_the_collector_names_the_host_that_a_log_cannot(lab, cluster, hosts, watch):
    victim, broken, reader = hosts[:3]
    watch.allow(link(broken), bad=[broken])
    # rxe never gives up with 7 retries, and perftest takes another count only with librdmacm.
    program = "ib_write_bw -R --retry_count=3 -s 4096 -t 1 -u 17 -n 5000000"
    server = broken.start(program)
    watch.until("the server", lambda _: ":18515" in broken.run("rdma resource show cm_id").stdout)
    client = victim.start(f"stdbuf -oL {program} {broken.address()}")
    with lab.fault(server.stop):
        # A background transfer would also pass for its traffic, while it is still connecting.
        watch.until("its heading", lambda _: "#bytes" in client.output() or client.status())
        assert "#bytes" in client.output(), client.output() + server.output()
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
