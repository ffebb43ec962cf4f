"""The output of `audit verify`, for people and for machines."""

import shutil
import sys
from dataclasses import asdict
from tempfile import SpooledTemporaryFile

import click
import orjson

from blackjack.audit.verdict import FORMAT_VERSION, Counts, Finding, Remark, Verdict
from blackjack.common.wording import counted
from blackjack.record.source import EventSource

SPOOL_BYTES = 1_000_000  # Beyond this, findings wait on the disk.

_ROUNDS = {
    "settled": "settled and verified",
    "void": "void and verified",
    "seedless": "void without a seed",
    "unreplayed": "not verified",
    "faulty": "with faults",
    "open": "open",
}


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
    if counts.untimed and counts.timed:  # With none timed, a note has said so.
        lines.append(f"Expiries without `queued`, so of unchecked time: {counts.untimed:,}")
    if counts.scripted:
        lines.append(f"Early expiries by a script, with nobody seen cut off: {counts.scripted:,}")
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
    """One JSON object. With `at_once`, each remark comes first on a line of its own instead."""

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
        rounds = {name: counts.pop(name) for name in _ROUNDS}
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
