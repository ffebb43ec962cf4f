"""What a table does next: it opens a round, lets the game play it, and ends it."""

from blackjack.engine.inputs import SeedSource
from blackjack.engine.state import TableRound, TableState
from blackjack_contracts.event_data import (
    CommandRejectedData,
    CommandStaleData,
    EventData,
    PlayerSettledData,
    RoundEndedData,
    RoundOpenedData,
    SettlementLineData,
)
from blackjack_contracts.fields import StaleReason
from blackjack_contracts.game.croupier import ask, next_step, rejected
from blackjack_contracts.game.payouts import refunds, settlements
from blackjack_contracts.game.round import BrokenInvariant


def advance(table: TableState, cause: str, seeds: SeedSource) -> list[EventData]:
    """Return the table's next events, or none while it waits."""
    round_ = table.round
    if round_ is None:
        return _between_rounds(table, cause, seeds)
    if not round_.dealt:
        return _before_the_deal(table, round_, seeds)
    if window := round_.window:
        if len(window.answers) < window.stakes_asked:
            return []
        return [{"type": "window_closed", "window": window.number, "by": "answers"}]
    if round_.shoe is None:
        round_.shoe = seeds.shoe(round_, round_.rules["decks"])
    if step := next_step(round_, round_.shoe, table.time + round_.rules["decision_ms"]):
        return [step]
    return _settle(round_, seeds)


def _between_rounds(table: TableState, cause: str, seeds: SeedSource) -> list[EventData]:
    if table.status == "closed":
        return []
    if table.status == "closing":
        return [{"type": "table_closed", "reason": table.closing_reason}]
    commitment = seeds.commitment_for(table, cause)
    opened: RoundOpenedData = {
        "type": "round_opened",
        "round": table.rounds_opened + 1,
        "round_id": commitment.round_id,
        "commitment": commitment.seed_hash,
        "key_id": commitment.key_id,
        "rules_id": table.config.rules_id,
    }
    if (not_before := _earliest_next_bet(table)) is not None:
        opened["not_before"] = not_before
    return [opened]


def _earliest_next_bet(table: TableState) -> int | None:
    last, least_ms = table.ended_round, table.config.rules.get("min_round_ms")
    if last is None or least_ms is None:
        return None
    return last.not_before if last.bet_time is None else last.bet_time + least_ms


def _before_the_deal(table: TableState, round_: TableRound, seeds: SeedSource) -> list[EventData]:
    if round_.bettors and round_.window:
        return []
    if round_.bettors:
        return [ask(round_, "bets", {}, table.time + round_.rules["bet_ms"])]
    if table.status == "closing":
        return void(table, table.closing_reason, seeds)
    if round_.bet_quota.is_spent_by_all(table.config.max_players) and not table.halted:
        return void(table, "replaced after a flood of refused bets", seeds)
    return []


def _settle(round_: TableRound, seeds: SeedSource) -> list[EventData]:
    if (seed := seeds.seed(round_)) is None:
        raise BrokenInvariant("the round's seed is lost")
    paid = [_settled(round_, player, lines) for player, lines in settlements(round_).items()]
    return [*paid, {"type": "round_ended", "outcome": "settled", "seed": seed.hex()}]


def void(table: TableState, reason: str, seeds: SeedSource) -> list[EventData]:
    round_ = table.open_round()
    paid = [_settled(round_, player, lines) for player, lines in refunds(round_).items()]
    ended: RoundEndedData = {"type": "round_ended", "outcome": "void", "reason": reason}
    if (seed := seeds.seed(round_)) is not None:
        ended["seed"] = seed.hex()
    return [*paid, ended]


def _settled(round_: TableRound, player: str, lines: list[SettlementLineData]) -> PlayerSettledData:
    staked = payout = 0
    for line in lines:
        staked += line["stake"]
        payout += line["payout"]
    bettor = round_.bettors[player]
    settled: PlayerSettledData = {
        "type": "player_settled",
        "player": player,
        "currency": bettor.currency,
        "staked": staked,
        "payout": payout,
        "lines": lines,
    }
    if meta := round_.command_of(bettor.bet).get("meta"):
        settled["meta"] = meta
    return settled


def stale(reason: StaleReason) -> CommandStaleData:
    """Like every refusal, this is an event, and always its command's first."""
    return {"type": "command_stale", "reason": reason}


def halted() -> CommandRejectedData:
    return rejected("table_halted", "The table is halted, and waits for an operator.")
