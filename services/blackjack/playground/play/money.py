"""The player's play money, and the bet that the player is choosing."""

from blackjack_contracts.client import TableView
from blackjack_contracts.events import Event
from blackjack_contracts.game.moves import BOXES, FEWEST_BOXES
from blackjack_contracts.money import Funded, amount_of, release

CHIPS = (1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500)  # As multiples of the least stake.
FIRST_CHIP = 5


class PlayBalance:
    """Play money, kept by the same rule as a real wallet."""

    def __init__(self, balance: int) -> None:
        self.opening_balance = self.balance = balance
        self._held: dict[str, Funded] = {}

    @property
    def in_play(self) -> int:
        return sum(map(amount_of, self._held.values()))

    def take(self, command: Funded) -> bool:
        if amount_of(command) > self.balance:
            return False
        self.balance -= amount_of(command)
        self._held[command.id] = command
        return True

    def apply(self, event: Event) -> None:
        for command in list(self._held.values()):
            if released := release(command, event):
                self.balance += released.amount
                del self._held[command.id]


class NextBet:
    """The hands that are chosen, and the one stake that each of them gets."""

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
        """Handle a key. A number selects or deselects that box, and + and - change the stake."""
        if key in self.boxes:
            self.chosen ^= {key}
        else:
            index = self._chips.index(self.stake) + (1 if key == "+" else -1)
            self.stake = self._chips[min(max(index, 0), len(self._chips) - 1)]
