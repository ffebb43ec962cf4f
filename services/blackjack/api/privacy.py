"""What a viewer may see of an event. A type or a field that is not listed here is shown to nobody.

No `reason` of a void, a close or a halt is listed: it is free text, which may name a bettor.
"""

from blackjack.record.events import player_of
from blackjack_contracts.fields import Json
from blackjack_contracts.rules import RULES

ENVELOPE = ("v", "type", "table", "seq", "time", "round", "round_id")

FOR_ALL = {
    "table_opened": ("mode", "currency", "rules"),
    "rules_changed": ("rules",),
    "round_opened": ("commitment", "not_before"),
    "window_opened": ("window", "kind", "deadline", "hands"),
    "window_closed": ("window", "by"),
    "hand_moved": ("hand", "move", "by"),
    "card_dealt": ("hand", "card", "total", "soft"),
    "round_ended": ("outcome", "seed"),
    "table_closing": (),
    "table_closed": (),
    "table_halted": (),
    "table_resumed": (),
}

FOR_ITS_PLAYER = {
    "bet_placed": ("player", "bet", "stakes", "client_seed", "currency"),
    "bet_cancelled": ("player", "bet", "stakes"),
    "bet_withdrawn": ("player", "ref"),
    "action_taken": ("player", "window", "hand", "action", "ref", "amount"),
    "player_settled": ("player", "currency", "staked", "payout", "lines", "meta"),
    "command_rejected": ("reason", "detail", "restored"),
    "command_stale": ("reason",),
}


def may_see(viewer: str | None, reserved_for: str | None) -> bool:
    """Whether a table, or a round, exists for this viewer. With no viewer, every one does."""
    return viewer is None or reserved_for in (None, viewer)


def owner_of(event: Json) -> str | None:
    """The one player who may see an event that is not for all."""
    player = player_of(event) if event["type"] in FOR_ITS_PLAYER else None
    return player if isinstance(player, str) else None


def shown(event: Json) -> Json:
    """The fields that may be shown, to a viewer who may see the event."""
    kind = event["type"]
    names = FOR_ALL[kind] if kind in FOR_ALL else FOR_ITS_PLAYER[kind]
    fields = {name: event[name] for name in (*ENVELOPE, *names) if name in event}
    if "rules" in fields:
        fields["rules"] = shown_rules(fields["rules"])
    if kind in ("command_rejected", "command_stale"):
        fields["ref"] = event["cause"]  # A screen needs to know which command was refused.
    return fields


def shown_rules(rules: Json) -> Json:
    return {name: rules[name] for name, rule in RULES.items() if rule.is_public and name in rules}
