"""How each event changes a table. It checks nothing: an event has already happened."""

from collections.abc import Callable
from typing import Any

from blackjack.engine import event_data
from blackjack.engine.cards import Hand
from blackjack.engine.config import BOXES, terms_of
from blackjack.engine.state import DEALER, Bettor, BrokenInvariant, Round, Table, Wager, Window


def evolve(table: Table, fact: event_data.Fact) -> None:
    if change := _CHANGES.get(fact["type"]):
        change(table, fact)


def _table_opened(table: Table, fact: event_data.TableOpened) -> None:
    table.terms = terms_of(fact["mode"], fact["currency"], fact["rules"])
    table.status, table.closing_reason, table.halted = "open", "", False


def _table_closing(table: Table, fact: event_data.TableStopped) -> None:
    table.status, table.closing_reason = "closing", fact["reason"]


def _table_closed(table: Table, _: event_data.TableStopped) -> None:
    table.status = "closed"


def _table_halted(table: Table, _: event_data.TableStopped) -> None:
    table.halted = True


def _table_resumed(table: Table, _: event_data.TableResumed) -> None:
    table.halted = False


def _round_opened(table: Table, fact: event_data.RoundOpened) -> None:
    table.rounds_opened = fact["round"]
    table.round = Round(fact["round"], fact["round_id"], fact["commitment"], fact["key_id"])


def _round_ended(table: Table, _: event_data.RoundEnded) -> None:
    table.round, table.halted = None, False


def _bet_placed(table: Table, fact: event_data.BetPlaced) -> None:
    round_ = table.open_round()
    round_.bettors[fact["player"]] = Bettor(fact["bet"], fact["stakes"], fact["client_seed"])
    for box in fact["stakes"]:
        round_.backers[box] = round_.backers.get(box, 0) + 1
    if table.terms.mode == "single":
        _begin_the_deal(round_, list(fact["stakes"]))


def _bet_cancelled(table: Table, fact: event_data.BetCancelled) -> None:
    round_ = table.open_round()
    for box in round_.bettors.pop(fact["player"]).stakes:
        round_.backers[box] -= 1


def _begin_the_deal(round_: Round, boxes: list[str]) -> None:
    round_.dealt = True
    round_.hands = {box: Hand(box) for box in boxes}
    round_.to_play = hands = list(round_.hands.values())
    round_.owed_a_card = [*hands, round_.dealer, *hands]


def _window_opened(table: Table, fact: event_data.WindowOpened) -> None:
    round_ = table.open_round()
    stakes_asked = sum([round_.backers[hand] for hand in fact["hands"]])
    round_.windows_opened = number = fact["window"]
    round_.window = Window(number, fact["kind"], fact["deadline"], fact["hands"], stakes_asked)
    round_.offered.add(fact["kind"])


def _action_taken(table: Table, fact: event_data.ActionTaken) -> None:
    round_ = table.open_round()
    window, bettor, hand = _open_window(round_), round_.bettors[fact["player"]], fact["hand"]
    window.answers[fact["player"], hand] = action = fact["action"]
    if action == "double":
        bettor.added.append(Wager(fact["ref"], "double", hand, fact["amount"]))
    elif action == "split":
        bettor.added.append(Wager(fact["ref"], "split", hand + "b", fact["amount"]))
        round_.backers[hand + "b"] = round_.backers.get(hand + "b", 0) + 1
    elif action == "insure":
        bettor.added.append(Wager(fact["ref"], "insurance", hand, fact["amount"]))
    elif action == "surrender":
        bettor.surrendered[hand] = window.hands[hand]["price"]


def _window_closed(table: Table, fact: event_data.WindowClosed) -> None:
    round_ = table.open_round()
    window = _open_window(round_)
    round_.window, round_.just_closed = None, window
    if fact["by"] == "expiry":
        table.time = max(table.time, window.deadline)
    if window.kind == "bets":
        _begin_the_deal(round_, sorted(BOXES["live"]))


def _open_window(round_: Round) -> Window:
    if round_.window is None:
        raise BrokenInvariant("no window is open")
    return round_.window


def _hand_moved(table: Table, fact: event_data.HandMoved) -> None:
    round_ = table.open_round()
    hand, move = round_.hands[fact["hand"]], fact["move"]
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
    halves = [Hand(pair.name + half, from_split=True) for half in "ab"]
    for half, card in zip(halves, pair.cards, strict=True):
        half.take(card)
        round_.hands[half.name] = half
    round_.backers[halves[0].name] = round_.backers.pop(pair.name, 0)
    round_.to_play[:1] = halves
    round_.owed_a_card += halves


def _card_dealt(table: Table, fact: event_data.CardDealt) -> None:
    round_ = table.open_round()
    round_.cards_dealt += 1
    hand = round_.owed_a_card.pop(0) if round_.owed_a_card else round_.dealer
    hand.cards.append(fact["card"])
    hand.total, hand.soft = fact["total"], fact["soft"]
    if hand.total > 21 and hand.name != DEALER:
        del round_.to_play[0]


# Settlements, refusals, table_shown and the types of later versions change nothing here.
_CHANGES: dict[str, Callable[[Table, Any], None]] = {
    "table_opened": _table_opened,
    "table_closing": _table_closing,
    "table_closed": _table_closed,
    "table_halted": _table_halted,
    "table_resumed": _table_resumed,
    "round_opened": _round_opened,
    "round_ended": _round_ended,
    "bet_placed": _bet_placed,
    "bet_cancelled": _bet_cancelled,
    "window_opened": _window_opened,
    "action_taken": _action_taken,
    "window_closed": _window_closed,
    "hand_moved": _hand_moved,
    "card_dealt": _card_dealt,
}
