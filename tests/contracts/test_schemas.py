"""The published schemas accept and refuse what the service and its readers do."""

import json
from random import Random

import pytest
from jsonschema import Draft7Validator, Draft202012Validator

from blackjack.serve.runtime.intake import Refusal, read_command
from blackjack_contracts import DeadLetter, parse_event
from blackjack_contracts.commands import COMMAND_MODELS
from blackjack_contracts.events import EVENT_MODELS
from tests.support.crowd import Crowd
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.tools import ROOT

CONTRACTS = ROOT / "contracts"
COMMAND, EVENT, DEAD_LETTER = (
    Draft202012Validator(json.loads((CONTRACTS / "schemas" / f"{name}.json").read_text()))
    for name in ("command", "event", "dead-letter")
)
ODD_VALUES = [
    *(None, True, -1, 0, 1, 2, 99, 1.5, 500_001, 2**53, [], ["1"], {}, {"1": 5}, {"A": 5}),
    *({"1": -5}, "", "1", "dealer", "EUR", "single", "é" * 128, "x" * 129, "x" * 501),
]


def examples(family):
    paths = sorted((CONTRACTS / "examples" / family).iterdir())
    return {path.stem: json.loads(path.read_text()) for path in paths}


def mutants(message, values):
    """Copies with one field, at any depth, removed, misspelt or given another value."""
    yield message | {"extra": 1}
    for name, value in message.items():
        rest = {key: each for key, each in message.items() if key != name}
        inner = mutants(value, values) if isinstance(value, dict) and len(value) < 9 else ()
        if value and isinstance(value, list) and isinstance(value[0], dict):
            inner = ([each] for each in mutants(value[0], values))
        yield rest
        yield rest | {name.upper() + "_": value}
        yield from (rest | {name: other} for other in (*values(), *inner))


def service_accepts(command):
    return not isinstance(read_command(json.dumps(command).encode()), Refusal)


def reads(parse, message):
    try:
        parse(json.dumps(message))
    except ValueError:
        return False
    return True


def is_a_new_word(fault):
    is_value = "propertyNames" not in fault.schema_path
    return is_value and fault.validator == "enum" and isinstance(fault.instance, str)


def check_all(validator, messages):
    for message in messages:
        validator.validate(message)


@pytest.mark.parametrize("validator", [COMMAND, EVENT, DEAD_LETTER])
def test_each_is_a_schema_of_draft_2020_12(validator):
    Draft202012Validator.check_schema(validator.schema)
    assert validator.schema["$schema"] == Draft202012Validator.META_SCHEMA["$id"]


def test_every_message_has_a_valid_example():
    assert examples("commands").keys() == COMMAND_MODELS.keys()
    assert examples("events").keys() == EVENT_MODELS.keys()
    check_all(COMMAND, examples("commands").values())
    check_all(EVENT, examples("events").values())
    DEAD_LETTER.validate(examples("dead-letters")["dead_letter"])


def test_the_asyncapi_examples_fit_their_payloads():
    messages = json.loads((CONTRACTS / "asyncapi.json").read_text())["components"]["messages"]
    del messages["snapshot"]
    for message in messages.values():
        Draft7Validator(message["payload"]).validate(message["examples"][0]["payload"])


@pytest.mark.parametrize("name", COMMAND_MODELS)
def test_the_schema_and_the_service_agree_on_a_command(name):
    example = examples("commands")[name] | {"v": 1, "time": "2026-01-31T20:00:00Z"}
    example |= {"rules": {"decks": 8}} if name == "open_table" else {}
    verdicts = set()
    for command in mutants(example, lambda: ODD_VALUES):
        verdicts.add(verdict := service_accepts(command))
        assert COMMAND.is_valid(command) == verdict, command
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("mode", "rules", "is_accepted"),
    [
        ("live", {"bet_ms": 500}, True),
        ("single", {"bet_ms": 500}, False),
        ("single", {"bet_ms": None}, True),
        ("live", {"max_stake": 99}, True),
        ("live", {"max_stake": 99, "min_stake": 1}, True),
        ("live", {"min_stake": 500_001}, True),
        ("live", {"min_stake": 500_001, "max_stake": 600_000}, True),
        ("live", {"surrender_prices": {"20": {"T": 14_160}}}, True),
        ("live", {"surrender_prices": {"20": {"K": 14_160}}}, False),
        ("live", {"surrender_prices": {"11": {"T": 14_160}}}, False),
        ("live", {"surrender_prices": {"20": {"T": 40_001}}}, False),
    ],
)
def test_they_agree_on_rules(mode, rules, is_accepted):
    command = examples("commands")["open_table"] | {"mode": mode, "rules": rules}
    assert (COMMAND.is_valid(command), service_accepts(command)) == (is_accepted, is_accepted)


@pytest.mark.parametrize(
    ("fields", "is_accepted"),
    [
        ({"unset": ["player"]}, True),
        ({"unset": ["player"], "rules": None}, True),
        ({"unset": None, "rules": {"decks": 8}}, True),
        ({"unset": None, "rules": None}, False),
        ({"unset": ["decks"]}, False),
    ],
)
def test_they_agree_on_unset(fields, is_accepted):
    command = {"type": "set_rules", "id": "c1", "table": "t"} | fields
    assert (COMMAND.is_valid(command), service_accepts(command)) == (is_accepted, is_accepted)


@pytest.mark.parametrize(
    "beyond_json_schema",
    [
        {"rules": {"decks": 6.0}},
        {"rules": {"min_stake": 300, "max_stake": 200}},
        {"time": "2026-02-30T20:00:00Z"},
    ],
)
def test_the_service_alone_refuses_what_the_schema_says_it_cannot_describe(beyond_json_schema):
    command = examples("commands")["open_table"] | beyond_json_schema
    assert COMMAND.is_valid(command)
    assert not service_accepts(command)


@pytest.mark.parametrize("name", EVENT_MODELS)
def test_the_schema_and_the_reader_agree_on_an_event(name):
    random = Random(name)
    for event in mutants(examples("events")[name], lambda: random.sample(ODD_VALUES, 3)):
        # The reader also takes a word that a later release may add.
        own = EVENT.evolve(schema=EVENT.schema["$defs"][name])
        is_valid = EVENT.is_valid(event) or all(map(is_a_new_word, own.iter_errors(event)))
        assert is_valid == reads(parse_event, event), event


def test_the_schema_and_the_reader_agree_on_a_dead_letter():
    for letter in mutants(examples("dead-letters")["dead_letter"], lambda: ODD_VALUES):
        assert DEAD_LETTER.is_valid(letter) == reads(DeadLetter.model_validate_json, letter), letter


def test_a_later_field_or_type_of_event_is_valid_but_a_broken_known_one_is_not():
    settled = examples("events")["player_settled"]
    assert EVENT.is_valid(settled | {"tax": 5})
    assert EVENT.is_valid(settled | {"type": "tip_given", "payout": "all"})
    assert not EVENT.is_valid(settled | {"payout": "all"})


def test_every_message_of_a_long_run_is_valid():
    played = play_record(seed=5, rounds=45, silence=0.1, mischief=0.25, kind=ModernCrowd)
    events = played.events
    assert {command["type"] for command in played.commands} == COMMAND_MODELS.keys()
    # A halt needs a fault. The examples of these two are from a real one.
    assert EVENT_MODELS.keys() - {each["type"] for each in events} == {
        "table_halted",
        "table_resumed",
    }
    check_all(COMMAND, played.commands)
    check_all(EVENT, events)


async def test_every_message_on_the_topics_is_valid(casino):
    await casino.serve()
    quick = {"live": {"bet_ms": 200, "decision_ms": 1000}, "single": {"decision_ms": 1000}}
    tables = {"roma": "live", "solo": "single"}
    refused = [b"", b"\xff", b"[]", b"x" * 20_000, b'{"type":"hit","id":"d1","table":"roma"}']
    async with casino.client() as client:
        await client.start_playing(Crowd(Random(2), tables, rounds=3, mischief=0.1, rules=quick))
        for raw in refused:
            await client.producer.send(casino.topics.actions, raw)
        for name in ("expire", "open_table", "show_table"):
            misplaced = examples("commands")[name] | {"table": "nowhere"}
            await client.producer.send(casino.topics.actions, json.dumps(misplaced).encode())
        await client.finish_playing()
        await client.until(lambda: len(client.dead_letters) == len(refused) + 3)
    sent = [record for topic in casino.topics.commands for record in await casino.read(topic)]
    commands = [json.loads(record.value) for record in sent if record.value not in refused]
    assert any(command["id"].startswith("expire-") for command in commands)
    assert len({letter["reason"] for letter in client.dead_letters}) == 7
    check_all(COMMAND, commands)
    check_all(EVENT, client.events)
    check_all(DEAD_LETTER, client.dead_letters)


def integers_in(node):
    if isinstance(node, dict):
        if node.get("type") in ("integer", ["integer", "null"]):
            yield node
        node = list(node.values())
    if isinstance(node, list):
        for each in node:
            yield from integers_in(each)


@pytest.mark.parametrize(
    "name",
    ["asyncapi.json", "schemas/command.json", "schemas/event.json", "schemas/dead-letter.json"],
)
def test_every_integer_is_int64_so_that_generated_java_does_not_overflow(name):
    text = (CONTRACTS / name).read_text()
    formats = [each.get("format") for each in integers_in(json.loads(text))]
    assert set(formats) == {"int64"}
    assert len(formats) == text.count('"integer"')
