"""Events as a stream sends them: each is written out once, however many readers it has."""

from collections import defaultdict
from dataclasses import dataclass

import orjson

from blackjack.api.privacy import FOR_ALL, may_see, owner_of, shown
from blackjack_contracts.fields import Json

_Frame = tuple[int, bytes]  # With its seq.


@dataclass(slots=True)
class Viewpoint:
    """Who reads a stream, and whom the table is reserved for at the place they have reached."""

    viewer: str | None
    seq: int
    player: str | None = None  # These two are as in `rows.TableRow`.
    next_player: str | None = None

    @property
    def sees_table(self) -> bool:
        return may_see(self.viewer, self.player)

    def step(self, seq: int, turn: Json | None) -> bool:
        """Move past an event that is for all, and say whether this viewer is shown it."""
        if turn is None or seq <= self.seq:
            return self.sees_table
        is_shown = self.sees_table
        if turn["type"] != "round_ended":
            self.next_player = turn["rules"].get("player")
            is_shown = may_see(self.viewer, self.next_player) or (
                is_shown and turn["type"] == "rules_changed"
            )
        if turn["type"] != "rules_changed":
            self.player = self.next_player
        return is_shown


class Frames:
    def __init__(self, events: list[Json]) -> None:
        """From one table's consecutive events, shown or not."""
        self.first_seq: int = events[0]["seq"]
        self.last_seq: int = events[-1]["seq"]
        self.last_time: int = events[-1]["time"]
        self.count = len(events)
        self.for_all: list[_Frame] = []
        self.by_player: defaultdict[str | None, list[_Frame]] = defaultdict(list)
        self._turns: dict[int, Json] = {}  # By seq: the events that may change a reservation.
        for event in events:
            if (owner := owner_of(event)) or event["type"] in FOR_ALL:
                seq = event["seq"]
                data = b"id: %d\ndata: %b\n\n" % (seq, orjson.dumps(shown(event)))
                (self.by_player[owner] if owner else self.for_all).append((seq, data))
                if event["type"] in ("table_opened", "rules_changed", "round_ended"):
                    self._turns[seq] = event

    def data_for(self, viewpoint: Viewpoint, after: int) -> bytes:
        """What the viewer may see of the events after that seq. It moves the viewpoint past all."""
        frames = self.for_all
        if self._turns or not viewpoint.sees_table:
            frames = [each for each in frames if viewpoint.step(each[0], self._turns.get(each[0]))]
        viewpoint.seq = max(viewpoint.seq, self.last_seq)
        if own := self.by_player.get(viewpoint.viewer):
            frames = sorted(frames + own)
        return b"".join([data for seq, data in frames if seq > after])
