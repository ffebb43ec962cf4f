"""Grouping events by their round."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.record.events import player_of, read_events
from blackjack.record.gap_marker import config_after
from blackjack.record.lines import NumberedLine
from blackjack.record.repeats import GOES_BACK, Repeats
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.events import INERT_TYPES, event_from
from blackjack_contracts.fields import Json

_STATE_THE_RULES = frozenset({"table_opened", "rules_changed", "extract"})


@dataclass(slots=True)
class RecordedRound:
    """One round's events. In an extract, its first events and its rules may be missing."""

    table: str
    number: int
    id: str
    config: Json | None  # Its `mode`, `currency` and `rules`, from table_opened or a gap marker.
    events: list[Json] = field(default_factory=list)
    lines: list[bytes] = field(default_factory=list)

    @property
    def opened(self) -> Json | None:
        return self.events[0] if self.events[0]["type"] == "round_opened" else None

    @property
    def ended(self) -> Json | None:
        return self.events[-1] if self.events[-1]["type"] == "round_ended" else None

    @property
    def time(self) -> int:
        """When it ended, which decides its period. An open round gives its latest event's time."""
        return int(self.events[-1]["time"])

    def of(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["type"] == kind]

    def replay(self) -> Iterator[tuple[Json, RoundView]]:
        """Each event, with the view just before it. The view is one object that keeps changing."""
        view = RoundView(self.number, self.id, (self.opened or {}).get("commitment", ""))
        for event in self.events:
            yield event, view
            view.apply(event_from(event))

    def view(self) -> RoundView:
        """The round as it ended, or as it stands now."""
        *_, (_, last) = self.replay()
        return last

    def parted(self, part_of: Callable[[Json], str]) -> dict[str, "RecordedRound"]:
        """Split the bets by `part_of`, and give for each part the round with only its players."""
        parts = {part_of(bet): replace(self, events=[], lines=[]) for bet in self.of("bet_placed")}
        by_player: dict[str, RecordedRound] = {}  # A player who cancels may bet in another part.
        for event in self.events:
            if event["type"] == "bet_placed":
                by_player[event["player"]] = parts[part_of(event)]
            if own := by_player.get(event.get("player", "")):
                own.events.append(event)
            elif player_of(event) is None:
                for part in parts.values():
                    part.events.append(event)
        return parts

    def has_player(self, player: str) -> bool:
        """Whether the player bet in it, or tried to."""
        return any(player_of(event) == player for event in self.events)


class RoundGatherer:
    """Sorts events into rounds, and holds one open round for each table.

    Stale, repeated and show_table answers move no money and can flood a round, so they are kept
    only if `whole` is set.
    """

    def __init__(self, *, whole: bool = False) -> None:
        self.config: dict[str, Json | None] = {}  # The config of each table's next round.
        self.open: dict[str, RecordedRound] = {}
        self._skipped = frozenset() if whole else INERT_TYPES

    def take(self, event: Json, line: bytes) -> list[RecordedRound]:
        """Add an event, and return the rounds that it finishes or shows to be cut short."""
        kind, table = event["type"], event["table"]
        if kind in _STATE_THE_RULES:
            self.config[table] = config_after(self.config.get(table), event)
        if event.get("round") is None or event.get("round_id") is None or kind in self._skipped:
            return []
        done = []
        round_ = self.open.get(table)
        if round_ is None or round_.id != event["round_id"]:
            done += [round_] if round_ else []
            round_ = RecordedRound(table, event["round"], event["round_id"], self.config.get(table))
            self.open[table] = round_
        round_.events.append(event)
        round_.lines.append(line)
        return [*done, self.open.pop(table)] if kind == "round_ended" else done


def read_rounds(
    lines: Iterable[NumberedLine],
    is_wanted: Callable[[str], bool] | None = None,
    repeats: Repeats | None = None,
) -> Iterator[RecordedRound]:
    """Each round of the wanted tables as it ends, and then those that are still open."""
    gatherer, seqs = RoundGatherer(), dict[str, int]()
    for event, line in read_events(lines, is_wanted, repeats):
        if seq := event.get("seq"):
            if seq <= seqs.get(table := event["table"], 0):  # A round could be counted twice.
                raise CannotRun(f"At table {printable(table)}, seq {seq}: {GOES_BACK}.")
            seqs[table] = seq
        yield from gatherer.take(event, line)
    yield from gatherer.open.values()
