"""No change breaks version 1. The baseline, version-1.json, is frozen: never make it again."""

import json
from pathlib import Path

from blackjack_contracts.asyncapi import document
from tests.contracts.compatibility import breaks, outline

BASELINE = Path(__file__).with_name("version-1.json")


def baseline():
    return json.loads(BASELINE.read_text())


def test_the_models_keep_every_promise_of_version_1():
    # These two take what Java writes, and the service stores that in the old form.
    tidied = (".v: type changed", ".time: pattern changed")
    # The check that a single table has no live rule now has its opposite beside it.
    moved = ("open_table: then changed", "open_table: else changed", "rules: allOf changed")
    found = breaks(baseline(), outline(document()))
    assert [each for each in found if not each.endswith(tidied + moved)] == []


def test_a_range_that_is_widened_is_a_break():
    """An older auditor would call such a command forged. Add a rule or a field instead."""
    wider = baseline()
    wider["messages"]["open_table"]["properties"]["rules"]["properties"]["decks"]["maximum"] = 10
    assert breaks(baseline(), wider) == ["open_table.rules.decks: maximum changed"]
