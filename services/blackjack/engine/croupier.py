"""The croupier: what happens next at a table, in the order of the rule sheet."""

from typing import cast

from blackjack.engine.event_data import EventData, OfferData
from blackjack.engine.inputs import SeedSource
from blackjack.engine.settlement import settle, void
from blackjack.engine.state import Round, TableState
from blackjack_contracts.fields import Move, Mover, WindowKind
from blackjack_contracts.game.cards import Hand, value_name
from blackjack_contracts.game.chart import chart_move
from blackjack_contracts.game.moves import DEALER_STANDS_FROM, legal_moves, may_surrender


def advance(table: TableState, cause: str, seeds: SeedSource) -> list[EventData]:
    """The croupier's next move, or none while he waits."""
    round_ = table.round
    if round_ is None:
        return _between_rounds(table, cause, seeds)
    if not round_.dealt:
        return _before_the_deal(table, round_, seeds)
    if window := round_.window:
        if len(window.answers) < window.stakes_asked:
            return []
        return [{"type": "window_closed", "window": window.number, "by": "answers"}]
    if round_.owed_a_card:
        return _deal(table, round_, round_.owed_a_card[0], seeds)
    if round_.dealer.cards[0][0] == "A" and (offers := _insurance_offers(round_)):
        return _ask(table, round_, "insurance", offers)
    if round_.to_play:
        return _play(table, round_, round_.to_play[0])
    if table.config.surrender_prices and (offers := _surrender_offers(table, round_)):
        return _ask(table, round_, "surrender", offers)
    if round_.dealer.total < DEALER_STANDS_FROM:
        return _deal(table, round_, round_.dealer, seeds)
    return settle(table, seeds)


def _between_rounds(table: TableState, cause: str, seeds: SeedSource) -> list[EventData]:
    if table.status == "closed":
        return []
    if table.status == "closing":
        return [{"type": "table_closed", "reason": table.closing_reason}]
    commitment = seeds.commitment_for(table, cause)
    return [
        {
            "type": "round_opened",
            "round": table.rounds_opened + 1,
            "round_id": commitment.round_id,
            "commitment": commitment.seed_hash,
            "key_id": commitment.key_id,
            "rules_id": table.config.rules_id,
        }
    ]


def _before_the_deal(table: TableState, round_: Round, seeds: SeedSource) -> list[EventData]:
    if round_.bettors:
        return [] if round_.window else _ask(table, round_, "bets", {})
    if table.status == "closing":
        return void(table, table.closing_reason, seeds)
    if round_.bet_quota.is_spent_by_all(table.config.max_players) and not table.halted:
        return void(table, "replaced after a flood of refused bets", seeds)
    return []


def _play(table: TableState, round_: Round, hand: Hand) -> list[EventData]:
    if hand.total == 21:
        return _move(hand, "stand", "rule")
    if table.config.mode == "live":
        return _play_by_the_chart(table, round_, hand)
    turn = round_.just_closed
    if turn is None or turn.kind != "turn":
        return _ask(table, round_, "turn", {hand.name: {"options": legal_moves(hand)}})
    for choice in turn.answers.values():
        return _move(hand, cast("Move", choice), "player")
    return _move(hand, "stand", "expiry")


def _play_by_the_chart(table: TableState, round_: Round, hand: Hand) -> list[EventData]:
    move = chart_move(hand, round_.dealer.cards[0])
    if (move == "double" or move == "split") and round_.backers.get(hand.name):
        was_asked = round_.just_closed is not None and round_.just_closed.kind == move
        if not was_asked:
            return _ask(table, round_, move, {hand.name: {"options": [move, "decline"]}})
    return _move(hand, move, "chart")


def _insurance_offers(round_: Round) -> dict[str, OfferData]:
    if "insurance" in round_.offered:
        return {}
    return {box: {"options": ["insure", "decline"]} for box in _backed(round_)}


def _surrender_offers(table: TableState, round_: Round) -> dict[str, OfferData]:
    if "surrender" in round_.offered or len(round_.dealer.cards) > 1:
        return {}
    prices, dealer_card = table.config.surrender_prices or {}, value_name(round_.dealer.cards[0])
    offers: dict[str, OfferData] = {}
    for name in _backed(round_):
        hand = round_.hands[name]
        price = prices.get(str(hand.total), {}).get(dealer_card)
        if price is not None and may_surrender(hand):
            offers[name] = {"options": ["surrender", "decline"], "price": price}
    return offers


def _backed(round_: Round) -> list[str]:
    return sorted([name for name in round_.hands if round_.backers.get(name)])


def _ask(
    table: TableState, round_: Round, kind: WindowKind, hands: dict[str, OfferData]
) -> list[EventData]:
    return [
        {
            "type": "window_opened",
            "window": round_.windows_opened + 1,
            "kind": kind,
            "deadline": table.time + table.config.window_ms(kind),
            "hands": hands,
        }
    ]


def _move(hand: Hand, move: Move, by: Mover) -> list[EventData]:
    return [{"type": "hand_moved", "hand": hand.name, "move": move, "by": by}]


def _deal(table: TableState, round_: Round, hand: Hand, seeds: SeedSource) -> list[EventData]:
    if round_.shoe is None:
        round_.shoe = seeds.shoe(round_, table.config.decks)
    card = round_.shoe[round_.cards_dealt]
    total, soft = hand.score_with(card)
    return [{"type": "card_dealt", "hand": hand.name, "card": card, "total": total, "soft": soft}]
