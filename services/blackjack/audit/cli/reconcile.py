"""blackjack audit reconcile"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

import click
import orjson

from blackjack.audit.checks import Checks
from blackjack.audit.cli.options import check_options, gaps_option, period_options, record_argument
from blackjack.audit.heading import heading, verification_words
from blackjack.audit.ledger import Ledger
from blackjack.audit.postings import ExpectedPostings, Posting
from blackjack.audit.reconcile import FAULTS, FORMAT_VERSION, Item, Kind, reconcile
from blackjack.common.cli.options import json_option
from blackjack.common.wording import counted, printable
from blackjack.record.period import Period
from blackjack.record.source import EventSource
from blackjack_contracts.fields import Json

LINES_SHOWN_MAX = 5  # The most line numbers of the ledger that are shown for one id.


@click.command(
    "reconcile", short_help="Compare a wallet's ledger with what the record says is due."
)
@click.argument("ledger", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--decimal-mark",
    type=click.Choice([".", ","]),
    help="The decimal mark of the ledger's amounts.  [default: worked out from the amounts]",
)
@json_option
@check_options
@gaps_option
@period_options
@record_argument
def command(
    record: EventSource,
    period: Period,
    checks: Checks,
    ledger: Path,
    decimal_mark: str | None,
    as_json: bool,
) -> None:
    """Compare a wallet's ledger with what the record says is due.

    It lists each command whose money the ledger lacks, has twice, has wrong, or still holds
    although it is due back.

    LEDGER is a CSV file with the columns id, debit and credit, in major units such as euros. For
    minor units such as cents, name the columns id, debit_minor and credit_minor. The id is that of
    the command, and it may have several rows. With the gateway, it is each call's transaction.
    FILE is the record, which is verified too.

    The exit status is 1 if the ledger has a fault, if the record fails the audit, or if the record
    has a gap in the period. It is 2 if an id could not be checked.

    \b
    Example:
      blackjack audit reconcile march.csv events.jsonl --period 2026-03 --time-zone Europe/Rome
    """
    from blackjack.audit.reading import read_verified  # Slow to import.

    booked, postings = Ledger(ledger, decimal_mark), ExpectedPostings(period)
    verdict = read_verified(record, postings.take, checks, period)
    items = reconcile(booked, postings, has_gaps=verdict.gaps_in_period > 0)
    counts = (print_json if as_json else print_text)(items, heading(period, verdict))
    sys.exit(1 if faults_in(counts) else verdict.exit_status or (2 if counts["unchecked"] else 0))


def print_text(items: Iterable[Item], start: Json) -> Counter[Kind]:
    counts = Counter[Kind]()
    for item in _listed(items, counts):
        word = item.kind.replace("_", " ")
        word, colour = (word.upper(), "red") if item.kind in FAULTS else (word, "yellow")
        text = printable(f"{_location(item)}: {item.detail}")
        click.echo(f"{click.style(f'{word:7}', colour, bold=True)} {text}")
    if counts.total() > counts["agreed"]:
        click.echo()
    said = [f"{counts[kind]:,} {kind.replace('_', ' ')}" for kind in get_args(Kind) if counts[kind]]
    click.echo(f"Ids: {', '.join(said) or 'none'}")
    click.echo("Record: {}. {}".format(*verification_words(start["verification"])))
    if faults := faults_in(counts):
        word, sentence = "FAIL", f"the ledger breaks the wallet's rule for {counted(faults, 'id')}."
    elif start["verification"]["result"] == "fail":
        word, sentence = (
            "FAIL",
            "the record fails the audit, so the ledger can't be checked against it.",
        )
    elif unchecked := counts["unchecked"]:
        word, sentence = "NOT CHECKED", f"{counted(unchecked, 'id')} could not be compared."
    else:
        word, sentence = "PASS", "the ledger keeps the wallet's rule."
    colour = {"PASS": "green", "FAIL": "red"}.get(word, "yellow")
    click.echo(f"{click.style(word, colour, bold=True)}: {sentence}")
    return counts


def print_json(items: Iterable[Item], start: Json) -> Counter[Kind]:
    counts = Counter[Kind]()
    opening = orjson.dumps(start | {"v": FORMAT_VERSION}).removesuffix(b"}")
    click.echo(opening + b',"ids":[', nl=False)
    for index, item in enumerate(_listed(items, counts)):
        expected = item.expected._asdict() if item.expected else dict.fromkeys(Posting._fields)
        entry = {"kind": item.kind, "id": item.id, "detail": item.detail, "lines": item.lines}
        click.echo((b",\n" if index else b"\n") + orjson.dumps(entry | expected), nl=False)
    click.echo(b'],\n"counts":%b}' % orjson.dumps({kind: counts[kind] for kind in get_args(Kind)}))
    return counts


def _listed(items: Iterable[Item], counts: Counter[Kind]) -> Iterator[Item]:
    for item in items:
        counts[item.kind] += 1
        if item.kind != "agreed":
            yield item


def faults_in(counts: Counter[Kind]) -> int:
    return sum(counts[kind] for kind in FAULTS)


def _location(item: Item) -> str:
    parts = (
        [f"player {item.expected.player}", f"table {item.expected.table}"] if item.expected else []
    )
    if lines := item.lines:
        shown = " ".join(map(str, lines[:LINES_SHOWN_MAX])) + " …" * (len(lines) > LINES_SHOWN_MAX)
        parts.append(f"line{'s' * (len(lines) > 1)} {shown}")
    return f"{item.id} ({', '.join(parts)})"
