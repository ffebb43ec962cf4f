"""Telling from the record whether `table reopen --all` may open a table.

`close --all` and `reopen --all` mark their commands, in `meta`, with the table's seq when they read
it. At that seq the table was open, or only `close --all` had closed it. Any unmarked close after
that seq may be an exclusion, even if the table rejected it as closed already.

A table remembers its latest control commands, rejected ones too, and snapshots keep them. So
nothing here needs the older events.
"""

from blackjack.engine.idempotency import CONTROL_IDS_MAX
from blackjack.engine.state import TableState
from blackjack_contracts.fields import Json

_MARK = "all_at_seq"
_OPENINGS = ("open_table", "reopen_table")


def mark(seq: int) -> dict[str, str]:
    return {_MARK: str(seq)}


def is_named_close(command: Json) -> bool:
    """Whether anything but `close --all` sent this close. Release 0.2.0 marked no command."""
    return command["type"] == "close_table" and _marked_seq(command) is None


def may_reopen(table: TableState) -> bool:
    """Whether only `close --all` has closed this table, which is closed or closing."""
    if (since := _latest_mark(table)) is None:
        return False
    controls = list(table.controls.values())
    if len(controls) >= CONTROL_IDS_MAX and controls[0][0] > since:
        return False  # The table may have forgotten a close.
    return not any(seq > since and is_named_close(command) for seq, command in controls)


def undone_close(table: TableState) -> Json | None:
    """Return a close that reached this open table just before `reopen --all` did, if one did."""
    since = _latest_mark(table)
    for seq, command in reversed(table.controls.values()):
        is_named_opening = command["type"] in _OPENINGS and _marked_seq(command) is None
        if since is None or seq <= since or is_named_opening:
            break
        if is_named_close(command):
            return command
    return None


def closing_reasons(table: TableState) -> tuple[str, ...]:
    """Return why the table closed, and then the reasons of the closes that it rejected since.

    The table does not remember which close it accepted. So this goes back to the latest opening
    that is followed by a close with the table's own reason.
    """
    reasons: list[str] = []
    for _, command in reversed(table.controls.values()):
        if command["type"] in _OPENINGS and table.closing_reason in reasons:
            break
        if command["type"] == "close_table":
            reasons.insert(0, reason_of(command))
    return tuple(dict.fromkeys([table.closing_reason, *reasons]))


def reason_of(close: Json) -> str:
    return close.get("reason") or "closed by an operator"


def _latest_mark(table: TableState) -> int | None:
    marks = (_marked_seq(command) for _, command in reversed(table.controls.values()))
    return next((seq for seq in marks if seq is not None), None)


def _marked_seq(command: Json) -> int | None:
    text = (command.get("meta") or {}).get(_MARK, "")
    return int(text) if text.isdecimal() else None
