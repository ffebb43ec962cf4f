"""A report on a terminal, or as a page."""

from typing import TextIO

from rich.console import Console
from rich.text import Text

from blackjack.common.amounts import unit_of
from blackjack.common.wording import counted
from blackjack.log.period import Period
from blackjack.reports.returns import sections
from blackjack.reports.returns.page import report_page
from blackjack.terminal.grid import grid
from blackjack.terminal.verification import plain_console, verification_text
from blackjack_contracts.fields import Json

_RESULT_STYLES = {"too few": "dim", "outside": "yellow", "ALARM": "bold white on red"}


def write_page(report: Json, period: Period, out: TextIO) -> None:
    out.write(report_page(report, period))
    _print_standing(Console(stderr=True, highlight=False), report)


def print_report(report: Json, period: Period) -> None:
    console = plain_console()
    console.print(f"Return to player: {period}", style="bold")
    console.print(sections.source(report))
    _print_standing(console, report)
    for finding in report["verification"]["first_findings"]:
        console.print(f"  {finding}")
    for account in report["currencies"]:
        console.print(f"\n{unit_of(account['currency'])}", style="bold underline")
        console.print(sections.conclusion(account))
        for section in sections.account_sections(account, report):
            _print_section(console, section)
    if not report["currencies"]:
        console.print("\nNo money was staked in this period.")
    for section in sections.incident_sections(report):
        _print_section(console, section)
    cards = sections.Section("The cards' uniformity", sections.cards_conclusion(report["cards"]))
    _print_section(console, cards)
    console.print(f"\n{sections.METHOD}", style="dim")
    if report["verification"]["result"] != "pass" or report["alarms"]:
        console.print()
        _print_standing(console, report)  # Again, since the top has scrolled away.


def _print_standing(console: Console, report: Json) -> None:
    console.print(verification_text(report["verification"]))
    if report["alarms"]:
        said = f"{counted(report['alarms'], 'alarm')}: luck does not explain what is marked ALARM."
        console.print(said, style="bold red")


def _print_section(console: Console, section: sections.Section) -> None:
    console.print(f"\n{section.title}", style="bold")
    if section.note:
        console.print(section.note)
    if section.rows:
        rows: list[list[str | Text]] = [list(row) for row in section.rows]
        if section.headings[-1] == "Result":
            for row in rows:
                row[-1] = Text(str(row[-1]), _RESULT_STYLES.get(str(row[-1]), ""))
        console.print(grid(section.headings, rows, gap=1 if console.width < 100 else 2))
