"""blackjack dead-letters"""

import re
import sys
from collections import Counter
from collections.abc import AsyncIterator

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.settings import kafka_options
from blackjack.common.clock import wall_time
from blackjack.common.event_loop import run_on_kafka
from blackjack.ops.cli.dead_letters_output import show_as_json, show_as_text, show_newest, summary
from blackjack.ops.dead_letters import Filed, read_dead_letters
from blackjack_contracts.connection import Connection

LAST_MAX = 100_000  # They are held in memory to be sorted; --all streams.

_UNIT_MS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}


def _time_ago(_: click.Context, __: click.Parameter, text: str | None) -> int:
    if text is None:
        return 0
    if not (found := re.fullmatch(r"([0-9]{1,9})([smhd])", text.strip())):
        raise click.BadParameter(f"{text!r} is not a length of time, such as 30s, 15m, 2h or 7d.")
    return max(0, wall_time() - int(found[1]) * _UNIT_MS[found[2]])


@click.command("dead-letters")
@click.option("--id", "id_", metavar="ID", help="Only this command's.")
@click.option("--table", metavar="ID", help="Only this table's.")
@click.option("--reason", metavar="CODE", help="Only those with this reason, such as not_json.")
@click.option("--since", metavar="AGO", callback=_time_ago, help="Only since 15m, 2h, 7d... ago.")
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
    """Show the records that reached no table, and why. The exit status is 1 if there are any.

    \b
    Examples:
      blackjack dead-letters --since 1h
      blackjack dead-letters --id c42 --json
    """
    if show_all:
        refuse_given(["last"], "with --all")
    wanted = {name: value for name, value in (fields | {"id": id_}).items() if value is not None}
    reasons: Counter[str] = Counter()

    async def matching() -> AsyncIterator[Filed]:
        async for filed in read_dead_letters(connection, since):
            if all(getattr(filed.letter, name) == value for name, value in wanted.items()):
                reasons[filed.letter.reason] += 1
                yield filed

    show = show_as_json if as_json else show_as_text
    run_on_kafka(connection, show_newest(matching(), None if show_all else last, show))
    click.echo(summary(reasons, reasons.total() if show_all else last), err=True)
    sys.exit(1 if reasons else 0)
