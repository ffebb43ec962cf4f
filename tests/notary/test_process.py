"""`notary run` as a process: killed, out of room, and on a real broker."""

import asyncio
import json
import resource
import subprocess
import time
from random import Random

import pytest

from blackjack.notary.signed_log.reader import SignedLog
from blackjack_contracts.receipts.notes import Note
from tests.generate.log_events import LOG_EVENTS
from tests.notary.signing import Signed, command_ends
from tests.record.follower.test_following import publish
from tests.support.casino import Casino
from tests.support.forger import saved
from tests.support.manual import samples
from tests.support.records import play_record
from tests.support.tools import BLACKJACK, blackjack, clean_environment

pytestmark = pytest.mark.long


def run_flags(site):
    return ["notary", "run", "--signing-key", str(site.key_file), "--log", str(site.log)]


def rounds_in(site):
    return sorted(entry for entry in site.entries() if b'"round":' in entry)


def check_that_it_extends(site, notes):
    log = SignedLog(str(site.log))
    assert all(log.extends(Note.parse(note).checkpoint) for note in notes)


def test_sigkill_in_mid_write_never_forks_the_log(tmp_path, modern):
    site, random, notes = Signed(tmp_path), Random(1), set()
    ends = command_ends(modern.lines)
    for turn in range(1, 9):
        lines = modern.lines[: ends[len(ends) * turn // 9]]
        tables = random.sample(["roma", "solo", "uno"], 3)  # Kafka's order is never the same twice.
        saved(
            record := tmp_path / "record",
            sorted(lines, key=lambda line: tables.index(json.loads(line)["table"])),
        )
        before = set(site.log.glob("tile/entries/**/*"))
        process = subprocess.Popen([*BLACKJACK, *run_flags(site), record], env=clean_environment())
        while process.poll() is None and set(site.log.glob("tile/entries/**/*")) == before:
            time.sleep(0.0005)
        time.sleep(random.random() * 0.004)
        process.kill()
        process.wait()
        notes.add(site.checkpoint.read_bytes())
        site.entries()  # What is published is whole.
    check_that_it_extends(site.sign(modern.lines), notes)
    assert rounds_in(site) == rounds_in(modern)


@pytest.mark.parametrize("bytes_max", [20_000, 60_000])
def test_when_files_can_not_grow_it_says_so_and_later_goes_on(tmp_path, modern, bytes_max):
    site = Signed(tmp_path).sign(modern.lines[: command_ends(modern.lines)[100]])
    note = site.checkpoint.read_bytes()
    done = subprocess.run(
        [*BLACKJACK, *run_flags(site), saved(tmp_path / "record", modern.lines)],
        env=clean_environment(),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (bytes_max, bytes_max)),
    )
    last_words = json.loads(done.stderr.splitlines()[-1])
    assert (done.returncode, last_words["event"]) == (2, "cannot_run")
    assert last_words["detail"].startswith("Can't ")
    notes = [note, site.checkpoint.read_bytes()]
    check_that_it_extends(site.sign(modern.lines), notes)
    assert rounds_in(site) == rounds_in(modern)


def test_the_state_is_closed_to_other_users_and_the_log_is_public(tmp_path, modern):
    site, record = Signed(tmp_path), saved(tmp_path / "record", modern.lines[:200])
    command = [*BLACKJACK, *run_flags(site), record]
    subprocess.run(command, env=clean_environment(), umask=0o022, check=True)
    assert {each.stat().st_mode & 0o007 for each in tmp_path.glob("notary.key.state*")} == {0}
    assert all(each.stat().st_mode & 0o004 for each in (site.log, *site.log.rglob("*")))


def test_a_host_with_no_port_is_refused(tmp_path):
    done = blackjack(*run_flags(Signed(tmp_path)), "-", "--http-host", "127.0.0.1")
    assert (done.returncode, b"--http-host has no effect" in done.stderr) == (2, True)


async def test_it_follows_the_topic_and_goes_on_after_a_restore_to_other_partitions(
    casino, bootstrap, tmp_path
):
    lines = play_record(modes={"roma": "live", "solo": "single", "uno": "single"}).lines
    half = lines[: command_ends(lines)[40]]
    site, ended = Signed(tmp_path), sum(b'"round_ended"' in line for line in half)
    service = await casino.start("--follow", command=run_flags(site)).ready()
    await publish(casino, half)
    async with asyncio.timeout(60):
        while len(rounds_in(site)) < ended:
            await asyncio.sleep(0.1)
    figures = {each.name: each.value for each in samples((await service.get("/metrics"))[1])}
    assert figures["blackjack_notary_unsigned_seconds"] > 0  # The open rounds.
    assert await service.stop() == 0
    for line in service.logs():
        own = line.keys() - {"event", "level", "timestamp"}
        assert own <= set(LOG_EVENTS[line["event"]].fields.split())
    note = site.checkpoint.read_bytes()
    async with Casino(bootstrap, tmp_path, partitions=2) as restored:
        await publish(restored, lines)
        assert (await restored.blackjack(*run_flags(site))).returncode == 0
        old = saved(tmp_path / "old", [note])
        done = await restored.blackjack("audit", "verify", *site.flags, "--checkpoint", old)
    assert (done.returncode, b"15 rounds confirmed\n" in done.stdout) == (0, True)
    assert len(rounds_in(site)) == 15
