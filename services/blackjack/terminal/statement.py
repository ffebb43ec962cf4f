"""A player's statement, written one round at a time."""

import json
import sys
from collections.abc import Iterable, Iterator

from rich.text import Text

from blackjack.common.amounts import format_amount, format_money
from blackjack.common.printable import printable
from blackjack.common.wording import counted
from blackjack.log.period import Period
from blackjack.reports.heading import clock
from blackjack.terminal.cards import gain_text, hand_name, hand_text
from blackjack.terminal.grid import grid
from blackjack.terminal.verification import plain_console, verification_text
from blackjack_contracts.client.view import HandView
from blackjack_contracts.fields import Json

_PLATFORM = {"chart": "the chart", "expiry": "time ran out", "rule": "21 stands"}


def print_json(summary: Json, rounds: Iterable[Json]) -> None:
    write = sys.stdout.write
    write(json.dumps(summary).removesuffix("}") + ', "rounds": [')
    for index, round_ in enumerate(rounds):
        write((",\n" if index else "\n") + json.dumps(round_))
    write("\n]}\n")


def print_statement(summary: Json, rounds: Iterable[Json], period: Period) -> None:
    console, verification = plain_console(), summary["verification"]
    console.print(f"Statement for {printable(summary['player'])}: {period}", style="bold")
    console.print(verification_text(verification))
    for round_ in rounds:
        console.print(Text("\n").join([Text(), *_round_lines(round_)]), soft_wrap=True)
    console.print()
    for part in _totals(summary):
        console.print(part)
    if verification["result"] != "pass":
        console.print(verification_text(verification))


def _totals(summary: Json) -> Iterator[object]:
    if not summary["totals"]:
        known = summary["is_in_record"]
        yield "Nothing was staked in this period." if known else "The record has no such player."
        return
    rows: list[list[str | Text]] = [
        [
            f"{total['rounds']:,}",
            *(format_money(total[name], total["currency"]) for name in ("staked", "paid")),
            gain_text(total["paid"] - total["staked"], total["currency"]),
        ]
        for total in summary["totals"]
    ]
    yield grid([">Settled rounds", ">Staked", ">Paid", ">Result"], rows)
    for total in summary["totals"]:
        if count := total["void_rounds"]:
            money = format_money(total["refunded"], total["currency"])
            yield f"Paid back in {counted(count, 'void round')}: {money}"
        if count := total["open_rounds"]:
            money = format_money(total["in_open_rounds"], total["currency"])
            yield f"Still in {counted(count, 'open round')}: {money}"
    yield (
        "Decisions by the player: {player:,}. By the platform: {chart:,} by the chart, {expiry:,} "
        "when time ran out, {rule:,} on reaching 21."
    ).format(**summary["decisions"])


def _round_lines(round_: Json) -> Iterator[Text]:
    code = round_["currency"]
    game = f" ({round_['mode']})" if round_["mode"] else ""
    place = f"{clock(round_['time'])}  {round_['table']}{game}, round {round_['round']}"
    yield Text.assemble((printable(place), "bold"), "  ", _outcome(round_))
    if meta := round_.get("meta"):
        yield Text(
            printable("  " + ", ".join(f"{key} {value}" for key, value in meta.items())), "dim"
        )
    for each in round_["cancelled"]:
        money = format_money(each["amount"], each.get("currency", code))
        yield Text(printable(f"  Bet cancelled: {money} given back"))
    for each in round_["refused"]:
        yield Text(printable(f"  Refused: {each['command']} ({each['reason']})"))
    # Insurance and the decision to split stay on the box, though its cards move to the halves.
    names = {each["hand"] for each in (*round_["decisions"], *round_["lines"])}
    for name in sorted(names | round_["hands"].keys()):
        yield _hand_line(name, round_["hands"].get(name))
        for decision in round_["decisions"]:
            if decision["hand"] == name:
                yield _decision_line(decision)
        for line in round_["lines"]:
            if line["hand"] == name:
                stake, payout = (format_amount(line[sum_], code) for sum_ in ("stake", "payout"))
                yield Text(f"    {line['kind']} {stake}: {line['outcome']}, paid {payout}")


def _outcome(round_: Json) -> Text:
    code, staked = round_["currency"], round_["staked"]
    if not staked:
        return Text("no stake", "dim")
    if round_["status"] == "open":
        return Text(f"open, with {format_money(staked, code)} staked", "yellow")
    if round_["status"] == "void":
        return Text(f"void: {printable(round_['void_reason'] or '')}", "yellow")
    return gain_text(round_["paid"] - staked, code)


def _hand_line(name: str, hand: Json | None) -> Text:
    if hand is None:
        return Text(f"  {hand_name(name)}")
    return Text.assemble(f"  {hand_name(name):8}", hand_text(HandView(name, hand["cards"])))


def _decision_line(decision: Json) -> Text:
    choice = decision["choice"]
    if choice == "decline":
        choice = f"decline {decision['window'] or ''}"
    elif decision["window"] in ("double", "split"):
        choice = f"fund the {choice}"
    who = Text("player")
    if decision["by_platform"]:
        who = Text(f"PLATFORM: {_PLATFORM[decision['by']]}", "cyan")
    return Text.assemble("    ", (decision["time"][11:19], "dim"), f" {choice:<18} ", who)
