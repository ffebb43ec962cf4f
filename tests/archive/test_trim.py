"""`archive trim`, and all that must go on afterwards, on a real broker."""

import asyncio
import json
from datetime import UTC, datetime

import pytest

from blackjack.record.archive.manifest import MANIFEST
from blackjack.record.archive.reader import Archive
from blackjack.wallet.consumer import catch_up, follow
from blackjack.wallet.ledger import Wallet
from blackjack_contracts import parse_command
from blackjack_contracts.client import Client, Position
from blackjack_contracts.money import Gap
from tests.support.casino import Casino
from tests.support.moves import open_table, show, table_in
from tests.support.restoring import by_table, events_of, play_rounds, refuses, saved, succeeds

pytestmark = pytest.mark.long

BUSY = [table_in(0, 2), table_in(1, 2)]


@pytest.fixture
async def casino(bootstrap, tmp_path):
    """Two busy tables and one that has long been idle, all archived, and the service running."""
    async with Casino(bootstrap, tmp_path, partitions=2) as casino:
        casino.service = await casino.serve("--snapshot-every", 1)
        async with casino.client() as client:
            await open_table(client, "idle")
            casino.rounds = {table: await play_rounds(client, table, 6) for table in BUSY}
            casino.sent = list(client.sent.values())
        casino.lines, casino.archive = await events_of(casino), tmp_path / "archive"
        await succeeds(casino, "archive", "write", "--to", casino.archive)
        yield casino


def trimming(archive, before="2999-01-01"):
    return "archive", "trim", "--to", archive, "--before", before


async def test_it_deletes_only_what_is_older_and_archived_and_play_goes_on(casino):
    middle = json.loads(by_table(casino.lines)[BUSY[0]][30])["time"]
    command = trimming(casino.archive, datetime.fromtimestamp(middle / 1000, UTC).isoformat())
    promised = (await succeeds(casino, *command, "--dry-run")).splitlines()[-1]
    assert await events_of(casino) == casino.lines
    await succeeds(casino, *command)
    gone = set(casino.lines) - set(await events_of(casino))
    assert promised.startswith(f"Would delete {len(gone)} events")
    assert len(gone) > 2 and max(json.loads(line)["time"] for line in gone) < middle

    async with casino.client() as client:
        for table, round_id in casino.rounds.items():
            await play_rounds(client, table, 6, round_id)
    unarchived = set(await events_of(casino)) - set(casino.lines)
    assert "the archive has no later event" in await succeeds(casino, *trimming(casino.archive))
    last_archived = {by_table(casino.lines)[table][-1] for table in BUSY}
    assert unarchived | last_archived <= set(await events_of(casino))

    await succeeds(casino, "archive", "write", "--to", casino.archive)
    await succeeds(casino, *trimming(casino.archive))
    assert await casino.service.stop() == 0
    service = await casino.serve()
    async with casino.client() as client:
        assert (await client.ask(show("idle")))[0]["seq"] == 3
    assert await casino.doctor() == await casino.doctor("--archive", casino.archive) == (0, "")
    listed = json.loads(await succeeds(casino, "table", "list", "--json"))["tables"]
    assert [each["table"] for each in listed] == sorted(["idle", *BUSY])
    await succeeds(casino, "audit", "verify", "--archive", casino.archive)

    await service.stop()
    await casino.grow(*casino.topics.all)
    assert "changed from 2 to 3" in (await casino.doctor("--quick"))[1]


async def test_without_snapshots_the_service_needs_an_archive_that_reaches_the_topic(casino):
    old = casino.archive.with_name("old")
    await succeeds(casino, "archive", "write", "--to", old, "-", stdin=casino.lines[0])
    await succeeds(casino, *trimming(casino.archive))
    async with casino.client() as client:
        await play_rounds(client, BUSY[0], 1, casino.rounds[BUSY[0]])
        last = (await client.ask(show(BUSY[0])))[0]["seq"]
    await casino.service.stop()
    await casino.delete_snapshots()

    for flags, words in [((), "with --archive"), (("--archive", old), "does not reach")]:
        service = casino.start(*flags)
        assert await service.exit_status() == 2
        assert words in service.logs("cannot_run")[0]["detail"]
    assert "with --archive" in await refuses(casino, "table", "list")
    assert "idle" in await succeeds(casino, "table", "list", "--archive", casino.archive)

    assert await (await casino.serve("--archive", casino.archive)).stop() == 0
    await casino.serve()  # That one has left snapshots.
    async with casino.client() as client:
        assert (await client.ask(show("idle")))[0]["seq"] == 3
        assert (await client.ask(show(BUSY[0])))[0]["seq"] == last + 1


async def test_nothing_goes_unless_the_archive_really_holds_it(casino):
    lacking = casino.archive.with_name("lacking")
    without_idle = [line for line in casino.lines if json.loads(line)["table"] != "idle"]
    record = saved(casino.folder / "some.jsonl", without_idle)
    await succeeds(casino, "archive", "write", record, "--to", lacking)
    assert "not last written from the topic" in await refuses(casino, *trimming(lacking))

    claims = {"bookmarks": Archive(str(casino.archive)).bookmarks}
    manifest = Archive(str(lacking)).manifest.model_copy(update=claims)
    (lacking / MANIFEST).write_bytes(manifest.as_bytes())
    assert "differ at the table 'idle'" in await refuses(casino, *trimming(lacking))

    segment = next((casino.archive / "segments").rglob("*.zst"))
    segment.write_bytes(segment.read_bytes()[:-1])
    assert segment.name in await refuses(casino, *trimming(casino.archive))
    assert "is not a month" in await refuses(casino, *trimming(casino.archive, "last week"))
    assert await events_of(casino) == casino.lines

    await casino.service.stop()
    await casino.delete_snapshots()
    said = await succeeds(casino, *trimming(lacking))
    assert "no snapshot is later" in said and "Deleted 0 events" in said


async def test_a_wallet_that_was_left_behind_catches_up_from_the_archive(casino):
    await succeeds(casino, *trimming(casino.archive))
    with pytest.raises(Gap, match="trimmed past it"):
        async with Client(casino.connection, start=Position()) as client:
            await client.wait()
    export = await succeeds(casino, "audit", "export", casino.archive)
    settled = [json.loads(line) for line in casino.lines if b'"player_settled"' in line]
    with Wallet(":memory:") as wallet:
        wallet.deposit("p", 10_000, "EUR")
        for command in casino.sent:
            if command["type"] == "place_bet":
                assert wallet.take(parse_command(json.dumps(command)))
        await catch_up(wallet, casino.connection, export.encode().splitlines())
        following = asyncio.create_task(follow(wallet, casino.connection))
        async with casino.client() as client:
            await client.ask(show("idle"))
            await client.until(lambda: following.done() or wallet.position.seqs["idle"] == 3)
        assert following.cancel()
        await asyncio.wait([following])
        assert wallet.balance("p") == 10_000 + sum(e["payout"] - e["staked"] for e in settled)
