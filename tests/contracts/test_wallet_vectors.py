"""The published vectors of the wallet's rule, on the helper and on the example wallet."""

import json

import pytest

from blackjack.wallet.ledger import Wallet
from blackjack_contracts import DeadLetter, money, parse_command, parse_event
from tests.support.tools import ROOT

VECTORS = json.loads((ROOT / "contracts" / "wallet-vectors.json").read_text())
HELD = parse_command(json.dumps(VECTORS["held"]))


@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["name"])
def test_a_vector(case):
    is_event, due = "type" in case["message"], case["release"]
    text = json.dumps(case["message"] | {"seq": 1})
    message = parse_event(text) if is_event else DeadLetter.model_validate_json(text)
    assert money.release(HELD, message) == (due and money.Release(**due))
    with Wallet(":memory:") as wallet:
        wallet.deposit("p7", 1500, "EUR")
        wallet.take(HELD)
        wallet.read(message)
        assert (wallet.balance("p7"), wallet.held()) == (
            (due["amount"], []) if due else (0, [HELD])
        )
