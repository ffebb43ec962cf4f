"""A table's events at a pace that a person can follow. The table itself deals all at once."""

import math
import time
from collections import deque
from collections.abc import Iterator

from blackjack.playground.play.scene import Countdown
from blackjack_contracts import events
from blackjack_contracts.client import TableView
from blackjack_contracts.events import Event

CARD_SECONDS = 0.2
DEALER_SECONDS = 0.6  # The dealer's draws decide the round, so they are slower.
# A decision window's time runs while cards are still being shown, so the lag is bounded twice.
LAG_SECONDS_MAX = 4.0
LAG_SHARE_MAX = 0.2  # As a share of that window.


class PacedView:
    """`view` is the table as far as it has been shown."""

    def __init__(self, view: TableView, table_time: int) -> None:
        self.view = view
        self._waiting: deque[tuple[float, Event]] = deque()  # Each has its time of arrival.
        self._card_shown_at = self._hurried_at = 0.0
        window = view.round.window if view.round else None
        # The time left is measured by the table's clock, since ours may be set differently.
        self._closes_at = time.monotonic() + (window.deadline - table_time) / 1000 if window else 0

    def add(self, event: Event) -> None:
        if event.seq > self.view.seq:
            self._waiting.append((time.monotonic(), event))

    def hurry(self) -> None:
        self._hurried_at = time.monotonic()

    def due(self) -> Iterator[Event]:
        """Yield each event whose time has come, just before it changes the view."""
        while self._waiting and self._is_due(*self._waiting[0]):
            arrived, event = self._waiting.popleft()
            yield event
            self.view.apply(event)
            if isinstance(event, events.CardDealt):
                self._card_shown_at = time.monotonic()
            elif isinstance(event, events.WindowOpened | events.TableResumed):
                self._closes_at = arrived + self._window_seconds()

    def countdown(self) -> Countdown | None:
        if not (seconds := self._window_seconds()) or self.view.status == "halted":
            return None
        left = max(0.0, self._closes_at - time.monotonic())
        return Countdown(math.ceil(left), math.ceil(seconds))

    def _window_seconds(self) -> float:
        round_, rules = self.view.round, self.view.rules
        if round_ is None or round_.window is None:
            return 0
        return ((rules.bet_ms or 0) if round_.window.kind == "bets" else rules.decision_ms) / 1000

    def _is_due(self, arrived: float, event: Event) -> bool:
        if arrived <= self._hurried_at or not isinstance(event, events.CardDealt):
            return True
        round_ = self.view.round
        is_draw = event.hand == "dealer" and round_ is not None and bool(round_.dealer.cards)
        paced = self._card_shown_at + (DEALER_SECONDS if is_draw else CARD_SECONDS)
        lag = min(LAG_SECONDS_MAX, LAG_SHARE_MAX * self.view.rules.decision_ms / 1000)
        return time.monotonic() >= min(paced, arrived + lag)
