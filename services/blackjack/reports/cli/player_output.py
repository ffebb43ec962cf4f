"""A player's statement, written one round at a time."""

import json
import sys
from collections.abc import Iterable, Iterator

from rich.text import Text

from blackjack.audit.heading import clock
from blackjack.common.amounts import format_amount, format_money
from blackjack.common.terminal.cards import gain_text, hand_line
from blackjack.common.terminal.grid import grid
from blackjack.common.wording import counted, printable
from blackjack.record.period import Period, time_of
from blackjack.reports.cli.verification import report_console, verification_text
from blackjack_contracts.client.view import HandView
from blackjack_contracts.fields import Json

_LATE = ("round_over", "window_closed", "bets_closed", "expired")
_PLATFORM = {"chart": "the chart", "expiry": "time ran out", "rule": "21 stands"}


def print_json(summary: Json, rounds: Iterable[Json], unknown_rounds: Iterable[Json]) -> None:
    write = sys.stdout.write
    write(json.dumps(summary).removesuffix("}"))
    for name, entries in (("rounds", rounds), ("unknown_rounds", unknown_rounds)):
        write(f', "{name}": [')
        for index, entry in enumerate(entries):
            write((",\n" if index else "\n") + json.dumps(entry))
        write("\n]")
    write("}\n")


def print_statement(
    summary: Json, rounds: Iterable[Json], unknown_rounds: Iterable[Json], period: Period
) -> None:
    console, verification = report_console(), summary["verification"]
    console.print(f"Statement for {printable(summary['player'])}: {period}", style="bold")
    console.print(verification_text(verification))
    for entries, lines_of in ((rounds, _round_lines), (unknown_rounds, _unknown_round_lines)):
        for entry in entries:
            console.print(Text("\n").join([Text(), *lines_of(entry, period)]), soft_wrap=True)
    console.print()
    for part in _totals(summary):
        console.print(part)
    if verification["result"] != "pass":
        console.print(verification_text(verification))


def _totals(summary: Json) -> Iterator[object]:
    if not summary["totals"]:
        yield "Nothing was staked in this period."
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
        if count := total["open_rounds_at_start"]:
            money = format_money(total["in_open_rounds_at_start"], total["currency"])
            yield f"At the start, in {counted(count, 'open round')}: {money}"
        if count := total["void_rounds"]:
            money = format_money(total["refunded"], total["currency"])
            yield f"Paid back in {counted(count, 'void round')}: {money}"
        if count := total["open_rounds"]:
            money = format_money(total["in_open_rounds"], total["currency"])
            yield f"At the end, still in {counted(count, 'open round')}: {money}"
    yield (
        "Decisions by the player: {player:,}. By the platform: {chart:,} by a live table's chart, "
        "{expiry:,} when time ran out, {rule:,} on reaching 21."
    ).format(**summary["decisions"])


def _round_lines(round_: Json, period: Period) -> Iterator[Text]:
    code = round_["currency"]
    game = f" ({round_['mode']})" if round_["mode"] else ""
    location = f"{clock(round_['time'], period)}  {round_['table']}{game}, round {round_['round']}"
    yield Text.assemble((printable(location), "bold"), "  ", _outcome(round_, period))
    if meta := round_.get("meta"):
        yield Text(
            printable("  " + ", ".join(f"{key} {value}" for key, value in meta.items())), "dim"
        )
    for each in round_["cancelled"]:
        money = format_money(each["amount"], each.get("currency", code))
        yield Text(printable(f"  Bet cancelled: {money} given back"))
    # Insurance and the decision to split stay on the box, though its cards move to the halves.
    names = {each["hand"] for each in (*round_["decisions"], *round_["lines"])}
    for name in sorted(names | round_["hands"].keys()):
        cards = round_["hands"].get(name, {}).get("cards", [])
        yield Text.assemble("  ", hand_line(HandView(name, cards)))
        for decision in round_["decisions"]:
            if decision["hand"] == name:
                yield _decision_line(decision, round_["on_silence"], period)
        for line in round_["lines"]:
            if line["hand"] == name:
                stake, payout = (format_amount(line[sum_], code) for sum_ in ("stake", "payout"))
                yield Text(f"    {line['kind']} {stake}: {line['outcome']}, paid {payout}")
    yield from _refusal_lines(round_["refused"], period)


def _unknown_round_lines(round_: Json, period: Period) -> Iterator[Text]:
    location = f"{round_['table']}, round id {round_['round_id']}"
    yield Text.assemble((printable(location), "bold"), "  ", ("not in the record", "dim"))
    yield from _refusal_lines(round_["refused"], period)


def _refusal_lines(refused: list[Json], period: Period) -> Iterator[Text]:
    for each in refused:
        money = f" of {format_money(each['amount'], each['currency'])}" if each["amount"] else ""
        label = "Too late" if each["reason"] in _LATE else "Refused"
        said = f"{each['command']}{money} at {clock(each['time'], period)}"
        yield Text(printable(f"  {label}: {said} ({each['reason']}), id {each['ref']}"), "yellow")


def _outcome(round_: Json, period: Period) -> Text:
    code, staked = round_["currency"], round_["staked"]
    if not staked:
        is_elsewhere = time_of(round_["time"]) not in period
        return Text("of another period" if is_elsewhere else "no stake", "dim")
    if round_["status"] == "open":
        return Text(f"open, with {format_money(staked, code)} staked", "yellow")
    if round_["status"] == "void":
        return Text(f"void: {printable(round_['void_reason'] or '')}", "yellow")
    return gain_text(round_["paid"] - staked, code)


def _decision_line(decision: Json, on_silence: str | None, period: Period) -> Text:
    choice = decision["choice"]
    if choice == "decline":
        choice = f"decline {decision['window'] or ''}"
    elif decision["window"] in ("double", "split"):
        choice = f"fund the {choice}"
    who = Text("player")
    if decision["by_platform"]:
        who = Text(f"PLATFORM: {_PLATFORM[decision['by']]}", "cyan")
    if decision["by"] == "expiry" and choice in ("hit", "stand") and on_silence == "chart":
        who.append(", so the chart played")
    time = period.time_of_day(time_of(decision["time"]))
    return Text.assemble("    ", (time, "dim"), f" {choice:<18} ", who)
