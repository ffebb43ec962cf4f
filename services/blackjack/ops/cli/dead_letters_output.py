"""Dead letters, for people or as JSON Lines."""

import heapq
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime, timedelta

import click

from blackjack.common.wording import counted, printable
from blackjack.ops.dead_letters import Filed

SHOWN_CHARS_MAX = 300  # Of a record's bytes. --json gives all that the dead letter kept.
_TIME_MS_MAX = 253_402_300_799_000  # The end of the year 9999: a stranger's record may claim later.


async def show_newest(
    letters: AsyncIterator[Filed], most: int | None, show: Callable[[Filed], None]
) -> None:
    newest: list[tuple[int, int, Filed]] = []
    count = 0
    async for filed in letters:
        count += 1
        if most is None:
            show(filed)
        elif count <= most:
            heapq.heappush(newest, (filed.time, count, filed))
        else:
            heapq.heappushpop(newest, (filed.time, count, filed))
    for *_, filed in sorted(newest):
        show(filed)


def show_as_json(filed: Filed) -> None:
    click.echo(json.dumps(filed.letter.model_dump(exclude_none=True) | {"time": filed.time}))


def show_as_text(filed: Filed) -> None:
    letter, raw = filed.letter, filed.letter.first_bytes
    when = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=min(filed.time, _TIME_MS_MAX))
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


def summary(reasons: Counter[str], shown: int) -> str:
    if not (total := reasons.total()):
        return "No dead letters."
    counts = ", ".join(f"{count:,} {printable(reason)}" for reason, count in reasons.most_common())
    cut = f" The newest {shown:,} are shown: see --last and --all." if shown < total else ""
    return f"{counted(total, 'dead letter')}: {counts}.{cut}"
