"""A command is read strictly, and a refusal names the cause."""

import json

import pytest

from blackjack.serve.runtime.intake import Refusal, read_command
from blackjack_contracts import parse_command
from blackjack_contracts.commands import milliseconds
from blackjack_contracts.rules import RULES

OPEN = {"type": "open_table", "id": "c1", "table": "t", "mode": "live", "currency": "EUR"}
DOUBLE = {"type": "double", "id": "c2", "table": "t", "round_id": "r", "window": 1}
DOUBLE |= {"player": "p", "hand": "1", "amount": 100}
SET = {"type": "set_rules", "id": "c3", "table": "t"}


def refusal_of(command):
    raw = command if isinstance(command, bytes) else json.dumps(command).encode()
    refusal = read_command(raw)
    assert isinstance(refusal, Refusal)
    return refusal.dead_letter(raw)


@pytest.mark.parametrize(
    ("command", "named"),
    [
        (DOUBLE | {"amount": True}, "amount"),
        (DOUBLE | {"amount": 100.0}, "amount"),
        (DOUBLE | {"amount": "100"}, "amount"),
        (DOUBLE | {"amount": -1}, "amount"),
        (DOUBLE | {"amount": 2**53}, "amount"),
        (DOUBLE | {"amount": 10**30}, "amount"),
        (DOUBLE | {"ammount": 100}, "unknown field ammount"),
        (DOUBLE | {"type": "hit"}, "unknown field amount"),
        (DOUBLE | {"type": "fold"}, "unknown type fold"),
        (DOUBLE | {"hand": 1}, "hand"),
        (DOUBLE | {"hand": "1\n"}, "hand"),
        (DOUBLE | {"player": ""}, "player"),
        (DOUBLE | {"player": "x" * 129}, "player"),
        (DOUBLE | {"v": 2}, "v:"),
        (DOUBLE | {"v": True}, "v:"),
        (DOUBLE | {"time": "2026-01-01T00:00:00"}, "RFC 3339"),
        (DOUBLE | {"time": "2026-02-30T00:00:00Z"}, "time"),
        (OPEN | {"rules": {"deks": 6}}, "unknown field rules.deks"),
        (OPEN | {"rules": {"decks": 9}}, "rules.decks"),
        (OPEN | {"rules": {"min_stake": 6, "max_stake": 5}}, "min_stake (6) is above max_stake"),
        (OPEN | {"rules": {"surrender_prices": {"20": {"K": 1}}}}, "surrender_prices.20.K"),
        (OPEN | {"mode": "single", "rules": {"bet_ms": 5}}, "bet_ms is for live tables only"),
        (OPEN | {"rules": {"on_silence": "chart"}}, "on_silence is for single tables only"),
        (SET, "give rules, or unset"),
        (SET | {"unset": ["max_stake"]}, "unset.0"),
        (SET | {"unset": ["player"], "rules": {"player": "p"}}, "player is both in rules and in"),
        (SET | {"unset": ["player"], "queued": 5}, "unknown field queued"),
        (OPEN | {"defaults": 1}, "unknown field defaults"),
        ({"id": "c1", "table": "t"}, "missing field type"),
        ({"type": "close_table", "id": "c1", "table": "t", "reason": "x" * 501}, "reason"),
    ],
)
def test_a_bad_field_is_named_and_the_id_is_kept(command, named):
    letter = refusal_of(command)
    assert (letter.reason, letter.id, letter.table) == ("invalid_command", command["id"], "t")
    assert named in letter.detail
    with pytest.raises(ValueError):
        parse_command(json.dumps(command))


@pytest.mark.parametrize(
    ("raw", "reason", "named"),
    [
        (b"[]", "invalid_command", "one JSON object"),
        (b"null", "invalid_command", "one JSON object"),
        (b'{"type":', "not_json", "at character"),
        (b'{"id":"\\ud800"}', "not_json", "like a cut emoji"),
        (b'{"id":"caf\xe9"}', "not_json", "not UTF-8 text, at byte 11"),
        (b'{"amount":NaN}', "not_json", "not JSON"),
    ],
)
def test_what_is_no_command_at_all(raw, reason, named):
    letter = refusal_of(raw)
    assert (letter.reason, named in letter.detail, letter.id) == (reason, True, None)


def test_an_oversized_command_keeps_its_id_and_only_its_first_bytes():
    letter = refusal_of(DOUBLE | {"padding": "x" * 20_000})
    assert (letter.reason, letter.id, len(letter.first_bytes)) == ("too_large", "c2", 1024)


def test_an_id_of_128_characters_of_any_text_is_kept_as_sent():
    command = DOUBLE | {"id": "😀" * 128, "player": " \x00<b>"}
    assert read_command(json.dumps(command).encode()).body == command


def test_a_models_own_json_is_a_command():
    model = parse_command(json.dumps(OPEN | {"rules": {"decks": 8}}))
    assert read_command(model.to_json()).command == model


def test_a_time_counts_in_any_zone_to_the_millisecond():
    assert milliseconds("1970-01-01t01:00:01.2349+01:00") == 1234


def test_what_java_writes_is_stored_as_release_0_1_0_would_accept_it():
    java = DOUBLE | {"v": None, "meta": None, "time": "2026-01-31T20:01Z"}
    stored = read_command(json.dumps(java).encode()).body
    assert stored == DOUBLE | {"time": "2026-01-31T20:01:00Z"}


def test_a_null_is_stored_only_for_a_rule_that_release_0_1_0_knew():
    java = SET | {"rules": dict.fromkeys(RULES), "unset": None}
    first_rules = dict.fromkeys(list(RULES)[: list(RULES).index("player")])
    assert read_command(json.dumps(java).encode()).body == SET | {"rules": first_rules}


@pytest.mark.parametrize(
    ("raw", "named"),
    [
        (b"\0\0\0\0\7" + json.dumps(DOUBLE).encode(), "Schema Registry"),
        ({"specversion": "1.0", "id": "e9", "type": "bet", "data": DOUBLE}, "CloudEvents"),
        ({"schema": {}, "payload": {"op": "c", "after": DOUBLE}}, "Debezium"),
        ({"op": "c", "after": json.dumps(DOUBLE)}, "Debezium"),
        (DOUBLE | {"player": "a\ud83c"}, "cut emoji"),
        (DOUBLE | {"type": None}, "type"),
        (DOUBLE | {"meta": {"Ticket": "1"}}, "meta.Ticket"),
        (DOUBLE | {"meta": {"ticket": "a\n"}}, "meta.ticket"),
        (DOUBLE | {"meta": dict.fromkeys("abcdefghi", "")}, "meta"),
    ],
)
def test_a_wrapped_or_broken_command_is_found_and_its_fault_is_named(raw, named):
    letter = refusal_of(raw)
    assert (letter.id, letter.table, named in letter.detail) == ("c2", "t", True)
    assert "None" not in letter.detail
