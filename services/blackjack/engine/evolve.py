"""How each event changes a table. It checks nothing: an event has already happened."""

from collections.abc import Callable
from typing import Any, get_args

from blackjack.engine import event_data
from blackjack.engine.config import BOXES, config_of
from blackjack.engine.state import (
    DEALER,
    Bettor,
    BrokenInvariant,
    Round,
    TableState,
    WagerState,
    WindowState,
)
from blackjack_contracts.game.cards import Hand

_Change = Callable[[TableState, Any], None]

_CHANGES: dict[str, _Change] = {}  # A type that has none changes nothing.
REBUILD_A_ROUND: set[str] = set()  # The types that a snapshot keeps of an open round.


def evolve(table: TableState, event: event_data.EventData) -> None:
    if change := _CHANGES.get(event["type"]):
        change(table, event)


def _applies(change: _Change) -> _Change:
    """To the type of event that its annotation names."""
    REBUILD_A_ROUND.add(_type_taken_by(change))
    return _applies_to_the_table(change)


def _applies_to_the_table(change: _Change) -> _Change:
    """The same for an event that no open round depends on. A snapshot has the table's fields."""
    _CHANGES[_type_taken_by(change)] = change
    return change


def _type_taken_by(change: _Change) -> str:
    _, event, _ = change.__annotations__.values()
    return str(get_args(event.__annotations__["type"])[0])


@_applies_to_the_table
def _table_opened(table: TableState, event: event_data.TableOpenedData) -> None:
    table.config = config_of(event["mode"], event["currency"], event["rules"])
    table.status, table.closing_reason, table.halted = "open", "", False


@_applies_to_the_table
def _rules_changed(table: TableState, event: event_data.RulesChangedData) -> None:
    table.next_config = config_of(table.config.mode, table.config.currency, event["rules"])


@_applies_to_the_table
def _table_closing(table: TableState, event: event_data.TableClosingData) -> None:
    table.status, table.closing_reason = "closing", event["reason"]


@_applies_to_the_table
def _table_closed(table: TableState, _: event_data.TableClosedData) -> None:
    table.status = "closed"


@_applies_to_the_table
def _table_halted(table: TableState, _: event_data.TableHaltedData) -> None:
    table.halted = True


@_applies_to_the_table
def _table_resumed(table: TableState, _: event_data.TableResumedData) -> None:
    table.halted = False


@_applies
def _round_opened(table: TableState, event: event_data.RoundOpenedData) -> None:
    table.rounds_opened = event["round"]
    table.round = Round(event["round"], event["round_id"], event["commitment"], event["key_id"])


@_applies_to_the_table
def _round_ended(table: TableState, _: event_data.RoundEndedData) -> None:
    table.round, table.halted = None, False
    table.config, table.next_config = table.next_config or table.config, None


@_applies
def _bet_placed(table: TableState, event: event_data.BetPlacedData) -> None:
    round_ = table.open_round()
    stakes, currency = event["stakes"], event.get("currency") or table.config.currency
    round_.bettors[event["player"]] = Bettor(event["bet"], stakes, event["client_seed"], currency)
    round_.staked[currency] = round_.staked.get(currency, 0) + sum(stakes.values())
    for box in stakes:
        round_.backers[box] = round_.backers.get(box, 0) + 1
    if table.config.mode == "single":
        _begin_the_deal(round_, list(stakes))


@_applies
def _bet_cancelled(table: TableState, event: event_data.BetCancelledData) -> None:
    round_ = table.open_round()
    bettor = round_.bettors.pop(event["player"])
    round_.staked[bettor.currency] -= sum(bettor.stakes.values())
    for box in bettor.stakes:
        round_.backers[box] -= 1


@_applies
def _bet_withdrawn(table: TableState, event: event_data.BetWithdrawnData) -> None:
    table.open_round().withdrawn.add((event["player"], event["ref"]))


def _begin_the_deal(round_: Round, boxes: list[str]) -> None:
    round_.dealt = True
    round_.hands = {box: Hand(box) for box in boxes}
    round_.to_play = hands = list(round_.hands.values())
    round_.owed_a_card = [*hands, round_.dealer, *hands]


@_applies
def _window_opened(table: TableState, event: event_data.WindowOpenedData) -> None:
    round_ = table.open_round()
    stakes_asked = sum([round_.backers[hand] for hand in event["hands"]])
    round_.windows_opened = number = event["window"]
    round_.window = WindowState(
        number, event["kind"], event["deadline"], event["hands"], stakes_asked
    )
    round_.offered.add(event["kind"])


@_applies
def _action_taken(table: TableState, event: event_data.ActionTakenData) -> None:
    round_ = table.open_round()
    window, bettor, hand = _open_window(round_), round_.bettors[event["player"]], event["hand"]
    window.answers[event["player"], hand] = action = event["action"]
    if action == "double":
        bettor.added.append(WagerState(event["ref"], "double", hand, event["amount"]))
    elif action == "split":
        bettor.added.append(WagerState(event["ref"], "split", hand + "b", event["amount"]))
        round_.backers[hand + "b"] = round_.backers.get(hand + "b", 0) + 1
    elif action == "insure":
        bettor.added.append(WagerState(event["ref"], "insurance", hand, event["amount"]))
    elif action == "surrender":
        bettor.surrendered[hand] = window.hands[hand]["price"]


@_applies
def _window_closed(table: TableState, event: event_data.WindowClosedData) -> None:
    round_ = table.open_round()
    window = _open_window(round_)
    round_.window, round_.just_closed = None, window
    if event["by"] == "expiry":
        table.time = max(table.time, window.deadline)
    if window.kind == "bets":
        _begin_the_deal(round_, sorted(BOXES["live"]))


def _open_window(round_: Round) -> WindowState:
    if round_.window is None:
        raise BrokenInvariant("no window is open")
    return round_.window


@_applies
def _hand_moved(table: TableState, event: event_data.HandMovedData) -> None:
    round_ = table.open_round()
    hand, move = round_.hands[event["hand"]], event["move"]
    round_.just_closed = None
    if move == "stand":
        del round_.to_play[0]
    elif move == "hit":
        round_.owed_a_card.append(hand)
    elif move == "double":
        hand.doubled = True
        round_.owed_a_card.append(round_.to_play.pop(0))
    else:
        _split(round_, hand)


def _split(round_: Round, pair: Hand) -> None:
    del round_.hands[pair.name]
    halves = [Hand.of(pair.name + ab, [card]) for ab, card in zip("ab", pair.cards, strict=True)]
    round_.hands |= {half.name: half for half in halves}
    round_.backers[halves[0].name] = round_.backers.pop(pair.name, 0)
    round_.to_play[:1] = halves
    round_.owed_a_card += halves


@_applies
def _card_dealt(table: TableState, event: event_data.CardDealtData) -> None:
    round_ = table.open_round()
    round_.cards_dealt += 1
    hand = round_.owed_a_card.pop(0) if round_.owed_a_card else round_.dealer
    hand.cards.append(event["card"])
    hand.total, hand.soft = event["total"], event["soft"]
    if hand.total > 21 and hand.name != DEALER:
        del round_.to_play[0]
