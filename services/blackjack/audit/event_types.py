"""The types of event in three groups, so that a `match` can pass over a whole group.

The groups are written out on purpose. A new type is in none of them, so mypy lists every `match`
that must say what to do with it.
"""

from typing import Final

PLAY: Final = (
    *("card_dealt", "hand_moved", "window_opened", "action_taken", "window_closed"),
    *("bet_placed", "bet_cancelled", "player_settled"),
)
# These open or end a round, or state a table's rules or status.
LIFECYCLE: Final = (
    *("round_opened", "round_ended", "table_opened", "rules_changed", "table_shown"),
    *("table_closing", "table_closed", "table_halted", "table_resumed"),
)
# These answer a command that put no card or stake on the table.
NOT_PLAYED: Final = ("command_rejected", "command_repeated", "command_stale", "bet_withdrawn")

OUTSIDE_PLAY: Final = (*LIFECYCLE, *NOT_PLAYED)
OUTSIDE_LIFECYCLE: Final = (*PLAY, *NOT_PLAYED)
