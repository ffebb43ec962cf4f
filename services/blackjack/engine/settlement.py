"""What each wager pays, and the end of a round. Fractions of a minor unit round down."""

from blackjack.engine.event_data import (
    EventData,
    PlayerSettledData,
    RoundEndedData,
    SettlementLineData,
)
from blackjack.engine.inputs import SeedSource
from blackjack.engine.state import BrokenInvariant, Round, TableState
from blackjack_contracts.fields import WagerKind
from blackjack_contracts.game.results import VOID, WHOLE_STAKE, Result, insurance_against, result_of


def settle(table: TableState, seeds: SeedSource) -> list[EventData]:
    round_ = table.open_round()
    results = {name: result_of(hand, round_.dealer) for name, hand in round_.hands.items()}
    insurance = insurance_against(round_.dealer)
    events: list[EventData] = []
    for player, bettor in round_.bettors.items():
        lines = []
        for ref, kind, hand, stake in round_.wagers_of(bettor):
            if kind == "insurance":
                result = insurance
            elif hand in bettor.surrendered:
                result = ("surrender", bettor.surrendered[hand])
            else:
                result = results[hand]
            lines.append(_line(ref, kind, hand, stake, result))
        events.append(_settled(round_, player, lines))
    seed = seeds.seed(round_)
    if seed is None:
        raise BrokenInvariant("the round's seed is lost")
    events.append({"type": "round_ended", "outcome": "settled", "seed": seed.hex()})
    return events


def void(table: TableState, reason: str, seeds: SeedSource) -> list[EventData]:
    round_ = table.open_round()
    refunds = [
        _settled(round_, player, [_line(*wager, VOID) for wager in round_.wagers_of(bettor)])
        for player, bettor in round_.bettors.items()
    ]
    ended: RoundEndedData = {"type": "round_ended", "outcome": "void", "reason": reason}
    if (seed := seeds.seed(round_)) is not None:
        ended["seed"] = seed.hex()
    return [*refunds, ended]


def _line(ref: str, kind: WagerKind, hand: str, stake: int, result: Result) -> SettlementLineData:
    return {
        "ref": ref,
        "kind": kind,
        "hand": hand,
        "stake": stake,
        "outcome": result[0],
        "payout": stake * result[1] // WHOLE_STAKE,
    }


def _settled(round_: Round, player: str, lines: list[SettlementLineData]) -> PlayerSettledData:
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
    if meta := round_.bet_of(bettor).get("meta"):
        settled["meta"] = meta
    return settled
