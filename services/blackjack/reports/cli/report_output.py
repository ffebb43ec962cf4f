"""A report on a terminal."""

from rich.console import Console
from rich.text import Text

from blackjack.common.amounts import unit_of
from blackjack.common.terminal.grid import grid
from blackjack.common.wording import counted
from blackjack.record.period import Period
from blackjack.reports.cli.verification import report_console, verification_text
from blackjack.reports.returns import conclusions
from blackjack.reports.returns.sections import Section, account_sections, incident_sections
from blackjack_contracts.fields import Json

_TEXT_COLUMNS_MIN = 10  # This is the width of a date.
_RESULT_STYLES = {"too few": "dim", "outside": "yellow", "ALARM": "bold white on red"}


def print_standing_aside(report: Json) -> None:
    """Print the verdict and any alarms on standard error, for a report that goes to a file."""
    _print_standing(Console(stderr=True, highlight=False, soft_wrap=True), report)


def print_report(report: Json, period: Period) -> None:
    console = report_console()
    console.print(f"Return to player: {period}", style="bold")
    console.print(conclusions.source(report, period))
    _print_standing(console, report)
    for finding in report["verification"]["first_findings"]:
        console.print(f"  {finding}")
    for account in report["currencies"]:
        console.print(f"\n{unit_of(account['currency'])}", style="bold underline")
        for text, judgement in conclusions.of_account(account):
            console.print(text, style="bold red" if judgement == "alarm" else "")
        for section in account_sections(account, report, period):
            _print_section(console, section)
    if not report["currencies"]:
        console.print("\nNo money was staked in this period.")
    for section in incident_sections(report, period):
        _print_section(console, section)
    cards = Section("The cards' uniformity", conclusions.of_cards(report["cards"]))
    _print_section(console, cards)
    console.print(f"\n{conclusions.METHOD}", style="dim")
    if report["verification"]["result"] != "pass" or report["alarms"]:
        console.print()
        _print_standing(console, report)  # This is printed again, since the top has scrolled away.


def _print_standing(console: Console, report: Json) -> None:
    console.print(verification_text(report["verification"]))
    if report["alarms"]:
        said = f"{counted(report['alarms'], 'alarm')}: luck does not explain what is marked ALARM."
        console.print(said, style="bold red")


def _print_section(console: Console, section: Section) -> None:
    console.print(f"\n{section.title}", style="bold")
    if section.note:
        console.print(section.note)
    if not section.rows:
        return
    rows: list[list[str | Text]] = [list(row) for row in section.rows]
    if section.headings[-1] == "Result":
        for row in rows:
            row[-1] = Text(str(row[-1]), _RESULT_STYLES.get(str(row[-1]), ""))
    gap = 1 if console.width < 100 else 2
    if _least_width(section, gap) > console.width:
        _print_stacked(console, section.headings, rows)
        return
    table = grid(section.headings, rows, gap)
    for column in table.columns:
        column.no_wrap = column.justify == "right"
    console.print(table)


def _least_width(section: Section, gap: int) -> int:
    """Return the least width at which the table breaks no figure."""
    columns = zip(section.headings, *section.rows, strict=True)
    widths = [(column[0].startswith(">"), max(map(len, column))) for column in columns]
    return sum(gap + (n if is_figure else min(n, _TEXT_COLUMNS_MIN)) for is_figure, n in widths)


def _print_stacked(
    console: Console, headings: tuple[str, ...], rows: list[list[str | Text]]
) -> None:
    for first, *rest in rows:
        console.print(first)
        for heading, cell in zip(headings[1:], rest, strict=True):
            console.print(Text.assemble(f"  {heading.removeprefix('>')}: ", cell))
