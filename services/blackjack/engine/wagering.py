"""Whether a player's bet, cancellation or action is allowed."""

from blackjack.engine.config import BOXES, FEWEST_BOXES
from blackjack.engine.event_data import ActionTakenData, EventData
from blackjack.engine.refusals import rejected
from blackjack.engine.state import Round, TableState
from blackjack_contracts.commands import Action, CancelBet, FundedAction, PlaceBet


def decide_bet(table: TableState, round_: Round, bet: PlaceBet) -> EventData:
    config, stakes = table.config, bet.stakes
    boxes, fewest = BOXES[config.mode], FEWEST_BOXES[config.mode]
    if table.status != "open":
        return rejected("table_closed", "The table is closing, and takes no new bets.")
    if bet.currency != config.currency:
        return rejected("wrong_currency", f"The table plays in {config.currency}.")
    if len(stakes) < fewest or not boxes.issuperset(stakes):
        most = len(boxes)
        return rejected("wrong_hands", f"Bet on {fewest} to {most} of the hands 1 to {most}.")
    if min(stakes.values()) < config.min_stake or max(stakes.values()) > config.max_stake:
        detail = f"Each stake must be from {config.min_stake} to {config.max_stake}."
        return rejected("stake_out_of_range", detail)
    if bet.player in round_.bettors:
        return rejected("already_bet", "The player has a bet in this round.")
    if round_.dealt:
        return rejected("bets_closed", "The cards are dealt. Bet on the next round.")
    if len(round_.bettors) >= config.max_players:
        return rejected("table_full", f"The round has its {config.max_players} bettors.")
    return {
        "type": "bet_placed",
        "bet": bet.id,
        "player": bet.player,
        "stakes": dict(sorted(stakes.items())),  # As the record will read back.
        "client_seed": bet.client_seed or "",
    }


def decide_cancel(round_: Round, cancel: CancelBet) -> EventData:
    if round_.dealt:
        return rejected("bets_closed", "The cards are dealt, so the bet stands.")
    bettor = round_.bettors.get(cancel.player)
    if bettor is None or bettor.bet != cancel.bet:
        return rejected("unknown_bet", "The player has no such bet in this round.")
    return {
        "type": "bet_cancelled",
        "bet": bettor.bet,
        "player": cancel.player,
        "stakes": bettor.stakes,
    }


def decide_action(round_: Round, action: Action) -> EventData:
    window, player, hand = round_.window, action.player, action.hand
    if window is None or window.number != action.window:
        return rejected("window_closed", f"Window {action.window} is not open.")
    offer, bettor = window.hands.get(hand), round_.bettors.get(player)
    if offer is None or bettor is None or (stake := bettor.stake_on(hand)) is None:
        return rejected("not_asked", f"The window asks this player nothing about hand {hand}.")
    if (player, hand) in window.answers:
        return rejected("already_answered", f"The player has answered for hand {hand}.")
    if action.type not in offer["options"]:
        return rejected("not_allowed", f"Hand {hand} may {' or '.join(offer['options'])}.")
    taken: ActionTakenData = {
        "type": "action_taken",
        "window": window.number,
        "player": player,
        "hand": hand,
        "action": action.type,
    }
    if isinstance(action, FundedAction):
        due = stake // 2 if action.type == "insure" else stake
        if action.amount != due:
            return rejected("wrong_amount", f"To {action.type} takes {due}, not {action.amount}.")
        taken["ref"], taken["amount"] = action.id, due
    return taken
