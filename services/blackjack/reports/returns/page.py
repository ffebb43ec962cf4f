"""The report as one HTML page. It has no script, and asks the network for nothing."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from blackjack.common.amounts import format_amount, unit_of
from blackjack.common.printable import printable
from blackjack.common.wording import counted
from blackjack.log.period import Period
from blackjack.reports.heading import verification_words
from blackjack.reports.returns import charts, sections
from blackjack.reports.returns.statistics import BAND_ERRORS
from blackjack_contracts.fields import Json


def report_page(report: Json, period: Period) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"printable": printable, "amount": format_amount, "counted": counted}
    environment.filters["unit"] = unit_of
    here = files(__package__)
    template = environment.from_string(here.joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(
        report=report,
        period=str(period),
        verification=verification_words(report["verification"]),
        band_width=round(100 * BAND_ERRORS / charts.ERRORS_SHOWN, 2),
        style=here.joinpath("page.css").read_text(encoding="utf-8"),
        charts=charts,
        words=sections,
    )
