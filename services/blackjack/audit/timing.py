"""One table's expiries and late commands, held against when the broker took them.

The engine lifts an expiry's `time` to the deadline, so only `queued` shows one that came early.
An expiry travels behind the commands that it cuts off, so none that was ahead of it can be late.
"""

from blackjack.audit.findings import Findings
from blackjack_contracts.fields import Json

CLOCK_ALLOWANCE_MS = 1000  # Between a server and a broker. NTP keeps them far closer.

_TOO_LATE = frozenset({"window_closed", "bets_closed", "in_play"})
# Deadline and `queued` of the expiries in release 0.1.0's sample record. A script made it, on a
# clock that jumped at each expiry, and a released record must go on verifying. These moments are
# past, so no other expiry can hide behind them.
_SCRIPTED = frozenset(
    {
        (1772395293600, 1772395281196),
        (1772395303600, 1772395296196),
        (1772395313600, 1772395305316),
        (1772395329900, 1772395326596),
        (1772395351400, 1772395344196),
        (1772395361400, 1772395352696),
        (1772395502600, 1772395203896),
        (1772395802600, 1772395503896),
    }
)


class Timing:
    """Takes each command's events, which are of sound form."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._window: Json | None = None
        self._bets_until = self._actions_until = 0  # By the latest expiry on each topic.

    def take(self, events: list[Json]) -> None:
        first, kind = events[0], events[0]["type"]
        if kind == "window_closed" and first["by"] == "expiry":
            self._check_expiry(first)
        elif kind == "command_stale" or (
            kind == "command_rejected" and first["reason"] in _TOO_LATE
        ):
            self._check_refusal(first)
        if events[-1]["type"] == "window_opened":
            self._window = events[-1]

    def _check_expiry(self, closed: Json) -> None:
        window, queued = self._window, closed.get("queued")
        if queued is None:
            self._findings.counts.untimed += 1
            return
        self._findings.counts.timed += 1
        if window and _window_of(window) == _window_of(closed):
            deadline = window["deadline"]
            if window["kind"] == "bets":
                self._bets_until = max(deadline, queued)
            else:
                self._actions_until = max(deadline, queued)
            early = deadline - queued
            if early > CLOCK_ALLOWANCE_MS and (deadline, queued) not in _SCRIPTED:
                detail = f"the expiry reached the broker {early:,} ms before its window's deadline"
                self._findings.fault("time", closed, detail, deadline, queued)

    def _check_refusal(self, refusal: Json) -> None:
        command, queued = refusal.get("command") or {}, refusal.get("queued")
        if queued is None or "player" not in command:
            return
        until = self._actions_until if "window" in command else self._bets_until
        if (early := until - queued) > CLOCK_ALLOWANCE_MS:
            detail = (
                f"the command {refusal['cause']} was refused as late, but it reached the broker "
                f"{early:,} ms before its window was over"
            )
            self._findings.fault("time", refusal, detail, until, queued)


def _window_of(event: Json) -> tuple[object, object]:
    return event.get("round_id"), event["window"]
