"""The report as one HTML page. It has no script, and asks the network for nothing."""

from blackjack.common.amounts import format_amount, unit_of
from blackjack.common.printable import printable
from blackjack.common.templates import page_part, template
from blackjack.common.wording import counted
from blackjack.log.period import Period
from blackjack.reports.heading import verification_words
from blackjack.reports.returns import charts, sections
from blackjack.reports.returns.statistics import BAND_ERRORS
from blackjack_contracts.fields import Json


def report_page(report: Json, period: Period) -> str:
    page = template(
        __package__,
        "page.html",
        printable=printable,
        amount=format_amount,
        counted=counted,
        unit=unit_of,
    )
    return page.render(
        report=report,
        period=str(period),
        verification=verification_words(report["verification"]),
        band_width=round(100 * BAND_ERRORS / charts.ERRORS_SHOWN, 2),
        style=page_part(__package__, "page.css"),
        charts=charts,
        words=sections,
    )
