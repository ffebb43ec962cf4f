"""An entry's cards and moves, held against the shuffle and the order of play."""

from collections import deque

from blackjack_contracts.fields import Move
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.chart import chart_move
from blackjack_contracts.game.moves import DEALER_STANDS_FROM, legal_moves
from blackjack_contracts.game.shoe import ShuffledShoe, commitment_to
from blackjack_contracts.receipts.entries import RoundEntry
from blackjack_contracts.receipts.text import NotProven

DEALER = "dealer"


def check_shuffle(entry: RoundEntry) -> None:
    if entry.seed is None:
        if entry.outcome != "void":
            raise NotProven("the round was settled without its seed")
        return
    seed = bytes.fromhex(entry.seed)
    if commitment_to(seed) != entry.commitment:
        raise NotProven("the seed is not the one that the house committed to")
    shoe = ShuffledShoe(seed, bytes.fromhex(entry.mix), entry.decks)
    for place, (_, card) in enumerate(entry.cards):
        if card != shoe[place]:
            raise NotProven(f"card {place + 1} is {card}, and the shuffle gives {shoe[place]}")


def played_hands(entry: RoundEntry) -> dict[str, Hand]:
    """Each hand as the round left it, and last the dealer's. A void may stop at any point."""
    play = _Play(entry)
    try:
        play.run()
    except _Stopped:
        if entry.outcome != "void":
            raise NotProven("the round was settled before it was played out") from None
    if play.cards or play.moves:
        raise NotProven("the round has cards or moves that the rules do not call for")
    return dict(sorted(play.hands.items())) | {DEALER: play.dealer}


class _Stopped(Exception):
    """The rules call for a card or a move, and the entry has no more."""


class _Play:
    def __init__(self, entry: RoundEntry) -> None:
        self._is_live = entry.mode == "live"
        self.cards, self.moves = deque(entry.cards), deque(entry.moves)
        dealt_to = {hand for hand, _ in entry.cards}
        boxes = "123" if self._is_live else [box for box in "12345" if box in dealt_to]
        self.hands = {box: Hand(box) for box in boxes}
        self.dealer = Hand(DEALER)

    def run(self) -> None:
        boxes = list(self.hands.values())
        for hand in (*boxes, self.dealer, *boxes):
            self._deal(hand)
        for hand in boxes:
            self._play(hand)
        while self.dealer.total < DEALER_STANDS_FROM:
            self._deal(self.dealer)

    def _deal(self, hand: Hand) -> None:
        if not self.cards:
            raise _Stopped
        name, card = self.cards.popleft()
        if name != hand.name:
            raise NotProven(f"{card} went to hand {name}, and was due to hand {hand.name}")
        hand.take(card)

    def _play(self, hand: Hand) -> None:
        while not hand.is_bust and (move := self._move(hand)) != "stand":
            if move == "split":
                self._split(hand)
                return
            self._deal(hand)
            if move == "double":
                hand.doubled = True
                return

    def _split(self, pair: Hand) -> None:
        halves = [
            Hand.of(pair.name + ab, [card]) for ab, card in zip("ab", pair.cards, strict=True)
        ]
        del self.hands[pair.name]
        self.hands |= {half.name: half for half in halves}
        for half in halves:
            self._deal(half)
        for half in halves:
            self._play(half)

    def _move(self, hand: Hand) -> Move:
        if not self.moves:
            raise _Stopped
        name, move, by = self.moves.popleft()
        if name != hand.name or (move, by) not in self._allowed(hand):
            raise NotProven(f"the rules do not let hand {name} {move} there, by {by}")
        return move

    def _allowed(self, hand: Hand) -> list[tuple[str, str]]:
        if hand.total == 21:
            return [("stand", "rule")]
        if self._is_live:
            return [(chart_move(hand, self.dealer.cards[0]), "chart")]
        return [("stand", "expiry"), *((move, "player") for move in legal_moves(hand))]
