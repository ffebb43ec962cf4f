"""Each field of a true record is changed in turn, the chain is mended, and verify must object."""

import json
from random import Random
from typing import get_args

import pytest

from blackjack.audit.verify import verify
from blackjack_contracts.fields import Reason, TableStatus
from tests.support.forger import canonical, golden_events, rechained

WORDS = (
    ("hit", "stand", "double", "split", "insure", "surrender", "decline"),
    ("blackjack", "win", "push", "lose", "surrender", "void"),
    ("player", "chart", "expiry", "rule"),
    ("bets", "insurance", "double", "split", "surrender", "turn"),
    ("bet", "insurance"),
    ("answers", "expiry"),
    ("settled", "void"),
    ("live", "single"),
    ("EUR", "USD"),
    get_args(Reason),
    get_args(TableStatus),
    ("1", "2", "3", "dealer"),
    tuple(rank + suit for rank in "A23456789TJQK" for suit in "CDHS"),
)
ABSURD = (None, True, -1, 1.5, 2**63, 10**30, "", "x" * 9000, [], [[]], {}, {"1": {}})
ENVELOPE = ("v", "table", "seq", "time", "cause", "round", "round_id")
# Rounds are verified one at a time here, for speed. These need the whole record, and have a test.
FROM_EARLIER_ROUNDS = (
    ("round_opened", "cause"),
    ("command_repeated", "first"),
    ("command_repeated", "same"),
)
ACCEPTED = ("bet_placed", "bet_cancelled", "action_taken", "window_closed")


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for name, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(member, (*path, name))


def with_value(event, path, value):
    copy = holder = json.loads(json.dumps(event))
    for name in path[:-1]:
        holder = holder[name]
    holder[path[-1]] = value
    return copy


def plausible_other(value, random):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + random.choice((-1, 1, 100))
    for words in WORDS:
        if value in words:
            return random.choice([word for word in words if word != value])
    return (value or "")[:-1] + ("1" if (value or "").endswith("0") else "0")


def is_fact(event, path):
    """False for wording, and for what only its sender or a clock could vouch for."""
    if path[0] == "command":
        return event["type"] in ACCEPTED and path[1] != "time"
    if path[0] == "reason":
        return event["type"] == "command_rejected"
    if (event["type"], path[0]) in FROM_EARLIER_ROUNDS:
        return False
    if path[0] in ENVELOPE and event["table"] not in ("roma", "solo"):
        return False  # Those two have every type of event.
    if path[0] == "time":  # A lone event's time has nothing to disagree with.
        return not ("command" in event and event.get("end")) and event["type"] != "round_opened"
    return path[0] not in ("detail", "queued", "key_id", "prev")


def stretches(events):
    """Each finished round as an extract: its mark, its events, and how many are the round's."""
    config, start = events[0], 0
    for place, event in enumerate(events):
        if event["type"] == "round_opened" and place > 1:
            start = place
        elif event["type"] == "table_opened":
            config = event
        elif event["type"] == "round_ended" and "seed" in event:
            end = next(n for n in range(place, len(events)) if events[n].get("end"))
            mark = {name: config[name] for name in ("v", "table", "mode", "currency", "rules")}
            mark |= {"type": "extract", "from_seq": start + 1}
            yield canonical(mark), events[start : end + 1], place + 1 - start


def forgeries(table, other_value):
    for mark, events, count in stretches(golden_events(table)):
        assert verify([mark, *rechained(events)]).findings == []
        for place, event in enumerate(events[:count]):
            for path, value in leaves(event):
                if is_fact(event, path):
                    forged = with_value(event, path, other_value(value))
                    changed = [*events[:place], forged, *events[place + 1 :]]
                    if canonical(forged) != canonical(event):
                        yield event, path, [mark, *rechained(changed)]


@pytest.mark.parametrize("table", ["roma", "solo", "milano", "napoli"])
def test_every_changed_field_is_caught(table):
    random, tried, missed = Random(table), set(), []
    for event, path, lines in forgeries(table, lambda value: plausible_other(value, random)):
        tried.add(path[-1])
        if verify(lines).result not in ("fail", path[-1] in ("v", "type") and "upgrade"):
            missed.append((event["seq"], event["type"], path))
    assert missed == []
    assert tried >= {"card", "payout", "stake", "player", "seed", "client_seed", "move", "by"}


def test_fields_that_look_back_to_earlier_rounds_are_caught_in_the_whole_record():
    events, random = golden_events("roma"), Random(1)
    for kind, name in FROM_EARLIER_ROUNDS:
        for place in (n for n, event in enumerate(events) if event["type"] == kind):
            forged = events[place] | {name: plausible_other(events[place][name], random)}
            lines = rechained([*events[:place], forged, *events[place + 1 :]])
            assert verify(lines).result == "fail", (place, name)


def test_absurd_values_are_findings_and_not_crashes():
    random, tried = Random(7), 0
    for event, path, lines in forgeries("solo", lambda _: random.choice(ABSURD)):
        if path[0] != "command":  # Null is a command's way to leave a field out.
            assert verify(lines).result in ("fail", path == ("v",) and "upgrade"), (event, path)
            tried += 1
    assert tried > 200
