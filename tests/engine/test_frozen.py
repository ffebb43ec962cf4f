"""What old rounds depend on. None of it may change: add a rule instead. See docs/changing.md."""

from hashlib import sha256

from blackjack.engine import idempotency, state
from blackjack.engine.config import config_of, full_rules
from blackjack_contracts import RuleChoices


def test_the_default_rules_and_every_surrender_price():
    choices = [("single", RuleChoices()), ("live", RuleChoices())]
    choices += [("live", RuleChoices(decks=decks, surrender_margin=0)) for decks in range(4, 9)]
    ids = [config_of(mode, "EUR", full_rules(mode, each, 1)).rules_id for mode, each in choices]
    assert sha256("".join(ids).encode()).hexdigest().startswith("945587c4ca37cef4a68457680d903486")


def test_the_second_edition_of_the_defaults():
    assert full_rules("live", None, 2) == full_rules("live", None, 1)
    assert full_rules("single", None, 2) == full_rules("single", None, 1) | {"on_silence": "chart"}


def test_the_quotas():
    assert (state.PLAYER_IDS_MAX, state.SHARED_IDS_BASE, idempotency.CONTROL_IDS_MAX) == (
        16,
        256,
        64,
    )
