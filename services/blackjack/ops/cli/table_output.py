"""What the table commands print, for people or as JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click
from rich.text import Text

from blackjack.common.amounts import format_money
from blackjack.common.terminal.cards import hand_name, hand_text
from blackjack.common.terminal.console import plain_console
from blackjack.common.terminal.grid import grid
from blackjack.common.wording import printable, rule_value
from blackjack.ops.tables import Result, changes_between, stake_range
from blackjack_contracts import CurrencyLimits, Rules, TableShown
from blackjack_contracts.client import HandView, TableView

FORMAT_VERSION = 1
EXIT_STATUS = {"done": 0, "refused": 1, "unfinished": 1, "unanswered": 2}
UNBROKEN_WIDTH = 4096  # This is so wide that, in a pipe, each table keeps to one line.

_NOT_LISTED_BY_NAME = {
    *("decks", "decision_ms", "bet_ms", "max_players", "player", "currencies"),
    *CurrencyLimits.model_fields,
    *("surrender_margin", "surrender_prices"),  # The price list is long: only --json shows it.
}


def report(results: list[Result], as_json: bool) -> int:
    """Print the results, and return the exit status."""
    for result in results:
        if result.warning:
            click.echo(printable(f"Warning: {result.table}: {result.warning}"), err=True)
    if as_json:
        _print_json(
            results=[
                {name: value for name, value in asdict(result).items() if value is not None}
                for result in results
            ]
        )
    else:
        for result in results:
            click.echo(printable(f"{result.table}: {result.detail}"), err=result.outcome != "done")
    return max((EXIT_STATUS[result.outcome] for result in results), default=0)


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
    click.echo(json.dumps({"v": FORMAT_VERSION, **fields}))
