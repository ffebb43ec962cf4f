"""blackjack audit round"""

import shutil
import sys
from datetime import tzinfo
from typing import TYPE_CHECKING

import click

from blackjack.audit.checks import Checks
from blackjack.audit.cli.options import (
    check_options,
    html_option,
    record_argument,
    table_option,
    zone_option,
)
from blackjack.audit.cli.output import output_to
from blackjack.record.period import Period
from blackjack.record.source import EventSource

if TYPE_CHECKING:
    from blackjack.record.search import FoundRound


@click.command("round", short_help="Explain one round step by step, as text or as an HTML page.")
@table_option
@click.option(
    "--round",
    "--round-id",
    "round_",
    metavar="NUMBER|ID",
    help="The round's number or id.  [default: the latest that ended]",
)
@click.option(
    "--player",
    metavar="ID",
    help="Show the round as this player may see it, with no other player named.",
)
@html_option
@click.option(
    "--language",
    metavar="TAG",
    help="The page's language and number format, such as it or it-IT.  [default: en]",
)
@zone_option
@check_options
@record_argument
def command(
    record: EventSource,
    table: str | None,
    round_: str | None,
    player: str | None,
    html: str | None,
    language: str | None,
    zone: tzinfo,
    checks: Checks,
) -> None:
    """Explain one round step by step, with each payout's arithmetic and the fairness proof.

    Use it to settle a dispute. With --log and --player, the HTML page includes that player's
    receipt.

    The round is verified too. The exit status is 1 if it has a fault. It is 2 if the round can't be
    fully checked, for example because it is still open.

    \b
    Examples:
      blackjack audit round events.jsonl --table roma --round 7
      blackjack audit round events.jsonl --table roma --round 7 --player p7 --html round.html
    """
    if language is not None and not html:
        raise click.UsageError("--language is for the page, so it needs --html.")
    from blackjack.audit.reading import find_verified  # Slow to import.
    from blackjack.record.search import Wanted
    from blackjack.reports.cli.round_output import story_lines
    from blackjack.reports.explain.language import language_codes, language_for
    from blackjack.reports.explain.narrator import AUDITOR, Reader
    from blackjack.reports.explain.page import round_page
    from blackjack.reports.explain.story import tell

    if language and not language.lower().startswith(language_for(language).code):
        known = ", ".join(language_codes())
        click.echo(f"Note: the page is in English. Its languages are: {known}.", err=True)
    with output_to(html or "-", record) as out:
        record.progress.enabled = sys.stderr.isatty()  # Nothing is printed until all is read.
        found, whole = find_verified(record, Wanted(table, round_, player), checks)
        reader = AUDITOR if player is None else Reader(player)
        story = tell(found, reader, Period(zone=zone), whole)
        if html:
            signed = _receipt(found, player, checks)
            witnesses = list(map(str, checks.log_check.witness_keys)) if checks.log_check else []
            out.write(round_page(story, *signed, witness_keys=witnesses, language=language))
        else:
            width = shutil.get_terminal_size().columns if out.isatty() else sys.maxsize
            click.echo("\n".join(story_lines(story, width)))
    if html:
        click.echo(f"Wrote {html}. " * (html != "-") + str(story.judgement), err=True)
    own = [head.seq for head in checks.heads if head.table == found.round.table]
    if checks.heads and max(own, default=0) < found.round.events[-1]["seq"]:
        click.echo(
            "Note: no head is at or after this round, so the heads do not prove that it is "
            "unaltered.",
            err=True,
        )
    sys.exit({"verified": 0, "faulty": 1}.get(story.standing, 2))


def _receipt(found: "FoundRound", player: str | None, checks: Checks) -> tuple[str, ...]:
    """Return the receipt and the log's key, if a log was given and has the player's round."""
    if player is None or (log_check := checks.log_check) is None:
        return ()
    if (receipt := log_check.receipt(found.extract(), player)) is None:
        click.echo("Note: the log has no receipt for this player and round.", err=True)
        return ()
    return receipt.decode(), str(log_check.key)
