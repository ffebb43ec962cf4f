"""The quick gate passes nothing that the models refuse, and decodes nothing differently."""

import json
from random import Random

import orjson
import pytest
from pydantic import ValidationError

from blackjack.record.gate import TooNew, flaw_in
from blackjack.record.quick_gate import quick_event
from blackjack_contracts.commands import COMMAND
from blackjack_contracts.events import EVENT_MODELS
from tests.support.tools import ROOT

EVENTS = [
    json.loads(line)
    for record in sorted((ROOT / "tests/data").glob("golden*.jsonl"))
    for line in record.read_bytes().splitlines()
]
ODD_VALUES = [
    None,
    True,
    False,
    0,
    1,
    2,
    -1,
    1.0,
    1.5,
    2**53,
    2**63,
    "",
    "1",
    "new_word",
    "x" * 300,
]
ODD_VALUES += ["void", "hit", "é", "\0", [], [None], ["hit"], {}, {"1": 1}, {"new": None}]


def slots_in(value):
    """Every object or list in it, with each of its keys."""
    keys = value if type(value) is dict else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        if key != "surrender_prices" or len(value) % 2:  # Its many slots would crowd out the rest.
            yield from slots_in(value[key])


def mutated(event, chance):
    event = orjson.loads(orjson.dumps(event))
    holder, key = chance.choice(list(slots_in(event)))
    old, (other, other_key) = holder[key], chance.choice(list(slots_in(chance.choice(EVENTS))))
    match chance.randrange(6):
        case 0:
            del holder[key]
        case 1 if type(holder) is dict:
            holder[chance.choice(["new", str(other_key)])] = other[other_key]
        case 2 if type(old) is str:
            holder[key] = chance.choice(
                [old + "\n", old + "0", old[:-1], old.swapcase(), " " + old]
            )
        case 2 if type(old) in (int, bool):
            holder[key] = chance.choice([float(old), str(old), -old, int(old), old + 1])
        case 3:
            holder[key] = other[other_key]
        case _:
            holder[key] = chance.choice(ODD_VALUES)
    return event


def the_models_pass(event):
    try:
        if "command" in event:
            COMMAND.validate_python(event["command"])
        return flaw_in(event) is None
    except (TooNew, ValidationError):
        return False


def line_of(event):
    return json.dumps(event, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


@pytest.mark.parametrize("kind", EVENT_MODELS)
def test_a_mutated_event_passes_only_if_the_models_pass_it(kind):
    chance, passed = Random(kind), 0
    originals = [event for event in EVENTS if event["type"] == kind]
    for _ in range(1000):
        line = line_of(event := mutated(chance.choice(originals), chance))
        if (quick := quick_event(line)) is not None:
            passed += 1
            assert the_models_pass(event), event
            assert line_of(quick) == line
    assert 0 < passed < 500


def test_every_honest_event_takes_the_quick_path():
    assert [event for event in EVENTS if quick_event(line_of(event)) != event] == []


@pytest.mark.parametrize("extra", [b'"seq":7', b'"v":1', b'"time":NaN', b'"time":1e999'])
def test_a_key_that_stands_twice_is_left_to_the_slow_path(extra):
    for line in map(line_of, EVENTS[:50]):
        assert quick_event(b"{%b,%b" % (extra, line[1:])) is None
        assert quick_event(b"%b,%b}" % (line[:-1], extra)) is None


def test_a_command_that_breaks_a_rule_between_its_fields_is_left_to_the_slow_path():
    opened = EVENTS[0]
    command = opened["command"] | {"rules": {"min_stake": 200, "max_stake": 100}}
    assert quick_event(line_of(opened | {"command": command})) is None
