import ast
import json
import os
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from random import Random

import pytest

import blackjack.wallet
from blackjack.serve.runtime.intake import Refusal
from blackjack.wallet.ledger import Delivery, NotCompared, Wallet
from blackjack_contracts import PlaceBet, parse_command, parse_event
from blackjack_contracts.money import Funded, Gap
from tests.support.records import play_record
from tests.support.story import single_table
from tests.support.takings import audited_gains


@pytest.fixture
def wallet(tmp_path):
    with Wallet(tmp_path / "wallet.db") as wallet:
        wallet.deposit("p", 5000, "EUR")
        yield wallet


@pytest.fixture
def won():
    """Two blackjacks: 2000 staked, and 5000 paid."""
    return single_table("A A 7 K K T").bet({"1": 1000, "2": 1000})


def bet_of(story, **changes):
    return parse_command(json.dumps(story.sent | changes))


def deliveries(lines):
    return [Delivery(parse_event(line), 0, offset) for offset, line in enumerate(lines)]


def test_an_id_is_taken_once_and_released_once(wallet, won):
    assert wallet.take(bet_of(won)) and wallet.take(bet_of(won))
    assert (wallet.balance("p"), wallet.held()) == (3000, [bet_of(won)])
    wallet.apply(deliveries(won.lines))
    wallet.apply(deliveries(won.send(won.sent).lines))  # All again, and then a stale retry.
    assert not wallet.take(bet_of(won))
    assert (wallet.balance("p"), wallet.held()) == (8000, [])


@pytest.mark.parametrize("round_id", [None, "long gone"])
def test_a_withdrawal_frees_a_bet_that_never_reached_its_table(wallet, round_id):
    table = single_table()
    place = {"table": "t", "round_id": round_id or table.round_id, "player": "p"}
    assert wallet.take(PlaceBet(id="lost", currency="EUR", stakes={"1": 100, "2": 100}, **place))
    wallet.apply(deliveries(table.withdraw("lost", **place | {"player": "q"}).lines))
    assert wallet.balance("p") == 4800
    wallet.apply(deliveries(table.withdraw("lost", **place).lines))
    assert (wallet.balance("p"), wallet.held()) == (5000, [])


@pytest.mark.parametrize(
    "changes",
    [
        {"id": "new", "stakes": {"1": 3001}},
        {"id": "new", "currency": "JPY"},
        {"id": "new", "player": "no account"},
        {"stakes": {"1": 100}},
    ],
)
def test_money_that_is_not_there_or_an_id_in_use_is_refused(wallet, won, changes):
    wallet.take(bet_of(won))
    assert not wallet.take(bet_of(won, **changes))
    assert wallet.balance("p") == 3000


@pytest.mark.parametrize(("amount", "currency"), [(-1, "EUR"), (1.5, "EUR"), (100, "JPY")])
def test_a_bad_deposit_changes_nothing(wallet, amount, currency):
    with pytest.raises(ValueError):
        wallet.deposit("p", amount, currency)
    assert wallet.balance("p") == 5000


def test_a_misspelt_currency_opens_no_account(wallet):
    with pytest.raises(ValueError, match="in capitals"):
        wallet.deposit("new", 100, "eur")
    wallet.deposit("new", 200, "EUR")
    assert wallet.balance("new") == 200


def test_a_batch_with_a_gap_moves_neither_money_nor_position(wallet, won):
    wallet.take(bet_of(won))
    whole = deliveries(won.lines)
    with pytest.raises(Gap):
        wallet.apply([*whole[:-2], whole[-1]])
    assert (wallet.balance("p"), wallet.position.events) == (3000, {})
    wallet.apply(whole)
    assert (wallet.balance("p"), wallet.position.events) == (8000, {0: len(whole)})


def test_a_new_wallet_refuses_to_begin_in_the_middle_of_a_table(wallet, won):
    with pytest.raises(Gap):
        wallet.apply(deliveries(won.lines[1:]))


def test_a_later_versions_file_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "later.db")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(sqlite3.DatabaseError, match="version 2"):
        Wallet(tmp_path / "later.db")


@pytest.mark.parametrize("seed", range(5))
def test_the_balances_are_the_audits_wherever_the_dead_letters_fall(seed):
    played, random = play_record(seed, rounds=25, silence=0.1, mischief=0.25), Random(seed)
    commands = [parse_command(json.dumps(command)) for command in played.commands]
    funded = [command for command in commands if isinstance(command, Funded)]
    messages = [parse_event(line) for line in played.lines]
    with Wallet(":memory:") as wallet:
        players = {command.player for command in funded}
        for player in players:
            wallet.deposit(player, 10**7, "EUR")
        for command in funded:
            wallet.take(command)
            stray = Refusal("wrong_topic", "A stray copy.").dead_letter(command.to_json())
            messages.insert(random.randint(0, len(messages)), stray)
        for message in messages:
            wallet.read(message)
        gains = audited_gains(played.lines)
        assert wallet.held() == []
        assert {player: wallet.balance(player) - 10**7 for player in players} == {
            player: gains[player] for player in players
        }


def test_the_example_imports_only_the_contracts_of_this_project():
    imported = set()
    for source in Path(blackjack.wallet.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add("." * node.level + (node.module or ""))
    ours = {name for name in imported if name.startswith(("blackjack", ".."))}
    assert ours == {
        "blackjack_contracts",
        "blackjack_contracts.client",
        "blackjack_contracts.money",
    }


def hashed(lines, first=0):
    return [
        each._replace(offset=first + each.offset, hash=sha256(line).hexdigest())
        for each, line in zip(deliveries(lines), lines, strict=True)
    ]


def test_repeats_are_passed_over_and_another_history_stops_it(wallet, won):
    wallet.take(bet_of(won))
    wallet.apply(hashed(won.lines + won.lines))
    assert wallet.balance("p") == 8000
    last = json.loads(won.lines[-1])
    for changes in ({"cause": "x"}, {"seq": last["seq"] + 1}, {"seq": 3, "time": last["time"] + 1}):
        with pytest.raises(Gap, match="another history"):
            wallet.apply(hashed([json.dumps(last | changes).encode()], first=1000))


def reread(wallet, lines):
    wallet.rewind()
    wallet.apply(hashed(lines))
    wallet.mark_caught_up(wallet.last_rewind)


@pytest.fixture
def paid(wallet, won):
    wallet.take(bet_of(won))
    wallet.apply(hashed(won.lines))
    return wallet


def test_after_a_rewind_nothing_is_paid_twice(paid, won):
    reread(paid, won.lines)
    assert (paid.balance("p"), paid.differences()) == (8000, [])


def test_what_the_record_lost_is_listed_under_one_number_until_it_is_booked(paid, won):
    reread(paid, won.lines[:2])
    assert paid.differences() == paid.differences() == [(1, bet_of(won), "EUR", 5000, 2000, 3000)]
    paid.mark_booked(1)
    paid.mark_booked(1)
    assert (paid.balance("p"), paid.differences()) == (8000, [])


def test_differences_are_refused_until_the_latest_rewind_has_caught_up(paid, won):
    with pytest.raises(NotCompared, match="never rewound"):
        paid.differences()
    reread(paid, won.lines)
    earlier = paid.last_rewind
    paid.rewind()
    paid.mark_caught_up(earlier)  # By a consumer that was still on the old topics.
    with pytest.raises(NotCompared, match="has not read the whole record"):
        paid.differences()


@pytest.mark.parametrize(("is_booked", "left"), [(True, [2]), (False, [1, 2])])
def test_a_second_loss_gives_no_new_number_to_the_first_ones_difference(paid, won, is_booked, left):
    reread(paid, won.lines[:2])
    (first,) = paid.differences()
    if is_booked:
        paid.mark_booked(first.number)
    again = single_table("A A 7 K K T").bet({"1": 500, "2": 500}, id="again")
    assert paid.take(bet_of(again))
    paid.apply(hashed(again.lines))
    reread(paid, won.lines[:2])
    amounts = {each.number: each.amount for each in paid.differences()}
    assert amounts == {number: {1: 3000, 2: 1500}[number] for number in left}


def test_a_booking_is_reversed_when_a_fuller_copy_brings_its_round_back(paid, won):
    reread(paid, won.lines[:2])
    paid.mark_booked(paid.differences()[0].number)
    reread(paid, won.lines)
    assert paid.differences() == [(2, bet_of(won), "EUR", 5000, 5000, -3000)]


@pytest.mark.parametrize("number", [0, 1, 10**30])
def test_a_difference_that_was_never_listed_cannot_be_marked_as_booked(paid, won, number):
    reread(paid, won.lines[:2])
    with pytest.raises(ValueError, match="has been listed"):
        paid.mark_booked(number)
    assert len(paid.differences()) == 1


def test_the_ledger_and_its_side_files_are_closed_to_other_users(tmp_path):
    before = os.umask(0o022)
    try:
        with Wallet(tmp_path / "wallet.db"):
            modes = {each.name: each.stat().st_mode & 0o777 for each in tmp_path.iterdir()}
    finally:
        os.umask(before)
    assert modes == dict.fromkeys(["wallet.db", "wallet.db-wal", "wallet.db-shm"], 0o640)
