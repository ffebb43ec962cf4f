"""Arguments that the auditor's commands share."""

import functools
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click
from click.core import ParameterSource

from blackjack.audit.checks import Checks
from blackjack.audit.cli.signed_log import log_check_options
from blackjack.audit.heads import parse_head, read_heads
from blackjack.audit.verdict import Head
from blackjack.common.cli.settings import archive_option, kafka_options
from blackjack.record.period import Period, span_named
from blackjack.record.progress import ProgressBar
from blackjack.record.source import EventSource

if TYPE_CHECKING:
    from blackjack.audit.log_check.check import LogCheck
    from blackjack_contracts.connection import Connection

_Command = Callable[..., None]

allow_gaps_option = click.option(
    "--allow-gaps",
    is_flag=True,
    help="Go on even if the record has gaps in the period, so that rounds may be missing.",
)


def record_argument(command: _Command) -> _Command:
    """Add [FILE]..., --archive and Kafka's flags, and pass them on as `record`."""

    @click.argument("file", nargs=-1)
    @archive_option
    @kafka_options
    @functools.wraps(command)
    def with_record(
        file: tuple[str, ...], archive: str | None, connection: "Connection", **rest: Any
    ) -> None:
        source = click.get_current_context().get_parameter_source("archive")
        if file and source is not ParameterSource.COMMANDLINE:
            archive = None  # The setting applies only when the topic is read.
        with EventSource(file, connection, ProgressBar(), archive) as record:
            if archive and not file:
                from blackjack.record.coverage import check_topic_reaches  # Slow to import.

                check_topic_reaches(connection, archive, record.progress)
            command(record=record, **rest)

    return with_record


def _heads(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[Head]:
    heads = [parse_head(text) for text in texts]
    if None in heads:
        raise click.BadParameter(
            "a head must be TABLE:SEQ:HASH, as 'audit verify' prints it. To read heads "
            "from a file, use --heads."
        )
    return [head for head in heads if head]


def heads_options(command: _Command) -> _Command:
    """Add --head and --heads, and pass them on as `heads`."""

    @click.option(
        "--head",
        "named",
        multiple=True,
        metavar="TABLE:SEQ:HASH",
        callback=_heads,
        help="Check that the record still holds this head. A head is the hash of a "
        "table's last event, as an earlier 'audit verify' printed it. May be "
        "repeated.",
    )
    @click.option(
        "--heads",
        "saved",
        multiple=True,
        type=click.Path(dir_okay=False, path_type=Path),
        help="Check every head in this file, which is the saved output of an earlier "
        "'audit verify', as text or JSON. May be repeated.",
    )
    @functools.wraps(command)
    def with_heads(named: list[Head], saved: tuple[Path, ...], **rest: Any) -> None:
        command(heads=(*named, *(head for path in saved for head in read_heads(path))), **rest)

    return with_heads


def check_options(command: _Command) -> _Command:
    """Add the flags that say what the record is checked against, and pass them on as `checks`."""

    @heads_options
    @click.option(
        "--strict",
        is_flag=True,
        help="Fail a record that leaves history out. If the period has a start, gaps "
        "outside the period are still allowed. Otherwise a table may begin late "
        "only if you give a head for it.",
    )
    @log_check_options
    @functools.wraps(command)
    def with_checks(
        heads: tuple[Head, ...], strict: bool, log_check: "LogCheck | None", **rest: Any
    ) -> None:
        command(checks=Checks(heads, strict, log_check), **rest)

    return with_checks


table_option = click.option(
    "--table", metavar="ID", help="The round's table. It is needed only if the record has several."
)


def _zone(_: click.Context, __: click.Parameter, name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise click.BadParameter(
            f"{name!r} is not a time zone. Give a name such as Europe/Rome."
        ) from None


zone_option = click.option(
    "--time-zone",
    "--tz",
    "zone",
    default="UTC",
    show_default=True,
    metavar="ZONE",
    callback=_zone,
    help="The time zone of the times that you give and that are shown, such as Europe/Rome.",
)


def _page(_: click.Context, __: click.Parameter, target: str | None) -> str | None:
    """Refuse to replace a file that is not a page.

    In `--html events.jsonl`, the record's name would be taken for the page's.
    """
    if target == "":
        raise click.BadParameter("the page's name is empty.")
    if target and target != "-" and Path(target).is_file():
        with Path(target).open("rb") as file:
            if file.read(1) not in (b"", b"<"):
                raise click.BadParameter(
                    f"{target} exists and is not an HTML page, so it was left as it is. If it "
                    "is the record, name it before --html."
                )
    return target


output_option = click.option(
    "--output",
    "-o",
    default="-",
    metavar="FILE",
    help="The file to write.  [default: standard output]",
)
html_option = click.option(
    "--html",
    is_flag=False,
    flag_value="-",
    metavar="[PAGE]",
    callback=_page,
    help="Write the result as one self-contained HTML page, to the file PAGE or to "
    "standard output.",
)


def period_options(command: _Command) -> _Command:
    """Add the flags that choose a period, and pass them on as `period`."""

    @click.option(
        "--period", metavar="WHEN", help="Cover only this month (2026-03) or this day (2026-03-01)."
    )
    @click.option(
        "--from",
        "start",
        metavar="WHEN",
        help="Start the period at this month, day or time (2026-03-01T20:00).",
    )
    @click.option(
        "--to",
        "end",
        metavar="WHEN",
        help="End the period with this month or day, or just before this time.",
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
        first = None if start is None else span_named(start, zone)[0]
        last = None if end is None else span_named(end, zone)[1]
        if first is not None and last is not None and first >= last:
            raise click.UsageError("The period is empty: it must end after it begins.")
        command(period=Period(first, last, zone), **rest)

    return with_period


def gaps_option(command: Callable[..., None]) -> Callable[..., None]:
    """Make `checks` fail a gap in the period, unless --allow-gaps is given.

    It goes below `check_options`.
    """

    @allow_gaps_option
    @functools.wraps(command)
    def with_gaps(checks: Checks, allow_gaps: bool, **rest: Any) -> None:
        if allow_gaps and checks.strict:
            raise click.UsageError("Give --strict or --allow-gaps, but not both.")
        command(checks=replace(checks, needs_whole_period=not allow_gaps), **rest)

    return with_gaps
