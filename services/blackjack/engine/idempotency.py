"""Within its round, a command's id is accepted at most once, and never after it was rejected."""

from orjson import OPT_SORT_KEYS, dumps

from blackjack.engine.state import Quota, TableRound, TableState
from blackjack_contracts.commands import BETTING_TYPES, CONTROL_TYPES
from blackjack_contracts.event_data import CommandRepeatedData
from blackjack_contracts.fields import Json

CONTROL_IDS_MAX = 64  # Enough that a late retry never undoes a close.

_NEVER_REMEMBERED = frozenset({"show_table", "expire"})
_NO_ANSWER = frozenset({"command_stale", "command_repeated"})


def recall(table: TableState, command: Json) -> CommandRepeatedData | None:
    """Return the answer to a repeat, if the command's id was answered before."""
    id_ = command["id"]
    if table.round and id_ in table.round.answered:
        seq, first = table.round.answered[id_][0], table.round.command_of(id_)
    elif id_ in table.controls:
        seq, first = table.controls[id_]
    else:
        return None
    return {"type": "command_repeated", "first": seq, "same": first == command}


def remember(table: TableState, command: Json, answer: str, seq: int) -> None:
    """Note a command's first answer, before that answer changes the table."""
    kind = command["type"]
    if answer in _NO_ANSWER or kind in _NEVER_REMEMBERED:
        return
    if kind in CONTROL_TYPES:
        latest = list(table.controls.items())[1 - CONTROL_IDS_MAX :]
        table.controls = dict([*latest, (command["id"], (seq, command))])
        return
    round_ = table.open_round()
    # The copy sheds the 4 KB that orjson reserves for each result.
    round_.answered[command["id"]] = (seq, b"%b" % dumps(command, None, OPT_SORT_KEYS))
    if answer == "command_rejected":
        player = command["player"]
        _quota_for(round_, kind).charge(player, 1, has_bet=player in round_.bettors)
    elif answer in ("bet_cancelled", "bet_withdrawn"):
        round_.bet_quota.charge(command["player"], 2, has_bet=False)


def is_over_quota(table: TableState, round_: TableRound, kind: str, player: str) -> bool:
    quota = _quota_for(round_, kind)
    if player not in round_.bettors and quota.is_spent_by_all(table.config.max_players):
        return True
    # An idle round has no timer to end it, so a player barred from it would be barred for good.
    return round_.windows_opened > 0 and quota.is_spent_by(player)


def _quota_for(round_: TableRound, kind: str) -> Quota:
    return round_.bet_quota if kind in BETTING_TYPES else round_.action_quota
