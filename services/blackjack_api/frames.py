"""Events as a stream sends them: each is written out once, however many readers it has."""

from collections import defaultdict

import orjson

from blackjack_api.privacy import FOR_ALL, owner_of, shown
from blackjack_contracts.fields import Json

_Frame = tuple[int, bytes]  # With its seq.


class Frames:
    def __init__(self, events: list[Json]) -> None:
        """From one table's consecutive events, shown or not."""
        self.first_seq: int = events[0]["seq"]
        self.last_seq: int = events[-1]["seq"]
        self.count = len(events)
        self.for_all: list[_Frame] = []
        self.by_player: defaultdict[str | None, list[_Frame]] = defaultdict(list)
        for event in events:
            if (owner := owner_of(event)) or event["type"] in FOR_ALL:
                seq = event["seq"]
                data = b"id: %d\ndata: %b\n\n" % (seq, orjson.dumps(shown(event)))
                (self.by_player[owner] if owner else self.for_all).append((seq, data))

    def data_for(self, viewer: str | None, after: int) -> bytes:
        own = self.by_player.get(viewer)
        frames = sorted(self.for_all + own) if own else self.for_all
        return b"".join([data for seq, data in frames if seq > after])
