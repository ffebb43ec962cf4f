"""blackjack audit verify"""

import shutil
import signal
import sys
from collections.abc import Iterator
from dataclasses import asdict
from tempfile import SpooledTemporaryFile

import click
import orjson

from blackjack.audit.checks import Checks
from blackjack.audit.cli.options import check_options, record_argument
from blackjack.audit.verdict import FORMAT_VERSION, Counts, Finding, Remark, Verdict
from blackjack.common.wording import counted
from blackjack.record.lines import NumberedLine
from blackjack.record.source import EventSource

JOBS_MAX = 256

SPOOL_BYTES = 1_000_000  # Findings beyond this size are kept in a temporary file.

_ROUNDS = {
    "settled": "settled and verified",
    "void": "void and verified",
    "seedless": "void without a seed",
    "unreplayed": "not verified",
    "faulty": "with faults",
    "open": "open",
}


@click.command(
    "verify",
    short_help="Check that the record is unaltered, and that every card and payout is right.",
)
@check_options
@click.option(
    "--follow", "-f", is_flag=True, help="Keep checking new events as they arrive, until Ctrl-C."
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, JOBS_MAX),
    help="The number of processes to verify with.  [default: one for each core]",
)
@record_argument
def command(
    record: EventSource,
    checks: Checks,
    follow: bool,
    as_json: bool,
    jobs: int | None,
) -> None:
    """Check that the record is unaltered, and that every card and payout is right.

    It checks each table's hash chain, replays every command, and recomputes every shuffle. It
    prints each table's head, which is the hash of its last event. Save that output, and give it to
    the next audit with --heads to prove that nothing was rewritten in between.

    FILE is a file of JSON Lines, a folder, an archive, a URL, or '-' for standard input. With no
    FILE, the command reads the events topic on Kafka.

    The exit status is 0 if no fault is found, and 1 if one is. It is 2 if the audit could not run,
    or if the record needs a later release.

    \b
    Examples:
      blackjack audit verify events.jsonl > monday.txt
      blackjack audit verify events.jsonl --heads monday.txt
      blackjack audit verify --follow --kafka-bootstrap localhost:9092
    """
    from blackjack.audit.reading import verify_record  # Slow to import.

    output = JsonVerdict(record, at_once=follow) if as_json else TextVerdict(record)
    source = _until_stopped(record) if follow else record.whole_archive or record.batches()
    verdict = verify_record(source, checks, report=output.remark, jobs=jobs, is_whole=not follow)
    output.conclude(verdict)
    sys.exit(verdict.exit_status)


def _until_stopped(record: EventSource) -> Iterator[list[NumberedLine]]:
    """Follow the record until a signal comes. It stops between batches, so that none is cut."""
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stops.append(received))
    record.progress.enabled = False
    if sys.stderr.isatty():
        click.echo(f"Following {record.name}. Press Ctrl-C to stop and see the result.", err=True)
    for batch in record.batches(follow=True):
        yield batch
        if stops:
            return


class TextVerdict:
    def __init__(self, record: EventSource) -> None:
        self._record = record
        self._has_remarks = False

    def remark(self, remark: Remark) -> None:
        self._record.progress.hide()
        self._has_remarks = True
        word, colour = ("FAULT", "red") if isinstance(remark, Finding) else ("note ", "yellow")
        click.echo(f"{click.style(word, colour, bold=True)} {remark}")

    def conclude(self, verdict: Verdict) -> None:
        self._record.progress.hide()
        if self._has_remarks:
            click.echo()
        for head in verdict.heads:
            click.secho(f"head {head}", dim=True)
        if verdict.heads:
            click.echo()
        for line in _summary(verdict.counts):
            click.echo(line)
        word, colour, sentence = _conclusion(verdict)
        click.echo(f"{click.style(word, colour, bold=True)}: {sentence}")


def _summary(counts: Counts) -> list[str]:
    rounds = [f"{n:,} {words}" for name, words in _ROUNDS.items() if (n := getattr(counts, name))]
    lines = [
        f"Events: {counts.events:,} at {counted(counts.tables, 'table')}",
        f"Rounds: {', '.join(rounds) or 'none'}",
    ]
    if counts.unknown:
        lines[0] += f" ({counts.unknown:,} not verified, since they need a later release)"
    if counts.untimed and counts.timed:  # If none is timed, a note has said so.
        lines.append(
            f"Expiries whose timing is unchecked, since they lack `queued`: {counts.untimed:,}"
        )
    if counts.scripted:
        lines.append(
            "Windows that a script expired early, with no sign that a player was cut off: "
            f"{counts.scripted:,}"
        )
    if counts.heads_confirmed:
        lines.append(f"Earlier heads confirmed: {counts.heads_confirmed:,}")
    return lines


def _conclusion(verdict: Verdict) -> tuple[str, str, str]:
    if verdict.result == "fail":
        return "FAIL", "red", f"{counted(verdict.counts.findings, 'finding')}."
    if verdict.result == "upgrade":
        return "UPGRADE", "yellow", "part of the record is from a later release: upgrade blackjack."
    if verdict.result == "partial":
        return (
            "PARTIAL",
            "yellow",
            "no fault found in this extract. The notes say what it leaves out.",
        )
    return "PASS", "green", "no fault found."


class JsonVerdict:
    """Prints one JSON object. With `at_once`, each remark is printed on a line as it comes."""

    def __init__(self, record: EventSource, *, at_once: bool) -> None:
        self._record, self._at_once = record, at_once
        self._spools = {
            name: SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115  (`conclude` closes them.)
            for name in ("findings", "notes")
        }

    def remark(self, remark: Remark) -> None:
        kind = "finding" if isinstance(remark, Finding) else "note"
        if self._at_once:
            click.echo(orjson.dumps({"v": FORMAT_VERSION, kind: remark}))
        else:
            spool = self._spools[kind + "s"]
            spool.write((b",\n" if spool.tell() else b"\n") + orjson.dumps(remark))

    def conclude(self, verdict: Verdict) -> None:
        self._record.progress.hide()
        out, counts = sys.stdout.buffer, asdict(verdict.counts)
        rounds = {name: counts.pop(name) for name in (*_ROUNDS, "presumed")}
        start = {"v": FORMAT_VERSION, "result": verdict.result, "counts": counts, "rounds": rounds}
        out.write(orjson.dumps(start).removesuffix(b"}"))
        for name, spool in self._spools.items():
            with spool:
                if not self._at_once:
                    out.write(b',\n"%s":[' % name.encode())
                    spool.seek(0)
                    shutil.copyfileobj(spool, out)
                    out.write(b"]")
        gap = b"" if self._at_once else b"\n"
        heads = b",".join(gap + orjson.dumps(head._asdict()) for head in verdict.heads)
        out.write(b',%s"heads":[%s]}\n' % (gap, heads))
        out.flush()
