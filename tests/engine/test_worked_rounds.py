"""The rule sheet's worked rounds, its chart, its price list, and the shuffle's vectors."""

import csv
import json

import pytest

from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.chart import chart_move
from blackjack_contracts.game.shoe import ShuffledShoe, commitment_to, mix_of
from tests.support.story import live_table, single_table
from tests.support.tools import DATA, ROOT, json_lines

CASES = json_lines((DATA / "cases.jsonl").read_bytes())
VECTORS = json.loads((ROOT / "contracts" / "shuffle-vectors.json").read_text())
CHART = list(csv.DictReader((DATA / "live-chart.csv").read_text().splitlines()))
MOVES = {"H": "hit", "S": "stand", "P": "split", "D": "double"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_worked_round(case):
    dealt = [card.split(":") for card in case["cards"].split()]
    new_table = live_table if case["mode"] == "live" else single_table
    rules = {"on_silence": "stand"} if case["name"] == "silence stands" else {}
    table = new_table(" ".join(card for _, card in dealt), **rules)
    for player, stakes in case["bets"].items():
        table.bet(stakes, player)
    if case["mode"] == "live":
        table.expire()
    for window in case["windows"]:
        opened = table.window
        assert (opened["kind"], opened["hands"]) == (window["kind"], window["hands"])
        for answer in window["answers"]:
            assert table.act(**answer).answer == "action_taken"
        if "window_closed" not in table.types or not window["answers"]:
            table.expire()

    assert [ended["outcome"] for ended in table.of("round_ended")] == ["settled"]
    assert [[card["hand"], card["card"]] for card in table.of("card_dealt")] == dealt
    lines = [
        {"player": settled["player"]} | {name: line[name] for name in line.keys() - {"ref"}}
        for settled in table.of("player_settled")
        for line in settled["lines"]
    ]
    assert _in_order(lines) == _in_order(case["lines"])


def _in_order(lines):
    return sorted(sorted(line.items()) for line in lines)


@pytest.mark.parametrize("vector", VECTORS)
def test_shuffle_vector(vector):
    seed, mix = bytes.fromhex(vector["seed"]), mix_of(vector["client_seeds"])
    cards = list(ShuffledShoe(seed, mix, vector["decks"]))
    assert (commitment_to(seed), mix.hex()) == (vector["commitment"], vector["mix"])
    assert (" ".join(cards[:20]), cards[-1]) == (vector["first_cards"], vector["last_card"])
    assert {cards.count(card) for card in cards} == {vector["decks"]}


def hand_of(ranks, **more):
    hand = Hand("1", **more)
    for rank in ranks:
        hand.take(rank + "S")
    return hand


def hand_for(row):
    kind, name = row.split()
    if kind == "pair":
        return hand_of(name * 2)
    total = int(name)
    if kind == "soft":
        return hand_of(["A", str(total - 11)])
    return hand_of(["2", str(total - 2)] if total < 12 else ["T", str(total - 10)])


def test_all_290_cells_of_the_chart():
    cells = [(row["hand"], card, row[card]) for row in CHART for card in "23456789TA"]
    assert len(cells) == 290
    for row, card, letter in cells:
        assert chart_move(hand_for(row), card + "H") == MOVES[letter], (row, card)


@pytest.mark.parametrize(
    ("hand", "dealer", "move"),
    [
        (hand_of("23"), "6H", "hit"),
        (hand_of("T9"), "AH", "stand"),
        (hand_of("KQ"), "JH", "stand"),
        (hand_of("A25"), "9H", "hit"),
        (hand_of("236"), "6H", "hit"),
        (hand_of("AA", from_split=True), "6H", "hit"),
        (hand_of("88", from_split=True), "6H", "stand"),
        (hand_of("83", from_split=True), "6H", "hit"),
    ],
)
def test_hands_between_the_charts_rows(hand, dealer, move):
    assert chart_move(hand, dealer) == move


def test_the_default_surrender_prices_are_the_published_list():
    rows = csv.DictReader((DATA / "surrender-6-decks.csv").read_text().splitlines())
    listed = {
        row["total"]: {card: int(row[card]) for card in "23456789TA" if row[card]} for row in rows
    }
    assert live_table().events[0]["rules"]["surrender_prices"] == listed
