"""Replaying a receipt's round through the game's own code, with its one player at the table.

The other bettors of a live round are not needed: they change neither the cards nor this payout.
"""

from collections import deque
from typing import Any, cast

from blackjack_contracts.event_data import RulesData, SettlementLineData
from blackjack_contracts.game.cards import Hand, value_name
from blackjack_contracts.game.croupier import Step, answer_to, next_step
from blackjack_contracts.game.moves import BOXES, cost_of, may_bet_on
from blackjack_contracts.game.payouts import refunds, settlements
from blackjack_contracts.game.round import ROUND_CHANGES, Round
from blackjack_contracts.game.shoe import ShuffledShoe, commitment_to, mix_of
from blackjack_contracts.receipts.entries import RoundEntry, Slip, SlipAction, SlipBet
from blackjack_contracts.receipts.text import NotProven


def replayed_hands(entry: RoundEntry, slip: Slip) -> list[Hand]:
    """Each hand as the round left it, and last the dealer's. Raises NotProven for a broken rule."""
    _check_shuffle(entry)
    if bet := _standing_bet(entry, slip):
        replay = _Replay(entry, slip.player, bet, slip.actions)
    else:
        replay = _Replay(entry, slip.player, *_stand_in(entry))
    round_ = replay.run()
    if bet:
        _check_settlement(slip, (refunds if entry.outcome == "void" else settlements)(round_))
    return [*(hand for _, hand in sorted(round_.hands.items())), round_.dealer]


def _check_shuffle(entry: RoundEntry) -> None:
    if entry.seed is None:
        if entry.outcome != "void":
            raise NotProven("the round was settled without its seed")
        return
    seed = bytes.fromhex(entry.seed)
    if commitment_to(seed) != entry.commitment:
        raise NotProven("the seed is not the one that the house committed to")
    shoe = ShuffledShoe(seed, bytes.fromhex(entry.mix), entry.decks)
    for index, (_, card) in enumerate(entry.cards):
        if card != shoe[index]:
            raise NotProven(f"card {index + 1} is {card}, and the shuffle gives {shoe[index]}")


def _standing_bet(entry: RoundEntry, slip: Slip) -> SlipBet | None:
    """Return the player's bet, or None if all that they sent was refused or taken back."""
    standing, settlement = [bet for bet in slip.bets if not bet.cancelled], slip.settlement
    if not (standing or slip.actions or settlement):
        return None
    if len(standing) != 1 or settlement is None or settlement.currency != standing[0].currency:
        raise NotProven("the slip does not have one bet, and its settlement in the same currency")
    (bet,) = standing
    if not may_bet_on(entry.mode, bet.stakes):
        raise NotProven("the player bet on hands that the game does not allow")
    if entry.mode == "single" and mix_of([bet.client_seed]).hex() != entry.mix:
        raise NotProven("the shuffle was not made with the player's client seed")
    return bet


def _stand_in(entry: RoundEntry) -> tuple[SlipBet | None, list[SlipAction]]:
    """Make up the bet and actions of a single round that was another player's, from its entry."""
    boxes = sorted({hand for hand, _ in entry.cards} & BOXES["single"])
    if entry.mode == "live" or not boxes:
        return None, []
    bet = SlipBet(id="-", currency="XXX", stakes=dict.fromkeys(boxes, 0), client_seed="")
    return bet, [
        SlipAction(hand=hand, action=move, amount=cost_of(move, 0))
        for hand, move, by in entry.moves
        if by == "player"
    ]


class _Replay:
    def __init__(
        self, entry: RoundEntry, player: str, bet: SlipBet | None, actions: list[SlipAction]
    ) -> None:
        self._entry, self._player = entry, player
        # An entry has only the rules that change play, and the game reads no others.
        rules = cast("RulesData", entry.rules.model_dump(exclude_none=True) if entry.rules else {})
        self._round = Round(entry.mode, "", rules)
        self._cards, self._moves = deque(entry.cards), deque(entry.moves)
        self._actions = deque(actions)
        if bet:
            stakes = dict(sorted(bet.stakes.items()))
            self._apply(
                {"type": "bet_placed", "bet": bet.id, "player": player}
                | {"stakes": stakes, "client_seed": bet.client_seed}
            )
        if entry.mode == "live":
            self._round.begin_the_deal(sorted(BOXES["live"]))

    def run(self) -> Round:
        """Play the round as far as the entry goes. Only a void round may stop early."""
        is_played_out = self._round.dealt and self._play()
        if not is_played_out and self._entry.outcome != "void":
            raise NotProven("the round was settled before it was played out")
        if self._cards or self._moves:
            raise NotProven("the round has cards or moves that the rules do not call for")
        if self._actions:
            action = self._actions[0]
            raise NotProven(
                f"the player's {action.action} on hand {action.hand} was ignored, "
                "or the rules allow no such choice there"
            )
        return self._round

    def _play(self) -> bool:
        """False if the rules call for a card or a move, and the entry has no more."""
        shoe = [*(card for _, card in self._entry.cards), "TC"]  # The spare card is never dealt.
        while step := next_step(self._round, shoe, deadline=0):
            if not self._is_in_the_entry(step):
                return False
            self._apply(step)
            if self._round.window:
                self._answer()
            self._set_prices()
        return True

    def _is_in_the_entry(self, step: Step) -> bool:
        if step["type"] == "card_dealt":
            if not self._cards:
                return False
            hand, card = self._cards.popleft()
            if hand != step["hand"]:
                raise NotProven(f"{card} went to hand {hand}, and was due to hand {step['hand']}")
        elif step["type"] == "hand_moved":
            if not self._moves:
                return False
            hand, move, by = made = self._moves.popleft()
            if made != (step["hand"], step["move"], step["by"]):
                raise NotProven(
                    f"hand {hand} has the move {move}, by {by}, where the rules and the player's "
                    f"choices give hand {step['hand']} the move {step['move']}, by {step['by']}"
                )
        return True

    def _answer(self) -> None:
        """A slip does not name an action's window, so each goes to the first that takes it.

        A turn whose move was made by expiry took no action.
        """
        is_turn = self._round.open_window().kind == "turn"
        has_expired = is_turn and bool(self._moves) and self._moves[0][2] == "expiry"
        while self._actions and not has_expired:
            each = self._actions[0]
            answer = answer_to(
                self._round, self._player, each.hand, each.action, each.ref or "", each.amount
            )
            if answer["type"] == "command_rejected":
                if answer["reason"] == "wrong_amount":
                    raise NotProven(f"the {each.action} on hand {each.hand} took the wrong amount")
                break
            self._apply(answer)
            self._actions.popleft()
        self._apply({"type": "window_closed"})

    def _set_prices(self) -> None:
        """An entry gives surrender prices by hand, and the game looks them up by total."""
        round_ = self._round
        if round_.mode == "live" and round_.dealer.cards:
            dealer_card = value_name(round_.dealer.cards[0])
            round_.rules["surrender_prices"] = {
                str(round_.hands[hand].total): {dealer_card: price}
                for hand, price in self._entry.prices.items()
                if hand in round_.hands
            }

    def _apply(self, event: Any) -> None:
        ROUND_CHANGES[event["type"]](self._round, event)


def _check_settlement(slip: Slip, by_player: dict[str, list[SettlementLineData]]) -> None:
    due, paid = by_player[slip.player], slip.settlement
    wagers = [(line["ref"], line["kind"], line["hand"], line["stake"]) for line in due]
    if paid is None or wagers != [(at.ref, at.kind, at.hand, at.stake) for at in paid.lines]:
        raise NotProven("the wagers that were settled are not those that the player made")
    for line, right in zip(paid.lines, due, strict=True):
        if (line.outcome, line.payout) != (right["outcome"], right["payout"]):
            raise NotProven(
                f"the {line.kind} on hand {line.hand} has the payout {line.payout} "
                f"({line.outcome}), and the rules give {right['payout']} ({right['outcome']}), "
                "in minor units"
            )
    sums = sum(line.stake for line in paid.lines), sum(line.payout for line in paid.lines)
    if sums != (paid.staked, paid.payout):
        raise NotProven("the total stake or payout is not the sum of the wagers")
