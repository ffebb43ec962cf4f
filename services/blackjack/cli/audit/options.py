"""Arguments that the auditor's commands share."""

import functools
from collections.abc import Callable
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from blackjack.cli.settings import kafka_options
from blackjack.log.period import Period, span_of
from blackjack.log.source import EventSource
from blackjack.terminal.progress import ProgressBar

if TYPE_CHECKING:
    from blackjack_contracts.connection import Connection

_Command = Callable[..., None]


def record_argument(command: _Command) -> _Command:
    """Add [FILE] and Kafka's flags, and pass them on as `record`."""

    @click.argument("file", required=False)
    @kafka_options
    @functools.wraps(command)
    def with_record(file: str | None, connection: "Connection", **rest: Any) -> None:
        with EventSource(file, connection, ProgressBar()) as record:
            command(record=record, **rest)

    return with_record


def _zone(_: click.Context, __: click.Parameter, name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is no time zone. One is Europe/Rome.") from None


zone_option = click.option(
    "--time-zone",
    "--tz",
    "zone",
    default="UTC",
    show_default=True,
    metavar="ZONE",
    callback=_zone,
    help="The zone of the times given and shown, such as Europe/Rome.",
)


def _page(_: click.Context, __: click.Parameter, target: str | None) -> str | None:
    """`--html events.jsonl` takes the record's name for the page's, which must not destroy it."""
    if target and target != "-" and Path(target).is_file():
        with Path(target).open("rb") as file:
            if file.read(1) not in (b"", b"<"):
                raise click.BadParameter(f"{target} exists and is not a page. Put FILE first.")
    return target


html_option = click.option(
    "--html",
    is_flag=False,
    flag_value="-",
    metavar="[PAGE]",
    callback=_page,
    help="Write one self-contained page, to the file PAGE or to standard output.",
)


def period_options(command: _Command) -> _Command:
    """Add the flags that choose a period, and pass them on as `period`."""

    @click.option("--period", metavar="WHEN", help="One month (2026-03) or day (2026-03-01).")
    @click.option("--from", "start", metavar="WHEN", help="The first month, day or time.")
    @click.option(
        "--to", "end", metavar="WHEN", help="The last month or day, or the time to stop before."
    )
    @zone_option
    @functools.wraps(command)
    def with_period(
        period: str | None, start: str | None, end: str | None, zone: tzinfo, **rest: Any
    ) -> None:
        if period is not None and (start, end) != (None, None):
            raise click.UsageError("Give --period, or --from and --to, but not both.")
        if period is not None:
            start = end = period
        first = None if start is None else _span(start, zone)[0]
        last = None if end is None else _span(end, zone)[1]
        if first is not None and last is not None and first >= last:
            raise click.UsageError("The period is empty: it must end after it begins.")
        command(period=Period(first, last, zone), **rest)

    return with_period


def _span(text: str, zone: tzinfo) -> tuple[int, int]:
    try:
        return span_of(text, zone)
    except ValueError:
        raise click.UsageError(
            f"{text!r} is not a month (2026-03), a day (2026-03-01) or a time (2026-03-01T20:00)."
        ) from None
