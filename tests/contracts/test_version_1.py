"""No change breaks version 1. The baseline, version-1.json, is frozen: never make it again."""

import json
from pathlib import Path

import pytest

from blackjack_contracts.asyncapi import document
from tests.contracts.compatibility import breaks, outline

BASELINE = Path(__file__).with_name("version-1.json")
GONE = object()


def baseline():
    return json.loads(BASELINE.read_text())


def changed(path, value):
    """The baseline with one value set, or removed."""
    node = copy = baseline()
    *parents, last = path.replace("/.", "/properties/").split("/")
    for name in parents:
        node = node[name]
    if value is GONE:
        del node[last]
    else:
        node[last] = value
    return copy


def test_the_models_keep_every_promise_of_version_1():
    assert breaks(baseline(), outline(document())) == []


@pytest.mark.parametrize(
    ("path", "value", "finding"),
    [
        ("topics/blackjack.dead-letters", GONE, "blackjack.dead-letters: no longer holds"),
        ("topics/blackjack.bets", ["place_bet", "expire"], "no longer holds cancel_bet"),
        ("messages/place_bet/.client_seed", GONE, "place_bet.client_seed: removed"),
        ("messages/place_bet/.player/maxLength", 64, "place_bet.player: maxLength"),
        ("messages/place_bet/.player/pattern", "^[a-z]+$", "place_bet.player: pattern"),
        ("messages/place_bet/additionalProperties", GONE, "place_bet: additionalProperties"),
        ("messages/place_bet/.stakes/additionalProperties/minimum", 1, "stakes: minimum"),
        ("messages/close_table/required", ["type", "id", "table", "by"], "close_table: required"),
        ("messages/open_table/.mode/enum", ["live"], "open_table.mode: enum"),
        ("messages/open_table/.rules/.decks/minimum", 6, "open_table.rules.decks: minimum"),
        ("messages/hit/.v/default", 2, "hit.v: default"),
        ("messages/player_settled/.payout/type", "number", "player_settled.payout: type"),
        ("messages/player_settled/.lines/items/.ref", GONE, "player_settled.lines.ref: removed"),
        ("messages/round_ended/.outcome/enum", ["settled", "void", "held"], "outcome: enum"),
        ("messages/card_dealt/required", ["type"], "card_dealt: required"),
        ("messages/dead_letter/required", ["reason", "detail", "first_bytes", "id"], "required"),
    ],
)
def test_a_breaking_change_is_named(path, value, finding):
    (found,) = breaks(baseline(), changed(path, value))
    assert finding in found


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("topics/blackjack.audits", ["audit"]),
        ("messages/tip_given", {"type": "object"}),
        ("messages/card_dealt/.suit", {"type": "string"}),
        ("messages/open_table/.rules/.side_bets", {"type": "boolean"}),
        ("messages/open_table/.rules/.decks/maximum", 10),
        ("messages/open_table/required", ["type", "id", "table", "mode"]),
    ],
)
def test_an_addition_breaks_nothing(path, value):
    assert breaks(baseline(), changed(path, value)) == []
