"""The bet that the player is making up: which hands, and the stake on each."""

from blackjack_contracts.client import TableView
from blackjack_contracts.game.moves import BOXES, FEWEST_BOXES

CHIPS = (1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500)  # In least stakes.
FIRST_CHIP = 5


class BetSlip:
    def __init__(self, view: TableView) -> None:
        least, most = view.rules.min_stake, view.rules.max_stake
        self.boxes, self.fewest = sorted(BOXES[view.mode]), FEWEST_BOXES[view.mode]
        self.chosen = set(self.boxes[:2] if view.mode == "single" else self.boxes)
        self._chips = sorted({most, *(min(most, least * chip) for chip in CHIPS)})
        self.stake = min(most, least * FIRST_CHIP)

    @property
    def stakes(self) -> dict[str, int]:
        return dict.fromkeys(sorted(self.chosen), self.stake)

    @property
    def total(self) -> int:
        return self.stake * len(self.chosen)

    @property
    def least_total(self) -> int:
        return self._chips[0] * self.fewest

    def press(self, key: str) -> None:
        """A box's number takes it or leaves it; + and - move to the next chip."""
        if key in self.boxes:
            self.chosen ^= {key}
        else:
            place = self._chips.index(self.stake) + (1 if key == "+" else -1)
            self.stake = self._chips[min(max(place, 0), len(self._chips) - 1)]
