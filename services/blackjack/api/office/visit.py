"""One request for a page: its dates and time zone, its links, and the rendering of its answer.

Every page is directly under /office/, and every link is relative. So any proxy's prefix works.
"""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cache, cached_property
from typing import Annotated, TypeVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo, available_timezones

import jinja2
from fastapi import Depends
from markupsafe import Markup
from pydantic import TypeAdapter
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from blackjack.api import paging, searches
from blackjack.api.answers import Refused
from blackjack.api.evidence import ANSWER_SECONDS_MAX, Busy, Workers
from blackjack.api.guard import Tokens
from blackjack.api.office.signed_log import LogReader
from blackjack.api.reference import hash_source
from blackjack.api.routes import Backing
from blackjack.common.amounts import format_amount, format_money
from blackjack.common.templates import page_part
from blackjack.common.wording import card_name, counted, printable
from blackjack.record.period import Period

ROUNDS_MAX = 2  # Held whole at once, for the auditor's view. The largest take about 100 MB each.
LIST_THREADS = 2  # A list of commands makes many queries. More at once would starve /v1.
# A page that is made for a player states the rest of its policy itself.
FRAMING_POLICY = "base-uri 'none'; frame-ancestors 'none'; form-action 'self'"

_OFFERED_ZONE = r"UTC|(Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/.+"
_Key = TypeVar("_Key")


@dataclass(frozen=True, slots=True)
class Office:
    """What the pages are served from. All requests share one."""

    backing: Backing
    tokens: Tokens | None
    log: LogReader | None
    whole_rounds: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(ROUNDS_MAX))
    listers: Workers = field(default_factory=lambda: Workers(LIST_THREADS))


class Visit:
    def __init__(self, request: Request) -> None:
        self.request, self.given = request, request.query_params
        self.office: Office = request.app.state.office
        self.database = self.office.backing.database
        self.staff: str | None = getattr(request.state, "staff", None)  # A token's fingerprint.
        self.page = request.scope["path"].removeprefix("/office/")

    @cached_property
    def _zone_name(self) -> str | None:
        typed = self.given.get("zone", "").strip().replace(" ", "_") or "UTC"
        return _zone_names().get(typed.lower())

    @cached_property
    def period(self) -> Period:
        if (known := self._zone_name) is None:
            raise Refused(
                400, "That is not a time zone. Choose one from the list, such as Europe/Rome."
            )
        zone: tzinfo = UTC if known == "UTC" else ZoneInfo(known)
        return searches.period_of(self.given.get("from"), self.given.get("to"), zone)

    @property
    def dates(self) -> str:
        """The period in words, as it was given. It is empty if no date was."""
        first, last = self.given.get("from"), self.given.get("to")
        bounds = [f"{word} {day}" for word, day in (("from", first), ("up to", last)) if day]
        is_one_day = first == last and len(first or "") == len("2026-03-01")
        said = f"on {first}" if is_one_day else " ".join(bounds)
        return said and f"{said} ({self.period.zone})"

    def key(self, shape: TypeAdapter[_Key], name: str = "cursor") -> _Key | None:
        return paging.key_in(self.given[name], shape) if self.given.get(name) else None

    def link(self, page: str, *, dated: bool = False, **parameters: str | int | None) -> str:
        """The time zone goes with every link. With `dated`, the dates do too."""
        kept = ("from", "to", "zone") if dated else ("zone",)
        named = parameters | {name: self.given.get(name) for name in kept}
        if self._zone_name is None:  # Or every link on the error's page would lead to it again.
            del named["zone"]
        query = urlencode({name: value for name, value in named.items() if value})
        return f"./{page}?{query}" if query else f"./{page}"

    def turned(self, key: object, name: str = "cursor") -> str:
        """Link to this page with one list continued after `key`, or from its start without one."""
        others = {each: value for each, value in self.given.items() if each != name}
        cursor = {name: paging.cursor_of(key)} if key else {}
        return f"./{self.page}?{urlencode(others | cursor)}"

    async def in_turn(self, make_page: Callable[[], Response]) -> Response:
        """Make a page that lists commands. Under load it waits before it takes a connection."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS_MAX):
                return await self.office.listers.run(make_page)
        except (TimeoutError, Busy):
            raise Refused(503, "The back office is busy. Try again in a moment.") from None

    def redirect(self, link: str) -> RedirectResponse:
        return RedirectResponse(link, 303)

    def render(self, name: str, status: int = 200, **values: object) -> HTMLResponse:
        templates, policy = _templates()
        html = templates.get_template(f"{name}.html").render(values, visit=self)
        return HTMLResponse(html, status, {"Content-Security-Policy": policy})


async def _visit(request: Request) -> Visit:
    return Visit(request)


TheVisit = Annotated[Visit, Depends(_visit)]


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() | {"UTC"}}


def _as_text(value: object) -> Markup:
    """Other people's text, in which no character can hide, or reorder the words around it."""
    return Markup("<bdi>{}</bdi>").format(printable(str(value)))


@cache
def _templates() -> tuple[jinja2.Environment, str]:
    """The templates, and the content security policy of their pages, which have no script."""
    style = page_part("blackjack.reports", "base.css") + page_part(__package__, "office.css")
    places = sorted(name for name in _zone_names().values() if re.fullmatch(_OFFERED_ZONE, name))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"text": _as_text, "printable": printable, "card": card_name}
    templates.filters |= {"money": format_money, "amount": format_amount, "counted": counted}
    templates.globals["style"] = Markup(style)
    templates.globals["zones"] = Markup().join(map(Markup('<option value="{}">').format, places))
    policy = f"default-src 'none'; style-src {hash_source(style)}; img-src data:; {FRAMING_POLICY}"
    return templates, policy
