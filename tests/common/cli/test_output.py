"""What an output may replace, and the form in which it is written."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from blackjack.common.errors import CannotRun
from blackjack.main import audit as command
from blackjack.notary.key import create_signing_key
from blackjack.record.archive.manifest import Manifest
from blackjack.record.source import EventSource
from blackjack.serve.runtime.keyfile import create_key_file
from blackjack_contracts import Connection
from tests.notary.signing import signed
from tests.support.archives import archived
from tests.support.forger import GOLDEN, golden_lines, saved
from tests.support.story import live_table
from tests.support.tools import BLACKJACK, blackjack, clean_environment


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def audit(*words):
    return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)


def is_refused(path, cause, *words):
    before = path.read_bytes()
    with pytest.raises(CannotRun, match=cause):
        audit(*words, path)
    return path.read_bytes() == before


def tls_key(encoding):
    key, form = ec.generate_private_key(ec.SECP256R1()), serialization.PrivateFormat.PKCS8
    return key.private_bytes(encoding, form, serialization.NoEncryption())


def test_no_key_is_replaced_whatever_its_name_or_form(tmp_path):
    create_key_file(master := tmp_path / "master")
    verifier = create_signing_key(tmp_path / "signing", "casino.example/log")
    certificates = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n" * 2000
    for name, content in {
        "compact": json.dumps(json.loads(master.read_text()), sort_keys=True).encode(),
        "from-notepad": master.read_text().encode("utf-16"),
        "verifier": f"{verifier}\n".encode(),
        "pem": certificates + tls_key(serialization.Encoding.PEM),
        "der": tls_key(serialization.Encoding.DER),
    }.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "link").symlink_to(master)
    for key in tmp_path.iterdir():
        assert is_refused(key, "holds a key", "export", GOLDEN, "-o")


def test_an_old_export_is_replaced_although_a_player_is_named_like_a_key(tmp_path):
    table = live_table().bet({"1": 100}, "-----BEGIN PRIVATE KEY-----").void()
    record = saved(tmp_path / "in.jsonl", table.lines)
    for out in ("out.jsonl", "out.csv") * 2:
        assert audit("export", record, "-o", out).exit_code == 0


def test_no_input_is_replaced_by_any_of_its_names(tmp_path, monkeypatch):
    record = shutil.copy(GOLDEN, tmp_path / "events.jsonl")
    (heads := tmp_path / "heads.txt").write_text(audit("verify", record).stdout)
    (tmp_path / ".env").write_text("OTHER=1\n")
    (tmp_path / "tokens").write_text("secret\n")
    monkeypatch.setenv("BLACKJACK_TOKEN_FILE", "tokens")
    (tmp_path / "soft").symlink_to(heads)
    (tmp_path / "hard").hardlink_to(record)
    for path in tmp_path.iterdir():
        assert is_refused(path, "is an input", "export", f"file://{record}", "--heads", heads, "-o")


def test_nothing_is_written_into_an_archive_or_over_a_file_that_a_folder_links_to(tmp_path):
    archived(golden_lines(), archive := tmp_path / "archive")
    for file in filter(os.path.isfile, archive.rglob("*")):
        assert is_refused(file, "is an input", "export", archive, "-o")
    with pytest.raises(CannotRun, match="is an input"):
        audit("export", archive, "-o", archive / "new.jsonl")
    (folder := tmp_path / "days").mkdir()
    (folder / "1.jsonl").symlink_to(day := saved(tmp_path / "day.jsonl", golden_lines()))
    assert is_refused(day, "is an input", "export", folder, "-o")


def test_no_database_is_replaced_nor_the_files_beside_it(tmp_path):
    with closing(sqlite3.connect(tmp_path / "state")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rounds (id)")
        for name in ("state", "state-wal", "state-shm"):
            assert is_refused(tmp_path / name, "belongs to a database", "export", GOLDEN, "-o")


@pytest.mark.parametrize("lines", [golden_lines(), []], ids=["full", "empty"])
def test_nothing_is_written_inside_an_archive_or_a_signed_log_that_is_no_input(tmp_path, lines):
    archived(lines, archive := tmp_path / "archive")
    if not lines:
        archive.mkdir(exist_ok=True)
        (archive / "manifest.json").write_bytes(Manifest().as_bytes())
    for folder, cause in (
        (archive, "the archive"),
        (signed(tmp_path, lines).log, "the signed log"),
    ):
        (link := tmp_path / f"to {cause}").symlink_to(folder)
        for file in filter(os.path.isfile, link.rglob("*")):
            assert is_refused(file, f"inside {cause}", "export", GOLDEN, "-o")
        with pytest.raises(CannotRun, match=f"inside {cause}"):
            audit("export", GOLDEN, "-o", folder / "new.jsonl")


def test_a_kept_checkpoint_or_a_web_sites_manifest_does_not_close_its_folder(tmp_path):
    shutil.copy(signed(tmp_path, golden_lines()).log / "checkpoint", tmp_path)
    (tmp_path / "manifest.json").write_text('{"name": "Casino"}')
    assert audit("export", GOLDEN, "-o", "out.jsonl").exit_code == 0


def test_a_folder_that_is_named_after_the_table_is_no_input(tmp_path):
    (tmp_path / "roma").mkdir()
    assert audit("export", GOLDEN, "--table", "roma", "-o", "roma/all.jsonl").exit_code == 0


@pytest.mark.parametrize("suffix", ["gz", "GZ", "bz2", "xz", "lzma", "zst", "zip"])
def test_an_output_is_compressed_as_its_name_says(tmp_path, suffix):
    audit("export", GOLDEN, "-o", out := tmp_path / f"out.jsonl.{suffix}")
    with EventSource(str(out), Connection()) as record:
        assert [line for _, line in record.lines()] == golden_lines()
    assert out.stat().st_size < GOLDEN.stat().st_size / 2


def test_csv_in_a_file_has_the_byte_order_mark_that_a_spreadsheet_needs(tmp_path):
    record = saved(tmp_path / "in.jsonl", live_table().bet({"1": 100}, "Zoë").void().lines)
    audit("export", record, "-o", "out.csv")
    piped = audit("export", record, "--csv").stdout_bytes
    assert "Zoë".encode() in piped
    assert (tmp_path / "out.csv").read_bytes() == b"\xef\xbb\xbf" + piped


def test_a_new_export_is_closed_to_other_users(tmp_path):
    umask = os.umask(0)
    try:
        blackjack("audit", "export", GOLDEN, "-o", out := tmp_path / "out.jsonl.gz")
    finally:
        os.umask(umask)
    assert out.stat().st_mode & 0o007 == 0


@pytest.mark.parametrize(("old", "new"), [(0o644, 0o640), (0o666, 0o660), (0o600, 0o600)])
def test_an_export_over_an_open_file_is_closed_to_other_users(tmp_path, old, new):
    (out := tmp_path / "out.jsonl").touch()
    out.chmod(old)
    audit("export", GOLDEN, "-o", out)
    assert out.stat().st_mode & 0o777 == new


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_an_export_that_is_stopped_leaves_the_old_file_and_no_draft(tmp_path, stop):
    (out := tmp_path / "out.jsonl").write_text("old")
    words = [*BLACKJACK, "audit", "export", "-", "-o", out]
    with subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        env=clean_environment(),
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),  # The tests may run under nohup.
    ) as process:
        process.stdin.write(GOLDEN.read_bytes())
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not list(tmp_path.glob(".out.jsonl.*")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        process.send_signal(stop)
        assert process.wait(60) in (-stop, 128 + stop)
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "old")
