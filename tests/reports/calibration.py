"""How often honest records fall inside the report's band: `python -m tests.reports.calibration`."""

import sys
from itertools import count
from math import sqrt
from random import Random
from statistics import fmean

from blackjack.engine.chain import seal
from blackjack.engine.inputs import CommandEnvelope
from blackjack.engine.play import new_table, play
from blackjack.odds.simulation import SeededVault
from blackjack.record.period import Period
from blackjack.reports.returns.gather import Report
from blackjack_contracts.commands import COMMAND


class Fickle:
    """Three bettors with mixed stakes, who answer at random and are silent one time in five."""

    mode, bettors, rules = "live", 3, None

    def __init__(self, random):
        self.random = random

    def stakes(self, last_gain):
        boxes = self.random.sample("123", self.random.randint(2, 3))
        return {box: self.random.choice((333, 500)) for box in boxes}

    def is_voided(self, round_):
        """Asked at each window."""
        return False

    def choose(self, options):
        return self.random.choice(options) if self.random.random() > 0.2 else None


class Herd(Fickle):
    """Ten bettors on one hand, who take every offer: their bets are as one."""

    bettors = 10

    def stakes(self, last_gain):
        return {"2": 100}

    def choose(self, options):
        return options[0]


class Chaser(Fickle):
    """A single player who moves at random, and raises the stake after a loss."""

    mode, bettors = "single", 1

    def stakes(self, last_gain):
        return dict.fromkeys("124", 150 if last_gain < 0 else 101)


class Silent(Fickle):
    """A single player on three hands, who never answers, so that the chart plays them."""

    mode, bettors, rules = "single", 1, {"on_silence": "chart"}

    def stakes(self, last_gain):
        return dict.fromkeys("123", 100)

    def choose(self, options):
        return None


class SilentStander(Silent):
    rules = Silent.rules | {"on_silence": "stand"}


class Interrupted(Fickle):
    """One round in three is voided at its first window after the deal, whatever the cards."""

    def is_voided(self, round_):
        return round_.dealt and round_.number % 3 == 0


def report_on(style, rounds, seed, vault=SeededVault):
    report = Report(Period(), 10)
    play_for(report.take, style, rounds, seed, vault)
    return report.finish()


def play_for(take, style, rounds, seed, vault=SeededVault):
    """On the engine itself, with no host in between."""
    players = style(Random(seed))
    table, vault, ids = None, vault(f"{style.__name__}/{seed}"), count()

    def send(**fields):
        nonlocal table
        body = {"id": str(next(ids)), "table": "t"} | fields
        envelope = CommandEnvelope(COMMAND.validate_python(body), body)
        table = table or new_table(envelope.command)
        during = table.round
        events = play(table, envelope, vault)
        seal(table, envelope, events, during)
        assert events[0]["type"] not in ("command_rejected", "command_stale")
        for event in events:
            take(event, b"")
        return sum(e["payout"] - e["staked"] for e in events if e["type"] == "player_settled")

    gain = send(type="open_table", mode=style.mode, currency="EUR", rules=style.rules)
    for _ in range(rounds):
        round_, last_gain = table.round, gain
        for number in range(style.bettors):
            bet = {"player": f"p{number}", "currency": "EUR", "stakes": players.stakes(last_gain)}
            gain = send(type="place_bet", round_id=round_.id, **bet)
        while window := table.round is round_ and round_.window:
            if players.is_voided(round_):
                send(type="void_round", round_id=round_.id)
                break
            for answer in _answers(round_, window, players):
                gain = send(round_id=round_.id, window=window.number, **answer)


def _answers(round_, window, players):
    for player, bettor in round_.bettors.items():
        for hand, offer in window.hands.items():
            if (stake := bettor.stake_on(hand)) and (choice := players.choose(offer["options"])):
                amounts = {"double": stake, "split": stake, "insure": stake // 2}
                money = {"amount": amounts[choice]} if choice in amounts else {}
                yield {"type": choice, "player": player, "hand": hand} | money
    if round_.window is window:
        yield {"type": "expire"}


def calibrate(style, records, rounds):
    reports = [report_on(style, rounds, seed) for seed in range(records)]
    totals = [report["currencies"][0]["total"] for report in reports]
    errors = [total["standard_errors_apart"] for total in totals]
    luck = [total["paid"] - total["theoretical_paid"] for total in totals]
    return {
        "inside": fmean(total["judgement"] == "inside" for total in totals),
        "cards_inside": fmean(report["cards"]["judgement"] == "inside" for report in reports),
        "voids_inside": fmean(
            report["currencies"][0]["void"]["judgement"] == "inside" for report in reports
        ),
        "spread": sqrt(fmean(error**2 for error in errors)),
        "pooled_errors": sum(luck) / sqrt(sum(each**2 for each in luck)),
    }


if __name__ == "__main__":
    for style, rounds in ((Fickle, 150), (Herd, 150), (Chaser, 150), (Interrupted, 210)):
        found = calibrate(style, int(sys.argv[1]) if sys.argv[1:] else 1000, rounds)
        print(style.__name__, *(f"{name} {value:.3f}" for name, value in found.items()), flush=True)
