"""Events as a stream sends them: each is serialised once, however many readers it has."""

from collections import defaultdict
from dataclasses import dataclass
from typing import assert_never

import orjson

from blackjack.api.privacy import FOR_ALL, may_see, owner_of, shown
from blackjack.record.gate import typed
from blackjack_contracts.event_data import StoredRoundEnded, StoredRulesChanged, StoredTableOpened
from blackjack_contracts.fields import Json

_Frame = tuple[int, bytes]  # An event's seq, and what the stream sends for it.
_Handover = StoredTableOpened | StoredRulesChanged | StoredRoundEnded  # It may reserve the table.


@dataclass(slots=True)
class Viewpoint:
    """Who reads a stream, and whom the table is reserved for at the `seq` they have reached."""

    viewer: str | None
    seq: int
    player: str | None = None  # These two are as in `rows.TableRow`.
    next_player: str | None = None

    @property
    def sees_table(self) -> bool:
        return may_see(self.viewer, self.player)

    def step(self, seq: int, handover: _Handover | None) -> bool:
        """Move past a public event, and return whether this viewer is shown it."""
        if handover is None or seq <= self.seq:
            return self.sees_table
        match handover["type"]:
            case "table_opened":
                self.player = self.next_player = handover["rules"].get("player")
                return self.sees_table
            case "rules_changed":  # The present player is shown it, and so is the next.
                self.next_player = handover["rules"].get("player")
                return self.sees_table or may_see(self.viewer, self.next_player)
            case "round_ended":
                was_theirs, self.player = self.sees_table, self.next_player
                return was_theirs
            case _:
                assert_never(handover)


class Frames:
    """The frames of one table's consecutive events. An event that nobody may see has none."""

    def __init__(self, events: list[Json]) -> None:
        self.first_seq: int = events[0]["seq"]
        self.last_seq: int = events[-1]["seq"]
        self.last_time: int = events[-1]["time"]
        self.count = len(events)
        self.for_all: list[_Frame] = []
        self.by_player: defaultdict[str | None, list[_Frame]] = defaultdict(list)
        self._handovers: dict[int, _Handover] = {}  # By seq.
        for event in events:
            if (owner := owner_of(event)) or event["type"] in FOR_ALL:
                seq = event["seq"]
                data = b"id: %d\ndata: %b\n\n" % (seq, orjson.dumps(shown(event)))
                (self.by_player[owner] if owner else self.for_all).append((seq, data))
                stored = typed(event)
                match stored["type"]:
                    case "table_opened" | "rules_changed" | "round_ended":
                        self._handovers[seq] = stored

    def data_for(self, viewpoint: Viewpoint, after: int) -> bytes:
        """Return the viewer's frames after that seq, and move the viewpoint past every event."""
        frames = self.for_all
        if self._handovers or not viewpoint.sees_table:
            frames = [
                (seq, data) for seq, data in frames if viewpoint.step(seq, self._handovers.get(seq))
            ]
        viewpoint.seq = max(viewpoint.seq, self.last_seq)
        if own := self.by_player.get(viewpoint.viewer):
            frames = sorted(frames + own)
        return b"".join([data for seq, data in frames if seq > after])
