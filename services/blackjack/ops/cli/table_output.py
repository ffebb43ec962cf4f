"""What the table commands print, for people or as JSON."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click
from rich.text import Text

from blackjack.common.amounts import format_money
from blackjack.common.terminal.cards import hand_name, hand_text
from blackjack.common.terminal.console import plain_console
from blackjack.common.terminal.grid import grid
from blackjack.common.wording import counted, printable, rule_value
from blackjack.ops.tables import Result, changes_between, stake_range
from blackjack_contracts import CurrencyLimits, Rules, TableShown
from blackjack_contracts.client import HandView, TableView

FORMAT_VERSION = 1
EXIT_STATUS = {"done": 0, "left": 0, "refused": 1, "unfinished": 1, "unanswered": 2}
ALIKE_SHOWN_MAX = 5  # With --all, a terminal gets only so many results of each kind.
UNBROKEN_WIDTH = 4096  # This is so wide that, in a pipe, each table keeps to one line.

_NOT_LISTED_BY_NAME = {
    *("decks", "decision_ms", "bet_ms", "max_players", "player", "currencies"),
    *CurrencyLimits.model_fields,
    *("surrender_margin", "surrender_prices"),  # The price list is long: only --json shows it.
}


def report(results: list[Result], as_json: bool, *, every: bool = False) -> int:
    """Print the results, and return the exit status. `every` says that they are those of --all."""
    for result in results:
        if result.warning:
            click.echo(printable(f"Warning: {result.table}: {result.warning}"), err=True)
    if as_json:
        left = {"left": [each for each in results if each.outcome == "left"]} if every else {}
        _print_json(results=[each for each in results if each.outcome != "left"], **left)
    elif every:
        _print_by_kind(results)
    else:
        for result in results:
            _print_result(result)
    return max((EXIT_STATUS[result.outcome] for result in results), default=0)


def _print_result(result: Result) -> None:
    click.echo(printable(f"{result.table}: {result.detail}"), err=result.outcome != "done")


def _print_by_kind(results: list[Result]) -> None:
    """Print what was done first, so that whatever needs attention stays on the screen."""
    kinds: defaultdict[str, list[Result]] = defaultdict(list)
    for result in sorted(results, key=lambda each: (EXIT_STATUS[each.outcome], each.outcome)):
        is_done = result.outcome == "done"
        kinds[result.reason if is_done else f"{result.outcome} ({result.reason})"].append(result)
    for alike in kinds.values():
        stream = sys.stdout if alike[0].outcome == "done" else sys.stderr
        shown = alike[:ALIKE_SHOWN_MAX] if stream.isatty() else alike
        for result in shown:
            _print_result(result)
        if hidden := len(alike) - len(shown):
            click.echo(f"  ... and {hidden:,} more, which --json lists.", stream)
    if kinds:
        counts = ", ".join(f"{len(alike):,} {kind}" for kind, alike in kinds.items())
        click.echo(printable(f"{counted(len(results), 'table')}: {counts}."), err=True)


def print_list(views: dict[str, TableView], as_json: bool) -> None:
    if as_json:
        _print_json(tables=[_summary(name, view) for name, view in views.items()])
    elif not views:
        click.echo("No table was ever opened.")
    else:
        rows = [
            (
                printable(name),
                view.status,
                view.mode,
                stake_range(view.rules, view.currency),
                str(view.round.number) if view.round else "",
            )
            for name, view in views.items()
        ]
        headings = ("Table", "Status", "Game", "Stakes", ">Open round")
        plain_console(UNBROKEN_WIDTH).print(grid(headings, rows))


def print_table(shown: TableShown, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(shown.model_dump(exclude_unset=True)))
        return
    rows: list[tuple[str, str | Text]] = [
        ("Table", printable(shown.table)),
        ("Status", shown.status),
        *_rule_rows(shown),
        *(_round_rows(shown) if shown.round else ()),
    ]
    console = plain_console()
    for label, value in rows:
        console.print(Text.assemble((f"{label:12}", "dim"), value), soft_wrap=True)


def _rule_rows(shown: TableShown) -> Iterator[tuple[str, str]]:
    """Put the rules into words. A rule that has no wording here is listed by its name."""
    rules, further = shown.rules, shown.rules.currencies or {}
    yield "Game", f"{shown.mode}, {stake_range(rules, shown.currency)} a hand"
    terms = f"{rules.decks} decks, {rules.decision_ms / 1000:g} s to decide"
    if rules.bet_ms:
        terms += f", {rules.bet_ms / 1000:g} s to bet, up to {rules.max_players} bettors"
    for name, value in rules.model_dump(exclude_none=True, exclude=_NOT_LISTED_BY_NAME).items():
        terms += f", {name} {rule_value(value)}"
    yield "Rules", printable(terms)
    for code, limits in further.items():
        yield "Also", f"{stake_range(limits, code)} a hand"
    every: dict[str, Rules | CurrencyLimits] = {shown.currency: rules, **further}
    for code, each in every.items():
        if each.max_round_stake:
            yield "Round limit", format_money(each.max_round_stake, code)
    if rules.player:
        yield "Only for", printable(rules.player)
    if shown.next_rules:
        yield "Next round", printable(changes_between(rules, shown.next_rules) or "the same rules")


def _round_rows(shown: TableShown) -> list[tuple[str, str | Text]]:
    rows: list[tuple[str, str | Text]] = [
        ("Round", f"{shown.round}, id {printable(shown.round_id or '')}"),
        ("Commitment", shown.commitment or ""),
    ]
    for name, cards in sorted(shown.cards.items()):
        rows.append((hand_name(name), hand_text(HandView(name, cards))))
    if window := shown.open_window:
        asked = f" on hand {', '.join(window.hands)}" if window.hands else ""
        left = max(0, window.deadline - shown.time) // 1000
        rows.append(("Window", f"{window.window}: {window.kind}{asked}, {left} s left"))
    else:
        rows.append(("Window", "none: the table waits for a bet"))
        if (pause := (shown.not_before or 0) - shown.time) > 0:
            rows.append(("Next bet", f"in {pause / 1000:g} s at the earliest"))
    if (shown.command or {}).get("player"):
        currency = shown.player_currency or shown.currency
        wagers = [
            f"{format_money(wager.stake, currency)} {wager.kind} on {wager.hand}"
            for wager in shown.wagers
        ]
        rows.append(("Player", ", ".join(wagers) or "no stake in this round"))
    return rows


def _summary(name: str, view: TableView) -> dict[str, Any]:
    return {
        "table": name,
        "status": view.status,
        "mode": view.mode,
        "currency": view.currency,
        "rules": view.rules.model_dump(exclude_none=True),
        "round": view.round.number if view.round else None,
        "round_id": view.round.id if view.round else None,
    }


def _print_json(**fields: object) -> None:
    """Write the object piece by piece, since it may list every table."""
    json.dump({"v": FORMAT_VERSION, **fields}, sys.stdout, default=_fields_of)
    click.echo()


def _fields_of(result: Result) -> dict[str, object]:
    return {name: value for name, value in asdict(result).items() if value is not None}
