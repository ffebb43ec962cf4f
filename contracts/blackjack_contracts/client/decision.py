"""One question to one player."""

from dataclasses import dataclass

from blackjack_contracts.fields import Option, WindowKind


@dataclass(frozen=True, slots=True)
class Decision:
    """One question to one player. It names its window, so a late answer can't hit the next."""

    round_id: str
    window: int
    kind: WindowKind
    deadline: int  # Milliseconds since 1970 UTC.
    hand: str
    options: tuple[Option, ...]
    stake: int
    price: int | None = None  # Surrender: basis points of the stake.

    def cost(self, option: Option) -> int | None:
        """The money that `option` takes, or None if it is free."""
        if option == "insure":
            return self.stake // 2
        return self.stake if option in ("double", "split") else None

    @property
    def surrender_pays(self) -> int | None:
        return None if self.price is None else self.stake * self.price // 10_000
