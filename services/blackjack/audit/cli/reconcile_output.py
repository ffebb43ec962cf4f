"""The output of `audit reconcile`, for people and for machines. Each gives its counts by kind."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import get_args

import click
import orjson

from blackjack.audit.dues import Due
from blackjack.audit.heading import verification_words
from blackjack.audit.reconcile import FAULTS, FORMAT_VERSION, Item, Kind
from blackjack.common.wording import counted, printable
from blackjack_contracts.fields import Json

LINES_SHOWN_MAX = 5  # Of the ledger, for one id.


def print_text(items: Iterable[Item], heading: Json) -> Counter[Kind]:
    counts = Counter[Kind]()
    for item in _listed(items, counts):
        word = item.kind.replace("_", " ")
        word, colour = (word.upper(), "red") if item.kind in FAULTS else (word, "yellow")
        text = printable(f"{_place(item)}: {item.detail}")
        click.echo(f"{click.style(f'{word:7}', colour, bold=True)} {text}")
    if counts.total() > counts["agreed"]:
        click.echo()
    said = [f"{counts[kind]:,} {kind.replace('_', ' ')}" for kind in get_args(Kind) if counts[kind]]
    click.echo(f"Ids: {', '.join(said) or 'none'}")
    click.echo("Record: {}. {}".format(*verification_words(heading["verification"])))
    if faults := faults_in(counts):
        word, sentence = "FAIL", f"the ledger breaks the wallet's rule for {counted(faults, 'id')}."
    elif heading["verification"]["result"] == "fail":
        word, sentence = "FAIL", "the record fails the audit, so it can't vouch for the ledger."
    elif unchecked := counts["unchecked"]:
        word, sentence = "NOT CHECKED", f"{counted(unchecked, 'id')} could not be compared."
    else:
        word, sentence = "PASS", "the ledger keeps the wallet's rule."
    colour = {"PASS": "green", "FAIL": "red"}.get(word, "yellow")
    click.echo(f"{click.style(word, colour, bold=True)}: {sentence}")
    return counts


def print_json(items: Iterable[Item], heading: Json) -> Counter[Kind]:
    counts = Counter[Kind]()
    start = orjson.dumps(heading | {"v": FORMAT_VERSION}).removesuffix(b"}")
    click.echo(start + b',"ids":[', nl=False)
    for place, item in enumerate(_listed(items, counts)):
        due = item.due._asdict() if item.due else dict.fromkeys(Due._fields)
        entry = {"kind": item.kind, "id": item.id, "detail": item.detail, "lines": item.lines}
        click.echo((b",\n" if place else b"\n") + orjson.dumps(entry | due), nl=False)
    click.echo(b'],\n"counts":%b}' % orjson.dumps({kind: counts[kind] for kind in get_args(Kind)}))
    return counts


def _listed(items: Iterable[Item], counts: Counter[Kind]) -> Iterator[Item]:
    for item in items:
        counts[item.kind] += 1
        if item.kind != "agreed":
            yield item


def faults_in(counts: Counter[Kind]) -> int:
    return sum(counts[kind] for kind in FAULTS)


def _place(item: Item) -> str:
    parts = [f"player {item.due.player}", f"table {item.due.table}"] if item.due else []
    if lines := item.lines:
        shown = " ".join(map(str, lines[:LINES_SHOWN_MAX])) + " …" * (len(lines) > LINES_SHOWN_MAX)
        parts.append(f"line{'s' * (len(lines) > 1)} {shown}")
    return f"{item.id} ({', '.join(parts)})"
