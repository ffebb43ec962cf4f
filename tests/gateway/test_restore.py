"""The manual's steps for the gateway, run as they are printed, with real processes."""

import asyncio
import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest
from aiohttp import web
from aiokafka import AIOKafkaProducer

from blackjack.api.database import parse_url
from blackjack.common.errors import CannotRun
from blackjack.gateway import rewind
from blackjack.gateway.ledger import Ledger
from blackjack.playground.local_kafka.broker import LOOPBACK
from blackjack.record.follower.options import FollowerSetup
from tests.deploy.test_runbook import GROWING, PATH, RESTORING, steps_of
from tests.gateway.books import START, until
from tests.gateway.playing import TOKEN, reason_of, start_process, write_files
from tests.support.casino import Casino
from tests.support.manual import assert_documented, total
from tests.support.restoring import events_of
from tests.support.takings import audited_gains
from tests.support.tools import ROOT, clean_environment, json_lines, program

pytestmark = pytest.mark.long


class Site:
    """A casino with gateways, before and after it moves to other topics."""

    def __init__(self, casino, wallet):
        self.casino, self.wallet, self.folder = casino, wallet, casino.folder
        self.next = Casino(casino.connection.bootstrap, casino.folder, partitions=5)
        self.next.key_file = casino.key_file
        self.ledger, self.database = "sqlite:///blackjack-ledger.db", "sqlite:///screens.db"
        self.path = PATH

    def use(self, postgres):
        self.ledger, self.database = postgres.new_database(), postgres.new_database()
        self.path += f"{os.pathsep}{postgres._programs}"

    def start(self, *flags):
        stores = "--ledger", self.ledger, "--database", self.database
        return start_process(self.casino, self.wallet, *stores, *flags)

    async def run(self, script, status=0, **more):
        """Return the script's output, or else its log."""
        flags = write_files(self.folder)
        environment = clean_environment(
            **self.casino.environment,
            **{
                f"BLACKJACK_{flag[2:].upper().replace('-', '_')}": str(file)
                for flag, file in zip(flags[::2], flags[1::2], strict=True)
            },
            BLACKJACK_WALLET_URL=self.wallet.url,
            BLACKJACK_LEDGER=self.ledger,
            NEW_PREFIX=self.next.topics.prefix,
            PARTITIONS="5",
            DATE="2999-01-01",
            ARCHIVE="archive",
            BACKUP="backup",
            TOKEN=TOKEN,
            PATH=self.path,
            no_proxy="*",
        )
        done = await asyncio.to_thread(
            subprocess.run,
            [program("bash"), "-ec", script],
            cwd=self.folder,
            env=environment | more,
            capture_output=True,
            timeout=120,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return (done.stdout or done.stderr).decode()

    async def archive(self):
        await self.run("blackjack archive write --to archive")
        await self.run("blackjack audit verify archive > heads.txt")

    async def move(self, steps):
        for each in self.casino.services:
            each.kill()
        await self.run(steps)
        self.casino = self.next
        await self.casino.serve("--snapshot-every", 1)

    async def rewind(self, status=0):
        """Return the last line of its log."""
        lines = json_lines(await self.run(steps_of("Start the gateway")[0], status))
        assert_documented(lines)
        return lines[-1]

    async def on_the_books(self, script, status=0):
        (self.folder / "books.csv").write_text(self.wallet.as_csv())
        return await self.run(script, status)

    async def assert_reconciled(self):
        await self.wallet.all_closed()
        assert "PASS" in await self.on_the_books("blackjack audit reconcile books.csv")

    async def close_by_hand(self):
        """As the manual's table says."""
        listed = json_lines(await self.on_the_books(steps_of("A lost ledger")[0]))
        due = {each["id"]: each for each in listed}
        assert {each["kind"] for each in listed} <= {"held"}
        for id_ in self.wallet.open_debits:
            debit, credit = self.wallet.debits[id_], due.get(id_, {"credit": 0})["credit"]
            name, amount = ("rollback", debit["amount"]) if credit is None else ("credit", credit)
            self.wallet.apply(name, debit | {"debit": id_, "amount": amount})

    def debits_of(self, player):
        return [id_ for id_, debit in self.wallet.debits.items() if debit["player"] == player]


@pytest.fixture
async def site(casino, wallet):
    site = Site(casino, wallet)
    site.service = await casino.serve()
    yield site
    await site.next.__aexit__()
    for gateway in [*casino.services, *site.next.services]:
        assert_documented(gateway.logs())
    closes = {
        (call["debit"], name, call["amount"]) for name, call in wallet.calls if "debit" in call
    }
    assert len(closes) == len({debit for debit, _, _ in closes}), "a debit was decided twice"


async def play(player):
    assert (await player.bet()).status_code == 200
    await player.stand_to_the_end()


async def deal(player):
    """Bet until a round is in play, and return the screen."""
    while not (screen := await player.screen())["round"]["bet"]:
        assert (await player.bet()).status_code == 200
    return screen


def refuse_credits_of(player):
    async def refuse(name, call):
        return web.Response(status=500) if (name, call["player"]) == ("credit", player) else None

    return refuse


async def owe_a_credit(wallet, player, name):
    wallet.fault = refuse_credits_of(name)
    await play(player)
    await until(lambda: any(call["player"] == name for call in wallet.named("credit")))


async def assert_has_stopped(gateway, player, wallet, cause):
    assert (await gateway.until_it_says("/health/ready", cause))[0] == 503
    assert (await gateway.get("/health/live"))[0] == 200
    debits = len(wallet.named("debit"))
    assert (await player.at(gateway.operator).bet(round_id="any")).status_code == 503
    assert len(wallet.named("debit")) == debits
    assert await gateway.operator.metric("taking_bets") == 0
    for follower in ("gateway", "gateway-ledger"):
        await gateway.until_it_says("/metrics", f'ready{{follower="{follower}"}} 0'.encode())


async def test_at_a_fork_every_replica_stops_and_after_a_rewind_each_stake_comes_back_once(
    site, wallet, postgres
):
    site.use(postgres)
    first = await site.start().ready()
    names = ("voided", "went-on", "new", "owed")
    voided, went_on, new, owed = [await first.operator.player(name) for name in names]
    await deal(voided)
    await deal(went_on)
    await site.archive()
    # All that follows is lost: a round that was paid, one in play, and two whole tables.
    await went_on.stand_to_the_end()
    await deal(went_on)
    await play(new)
    table = (await deal(new))["table"]
    await owe_a_credit(wallet, owed, "owed")
    await until(lambda: len(wallet.open_debits) == 4)
    await site.move(RESTORING)

    replicas = [site.start(), site.start()]
    for replica in replicas:
        await assert_has_stopped(replica, new, wallet, b"There is a fork")
    wallet.fault = None
    await until(lambda: site.debits_of("owed")[0] in wallet.closes)
    lost = [site.debits_of(name)[-1] for name in ("went-on", "new")]
    assert wallet.open_debits >= set(lost)

    assert (await site.rewind())["event"] == "ledger_rewound"
    assert (await site.rewind())["event"] == "rewind_not_needed"
    assert [await replica.stop() for replica in replicas] == [0, 0]
    site.database = postgres.new_database()
    gateway = await site.start().ready()
    await wallet.all_closed()
    assert [wallet.closes[id_]["reason"] for id_ in lost] == ["withdrawn", "refused"]
    assert wallet.closes[site.debits_of("voided")[-1]]["reason"] == "void"
    assert (await new.at(gateway.operator).screen())["table"] == table
    for player in (voided, went_on, new):
        await play(player.at(gateway.operator))
    await wallet.all_closed()

    booked = dict.fromkeys(names, 0)
    (listing,) = steps_of("Book what was paid on lost rounds")
    for each in json_lines(await site.on_the_books(listing)):
        debit, close = wallet.debits[each["id"]], wallet.closes[each["id"]]
        recorded = (each["credit"] or 0) - (each["debit"] or 0)
        booked[debit["player"]] += close["amount"] - debit["amount"] - recorded
    gains = audited_gains(await events_of(site.casino))
    for name in names:
        assert wallet.balances[name, "EUR"] == START + gains.get(name, 0) + booked[name]


async def test_at_a_gap_every_replica_stops_and_still_delivers(site, wallet, postgres):
    site.use(postgres)
    replicas = await asyncio.gather(site.start().ready(), site.start().ready())
    player = await replicas[0].operator.player()
    await owe_a_credit(wallet, player, "p7")
    site.service.kill()
    last = (await site.casino.read(site.casino.topics.events))[-1]
    seq = json.loads(last.value)["seq"]
    later = last.value.replace(b'"seq":%d' % seq, b'"seq":%d' % (seq + 2))
    async with AIOKafkaProducer(**site.casino.connection.options()) as producer:
        await producer.send_and_wait(site.casino.topics.events, later, partition=last.partition)

    for replica in replicas:
        await assert_has_stopped(replica, player, wallet, b"There is a gap")
    wallet.fault = None
    await wallet.all_closed()


async def test_a_loss_that_the_gateway_had_not_read_needs_no_rewind(site, wallet):
    gateway = await site.start().ready()
    player = await gateway.operator.player()
    await deal(player)
    await site.archive()
    assert "still reading" in (await site.rewind(status=2))["detail"]
    await site.move(RESTORING)
    gateway = await site.start().ready()
    await wallet.all_closed()
    assert wallet.closes[site.debits_of("p7")[-1]]["reason"] == "void"
    await play(player.at(gateway.operator))
    await site.assert_reconciled()

    gateway.kill()
    async with Casino(site.casino.connection.bootstrap, site.folder, 1) as site.casino:
        assert "has no events" in (await site.rewind(status=2))["detail"]
    site.ledger = "sqlite:///mistyped.db"
    assert "is empty" in (await site.rewind(status=2))["detail"]


async def test_a_rewind_is_refused_while_no_server_answers(site, monkeypatch):
    """No server answers on topics that are half restored."""
    gateway = await site.start().ready()
    await deal(await gateway.operator.player())
    for each in (gateway, site.service):
        each.kill()
    monkeypatch.setattr(rewind, "ANSWER_SECONDS_MAX", 1)
    monkeypatch.setattr(rewind, "BEHIND_MS_MAX", 0)
    setup = FollowerSetup(site.casino.connection, None, LOOPBACK, None)
    with (
        closing(Ledger(parse_url(f"sqlite:///{site.folder}/blackjack-ledger.db"))) as ledger,
        pytest.raises(CannotRun, match="may be only half restored"),
    ):
        await rewind._rewind(ledger, setup)


async def test_a_round_plays_on_through_growth_and_a_trim(site, wallet):
    gateway = await site.start().ready()
    player = await gateway.operator.player()
    await play(player)
    await deal(player)
    assert [await each.stop() for each in (gateway, site.service)] == [0, 0]
    await site.move(GROWING)
    gateway = await site.start().ready()
    await (player := player.at(gateway.operator)).stand_to_the_end()
    for _ in range(5):
        await play(player)
    await deal(player)

    before = len(await events_of(site.casino))
    await site.run("blackjack archive write --to archive")
    await site.run(steps_of("Trimming")[0])
    assert len(await events_of(site.casino)) < before
    await player.stand_to_the_end()
    await deal(player)
    assert await gateway.stop() == 0
    site.database = "sqlite:///empty.db"
    gateway = site.start()
    assert (await gateway.until_it_says("/health/ready", b"--archive"))[0] == 503
    assert await gateway.stop() == 0
    gateway = await site.start("--archive", "archive").ready()
    await (player := player.at(gateway.operator)).stand_to_the_end()
    await wallet.all_closed()
    assert {close["call"] for close in wallet.closes.values()} == {"credit"}
    assert len((await player.get("/rounds", limit=100))["rounds"]) == len(wallet.debits)
    assert "PASS" in await site.on_the_books(
        "blackjack audit reconcile books.csv --archive archive"
    )


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
async def test_a_ledger_from_a_backup_closes_what_it_has_and_the_audit_lists_the_rest(
    site, wallet, kind, request
):
    if kind == "postgresql":
        site.use(postgres := request.getfixturevalue("postgres"))
    gateway = await site.start().ready()
    early, late = await gateway.operator.player("early"), await gateway.operator.player("late")
    await deal(early)
    await site.run(steps_of("The ledger's backup")[kind == "postgresql"])
    assert (site.folder / "backup").stat().st_mode & 0o077 == 0
    await early.stand_to_the_end()
    await wallet.all_closed()
    await owe_a_credit(wallet, late, "late")
    table = (await late.screen())["table"]
    gateway.kill()
    wallet.fault, wallet.calls[:] = None, []

    (ending_sessions,) = steps_of("A ledger from a backup")
    if kind == "postgresql":
        site.ledger = postgres.new_database()
        await site.run(f"psql --file backup {site.ledger}")
        await site.run(ending_sessions.replace("sqlite3 restored.db", f"psql {site.ledger} -c"))
    else:
        site.ledger = "sqlite:///restored.db"
        await site.run(f"cp backup restored.db; {ending_sessions}")
    gateway = await site.start().ready()
    assert (await early.at(gateway.operator).ask("/games")).status_code == 401
    await until(lambda: site.debits_of("early")[-1] in [c["debit"] for c in wallet.named("credit")])
    assert wallet.open_debits == set(site.debits_of("late"))
    await site.close_by_hand()
    await play(late := await gateway.operator.player("late"))
    assert (await late.screen())["table"] == table
    await site.assert_reconciled()


async def test_after_a_lost_ledger_the_audit_says_how_to_close_each_debit(site, wallet):
    async def take_and_hang(name, call):
        if name == "debit":
            wallet.apply(name, call)
            await asyncio.sleep(60)

    gateway = await site.start().ready()
    owed, unsent, excluded = [await gateway.operator.player(n) for n in ("owed", "unsent", "out")]
    closed, table = (await excluded.screen())["table"], (await owed.screen())["table"]
    await site.run(f"blackjack table close {closed} --reason excluded")
    await owe_a_credit(wallet, owed, "owed")
    refusing = wallet.fault
    wallet.fault = lambda name, call: (take_and_hang if name == "debit" else refusing)(name, call)
    betting = asyncio.create_task(unsent.bet())
    await until(lambda: site.debits_of("unsent"))
    gateway.kill()
    await asyncio.gather(betting, return_exceptions=True)
    wallet.fault = None

    site.ledger = "sqlite:///new.db"
    gateway = await site.start().ready()
    screen = await (await gateway.operator.player("out")).screen()
    assert (screen["table"], screen["status"]) == (closed, "closed")
    await site.close_by_hand()
    assert wallet.balances["unsent", "EUR"] == START
    await play(owed := await gateway.operator.player("owed"))
    assert (await owed.screen())["table"] == table
    await site.assert_reconciled()


async def test_a_pause_lets_the_rounds_finish_and_outlasts_a_restart(site, wallet):
    pausing, resuming = steps_of("Pausing the gateway")
    gateway = await site.start().ready()
    playing, other = await gateway.operator.player(), await gateway.operator.player("other")
    await deal(playing)
    await site.run(pausing, GATEWAY=gateway.operator.url)
    assert reason_of(await other.bet()) == "paused"
    (query,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/repairs.md").read_text(), re.DOTALL)
    with closing(sqlite3.connect(site.folder / "blackjack-ledger.db")) as ledger:
        assert ledger.execute(query).fetchall()[-1][:2] == (
            site.debits_of("p7")[-1].encode(),
            "held",
        )

    async def open_debits():
        return total((await gateway.get("/metrics"))[1], "gateway_open_debits")

    async def has_drained():
        return await open_debits() == 0

    await until(open_debits)
    await playing.stand_to_the_end()
    await until(has_drained)
    assert not wallet.open_debits
    assert await gateway.stop() == 0

    gateway = await site.start().ready()
    other = other.at(gateway.operator)
    assert reason_of(await other.bet()) == "paused"
    await site.run(resuming, GATEWAY=gateway.operator.url)
    await play(other)
