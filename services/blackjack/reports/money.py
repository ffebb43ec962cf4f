"""Where a round's money stood when a period ended."""

from dataclasses import replace

from blackjack.log.period import Period
from blackjack.log.rounds import RecordedRound
from blackjack_contracts.fields import Json


def at_end_of(period: Period, round_: RecordedRound) -> RecordedRound | None:
    """The round as it then was. None if it ended before the period, or began after it."""
    if round_.ended and round_.time in period:
        return round_
    if round_.ended and period.start is not None and round_.time < period.start:
        return None
    events = [each for each in round_.events if period.end is None or each["time"] < period.end]
    return replace(round_, events=events, lines=[]) if events else None


def money_brought(event: Json) -> int:
    """What the event puts on the table, or takes back."""
    if event["type"] == "action_taken":
        return int(event.get("amount") or 0)
    sign = {"bet_placed": 1, "bet_cancelled": -1}.get(event["type"])
    return sign * sum(event["stakes"].values()) if sign else 0


def currency_of(round_: RecordedRound) -> str:
    """XXX, which is ISO 4217's code for none, if the record has too little of the round to say."""
    for source in (round_.config, *round_.of("player_settled")):
        if source:
            return str(source["currency"])
    for bet in round_.of("bet_placed"):
        code = (bet.get("command") or {}).get("currency")
        if isinstance(code, str) and code.isascii() and code.isalnum():
            return code[:8]
    return "XXX"
