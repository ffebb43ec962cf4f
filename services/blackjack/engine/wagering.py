"""Whether a player's bet, cancellation, withdrawal or action is allowed."""

from blackjack.engine.inputs import CommandEnvelope
from blackjack.engine.state import TableRound, TableState
from blackjack_contracts.commands import Action, CancelBet, FundedAction, PlaceBet, Withdraw
from blackjack_contracts.event_data import BetPlacedData, EventData
from blackjack_contracts.game.croupier import answer_to, rejected
from blackjack_contracts.game.moves import BOXES, FEWEST_BOXES, may_bet_on


def decide_bet(table: TableState, round_: TableRound, bet: PlaceBet, arrival: int) -> EventData:
    config, stakes = table.config, bet.stakes
    if table.status != "open":
        return rejected("table_closed", "The table is closing, and takes no new bets.")
    if config.rules.get("player") not in (None, bet.player):
        return rejected("wrong_player", "The table is another player's.")
    if (limits := config.limits_in(bet.currency)) is None:
        currencies = ", ".join([config.currency, *config.rules.get("currencies", ())])
        return rejected("wrong_currency", f"The table plays in {currencies}.")
    least, most, round_most = limits
    if not may_bet_on(config.mode, stakes):
        fewest, count = FEWEST_BOXES[config.mode], len(BOXES[config.mode])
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
    if round_.not_before is not None and arrival < round_.not_before:
        return rejected("too_soon", f"The bet came {round_.not_before - arrival} ms too soon.")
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
    """Return the rejection of a bet that has expired, and would otherwise be accepted.

    A bet that waited through a restore always expires. An aborted batch may have shown its cards,
    and its sender could then use a flood of commands to choose whether it is read in time.
    """
    if bet.valid_until is None or table.config.mode == "live":
        return None
    if envelope.waited_through_restore:
        expired = rejected("expired", "The bet was waiting when the table was restored.")
        expired["restored"] = True
        return expired
    is_late = table.time > bet.valid_until
    return rejected("expired", "The bet was read after its valid_until.") if is_late else None


def decide_cancel(round_: TableRound, cancel: CancelBet) -> EventData:
    if round_.dealt:
        return rejected("bets_closed", "The cards are dealt, so the bet stands.")
    cancelled = _cancelled(round_, cancel.player, cancel.bet)
    return cancelled or rejected("unknown_bet", "The player has no such bet in this round.")


def decide_withdraw(round_: TableRound, withdraw: Withdraw) -> EventData:
    player, ref = withdraw.player, withdraw.ref
    if ref in round_.answered and round_.command_of(ref)["player"] != player:
        return rejected("unknown_bet", "That id is another player's.")
    if round_.dealt:
        return rejected("in_play", "The cards are dealt. The round's end releases the money.")
    withdrawn: EventData = {"type": "bet_withdrawn", "ref": ref, "player": player}
    return _cancelled(round_, player, ref) or withdrawn


def _cancelled(round_: TableRound, player: str, bet: str) -> EventData | None:
    bettor = round_.bettors.get(player)
    if bettor is None or bettor.bet != bet:
        return None
    return {"type": "bet_cancelled", "bet": bet, "player": player, "stakes": bettor.stakes}


def decide_action(round_: TableRound, action: Action) -> EventData:
    if round_.window is None or round_.window.number != action.window:
        return rejected("window_closed", f"Window {action.window} is not open.")
    amount = action.amount if isinstance(action, FundedAction) else None
    return answer_to(round_, action.player, action.hand, action.type, action.id, amount)
