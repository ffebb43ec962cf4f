"""The digest of the installed software: the command, an outsider's check, and the daily one."""

import asyncio
import json
import math
import re
import shutil
import subprocess
from hashlib import sha256

import pytest

from blackjack.serve import app, digest
from blackjack.serve.digest import digest_of, file_hashes, listing_of
from blackjack.serve.metrics import Metrics
from tests.support.desk import logged  # noqa: F401
from tests.support.manual import total
from tests.support.tools import ROOT, blackjack

(RECIPE,) = re.findall(
    r"^find -L .*?sha256sum$", (ROOT / "docs/compliance.md").read_text(), re.M | re.S
)


def outsiders_digest(folder):
    return subprocess.check_output(["sh", "-c", RECIPE], cwd=folder, timeout=60).split()[0].decode()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A small installation, in place of the real one."""
    for name in ("blackjack/a.py", "blackjack/a/page.html", "blackjack_contracts/py.typed"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    monkeypatch.setattr(digest, "files", lambda package: tmp_path / package)
    return tmp_path


def test_an_outsider_gets_the_same_digest_from_a_copy_at_another_path(tmp_path):
    for package in ("services/blackjack", "contracts/blackjack_contracts"):
        shutil.copytree(ROOT / package, tmp_path / package.partition("/")[2])
    text, as_json = blackjack("digest").stdout, json.loads(blackjack("digest", "--json").stdout)
    listing, _, stated = text.decode().rpartition("# digest: ")
    assert stated.strip() == sha256(listing.encode()).hexdigest() == outsiders_digest(tmp_path)
    files = {line[66:]: line[:64] for line in listing.splitlines()}
    assert as_json == {"v": 1, "digest": stated.strip(), "files": files}
    assert {"blackjack/engine/play.py", "blackjack_contracts/examples.json"} <= files.keys()
    check = ["sha256sum", "--check", "--strict", "--quiet"]
    assert subprocess.run(check, input=text, cwd=tmp_path, timeout=60).returncode == 0


def test_an_edit_a_new_file_a_new_name_and_a_removal_each_change_it(site):
    seen, package = [digest_of(file_hashes())], site / "blackjack"
    for change in (
        lambda: (package / "a/page.html").write_text("edited"),
        lambda: (package / "b.so").touch(),
        lambda: (package / "b.so").rename(package / "c.so"),
        lambda: (package / "a.py").unlink(),
    ):
        change()
        seen.append(digest_of(file_hashes()))
    assert len(set(seen)) == 5


def test_bytecode_and_hidden_files_do_not_change_it(site):
    before = digest_of(file_hashes())
    (site / "blackjack/__pycache__").mkdir()
    for name in ("__pycache__/a.pyc", "__pycache__/a.pyc.1234", "a.pyc", ".DS_Store"):
        (site / "blackjack" / name).touch()
    assert digest_of(file_hashes()) == before == outsiders_digest(site)


def test_odd_names_and_links_are_listed_as_sha256sum_lists_them(site):
    for name in ("two\nlines", "back\\slash", "é", "Z", "a b"):
        (site / "blackjack" / name).touch()
    (site / "blackjack/link.py").symlink_to("a.py")
    assert len(listing_of(file_hashes()).splitlines()) == 9
    assert digest_of(file_hashes()) == outsiders_digest(site)


async def test_each_day_it_is_read_again_and_a_change_or_a_failure_is_told(
    site, logged, monkeypatch
):
    monkeypatch.setattr(app, "DIGEST_EVERY_SECONDS", 0.01)
    at_start, metrics, source = digest_of(file_hashes()), Metrics(), site / "blackjack/a.py"
    watching = asyncio.create_task(app.watch_digest(at_start, metrics))

    async def told(event):
        async with asyncio.timeout(60):
            while not (lines := [line for line in logged() if line["event"] == event]):
                await asyncio.sleep(0.01)
        return lines[-1], metrics.registry.get_sample_value("blackjack_digest_changed")

    line, changed = await told("digest_checked")
    assert (line["digest"], changed) == (at_start, 0)
    with source.open("a") as file:
        file.write("edited")
    line, changed = await told("digest_changed")
    assert (line["level"], line["at_start"], changed) == ("warning", at_start, 1)
    assert line["digest"] == outsiders_digest(site)
    (site / "blackjack_contracts").rename(site / "gone")
    line, changed = await told("digest_unreadable")
    assert "blackjack_contracts" in line["detail"] and math.isnan(changed)
    watching.cancel()


async def test_serve_logs_it_at_the_start_and_has_it_in_a_metric(casino):
    service, expected = await casino.serve(), digest_of(file_hashes())
    assert service.logs("service_started")[0]["digest"] == expected
    metrics = (await service.get("/metrics"))[1]
    assert total(metrics, "info", digest=expected) == 1
    assert b"blackjack_digest_changed 0.0" in metrics
