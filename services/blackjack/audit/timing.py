"""One table's expiries and late commands, checked against when the broker took them.

The engine lifts an expiry's `time` to the deadline, so only `queued` shows one that came early.
An expiry travels behind the commands that it cuts off, so none that was ahead of it can be late.

A script may expire a window and then move its clock on, as in the sample records. So an early
expiry that is not the service's own is judged by the next command, which shows if the table waited.
"""

from blackjack.audit.findings import Findings
from blackjack_contracts.event_data import StoredEvent, StoredWindowClosed, StoredWindowOpened

# A server's clock may differ so much from a broker's. NTP keeps them far closer.
CLOCK_ALLOWANCE_MS = 1000

_TOO_LATE = frozenset({"window_closed", "bets_closed", "in_play"})


class Timing:
    """Checks a table's timing. It takes each command's events, which must be well formed."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._window: tuple[object, ...] = ()  # The latest window's round id and number.
        self._is_for_bets, self._deadline = False, 0
        self._is_waiting = False  # Whether the last command opened that window.
        self._bets_until = self._actions_until = 0  # When the latest window on each topic expired.
        # A script's early expiry and its deadline, until the next command comes.
        self._early: tuple[StoredWindowClosed, int] | None = None

    def take(self, events: list[StoredEvent]) -> None:
        first, last = events[0], events[-1]
        if self._early and "command" in first:
            self._judge_early(
                has_waited=(first.get("queued") or 0) >= self._early[1] - CLOCK_ALLOWANCE_MS
            )
        if first["type"] == "window_closed" and first["by"] == "expiry":
            self._check_expiry(first)
        elif first["type"] == "command_stale" or (
            first["type"] == "command_rejected" and first["reason"] in _TOO_LATE
        ):
            self._check_refusal(first)
        self._is_waiting = last["type"] == "window_opened"
        if last["type"] == "window_opened":
            self._open(last, first.get("queued"))

    def break_off(self) -> None:
        """Judge a script's early expiry when no command follows it.

        An export is cut where a round ends, so a cut there does not show that the table hurried on.
        """
        self._judge_early(has_waited=not self._is_waiting)

    def _open(self, window: StoredWindowOpened, queued: int | None) -> None:
        """Note a window's deadline by the broker's clock.

        A table's time may be ahead of the broker's, as after its server's clock was set back. Then
        the window's length counts from when the broker took the command that opened it.
        """
        self._window, self._is_for_bets = _window_of(window), window["kind"] == "bets"
        ahead = 0 if queued is None else max(0, window["time"] - queued)
        self._deadline = window["deadline"] - ahead

    def _judge_early(self, *, has_waited: bool) -> None:
        if self._early and has_waited:
            self._findings.counts.scripted += 1
        elif self._early:
            closed, deadline = self._early
            early = deadline - closed["queued"]
            detail = f"the expiry reached the broker {early:,} ms before its window's deadline"
            self._findings.fault("time", closed, detail, deadline, closed["queued"])
        self._early = None

    def _check_expiry(self, closed: StoredWindowClosed) -> None:
        deadline, queued = self._deadline, closed.get("queued")
        if queued is None:
            self._findings.counts.untimed += 1
            return
        self._findings.counts.timed += 1
        if self._window == _window_of(closed):
            if self._is_for_bets:
                self._bets_until = max(deadline, queued)
            else:
                self._actions_until = max(deadline, queued)
            if deadline - queued > CLOCK_ALLOWANCE_MS:
                self._early = (closed, deadline)
                if closed["cause"] == f"expire-{closed['round_id']}-{closed['window']}":
                    self._judge_early(has_waited=False)

    def _check_refusal(self, refusal: StoredEvent) -> None:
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


def _window_of(event: StoredWindowOpened | StoredWindowClosed) -> tuple[str, int]:
    return event["round_id"], event["window"]
