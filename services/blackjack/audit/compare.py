"""How a recorded event differs from the replayed one, or a settlement from its own arithmetic."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from blackjack_contracts.event_data import PlayerSettledData
from blackjack_contracts.fields import Json
from blackjack_contracts.game.payouts import payout_at, returns_on

# Every field is compared except these. Each comment says what checks the field instead.
_EXEMPT = {
    "seq",  # The chain checks these two.
    "prev",
    "command",  # The replay starts from these two.
    "queued",
    "seed",  # The fairness proof checks it.
    "detail",  # Nothing checks it, since it is only wording.
}
# In these events `reason` is the service's own wording, unless an operator gave it.
_REASON_IS_WORDING = {"round_ended", "table_closing", "table_closed", "table_halted"}
# Earlier releases did not write these fields, so each is compared only if it is present.
_ADDED_LATER = {
    ("table_shown", "closing"),
    ("command_stale", "reason"),
    ("table_opened", "previous_rules"),
}


class Difference(NamedTuple):
    field: str
    expected: Any
    found: Any


def differences(expected: Json, found: Json, ordered_reason: object) -> Iterator[Difference]:
    """Compare two events of one type. `ordered_reason` is the reason that their command gave."""
    kind, names = expected["type"], (expected.keys() | found.keys()) - _EXEMPT
    was_ordered = ordered_reason and expected.get("reason") == ordered_reason
    if kind in _REASON_IS_WORDING and not was_ordered:
        names.discard("reason")
    for name in sorted(names):
        if name in found or (kind, name) not in _ADDED_LATER:
            yield from _within(name, expected.get(name), found.get(name))


def _within(path: str, expected: Any, found: Any) -> Iterator[Difference]:
    if type(expected) is dict and type(found) is dict:
        for name in sorted(expected.keys() | found.keys()):
            yield from _within(f"{path}.{name}", expected.get(name), found.get(name))
    elif type(expected) is list and type(found) is list and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from _within(f"{path}[{index}]", *pair)
    elif type(expected) is not type(found) or expected != found:
        yield Difference(path, expected, found)


def gist(event: Json) -> str:
    """Return the event's type, and enough to tell it from its neighbours."""
    about = [f"{name} {event[name]}" for name in ("player", "hand", "kind") if name in event]
    if event["type"] == "command_rejected":
        about = [event["reason"]]
    return f"{event['type']} ({', '.join(about)})" if about else str(event["type"])


def wrong_amounts_in(settled: PlayerSettledData) -> Iterator[Difference]:
    """Check a settlement's own arithmetic, which needs no cards."""
    for index, line in enumerate(settled["lines"]):
        rate = returns_on(line["kind"]).get(line["outcome"])  # A surrender has its own price.
        if rate is not None and (due := payout_at(line["stake"], rate)) != line["payout"]:
            yield Difference(f"lines[{index}].payout", due, line["payout"])
    yield from wrong_totals_in(settled)


def wrong_totals_in(settled: PlayerSettledData) -> Iterator[Difference]:
    """Check that a settlement's totals are the sums of its lines."""
    if (staked := sum(line["stake"] for line in settled["lines"])) != settled["staked"]:
        yield Difference("staked", staked, settled["staked"])
    if (payout := sum(line["payout"] for line in settled["lines"])) != settled["payout"]:
        yield Difference("payout", payout, settled["payout"])
