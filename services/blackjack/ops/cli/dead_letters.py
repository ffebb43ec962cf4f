"""blackjack dead-letters"""

import heapq
import json
import re
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import click
from aiokafka import TopicPartition

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.settings import kafka_options
from blackjack.common.clock import wall_time
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.wording import counted, printable
from blackjack.ops.access import RUN_THE_DOCTOR
from blackjack.record.topic import partitions_of
from blackjack.serve.runtime.intake import Refusal
from blackjack_contracts._kafka.batches import Record, Undecodable
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.connection import Connection
from blackjack_contracts.events import DeadLetter

LAST_MAX = 100_000  # The letters are held in memory to be sorted. --all holds none.
SHOWN_CHARS_MAX = 300  # The text shows this much of a record. --json gives all that was kept.

_TIME_MS_MAX = 253_402_300_799_000  # The end of the year 9999. A foreign record may claim later.
_UNIT_MS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_FOREIGN = Refusal("not_a_dead_letter", "Something other than the server wrote this record.")


class TimedLetter(NamedTuple):
    time: int  # When it was written, in milliseconds since 1970, or 0 if that is unknown.
    letter: DeadLetter


def _time_ago(_: click.Context, __: click.Parameter, text: str | None) -> int:
    if text is None:
        return 0
    if not (found := re.fullmatch(r"([0-9]{1,9})([smhd])", text.strip())):
        raise click.BadParameter(f"{text!r} is not a length of time, such as 30s, 15m, 2h or 7d.")
    return max(0, wall_time() - int(found[1]) * _UNIT_MS[found[2]])


@click.command("dead-letters")
@click.option("--id", "id_", metavar="ID", help="Show only those of the command with this id.")
@click.option("--table", metavar="ID", help="Show only those that were meant for this table.")
@click.option(
    "--reason", metavar="CODE", help="Show only those with this reason, such as not_json."
)
@click.option(
    "--since",
    metavar="AGO",
    callback=_time_ago,
    help="Show only those of the last 15m, 2h or 7d, for example.",
)
@click.option(
    "--last",
    type=click.IntRange(1, LAST_MAX),
    default=20,
    show_default=True,
    help="Show this many of the newest, oldest first.",
)
@click.option("--all", "show_all", is_flag=True, help="Show them all, partition by partition.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@kafka_options
def command(
    connection: Connection,
    id_: str | None,
    since: int,
    last: int,
    show_all: bool,
    as_json: bool,
    **fields: str | None,
) -> None:
    """Show the commands that reached no table, and why.

    The server sets a command aside as a dead letter when, for example, it is not valid JSON or
    names an unknown table. The exit status is 1 if any dead letter matches.

    \b
    Examples:
      blackjack dead-letters --since 1h
      blackjack dead-letters --id c42 --json
    """
    if show_all:
        refuse_given(["last"], "with --all")
    wanted = {name: value for name, value in (fields | {"id": id_}).items() if value is not None}
    reasons: Counter[str] = Counter()

    async def matching() -> AsyncIterator[TimedLetter]:
        async for timed in _read_letters(connection, since):
            if all(getattr(timed.letter, name) == value for name, value in wanted.items()):
                reasons[timed.letter.reason] += 1
                yield timed

    show = _show_as_json if as_json else _show_as_text
    run_on_kafka(connection, _show_newest(matching(), None if show_all else last, show))
    click.echo(_summary(reasons, reasons.total() if show_all else last), err=True)
    sys.exit(1 if reasons else 0)


async def _read_letters(connection: Connection, since: int) -> AsyncIterator[TimedLetter]:
    """Yield the dead letters that have committed so far, partition by partition."""
    topic = connection.topics.dead_letters
    async with Cluster(connection) as cluster:
        for partition in await partitions_of(cluster, topic, RUN_THE_DOCTOR):
            first, end = await cluster.span(partition)
            start = await cluster.offset_at(partition, since) if since else first
            async for records in cluster.read(partition, end if start is None else start, end):
                for record in records:
                    if (timed := _letter_in(record, partition)).time >= since:
                        yield timed


def _letter_in(record: Record | Undecodable, partition: TopicPartition) -> TimedLetter:
    time, value = (0, b"") if isinstance(record, Undecodable) else (record.timestamp, record.value)
    try:
        return TimedLetter(time, DeadLetter.model_validate_json(value or b""))
    except ValueError:
        return TimedLetter(
            time, _FOREIGN.dead_letter(value, partition.topic, partition.partition, record.offset)
        )


async def _show_newest(
    letters: AsyncIterator[TimedLetter], most: int | None, show: Callable[[TimedLetter], None]
) -> None:
    """Show the `most` newest letters, oldest first. With no limit, show each as it comes."""
    newest: list[tuple[int, int, TimedLetter]] = []
    count = 0
    async for timed in letters:
        count += 1
        if most is None:
            show(timed)
        elif count <= most:
            heapq.heappush(newest, (timed.time, count, timed))
        else:
            heapq.heappushpop(newest, (timed.time, count, timed))
    for *_, timed in sorted(newest):
        show(timed)


def _show_as_json(timed: TimedLetter) -> None:
    click.echo(json.dumps(timed.letter.model_dump(exclude_none=True) | {"time": timed.time}))


def _show_as_text(timed: TimedLetter) -> None:
    letter, raw = timed.letter, timed.letter.first_bytes
    when = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=min(timed.time, _TIME_MS_MAX))
    reason = click.style(printable(letter.reason), fg="yellow", bold=True)
    click.echo(f"{when:%Y-%m-%d %H:%M:%S} UTC  {reason}")
    rows = {
        "why": letter.detail,
        "id": letter.id,
        "table": letter.table,
        "from": f"{letter.topic}, partition {letter.partition}, offset {letter.offset}",
        "bytes": raw if len(raw) <= SHOWN_CHARS_MAX else raw[:SHOWN_CHARS_MAX] + "...",
    }
    for name, text in rows.items():
        if text:
            click.echo(f"  {click.style(f'{name:<6}', dim=True)} {printable(text)}")
    click.echo()


def _summary(reasons: Counter[str], shown: int) -> str:
    if not (total := reasons.total()):
        return "No dead letters."
    counts = ", ".join(f"{count:,} {printable(reason)}" for reason, count in reasons.most_common())
    cut = f" The newest {shown:,} are shown: see --last and --all." if shown < total else ""
    return f"{counted(total, 'dead letter')}: {counts}.{cut}"
