"""The query service and the notary go on from what release 0.2.0 stored."""

import asyncio
import os
import sys

import pytest

from blackjack.notary.signed_log.reader import SignedLog
from blackjack_contracts.receipts.notes import Note
from tests.api.conftest import new_database, postgres  # noqa: F401  (Fixtures.)
from tests.api.serving import Process, serving
from tests.notary.signing import Signed
from tests.notary.test_process import rounds_in, run_flags
from tests.record.follower.test_following import HALF, LINES, publish
from tests.support.releases import unpack
from tests.support.tools import json_lines

pytestmark = pytest.mark.long

EVENTS = json_lines(b"\n".join(LINES))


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
