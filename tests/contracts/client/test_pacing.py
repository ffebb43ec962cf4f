"""A seat at a table with `min_round_ms`, over both transports."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from blackjack_contracts import RuleChanges, RuleChoices, money
from blackjack_contracts.client import Accepted, Client, ClientError, NotSent
from blackjack_contracts.client import table as table_module

pytestmark = pytest.mark.timeout(180)

BRIEF_MS, HOUR_MS = 700, 3_600_000


class Till:
    """A wallet that takes whatever is asked, and keeps the wallet's rule."""

    def __init__(self):
        self.taken, self.released = [], []

    def take(self, command):
        self.taken.append(command)
        return True

    def read(self, message):
        for command in self.taken[len(self.released) :]:
            if release := money.release(command, message):
                self.released.append(release.why)


@pytest.fixture
def till():
    return Till()


@pytest.fixture
async def client(transport, till):
    async with Client(transport(), on_message=till.read, timeout=90) as client:
        yield client


def bet(seat, **more):
    """Both hands are blackjacks, so the bet also ends its round."""
    return seat.bet({"1": 100, "2": 100}, client_seed="A A 7 T T", **more)


async def after_one_round(client, name, till, pace_ms):
    table = await client.open_table(name, "single", "EUR", RuleChoices(min_round_ms=pace_ms))
    seat = await table.seat("ada", take_money=till.take)
    assert table.seconds_to_next_bet == 0
    assert isinstance(await bet(seat), Accepted)
    return seat


async def waiting_bet(seat):
    task = asyncio.create_task(bet(seat))
    await asyncio.sleep(0)
    return task


async def test_each_bet_waits_and_none_is_refused(client, name, till):
    seat = await after_one_round(client, name, till, BRIEF_MS)
    assert [type(await bet(seat)) for _ in range(2)] == [Accepted, Accepted]
    assert till.released == ["settled"] * 3


@pytest.mark.parametrize("hours", [-1, 1])
async def test_a_new_client_waits_too_whatever_its_wall_clock_says(
    transport, client, name, till, monkeypatch, hours
):
    wrong = SimpleNamespace(time=lambda: time.time() + hours * 3600, monotonic=time.monotonic)
    monkeypatch.setattr(table_module, "time", wrong)
    async with Client(transport(), timeout=90) as later:
        first = await after_one_round(client, name, till, 2 * BRIEF_MS)
        table = await later.join(name)
        assert table.view.round.not_before == first.table.view.round.not_before > 0
        assert isinstance(await bet(await table.seat("ada")), Accepted)


async def test_the_wait_is_not_part_of_the_timeout(client, name, till):
    seat = await after_one_round(client, name, till, HOUR_MS)
    client._timeout = 0.01
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(bet(seat), 0.1)
    assert len(till.taken) == 1


async def test_a_too_soon_takes_the_money_once_and_corrects_the_clock(client, name, till):
    seat = await after_one_round(client, name, till, HOUR_MS)
    seat.table._broker_clock_lead += 3600  # As if the broker's clock had been set back.
    assert (await bet(seat)).reason == "too_soon"
    assert (len(till.taken), till.released) == (2, ["settled", "rejected"])
    assert 3000 < seat.table.seconds_to_next_bet <= 3600


async def test_a_bet_that_would_expire_in_the_wait_is_not_sent(client, name, till):
    seat = await after_one_round(client, name, till, HOUR_MS)
    answer = await bet(seat, valid_until=seat.table.view.round.not_before - 1)
    assert (answer, len(till.taken)) == (NotSent("too_soon"), 1)
    assert "valid_until" in str(answer)


async def test_a_bet_that_outlasts_the_wait_is_accepted(client, name, till):
    seat = await after_one_round(client, name, till, BRIEF_MS)
    answer = await bet(seat, valid_until=seat.table.view.round.not_before + HOUR_MS)
    assert isinstance(answer, Accepted)


@pytest.mark.parametrize("order", ["void", "close"])
async def test_a_waiting_bet_never_moves_to_another_round(client, name, till, order):
    seat = await after_one_round(client, name, till, HOUR_MS)
    waiting = await waiting_bet(seat)
    await getattr(seat.table, order)()
    assert (await waiting, len(till.taken)) == (NotSent("round_over"), 1)
    assert "round ended" in str(waiting.result())


async def test_a_client_that_closes_ends_the_wait(transport, name, till):
    async with Client(transport(), timeout=90) as client:
        waiting = await waiting_bet(await after_one_round(client, name, till, HOUR_MS))
    with pytest.raises(ClientError, match="closed"):
        await waiting
    assert len(till.taken) == 1


async def test_unset_takes_the_pace_away_from_the_next_round(client, name, till):
    seat = await after_one_round(client, name, till, HOUR_MS)
    table = seat.table
    await table.set_rules(unset=["min_round_ms"])
    await table.set_rules(RuleChanges(decks=8), unset=["player"])
    await table.void()
    assert (table.view.rules.min_round_ms, table.view.rules.decks) == (None, 8)
    assert isinstance(await bet(seat), Accepted)
    with pytest.raises(ValueError, match="Input should be 'player'"):
        await table.set_rules(unset=["decks"])
