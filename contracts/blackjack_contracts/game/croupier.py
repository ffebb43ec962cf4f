"""The order of play: what the croupier does next, and which answers he takes from players."""

from typing import cast

from blackjack_contracts.event_data import (
    ActionTakenData,
    CardDealtData,
    CommandRejectedData,
    HandMovedData,
    OfferData,
    WindowOpenedData,
)
from blackjack_contracts.fields import Move, Mover, Option, Reason, WindowKind
from blackjack_contracts.game.cards import Hand, value_name
from blackjack_contracts.game.chart import chart_move, silent_move
from blackjack_contracts.game.moves import DEALER_STANDS_FROM, cost_of, legal_moves, may_surrender
from blackjack_contracts.game.round import Round
from blackjack_contracts.game.shoe import Shoe

Step = CardDealtData | HandMovedData | WindowOpenedData


def next_step(round_: Round, shoe: Shoe, deadline: int) -> Step | None:
    """The next step of a round that is dealt and has no open window, or None if it is played out.

    A window that opens now gets `deadline`.
    """
    if round_.owed_a_card:
        return _deal(round_.owed_a_card[0], shoe[round_.cards_dealt])
    if round_.dealer.cards[0][0] == "A" and (offers := _insurance_offers(round_)):
        return ask(round_, "insurance", offers, deadline)
    if round_.to_play:
        return _play(round_, round_.to_play[0], deadline)
    if offers := _surrender_offers(round_):
        return ask(round_, "surrender", offers, deadline)
    if round_.dealer.total < DEALER_STANDS_FROM:
        return _deal(round_.dealer, shoe[round_.cards_dealt])
    return None


def _play(round_: Round, hand: Hand, deadline: int) -> Step:
    if hand.total == 21:
        return _move(hand, "stand", "rule")
    if round_.mode == "live":
        return _play_by_the_chart(round_, hand, deadline)
    if round_.missed_a_turn and round_.rules.get("on_silence") == "chart":
        return _move(hand, silent_move(hand, round_.dealer.cards[0]), "expiry")
    turn = round_.just_closed
    if turn is None or turn.kind != "turn":
        return ask(round_, "turn", {hand.name: {"options": legal_moves(hand)}}, deadline)
    for choice in turn.answers.values():
        return _move(hand, cast("Move", choice), "player")
    return _move(hand, "stand", "expiry")


def _play_by_the_chart(round_: Round, hand: Hand, deadline: int) -> Step:
    move = chart_move(hand, round_.dealer.cards[0])
    if (move == "double" or move == "split") and round_.backers.get(hand.name):
        was_asked = round_.just_closed is not None and round_.just_closed.kind == move
        if not was_asked:
            return ask(round_, move, {hand.name: {"options": [move, "decline"]}}, deadline)
    return _move(hand, move, "chart")


def _insurance_offers(round_: Round) -> dict[str, OfferData]:
    if "insurance" in round_.offered:
        return {}
    return {box: {"options": ["insure", "decline"]} for box in _backed(round_)}


def _surrender_offers(round_: Round) -> dict[str, OfferData]:
    prices = round_.rules.get("surrender_prices")
    if not prices or "surrender" in round_.offered or len(round_.dealer.cards) > 1:
        return {}
    dealer_card = value_name(round_.dealer.cards[0])
    offers: dict[str, OfferData] = {}
    for name in _backed(round_):
        hand = round_.hands[name]
        price = prices.get(str(hand.total), {}).get(dealer_card)
        if price is not None and may_surrender(hand):
            offers[name] = {"options": ["surrender", "decline"], "price": price}
    return offers


def _backed(round_: Round) -> list[str]:
    return sorted([name for name in round_.hands if round_.backers.get(name)])


def ask(
    round_: Round, kind: WindowKind, hands: dict[str, OfferData], deadline: int
) -> WindowOpenedData:
    return {
        "type": "window_opened",
        "window": round_.windows_opened + 1,
        "kind": kind,
        "deadline": deadline,
        "hands": hands,
    }


def _move(hand: Hand, move: Move, by: Mover) -> HandMovedData:
    return {"type": "hand_moved", "hand": hand.name, "move": move, "by": by}


def _deal(hand: Hand, card: str) -> CardDealtData:
    total, soft = hand.score_with(card)
    return {"type": "card_dealt", "hand": hand.name, "card": card, "total": total, "soft": soft}


def answer_to(
    round_: Round, player: str, hand: str, action: Option, ref: str, amount: int | None
) -> ActionTakenData | CommandRejectedData:
    """Whether a player's action in the open window counts. `ref` is the id of its money."""
    window = round_.open_window()
    offer, bettor = window.hands.get(hand), round_.bettors.get(player)
    if offer is None or bettor is None or (stake := bettor.stake_on(hand)) is None:
        return rejected("not_asked", f"The window asks this player nothing about hand {hand}.")
    if (player, hand) in window.answers:
        return rejected("already_answered", f"The player has answered for hand {hand}.")
    if action not in offer["options"]:
        return rejected("not_allowed", f"Hand {hand} may {' or '.join(offer['options'])}.")
    if amount != (due := cost_of(action, stake)):
        return rejected("wrong_amount", f"To {action} takes {due}, not {amount}.")
    taken: ActionTakenData = {
        "type": "action_taken",
        "window": window.number,
        "player": player,
        "hand": hand,
        "action": action,
    }
    if due is not None:
        taken["ref"], taken["amount"] = ref, due
    return taken


def rejected(reason: Reason, detail: str) -> CommandRejectedData:
    return {"type": "command_rejected", "reason": reason, "detail": detail}
