"""Bounds on the ids that a round remembers for nothing: refusals, and bets taken back.

A legal action is never charged or barred, since the game itself bounds those. Bets and actions
have a quota each, so that no flood on one topic changes an answer on the other.
"""

from dataclasses import dataclass, field

PLAYER_IDS_MAX = 16  # An honest player is refused a few times in a round at most.
SHARED_IDS_BASE = 256  # For those without a bet; the table's max_players is added to it.


@dataclass(slots=True)
class Quota:
    by_player: dict[str, int] = field(default_factory=dict)
    shared: int = 0

    def charge(self, player: str, ids: int, *, has_bet: bool) -> None:
        self.by_player[player] = self.by_player.get(player, 0) + ids
        if not has_bet:
            self.shared += ids

    def is_spent_by(self, player: str) -> bool:
        return self.by_player.get(player, 0) >= PLAYER_IDS_MAX

    def is_spent_by_all(self, max_players: int) -> bool:
        return self.shared >= SHARED_IDS_BASE + max_players
