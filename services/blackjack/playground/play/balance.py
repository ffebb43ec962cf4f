"""Play money, kept by the same rule as a real wallet."""

from blackjack_contracts.events import DeadLetter, Event
from blackjack_contracts.money import Funded, amount_of, release


class PlayBalance:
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

    def hear(self, message: Event | DeadLetter) -> None:
        for command in list(self._held.values()):
            if released := release(command, message):
                self.balance += released.amount
                del self._held[command.id]
