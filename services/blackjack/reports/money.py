"""Where a round's money stood when a period began and ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import assert_never

from blackjack.audit.event_types import OUTSIDE_PLAY
from blackjack.record.gate import typed
from blackjack.record.period import Period
from blackjack.record.rounds import RecordedRound
from blackjack_contracts.event_data import StoredEvent
from blackjack_contracts.fields import Json

# This is ISO 4217's code for no currency. It is used if the record has too little of a round.
NO_CURRENCY = "XXX"


def at_end_of(period: Period, round_: RecordedRound) -> RecordedRound | None:
    """Return the round as it was at the period's end, or None if it is outside the period."""
    if round_.ended and round_.time in period:
        return round_
    if round_.ended and period.start is not None and round_.time < period.start:
        return None
    return _before(period.end, round_)


def at_start_of(period: Period, round_: RecordedRound) -> RecordedRound | None:
    """Return the round as it was at the period's start, or None if it was not open then."""
    if period.start is None or (round_.ended and round_.time < period.start):
        return None
    return _before(period.start, round_) if round_.events[0]["time"] < period.start else None


def _before(time: int | None, round_: RecordedRound) -> RecordedRound | None:
    events = [each for each in round_.events if time is None or each["time"] < time]
    return replace(round_, events=events, lines=[]) if events else None


def open_money(round_: RecordedRound) -> dict[str, int]:
    """Return each player's stake in a round that has not ended."""
    money: Counter[str] = Counter()
    for event in round_.events:
        if brought := money_brought(typed(event)):
            money[event["player"]] += brought
    return {player: amount for player, amount in money.items() if amount}


def money_brought(event: StoredEvent) -> int:
    """Return the stake that the event puts on the table. It is negative if one is taken back."""
    match event["type"]:
        case "bet_placed":
            return sum(event["stakes"].values())
        case "bet_cancelled":
            return -sum(event["stakes"].values())
        case "action_taken":
            return event.get("amount") or 0
        case "card_dealt" | "hand_moved" | "window_opened" | "window_closed" | "player_settled":
            return 0
        case _ if event["type"] in OUTSIDE_PLAY:
            return 0
        case _:
            assert_never(event)


def money_staked(events: Iterable[Json]) -> int:
    return sum(map(money_brought, map(typed, events)))


def money_sent(command: Json) -> int | None:
    """Return the money that a command brought, accepted or not. A forged one may give None."""
    stakes = command.get("stakes")
    sent = stakes.values() if isinstance(stakes, dict) else [command.get("amount")]
    amounts = [each for each in sent if type(each) is int]
    return sum(amounts) if len(amounts) == len(sent) else None


def by_currency(round_: RecordedRound) -> list[RecordedRound]:
    """Split the round by currency, since amounts in different currencies are never added up."""
    if not any("currency" in bet for bet in round_.of("bet_placed")):
        return [round_]
    parts = round_.parted(lambda bet: bet.get("currency", "")).values()
    return [part for part in parts if money_staked(part.events)] or [round_]


def currency_of(round_: RecordedRound, player: str | None = None) -> str:
    """Return the player's currency, or else the last bettor's, or else the table's."""
    for event in reversed(round_.events):
        if event["type"] in ("player_settled", "bet_placed") and player in (None, event["player"]):
            code = event.get("currency") or (event.get("command") or {}).get("currency")
            if code := as_currency(code):
                return code
    return str(round_.config["currency"]) if round_.config else NO_CURRENCY


def meta_of(bet: Json, key: str) -> str:
    """Return a value from the meta of a `bet_placed` or `player_settled`, or "" if it has none."""
    meta = bet.get("meta") or (bet.get("command") or {}).get("meta")
    return str(meta.get(key, "")) if isinstance(meta, dict) else ""


def as_currency(code: object) -> str | None:
    """Return the code if it is safe to show, since a forged command may name anything."""
    return code[:8] if isinstance(code, str) and code.isascii() and code.isalnum() else None
