"""The query service and the notary go on from what release 0.2.0 stored."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import text

from blackjack.api import migration
from blackjack.api.database import Database, parse_url
from blackjack.notary.signed_log.reader import SignedLog
from blackjack_contracts.receipts.notes import Note
from tests.api.conftest import new_database, postgres  # noqa: F401  (Fixtures.)
from tests.api.serving import Process, serving, until
from tests.api.test_projector import all_rows
from tests.api.test_searches import PLAYED
from tests.notary.signing import Signed, command_ends
from tests.notary.test_process import rounds_in, run_flags
from tests.record.follower.test_following import publish
from tests.support.archives import commands_end
from tests.support.forger import saved
from tests.support.releases import unpack
from tests.support.tools import json_lines

pytestmark = pytest.mark.long

LINES, EVENTS = PLAYED.lines, PLAYED.events  # Their tables have the defaults of release 0.2.0.
HALF = commands_end(LINES, len(LINES) // 2)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    unpack("db0925b", source := tmp_path_factory.mktemp("source"))
    folders = [each.parents[1] for each in source.glob("**/blackjack*/__init__.py")]
    assert len(set(folders)) == 2  # The services and the contracts.
    path = os.pathsep.join(map(str, set(folders)))
    return ["env", f"PYTHONPATH={path}", sys.executable, "-m", "blackjack"]


async def test_its_database_answers_as_a_rebuild_does(released, casino, new_database, tmp_path):
    await publish(casino, LINES[:HALF])
    flags = ("--database", new_database())
    old = await casino.start(*flags, command=["api"], launcher=released).ready()
    assert b"NaN while" not in (await old.get("/metrics"))[1]  # So it is the old code that runs.
    assert await old.stop() == 0
    await publish(casino, LINES[HALF:])
    with Process(tmp_path, *flags, **casino.environment) as api, serving(new_database()) as fresh:
        assert api.ready().all_answers(EVENTS) == fresh.take(LINES).all_answers(EVENTS)
        assert api.logs("follower_caught_up")[0]["events"] == len(LINES) - HALF


_KILLED_AT_A_STEP = """
import os, signal, sys
from blackjack.api import migration, writes
from blackjack.api.database import Database, parse_url

migration._EVENTS_MAX, write, steps = 97, writes.Writes.lookups, iter(range(int(sys.argv[2])))

def write_or_die(*arguments):
    write(*arguments)
    if next(steps, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)

writes.Writes.lookups = write_or_die
Database(parse_url(sys.argv[1])).prepare()
"""


def followed_by(released, url, lines, folder):
    record = saved(folder / f"{len(lines)}.jsonl", lines)
    return Process(folder, "--record", record, "--database", url, launcher=released)


def assert_equals_a_rebuild(url, rebuilt, lines):
    events = json_lines(b"\n".join(lines))
    with serving(url) as api, serving(rebuilt) as fresh:
        assert api.all_answers(events) == fresh.take(lines).all_answers(events)
    ours, theirs = all_rows(url), all_rows(rebuilt)
    assert ours | {"api_caught_up": []} == theirs
    assert all(ours[f"api_{name}"] for name in ("bet_meta", "unplayed", "open_bets", "seeds"))


def in_mid_round(share):
    """The start of the record, up to a bet that is still open."""
    events = PLAYED.events[: int(share * len(PLAYED.lines))]
    bets = [n for n, e in enumerate(events) if e["type"] == "bet_placed" and e["table"] == "roma"]
    return PLAYED.lines[: min(end for end in command_ends(PLAYED.lines) if end > bets[-1])]


def test_a_killed_upgrade_loses_nothing_though_the_release_goes_on_writing(
    released, new_database, tmp_path
):
    url, half, whole = new_database(), in_mid_round(0.5), in_mid_round(1)
    for lines, steps in ((half, 3), (whole, 2)):
        with followed_by(released, url, lines, tmp_path) as old:
            old.until_it_has(PLAYED.events[: len(lines)])
            assert old.ask("/v1/rounds", meta="brand:a").status_code == 400  # It is the old code.
        killed = subprocess.run([sys.executable, "-c", _KILLED_AT_A_STEP, url, str(steps)])
        assert killed.returncode == -signal.SIGKILL
    with closing(Database(parse_url(url))) as database, database.snapshot() as connection:
        assert connection.scalar(text("SELECT sum(seq) FROM api_upgrade")) == 5 * 97
    assert_equals_a_rebuild(url, new_database(), whole)


def test_a_replica_of_the_release_writes_until_the_upgrade_ends_and_never_after(
    released, postgres, tmp_path, monkeypatch
):
    url, run = postgres.new_database(), migration._Filling.run
    early, middle, whole = in_mid_round(0.3), in_mid_round(0.6), in_mid_round(1)

    def append(lines, after):
        with (tmp_path / f"{len(early)}.jsonl").open("ab") as record:
            record.write(b"\n".join([*lines[len(after) :], b""]))

    def fill_and_let_it_write(*arguments):
        monkeypatch.undo()
        run(*arguments)
        append(middle, early)
        old.until_it_has(PLAYED.events[: len(middle)])

    monkeypatch.setattr(migration._Filling, "run", fill_and_let_it_write)
    with followed_by(released, url, early, tmp_path) as old:
        old.until_it_has(PLAYED.events[: len(early)])
        with closing(Database(parse_url(url))) as database:
            database.prepare()
        append(whole, middle)
        until(lambda: any("api_commands" in e["detail"] for e in old.logs("follower_waiting")))
    assert_equals_a_rebuild(url, postgres.new_database(), middle)


async def test_its_notarys_state_and_log_are_extended(released, casino, tmp_path):
    await publish(casino, LINES[:HALF])
    site = Signed(tmp_path)
    old = casino.start(command=run_flags(site), launcher=released)
    assert await old.exit_status() == 0
    signed = Note.parse(site.checkpoint.read_bytes()).checkpoint
    await publish(casino, LINES[HALF:])
    done = await casino.blackjack(*run_flags(site))
    assert json_lines(done.stderr)[-1]["events"] == len(LINES) - HALF
    assert SignedLog(str(site.log)).extends(signed)
    whole = await asyncio.to_thread(Signed(tmp_path / "whole").sign, LINES)
    assert rounds_in(site) == rounds_in(whole)
