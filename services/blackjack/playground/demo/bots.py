"""The bots. They know the tables only through the client, as any gateway does."""

import random
import secrets
from dataclasses import dataclass

from blackjack.common.errors import CannotRun
from blackjack_contracts.client import Answer, Decision, RoundView, Seat, TimedOut
from blackjack_contracts.fields import Option
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.chart import chart_move

STAKES = (200, 500, 1000)
WEAK_PRICE = 7000  # Basis points: about a 16 against a low card.
ROUND_COST_MAX = 10_000  # Three top stakes, each insured and doubled, come to less.


@dataclass(frozen=True)
class Bot:
    name: str
    fewest_hands: int = 1
    is_bold: bool = True  # Puts up every second stake that the chart calls for.
    is_wary: bool = False  # Insures, and sells a weak hand back to the bank.

    async def play_round(self, seat: Seat) -> None:
        hands = random.sample("123", random.randint(self.fewest_hands, self.fewest_hands + 1))
        stakes = {hand: random.choice(STAKES) for hand in hands}
        _expect(await seat.bet(stakes, client_seed=secrets.token_hex(8)))
        async for decision in seat.decisions():
            _expect(await seat.act(decision, self._choose(decision, seat.round)))

    def _choose(self, decision: Decision, round_: RoundView | None) -> Option:
        if decision.kind == "turn" and round_:
            hand = Hand.of(decision.hand, round_.hands[decision.hand].cards)
            return chart_move(hand, round_.dealer.cards[0])
        if self.is_wary and decision.kind == "insurance":
            return "insure"
        is_weak = decision.price is not None and decision.price < WEAK_PRICE
        return "surrender" if self.is_wary and is_weak else "decline"


def _expect(answer: Answer) -> None:
    """A refusal is part of the game, such as a bet that came late. Silence is not."""
    if isinstance(answer, TimedOut):
        raise CannotRun(f"The table stopped answering. {answer}")
