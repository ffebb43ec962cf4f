"""The heading of a report, statement or reconciliation: its period, and the record's verdict."""

from blackjack.audit.verdict import Verdict
from blackjack.common.errors import CannotRun
from blackjack.common.wording import counted, printable
from blackjack.record.period import Period, time_of
from blackjack_contracts.fields import Json

FORMAT_VERSION = 1


def heading(period: Period, verdict: Verdict) -> Json:
    counts = verdict.counts
    return {
        "v": FORMAT_VERSION,
        "verification": {
            "result": verdict.result,
            "events": counts.events,
            "findings": counts.findings,
            "gaps_in_period": verdict.gaps_in_period,
            "voids_without_seed": counts.seedless,
            "repeated_lines": counts.repeated,
            "signed_log": verdict.signed_log,
        },
        "period": {
            "from": None if period.start is None else period.iso(period.start),
            "to_before": None if period.end is None else period.iso(period.end),
            "time_zone": str(period.zone),
        },
    }


def lacking(what: str, verdict: Verdict) -> CannotRun:
    """Return the error for a table or a player that was asked for, and is not in the record."""
    also = " It also fails the audit, so part of it may be missing." * (verdict.result == "fail")
    return CannotRun(f"The record has no {printable(what)}.{also}")


def clock(iso_time: str, period: Period) -> str:
    """Return an ISO time from the JSON as people read it, in the period's time zone."""
    return period.show(time_of(iso_time))


def verification_words(verification: Json) -> tuple[str, str]:
    """Return a label for the verdict, and a sentence on what it means for the figures."""
    label, sentence = _result_words(verification)
    if repeated := verification["repeated_lines"]:
        sentence += f" Skipped: {counted(repeated, 'repeated line')}."
    if signed_log := verification["signed_log"]:
        sentence += f" The record was {printable(signed_log)}."
    return label, sentence


def _result_words(verification: Json) -> tuple[str, str]:
    events = counted(verification["events"], "event")
    gaps = verification["gaps_in_period"]
    if verification["result"] == "fail" and gaps:
        return "NOT VERIFIED", (
            f"Rounds may be missing from the period: the record has {counted(gaps, 'gap')} in it. "
            "Do not rely on these figures. Use a whole record, or give the period that it was "
            "exported for. To see the gaps and any other findings, run blackjack audit verify."
        )
    if verification["result"] == "fail":
        return "NOT VERIFIED", (
            f"The record fails verification, with {counted(verification['findings'], 'finding')}. "
            "Do not rely on these figures. For the findings, run blackjack audit verify."
        )
    if verification["result"] == "partial":
        return "Extract only", (
            f"No fault was found in its {events}, but the record leaves history out, so "
            "these figures may be incomplete."
        )
    sentence = f"No fault was found in the record's {events}."
    if seedless := verification["voids_without_seed"]:
        sentence += f" The cards of {counted(seedless, 'void')} without a seed can't be checked."
    return "Verified", sentence
