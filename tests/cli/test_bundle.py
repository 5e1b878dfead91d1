"""`bundle`, and `analyze` of it."""

import io
import json
import tarfile

import pytest

from tests.cli.program import Site, eventually, run
from tests.ibsim.fabrics import fat_tree


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    fabric = fat_tree(2, 2, 2)
    fabric.cable("leaf2", 3, "spine1", 2, "1xHDR")
    (site.folder / "topology.txt").write_text(fabric.text())
    site.configure(more='topology = "topology.txt"\n# the old key was hunter2\n')
    with site.daemon("collector"), site.daemon("agent"):
        eventually(lambda: site.report()["bad_hosts"])
        assert site.run("silence", "leaf2", "--for", "1h", "--reason", "work").returncode == 0
        assert site.run("bundle", site.folder / "b.tar.gz").returncode == 0
        assert "never overwrites" in site.run("bundle", site.folder / "b.tar.gz").stderr
    return site


def members(site):
    with tarfile.open(site.folder / "b.tar.gz") as archive:
        return {one.name.split("/", 1)[1]: archive.extractfile(one).read() for one in archive}


def repacked(site, files, *more):
    with tarfile.open(site.folder / "other.tar.gz", "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        for entry in more:
            archive.addfile(entry)
    return site.folder / "other.tar.gz"


def verdicts(report):
    return [(one["code"], one["severity"], one["subject"]) for one in report["findings"]]


def test_it_holds_what_a_vendor_needs_and_no_secret(site):
    files = members(site)
    wanted = "report.json history.json versions.json settings.toml snapshot/topology.txt"
    assert files.keys() >= set(wanted.split())
    assert b"topology.txt" in files["settings.toml"]
    for secret in ((site.folder / "key").read_bytes().strip(), b"hunter2"):
        assert not [name for name, content in files.items() if secret in content]


def test_its_findings_come_again_from_its_evidence_alone(site):
    files = members(site)
    own = json.loads(files["report.json"])
    assert len(own["findings"]) == 2
    assert "has the same faults" in run("analyze", site.folder / "b.tar.gz").stdout
    files["report.json"] = json.dumps(own | {"findings": []}).encode()
    done = run("analyze", repacked(site, files), "--json")
    replayed = json.loads(done.stdout)
    assert (done.returncode, verdicts(replayed)) == (1, verdicts(own))
    assert "The collector did not find: critical" in str(replayed["notes"])


def entry(name, **fields):
    made = tarfile.TarInfo(name)
    for key, value in fields.items():
        setattr(made, key, value)
    return made


@pytest.mark.parametrize(
    "extra, cause",
    [
        (entry("../escape"), "leads outside"),
        (entry("/tmp/escape"), "leads outside"),
        (entry("link", type=tarfile.SYMTYPE, linkname="/etc"), "is a link"),
        (entry("huge", size=2 << 30), "limit of 60 MiB, or 1 GiB unpacked"),
    ],
)
def test_one_that_is_unsafe_or_too_large_is_refused(site, extra, cause):
    done = run("analyze", repacked(site, members(site), extra))
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_one_that_is_cut_short_or_another_file_says_so(site):
    whole = (site.folder / "b.tar.gz").read_bytes()
    (site.folder / "half").write_bytes(whole[: len(whole) // 2])
    assert "no whole .tar.gz" in run("analyze", site.folder / "half").stderr
    assert "not from `ibmedic bundle`" in run("analyze", repacked(site, {"a": b"a"})).stderr
