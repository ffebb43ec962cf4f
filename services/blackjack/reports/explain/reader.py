"""Whom a round is told to, and so how much of it they may see."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Reader:
    """One player, or with none the public. Only an auditor sees other bettors and free text."""

    player: str | None = None
    is_auditor: bool = False

    def sees(self, player: object) -> bool:
        return self.is_auditor or (player is not None and player == self.player)


AUDITOR = Reader(is_auditor=True)
