"""True records of seeded play, made in this process."""

import json
from collections import deque
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from random import Random

from blackjack.serve.runtime.house import House
from blackjack.serve.runtime.keys import Keyring
from blackjack_contracts.versions import DEFAULTS
from tests.support.crowd import Crowd
from tests.support.story import KEY

BOTH_GAMES = {"roma": "live", "solo": "single"}
START = datetime(2026, 3, 1, 12, tzinfo=UTC)


@dataclass
class Played:
    commands: list  # They replay in `blackjack pipe --clock commands`, with story.KEY.
    lines: list
    house: House

    @property
    def events(self):
        return [json.loads(line) for line in self.lines]


def play_record(
    seed=1,
    modes=BOTH_GAMES,
    *,
    rounds=5,
    step=timedelta(seconds=1),
    kind=Crowd,
    without_stale=False,
    hasty=False,
    defaults=DEFAULTS,
    **crowd,
):
    """Play until every table has had `rounds`. A window expires when nobody has more to say.

    A bet waits for its round's `not_before`. If `hasty`, it is refused and placed again instead.
    With `defaults=1` the tables open and reopen as they did up to release 0.2.0.
    """
    players = kind(Random(seed), modes, rounds=rounds, **crowd)
    played = Played([], [], House(Keyring(KEY), commands_clock=True))
    handle = played.house.tables.handle
    played.house.tables.handle = lambda envelope: handle(replace(envelope, defaults=defaults))
    waiting, windows, clock = deque(players.opening()), {}, START
    earliest_bet = {}  # By round.
    while waiting or windows:
        if not waiting:
            waiting += [_expiry(window) for window in windows.values()]
        clock += step
        command = waiting.popleft()
        if without_stale and _would_be_stale(command, played.house):
            continue
        if command["type"] == "place_bet" and not hasty:
            clock = max(clock, earliest_bet.get(command["round_id"], clock))
        command.setdefault("time", clock.isoformat())
        played.commands.append(command)
        assert played.house.take(json.dumps(command).encode()) is None
        for line in played.house.commit().splitlines():
            played.lines.append(line)
            event = json.loads(line)
            if event["type"] == "window_opened":
                windows[event["table"]] = event
            elif event["type"] in ("window_closed", "round_ended"):
                windows.pop(event["table"], None)
            elif "not_before" in event:
                earliest_bet[event["round_id"]] = _moment(event["not_before"])
            waiting += players.react(event)
    return played


def _moment(milliseconds):
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)


def _would_be_stale(command, house):
    table = house.tables.by_id.get(command["table"])
    return "round_id" in command and command["round_id"] != (table.round and table.round.id)


def _expiry(window):
    named = {name: window[name] for name in ("table", "round_id", "window")}
    return {"type": "expire", "id": f"expire-{window['seq']}", **named}
