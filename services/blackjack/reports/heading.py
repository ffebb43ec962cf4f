"""What a report and a statement both begin with: the period, and whether the record verifies."""

from blackjack.audit.verdict import Verdict
from blackjack.common.wording import counted
from blackjack.log.period import Period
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
            "voids_without_seed": counts.seedless,
        },
        "period": {
            "from": None if period.start is None else period.iso(period.start),
            "to_before": None if period.end is None else period.iso(period.end),
            "time_zone": str(period.zone),
        },
    }


def clock(iso_time: str) -> str:
    """2026-03-01T13:00:05.000+01:00 as 2026-03-01 13:00:05."""
    return iso_time[:19].replace("T", " ")


def verification_words(verification: Json) -> tuple[str, str]:
    """A label, and what it means for the figures."""
    events = counted(verification["events"], "event")
    if verification["result"] == "fail":
        return "NOT VERIFIED", (
            f"The record fails verification, with {counted(verification['findings'], 'finding')}. "
            "Do not rely on these figures. Run: blackjack audit verify"
        )
    if verification["result"] == "partial":
        return "Extract only", (
            f"No fault was found in its {events}, but the record leaves history out, so these "
            "figures may not be all."
        )
    sentence = f"No fault was found in the record's {events}."
    if seedless := verification["voids_without_seed"]:
        sentence += f" The cards of {counted(seedless, 'void')} without a seed can't be checked."
    return "Verified", sentence
