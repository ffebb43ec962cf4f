"""One suite for both transports. A bet's client_seed here is the shoe, in dealing order."""

import asyncio

import pytest

from blackjack_contracts import (
    DeadLetter,
    PlaceBet,
    RuleChanges,
    RuleChoices,
    ShowTable,
    StakeLimits,
    money,
)
from blackjack_contracts.client import (
    Accepted,
    Client,
    ClientError,
    DeadLettered,
    Decision,
    NotAccepted,
    NotSent,
    Position,
    Rejected,
    Repeated,
    Stale,
    TimedOut,
)

pytestmark = pytest.mark.timeout(180)

TWO_BOXES = {"1": 1000, "2": 1000}
TWENTIES = "T T 7 T T"  # Two hands of 20, and the dealer makes 17.
QUICK_DEAL = RuleChoices(bet_ms=50, decision_ms=600_000)
NO_DEAL = RuleChoices(bet_ms=600_000)


class Unreliable:
    """A transport that loses the first `losses` sends, and reads only while `is_reading`."""

    def __init__(self, transport, losses=0):
        self.open, self.close = transport.open, transport.close
        self._transport, self.losses = transport, losses
        self.sent, self.hides = [], lambda record: False
        self.is_reading = asyncio.Event()
        self.is_reading.set()

    async def send(self, command, traceparent):
        self.sent.append(command.to_json())
        if len(self.sent) > self.losses:
            await self._transport.send(command, traceparent)

    async def receive(self):
        records = await self._transport.receive()
        await self.is_reading.wait()
        return [record for record in records if not self.hides(record)]


class Till:
    def __init__(self, balance):
        self.balance, self.taken = balance, []

    async def take(self, command):
        if money.amount_of(command) > self.balance:
            return False
        self.balance -= money.amount_of(command)
        self.taken.append(command)
        return True


@pytest.fixture
async def client(transport):
    async with Client(transport(), timeout=90) as client:
        yield client


def bet_at(table, **changes):
    usual = {"id": "b1", "player": "ada", "currency": "EUR", "stakes": TWO_BOXES}
    place = {"table": table.id, "round_id": table.view.round.id, "client_seed": TWENTIES}
    return PlaceBet(**usual | place | changes)


async def answer_all(seat, *options):
    """Answer in order, then stand or decline. Returns what was asked."""
    asked, options = [], list(options)
    async for decision in seat.decisions():
        asked.append((decision.kind, decision.hand))
        usual = "stand" if decision.kind == "turn" else "decline"
        answer = await seat.act(decision, options.pop(0) if options else usual)
        assert isinstance(answer, Accepted), answer
    return asked


async def payouts(seat):
    return [(line.kind, line.hand, line.payout) for line in (await seat.settlement()).lines]


async def test_a_single_round_takes_each_stake_through_the_hook(client, name):
    table, till = await client.open_table(name, "single", "EUR"), Till(10_000)
    seat = await table.seat("ada", take_money=till.take)
    await seat.bet({"1": 1001, "2": 1000}, client_seed="8 6 A 8 5 T T T 6")
    asked = await answer_all(seat, "insure", "decline", "split", "stand", "stand", "double")
    assert [hand for _, hand in asked] == ["1", "2", "1", "1a", "1b", "2"]
    assert [money.amount_of(command) for command in till.taken] == [2001, 500, 1001, 1000]
    assert await payouts(seat) == [
        ("bet", "1a", 2002),
        ("bet", "2", 2000),
        ("insurance", "1", 0),
        ("split", "1b", 2002),
        ("double", "2", 2000),
    ]
    assert seat.round is table.view.last_round
    assert {name: hand.total for name, hand in seat.round.hands.items()} == {
        "1a": 18,
        "1b": 18,
        "2": 21,
    }


async def test_a_follower_of_the_chart_funds_doubles_and_splits_while_money_lasts(client, name):
    table = await client.open_table(name, "live", "EUR", QUICK_DEAL)
    seat = await table.seat("ada", take_money=Till(5000).take, follow_chart=True)
    await seat.bet({"1": 1000, "2": 1000, "3": 1000}, client_seed="6 8 5 6 5 8 5")
    assert {kind for kind, _ in await answer_all(seat)} == {"surrender"}
    assert await payouts(seat) == [
        ("bet", "1", 2000),
        ("bet", "2a", 2000),
        ("bet", "3", 2000),
        ("double", "1", 2000),
        ("split", "2b", 2000),
    ]


async def test_a_player_who_does_not_follow_the_chart_is_asked(client, name):
    seat = await (await client.open_table(name, "live", "EUR", QUICK_DEAL)).seat("ada")
    await seat.bet({"1": 1000}, client_seed="6 T T 6 5")
    assert await answer_all(seat) == [("double", "1")]
    assert await payouts(seat) == [("bet", "1", 2000)]


async def test_a_surrender_pays_what_the_decision_said(client, name):
    seat = await (await client.open_table(name, "live", "EUR", QUICK_DEAL)).seat("ada")
    await seat.bet({"1": 999}, client_seed="T T T 6")
    offer = await anext(seat.decisions())
    await seat.act(offer, "surrender")
    assert await payouts(seat) == [("bet", "1", offer.surrender_pays)]
    assert offer.surrender_pays == 999 * 16838 // 10_000


async def test_silence_lets_a_window_expire(client, name):
    table = await client.open_table(name, "single", "EUR", RuleChoices(decision_ms=20))
    seat = await table.seat("ada")
    await seat.bet(TWO_BOXES, client_seed=TWENTIES)
    assert (await seat.settlement()).payout == 4000


async def test_a_second_click_does_not_answer_the_next_window(client, name):
    seat = await (await client.open_table(name, "single", "EUR")).seat("ada")
    await seat.bet(TWO_BOXES, client_seed="2 T 7 3 T 2")
    [decision] = seat.asked
    await seat.act(decision, "hit")
    assert (await seat.act(decision, "hit")).reason == "window_closed"
    assert seat.round.hands["1"].cards == ["2S", "3S", "2S"]


async def test_a_cancelled_bet_leaves_nothing_to_wait_for(client, name):
    seat = await (await client.open_table(name, "live", "EUR", NO_DEAL)).seat("ada")
    await seat.bet({"1": 500})
    assert isinstance(await seat.cancel(), Accepted)
    assert await seat.cancel() == NotSent("no_bet")
    assert await answer_all(seat) == []
    assert await seat.settlement() is None


async def test_nothing_is_sent_without_the_money(client, name):
    table = await client.open_table(name, "single", "EUR")
    seat = await table.seat("ada", take_money=lambda command: False)
    assert await seat.bet(TWO_BOXES) == NotSent("no_funds")
    assert (await table.show()).events[0].seq == 3


async def test_each_refusal_is_its_own_outcome(client, name):
    table = await client.open_table(name, "single", "EUR")
    too_small = bet_at(table, stakes={"1": 1, "2": 1})
    rejected = await client.send(too_small)
    assert (type(rejected), rejected.reason) == (Rejected, "stake_out_of_range")
    assert await client.send(too_small) == Repeated(too_small, first=3, same=True)
    assert await client.send(bet_at(table)) == Repeated(bet_at(table), first=3, same=False)
    assert isinstance(await client.send(bet_at(table, round_id="made-up")), Stale)


async def test_an_unknown_table_is_a_dead_letter(client, name):
    with pytest.raises(NotAccepted, match="No such table") as raised:
        await client.join(name)
    assert type(raised.value.answer) is DeadLettered
    assert raised.value.answer.reason == "unknown_table"
    assert (await client.open_table(name, "live", "EUR")).view.status == "open"


async def test_an_operator_voids_closes_and_reopens(client, name):
    table = await client.open_table(name, "live", "EUR", NO_DEAL)
    seat = await table.seat("ada")
    await seat.bet({"1": 500})
    await table.close("the end of the night", by="lobby")
    assert table.view.status == "closing"
    await table.void("a drill")
    assert await payouts(seat) == [("bet", "1", 500)]
    assert (table.view.status, table.view.last_round.ended.reason) == ("closed", "a drill")
    assert await seat.bet({"1": 500}) == await table.void() == NotSent("no_round")
    assert await client.open_table(name, "live", "EUR") is table
    assert (table.view.status, table.view.round.number) == ("open", 2)


async def test_a_lost_command_is_sent_again_unchanged(transport, name):
    lossy = Unreliable(transport(), losses=2)
    async with Client(lossy, retry_every=0.05, timeout=90) as client:
        await client.open_table(name, "single", "EUR")
    assert len(lossy.sent) >= 3
    assert len(set(lossy.sent)) == 1


async def test_a_timeout_is_no_answer_and_a_later_retry_learns_the_true_one(
    transport, client, name
):
    watched = await client.open_table(name, "single", "EUR")
    slow = Unreliable(transport())
    async with Client(slow, timeout=90) as gateway:
        table = await gateway.join(name)
        slow.is_reading.clear()
        bet = bet_at(table)
        while "ada" not in watched.view.round.wagers:
            assert await gateway.send(bet, timeout=0.2) == TimedOut(bet, 0.2)
        await watched.void()
        slow.is_reading.set()
        await table.until(lambda view: view.last_round)
        assert isinstance(await gateway.send(bet), Accepted)


async def test_two_senders_of_one_command_share_its_answer(client, name):
    bet = bet_at(await client.open_table(name, "single", "EUR"))
    first, second = await asyncio.gather(client.send(bet), client.send(bet))
    assert type(first) is Accepted
    assert first == second


async def test_a_gateway_that_restarts_in_mid_round_plays_on(transport, client, name):
    table = await client.open_table(name, "live", "EUR", QUICK_DEAL)
    await (await table.seat("ada")).bet({"1": 1000}, client_seed="6 T T 6 5")
    await table.until(lambda view: view.round.window.kind == "double")
    async with Client(transport(), timeout=90) as restarted:
        joined = await restarted.join(name)
        assert joined.view.round.hands == table.view.round.hands
        seat = await joined.seat("ada", follow_chart=True)
        assert await payouts(seat) == [("bet", "1", 2000), ("double", "1", 2000)]


async def test_a_stored_position_resumes_without_a_gap(transport, client, name):
    heard, stored = [], []

    def hear(message):
        if message.table == name:
            heard.append(message.seq)
            stored.append(reader.position.model_dump_json())

    async with Client(transport(), on_message=hear, timeout=90) as reader:
        await reader.open_table(name, "single", "EUR")
    table = await client.join(name)
    await client.send(bet_at(table))
    del heard[1:]  # As if it had crashed in the middle of a command's events.
    start = Position.model_validate_json(stored[0])
    async with Client(transport(), start=start, on_message=hear, timeout=90) as reader:
        last = (await reader.join(name)).view.seq
    assert heard[:last] == list(range(1, last + 1))
    assert last > 10


async def test_a_gap_stops_the_client_before_it(transport, name):
    holed, heard = Unreliable(transport()), []
    holed.hides = lambda record: b'"bet_placed"' in record.value
    with pytest.raises(money.Gap, match="came after seq"):
        async with Client(holed, on_message=heard.append, timeout=90) as client:
            table = await client.open_table(name, "single", "EUR")
            watching = asyncio.create_task(table.until(lambda view: view.last_round))
            await client.send(bet_at(table))
    assert "card_dealt" not in [event.type for event in heard if event.table == name]
    assert isinstance((await asyncio.gather(watching, return_exceptions=True))[0], money.Gap)


async def test_a_message_whose_handler_failed_is_not_behind_the_position(transport, name):
    def fail(message):
        if message.table == name and message.seq == 2:
            raise OSError("the disk is full")

    with pytest.raises(ClientError, match="the disk is full"):
        async with Client(transport(), on_message=fail, timeout=90) as client:
            await client.open_table(name, "single", "EUR")
    heard = []
    async with Client(transport(), start=client.position, on_message=heard.append) as client:
        await client.join(name)
    assert next(event.seq for event in heard if event.table == name) == 2


async def test_a_position_past_the_end_is_an_error(transport):
    with pytest.raises(money.Gap):
        async with Client(transport(), start=Position(events={0: 10**9})) as client:
            await client.wait()


async def test_dead_letters_reach_the_handler_too(transport, name):
    heard = []
    async with Client(transport(), on_message=heard.append, timeout=90) as client:
        await client.send(ShowTable(id="lost", table=name))
    assert {(type(each), each.id) for each in heard if each.table == name} == {(DeadLetter, "lost")}


async def test_a_closed_client_takes_no_money(transport, name):
    till = Till(5000)
    async with Client(transport(), timeout=90) as client:
        table = await client.open_table(name, "single", "EUR")
        seat = await table.seat("ada", take_money=till.take)
    with pytest.raises(ClientError, match="closed"):
        await seat.bet(TWO_BOXES)
    assert till.balance == 5000


async def test_to_leave_a_table_ends_the_wait_for_it(client, name):
    table = await client.open_table(name, "single", "EUR")
    asyncio.get_running_loop().call_soon(table.leave)
    with pytest.raises(ClientError, match="left the table"):
        await table.changed()
    assert (await client.join(name)).view.seq > table.view.seq


async def test_one_reader_serves_two_thousand_tables(transport, name):
    async def play(client, number):
        seat = await (await client.open_table(f"{name}-{number}", "single", "EUR")).seat("ada")
        await seat.bet({"1": 100 + number, "2": 100}, client_seed="A A 7 T T")
        return (await seat.settlement()).payout

    async with Client(transport(), timeout=150, retry_every=30) as client:
        paid = await asyncio.gather(*[play(client, number) for number in range(2000)])
    assert paid == [(100 + number) * 5 // 2 + 250 for number in range(2000)]


async def test_a_bet_is_stirred_by_chance_unless_it_is_told_otherwise(client, name):
    table, seeds = await client.open_table(name, "live", "EUR", NO_DEAL), set()
    for player in ("ada", "bob"):
        answer = await (await table.seat(player)).bet({"1": 100})
        seeds.add(answer.command.client_seed)
    assert len(seeds) == 2
    assert min(map(len, seeds)) >= 32


async def test_a_withdrawn_bet_that_arrives_after_all_is_rejected(client, name):
    bet = bet_at(await client.open_table(name, "single", "EUR"))
    assert (await client.withdraw(bet)).events[0].type == "bet_withdrawn"
    assert (await client.send(bet)).reason == "withdrawn"


async def test_a_table_changes_its_rules_and_keeps_them_when_it_reopens(client, name):
    table = await client.open_table(name, "live", "EUR", NO_DEAL)
    await table.set_rules(RuleChanges(currencies={"JPY": StakeLimits(min_stake=1, max_stake=9)}))
    await table.close()
    await table.reopen()
    seat = await table.seat("ada")
    await seat.bet({"1": 9}, currency="JPY", meta={"brand": "a"})
    await table.void()
    settled = await seat.settlement()
    assert (settled.currency, settled.payout, settled.meta) == ("JPY", 9, {"brand": "a"})


async def test_a_mistaken_argument_is_named(transport, name):
    with pytest.raises(TypeError, match="takes Connection"):
        Client("kafka:9092")
    with pytest.raises(TypeError, match="start must be a Position"):
        Client(transport(), start=Position().model_dump_json())
    async with Client(transport()) as client:
        seat = await (await client.open_table(name, "single", "EUR")).seat("p7")
        turn = Decision(seat.round.id, 1, "turn", 0, "1", ("hit", "stand"), 500)
        with pytest.raises(ValueError, match="Input should be 'hit', 'stand'"):
            await seat.act(turn, "Stand")
