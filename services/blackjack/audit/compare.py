"""Where a recorded event differs from the replayed one, in its facts.

The facts of version 1 are listed here, apart from the engine and the models, so that wording and
the fields that later versions add never fail an old record.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from blackjack.engine.event_data import Json

_ENVELOPE = ("v", "cause", "round", "round_id", "time")
_WINDOW = ("window", "kind", "deadline", "hands")
_WAGER = ("ref", "kind", "hand", "stake")

FACTS: dict[str, tuple[str, ...]] = {
    "table_opened": ("mode", "currency", "rules", "rules_id"),
    "round_opened": ("rules_id",),
    "bet_placed": ("bet", "player", "stakes", "client_seed"),
    "bet_cancelled": ("bet", "player", "stakes"),
    "window_opened": _WINDOW,
    "action_taken": ("window", "player", "hand", "action", "ref", "amount"),
    "window_closed": ("window", "by"),
    "hand_moved": ("hand", "move", "by"),
    "card_dealt": ("hand", "total", "soft"),
    "player_settled": ("player", "currency", "staked", "payout", "lines"),
    "round_ended": ("outcome",),
    "table_shown": (
        *("status", "mode", "currency", "rules", "commitment", "cards", "open_window"),
        *("stakes", "wagers", "answered"),
    ),
    "table_closing": (),
    "table_closed": (),
    "table_halted": (),
    "table_resumed": (),
    "command_rejected": ("reason",),
    "command_repeated": ("first", "same"),
    "command_stale": (),
}

# The facts of objects within an event, by the field that holds them. Other objects are maps.
_MEMBER_FACTS = {
    "lines": (*_WAGER, "outcome", "payout"),
    "wagers": _WAGER,
    "hands": ("options", "price"),
}


class Difference(NamedTuple):
    field: str
    expected: object
    found: object


def differences(expected: Json, found: Json, ordered_reason: object) -> Iterator[Difference]:
    """Between two events of one type. A reason is a fact if it is the one that was ordered."""
    names = _ENVELOPE + FACTS[expected["type"]]
    if ordered_reason and expected.get("reason") == ordered_reason and "reason" not in names:
        names += ("reason",)
    for name in names:
        facts = _WINDOW if name == "open_window" else None
        yield from _within(name, expected.get(name), found.get(name), facts)


def _within(
    path: str, expected: Any, found: Any, facts: tuple[str, ...] | None
) -> Iterator[Difference]:
    member_facts = _MEMBER_FACTS.get(path.rpartition(".")[2])
    if type(expected) is dict and type(found) is dict:
        for name in facts or sorted(expected.keys() | found.keys()):
            yield from _within(f"{path}.{name}", expected.get(name), found.get(name), member_facts)
    elif type(expected) is list and type(found) is list and len(expected) == len(found):
        for place, pair in enumerate(zip(expected, found, strict=True)):
            yield from _within(f"{path}[{place}]", *pair, member_facts)
    elif type(expected) is not type(found) or expected != found:
        yield Difference(path, expected, found)


def gist(event: Json) -> str:
    """The event's type, and enough to tell it from its neighbours."""
    about = [f"{name} {event[name]}" for name in ("player", "hand", "kind") if name in event]
    if event["type"] == "command_rejected":
        about = [event["reason"]]
    return f"{event['type']} ({', '.join(about)})" if about else str(event["type"])
