"""The report as one HTML page. It has no script, and asks the network for nothing."""

import re

from markupsafe import Markup

from blackjack.audit.heading import verification_words
from blackjack.common.amounts import format_amount, unit_of
from blackjack.common.templates import page_part, template
from blackjack.common.wording import counted, printable
from blackjack.record.period import Period
from blackjack.reports.returns import charts, conclusions
from blackjack.reports.returns.sections import account_sections, incident_sections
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
        whole_dates=_whole_dates,
    )
    return page.render(
        report=report,
        period=period,
        verification=verification_words(report["verification"]),
        band_width=round(100 * BAND_ERRORS / charts.ERRORS_SHOWN, 2),
        style=page_part("blackjack.reports", "base.css") + page_part(__package__, "page.css"),
        charts=charts,
        words=conclusions,
        account_sections=account_sections,
        incident_sections=incident_sections,
    )


def _whole_dates(text: str) -> Markup:
    """Mark up each date, which a browser would otherwise break at its hyphens."""
    parts = re.split(r"([0-9]{4}-[0-9]{2}-[0-9]{2})", text)
    return Markup().join(
        Markup("<time>%s</time>") % part if index % 2 else part for index, part in enumerate(parts)
    )
