"""The manual's restore, growth and trim, run as they are printed."""

import asyncio
import json
import os
import re
import subprocess
import sys
import textwrap
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
import pytest

from blackjack.playground.local_kafka.broker import LOOPBACK, die_with_parent, free_port
from blackjack.wallet.ledger import Wallet
from blackjack_contracts import parse_command
from tests.support.casino import Casino
from tests.support.moves import bet, open_table, show
from tests.support.restoring import by_table, events_of, play_out
from tests.support.takings import audited_gains
from tests.support.tools import ROOT, clean_environment, json_lines, program

pytestmark = pytest.mark.long

PAGES = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("maintenance", "recovery"))
DEPOSIT = 100_000
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
WALLET = "python -m blackjack.wallet wallet.db"
NOTARY = "blackjack notary run --signing-key notary.key --log log"
ARCHIVER = "blackjack archive write --to archive"


def steps_of(title):
    """A section's shell blocks."""
    (text,) = re.findall(rf"^#+ (?:\d+\. )?{title}\n(.*?)(?=^#|\Z)", PAGES, re.S | re.M)
    return [textwrap.dedent(each) for each in re.findall(r"```sh\n(.*?)```", text, re.DOTALL)]


def script_of(*titles):
    return "".join(step for title in titles for step in steps_of(title))


RESTORING = script_of("Create new topics", "Restore the events", "Verify the new topics")
REWINDING = script_of("Rewind any wallet that reads the events")
GROWING = script_of("Growing")


class Site:
    """A casino with the example wallet, a notary and the query service, before and after a move."""

    def __init__(self, casino, wallet):
        self.casino, self.wallet, self.folder = casino, wallet, casino.folder
        self.next = Casino(casino.connection.bootstrap, casino.folder, partitions=5)
        self.next.key_file, self.port = casino.key_file, free_port()
        self.api = f"blackjack api --http-port {self.port} --database sqlite:///api.db"

    @asynccontextmanager
    async def running(self, script, **options):
        named = {"NEW_PREFIX": self.next.topics.prefix, "PARTITIONS": "5", "DATE": "2999-01-01"}
        environment = clean_environment(**self.casino.environment, **named, PATH=PATH)
        process = await asyncio.create_subprocess_exec(
            *(program("bash"), "-ec", script),
            cwd=self.folder,
            env=environment | {"ARCHIVE": "archive"},
            preexec_fn=die_with_parent,
            **options,
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.terminate()
                await process.wait()

    async def run(self, script, status=0):
        async with self.running(script, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            said, errors = await asyncio.wait_for(process.communicate(), 120)
        assert process.returncode == status, said + errors
        return (errors if status else said).decode()

    def starting(self, script):
        return self.running(f"exec {script}")

    async def place(self, client, table, round_id):
        command = bet(table, round_id)
        assert self.wallet.take(parse_command(json.dumps(command)))
        return (await client.ask(command))[-1]

    async def play(self, client, table, round_id, rounds):
        for _ in range(rounds):
            round_id = (await play_out(client, await self.place(client, table, round_id)))[
                "round_id"
            ]
        return round_id

    async def deal(self, client, table, round_id):
        """Returns the window of a round that is in play."""
        while (last := await self.place(client, table, round_id))["type"] != "window_opened":
            round_id = last["round_id"]
        return last

    async def until_paid(self, client):
        heads = {event["table"]: event["seq"] for event in client.events}
        await client.until(lambda: self.wallet.position.seqs == heads)

    async def api_has(self, client):
        """Wait until the query service shows every ended round."""
        wanted = {event["round_id"] for event in client.of("round_ended")}
        url, found = f"http://{LOOPBACK}:{self.port}/v1/rounds?limit=100", set()
        async with asyncio.timeout(90), httpx.AsyncClient(trust_env=False) as http:
            while found != wanted:
                await asyncio.sleep(0.2)
                with suppress(httpx.TransportError):
                    rounds = (await http.get(url)).json().get("rounds", ())
                    found = {each["round_id"] for each in rounds}


@pytest.fixture
async def site(casino):
    with Wallet(casino.folder / "wallet.db") as wallet:
        wallet.deposit("p", DEPOSIT, "EUR")
        site = Site(casino, wallet)
        site.log_key = await site.run("blackjack notary keygen notary.key --origin test/log")
        try:
            yield site
        finally:
            await site.next.__aexit__()


async def a_new_wallet_catches_up(site, heads):
    (catching_up,) = steps_of("A wallet that is behind the trim")
    exporting, reading = catching_up.replace("wallet.db", "new.db").split(" | ")
    failing = exporting.replace("$ARCHIVE", "mistyped")
    assert "may be cut short" in await site.run(f"{failing} | {reading}", status=2)
    # The wallet replaces the shell, so that it is the process that gets the signal.
    script = f"exec {reading.strip()} < <{exporting}"
    async with site.running(script, stderr=subprocess.PIPE) as process:
        await asyncio.wait_for(process.stderr.readuntil(b"has caught up"), 120)
    with Wallet(site.folder / "new.db") as wallet:
        assert wallet.position.seqs == heads


async def test_growing_loses_nothing_and_every_reader_goes_on(site):
    service = await site.casino.serve("--snapshot-every", 1)
    async with site.casino.client() as client, site.starting(WALLET), site.starting(site.api):
        rounds = {table: await open_table(client, table) for table in ("a", "città", "c\nd")}
        rounds = {table: await site.play(client, table, id_, 2) for table, id_ in rounds.items()}
        window = await site.deal(client, "a", rounds.pop("a"))
        await site.until_paid(client)
        await site.api_has(client)
    await site.run(NOTARY)
    await site.run(ARCHIVER)
    await site.run(steps_of("Trimming")[0])
    assert len(await events_of(site.casino)) < len(client.lines)
    before, signed = client.lines, (site.folder / "log/checkpoint").read_bytes()
    assert await service.stop() == 0
    await a_new_wallet_catches_up(site, {each["table"]: each["seq"] for each in client.events})

    await site.run(GROWING)
    site.casino = casino = site.next
    assert by_table(await events_of(casino)) == by_table(before)
    assert "--rewind" in await site.run(WALLET, status=2)
    await casino.serve()
    async with casino.client() as client, site.starting(REWINDING), site.starting(site.api):
        # Before the wallet rewinds, it has the service show a table, which adds an event.
        await client.until(lambda: len(client.lines) > len(before))
        rounds["a"] = (await play_out(client, window))["round_id"]
        for table, round_id in rounds.items():
            await site.play(client, table, round_id, 2)
        await site.until_paid(client)
        await site.api_has(client)
    assert {event["outcome"] for event in client.of("round_ended")} == {"settled"}
    assert site.wallet.balance("p") == DEPOSIT + audited_gains(client.lines)["p"]
    assert site.wallet.held() == site.wallet.differences() == []

    await site.run(NOTARY)
    await site.run(ARCHIVER)
    exported = await site.run("blackjack audit export archive")
    assert by_table(exported.encode().splitlines()) == by_table(client.lines)
    (site.folder / "old").write_bytes(signed)
    assert (site.folder / "log/checkpoint").read_bytes() != signed
    await site.run(f"blackjack audit verify --log log --checkpoint old --log-key {site.log_key}")


async def test_after_a_loss_every_cent_is_accounted_for_and_readers_stop_at_the_fork(site):
    service = await site.casino.serve()
    async with site.casino.client() as client, site.starting(WALLET), site.starting(site.api):
        rounds = {table: await open_table(client, table) for table in ("paid", "held")}
        windows = {table: await site.deal(client, table, id_) for table, id_ in rounds.items()}
        await site.run(ARCHIVER)
        await site.run(steps_of("Backing up")[1])
        # All that follows is lost: rounds that were paid, one in play, and a whole table.
        following = await play_out(client, windows["paid"])
        await site.deal(client, "paid", await site.play(client, "paid", following["round_id"], 4))
        await site.deal(client, "new", await open_table(client, "new"))
        await site.until_paid(client)
        await site.api_has(client)
    await site.run(NOTARY)
    await site.run("cp -r archive fuller; blackjack archive write --to fuller")
    paid_before = {e["round_id"]: e["payout"] - e["staked"] for e in client.of("player_settled")}
    service.kill()

    await site.run(RESTORING)
    site.casino = casino = site.next
    await casino.serve()
    assert "--rewind" in await site.run(WALLET, status=2)
    async with casino.client() as client, site.starting(REWINDING):
        for held in site.wallet.held():
            named = held.model_dump(include={"table", "round_id", "player"})
            await client.send({"type": "withdraw", "id": f"w-{held.id}", "ref": held.id, **named})
        await client.until(lambda: not site.wallet.held())
        for table in windows:
            await site.play(client, table, (await client.ask(show(table)))[0]["round_id"], 2)
        await site.until_paid(client)
    paid_after = {e["round_id"]: e["payout"] - e["staked"] for e in client.of("player_settled")}
    assert site.wallet.balance("p") == DEPOSIT + sum((paid_after | paid_before).values())
    listing, booking = steps_of("Booking a wallet's differences")
    listed = json_lines(await site.run(listing))
    unrecorded = sum(each["amount"] for each in listed)
    assert site.wallet.balance("p") == DEPOSIT + audited_gains(client.lines)["p"] + unrecorded
    for each in listed[-1:]:  # Every lost round may have been a push.
        await site.run(f"NUMBER={each['number']}; {booking}")
    assert await site.run(listing) == ""

    await site.run(ARCHIVER)  # It had not read past the copy.
    for reader in ("blackjack archive write --to fuller", site.api, NOTARY):
        assert "There is a fork" in await site.run(reader, status=2)
    async with site.starting(site.api.replace("api.db", "empty.db")):
        await site.api_has(client)
