"""The client and the money helper, beside a table that a later release serves."""

import asyncio
import json

import pytest

from blackjack.wallet.ledger import Wallet
from blackjack_contracts import (
    DeadLetter,
    ShowTable,
    UpgradeNeeded,
    money,
    parse_command,
    parse_event,
)
from blackjack_contracts.client import Client, ClientError, Position, Rejected, TableView
from blackjack_contracts.client.transport import Received
from tests.support import later
from tests.support.forger import canonical, first, golden_events
from tests.support.later import later_lines

EVENTS = golden_events("roma")
SETTLED = first(EVENTS, "player_settled", player="anna")
BET = parse_command(json.dumps(first(EVENTS, "bet_placed", player="anna")["command"]))
SHOW = ShowTable(id="1", table="roma")


def answer_to(command, **fields):
    cause = {"cause": command.id, "command": json.loads(command.to_json())}
    return canonical(EVENTS[0] | cause | fields)


class Recorded:
    """A transport whose answer to any command is these lines."""

    def __init__(self, lines):
        self._lines, self._asked = lines, asyncio.Event()

    async def open(self, start, reads_all):
        return Position()

    async def send(self, command, traceparent):
        self._asked.set()

    async def receive(self):
        await self._asked.wait()
        self._asked.clear()
        return [Received(True, 0, offset, line) for offset, line in enumerate(self._lines)]

    async def close(self):
        pass


@pytest.mark.parametrize(
    "helper",
    [
        lambda event: money.release(BET, event),
        money.ids_named_by,
        lambda event: money.check_sequence(event.seq - 1, event),
    ],
    ids=["release", "ids_named_by", "check_sequence"],
)
def test_the_money_helper_does_nothing_on_a_later_format(helper):
    with pytest.raises(UpgradeNeeded, match="upgrade"):
        helper(parse_event(canonical(SETTLED | {"v": 2})))


def test_nor_on_a_dead_letter_of_one():
    about = {"id": BET.id, "table": BET.table, "detail": "", "first_bytes": ""}
    with pytest.raises(UpgradeNeeded):
        money.release(BET, DeadLetter(v=2, reason="unknown_table", **about))


def test_a_later_format_of_another_shape_says_upgrade_too():
    with pytest.raises(UpgradeNeeded):
        parse_event(b'{"v":2,"type":"player_settled"}')


def test_the_wallet_keeps_its_position_before_it():
    with Wallet(":memory:") as wallet, pytest.raises(UpgradeNeeded):
        try:
            for line in later_lines(later.a_format):
                wallet.read(event := parse_event(line))
        finally:
            assert wallet.position.seqs == {"roma": event.seq - 1}


def test_a_new_kind_of_wager_or_outcome_is_still_paid():
    lines = [SETTLED["lines"][0] | {"kind": "side_bet", "outcome": "jackpot", "payout": 9000}]
    settled = parse_event(canonical(SETTLED | {"lines": lines}))
    assert money.release(BET, settled) == money.Release(9000, "settled")
    assert json.loads(settled.model_dump_json())["lines"] == lines


def test_a_reader_that_replays_nothing_takes_a_later_edition_of_the_defaults():
    assert parse_event(later_lines(later.an_edition_of_the_defaults)[0]).defaults == 3


def test_a_view_shows_a_new_kind_of_window():
    opened, *rest = map(parse_event, later_lines(later.a_kind_of_window))
    view, kinds = TableView.starting_at(opened), set()
    for event in rest:
        view.apply(event)
        kinds.add(view.round and view.round.window and view.round.window.kind)
    assert "side_bet" in kinds


async def test_a_rejection_behind_a_new_event_is_a_rejection():
    new = answer_to(SHOW, type="shoe_tapped", end=False)
    rejected = first(EVENTS, "command_rejected") | {"seq": 2, "cause": SHOW.id, "command": None}
    async with Client(Recorded([new, canonical(rejected)])) as client:
        assert isinstance(await client.send(SHOW), Rejected)


async def test_an_answer_of_a_new_type_is_not_taken_for_accepted():
    async with Client(Recorded([answer_to(SHOW, type="table_hidden", end=True)])) as client:
        with pytest.raises(ClientError, match="upgrade"):
            await client.send(SHOW)


async def test_the_client_stops_at_a_later_format():
    with pytest.raises(ClientError, match="upgrade"):
        async with Client(Recorded(later_lines(later.a_format))) as client:
            await client.send(SHOW)
