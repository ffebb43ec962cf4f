"""Whether a player's bet, cancellation, withdrawal or action is allowed."""

from blackjack.engine.config import BOXES, FEWEST_BOXES
from blackjack.engine.event_data import ActionTakenData, BetPlacedData, EventData
from blackjack.engine.inputs import CommandEnvelope
from blackjack.engine.refusals import rejected
from blackjack.engine.state import Round, TableState
from blackjack_contracts.commands import Action, CancelBet, FundedAction, PlaceBet, Withdraw


def decide_bet(table: TableState, round_: Round, bet: PlaceBet) -> EventData:
    config, stakes = table.config, bet.stakes
    boxes, fewest = BOXES[config.mode], FEWEST_BOXES[config.mode]
    if table.status != "open":
        return rejected("table_closed", "The table is closing, and takes no new bets.")
    if config.player not in (None, bet.player):
        return rejected("wrong_player", "The table is another player's.")
    if (limits := config.limits_in(bet.currency)) is None:
        currencies = ", ".join([config.currency, *(config.currencies or ())])
        return rejected("wrong_currency", f"The table plays in {currencies}.")
    least, most, round_most = limits
    if len(stakes) < fewest or not boxes.issuperset(stakes):
        count = len(boxes)
        return rejected("wrong_hands", f"Bet on {fewest} to {count} of the hands 1 to {count}.")
    if min(stakes.values()) < least or max(stakes.values()) > most:
        return rejected("stake_out_of_range", f"Each stake must be from {least} to {most}.")
    if bet.player in round_.bettors:
        return rejected("already_bet", "The player has a bet in this round.")
    if round_.dealt:
        return rejected("bets_closed", "The cards are dealt. Bet on the next round.")
    if len(round_.bettors) >= config.max_players:
        return rejected("table_full", f"The round has its {config.max_players} bettors.")
    if round_most and round_.staked.get(bet.currency, 0) + sum(stakes.values()) > round_most:
        return rejected("round_limit", f"The round's stakes may add up to {round_most} at most.")
    placed: BetPlacedData = {
        "type": "bet_placed",
        "bet": bet.id,
        "player": bet.player,
        "stakes": dict(sorted(stakes.items())),  # As the record will read back.
        "client_seed": bet.client_seed or "",
    }
    if bet.currency != config.currency:
        placed["currency"] = bet.currency
    return placed


def expiry_of(table: TableState, bet: PlaceBet, envelope: CommandEnvelope) -> EventData | None:
    """The rejection of a bet that the table would otherwise accept.

    One that waited through a restore always expires: an aborted batch may have shown its cards,
    and its sender could then choose by a flood whether it is read in time.
    """
    if bet.valid_until is None or table.config.mode == "live":
        return None
    if envelope.waited_through_restore:
        expired = rejected("expired", "The bet was waiting when the table was restored.")
        expired["restored"] = True
        return expired
    is_late = table.time > bet.valid_until
    return rejected("expired", "The bet was read after its valid_until.") if is_late else None


def decide_cancel(round_: Round, cancel: CancelBet) -> EventData:
    if round_.dealt:
        return rejected("bets_closed", "The cards are dealt, so the bet stands.")
    cancelled = _cancelled(round_, cancel.player, cancel.bet)
    return cancelled or rejected("unknown_bet", "The player has no such bet in this round.")


def decide_withdraw(round_: Round, withdraw: Withdraw) -> EventData:
    player, ref = withdraw.player, withdraw.ref
    if ref in round_.answered and round_.answered[ref][1]["player"] != player:
        return rejected("unknown_bet", "That id is another player's.")
    if round_.dealt:
        return rejected("in_play", "The cards are dealt. The round's end releases the money.")
    withdrawn: EventData = {"type": "bet_withdrawn", "ref": ref, "player": player}
    return _cancelled(round_, player, ref) or withdrawn


def _cancelled(round_: Round, player: str, bet: str) -> EventData | None:
    bettor = round_.bettors.get(player)
    if bettor is None or bettor.bet != bet:
        return None
    return {"type": "bet_cancelled", "bet": bet, "player": player, "stakes": bettor.stakes}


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
