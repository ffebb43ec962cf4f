"""What holds over any seeded mix of legal and illegal play."""

import copy
import json
from datetime import datetime
from functools import cache

import pytest

from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.intake import read_command
from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.snapshot import text_of
from blackjack.serve.runtime.tables import Tables
from blackjack_contracts import UnknownEvent, parse_event
from blackjack_contracts.commands import COMMAND_MODELS
from tests.support.crowd import Crowd
from tests.support.judge import check_canonical, judge
from tests.support.modern_crowd import ModernCrowd, PacedCrowd
from tests.support.records import play_record
from tests.support.story import KEY

REFUSALS = {"command_rejected", "command_repeated", "command_stale"}

pytestmark = pytest.mark.parametrize("seed", range(16))


@cache
def played(seed):
    kind = PacedCrowd if seed >= 12 else ModernCrowd if seed % 2 else Crowd
    return play_record(seed, rounds=8, silence=0.15, mischief=0.35, kind=kind, hasty=True)


def replay(commands):
    """Yields the tables and the answer after each command."""
    tables = Tables(Keyring(KEY))
    for command in commands:
        envelope = read_command(json.dumps(command).encode())
        envelope.time = round(datetime.fromisoformat(command["time"]).timestamp() * 1000)
        yield tables, tables.handle(envelope)


def test_each_stake_is_settled_once_on_the_shuffles_cards(seed):
    wallet = judge(played(seed).commands, played(seed).lines)
    assert wallet.released.keys() == wallet.commands.keys()


def test_folding_the_events_gives_the_live_state(seed):
    folded = Tables(Keyring(KEY))
    for live, answer in replay(played(seed).commands):
        for line in answer.lines:
            folded.absorb(line)
        assert folded.by_id == live.by_id


def test_a_snapshot_gives_the_live_state(seed):
    for _, answer in replay(played(seed).commands):
        assert list(snapshot.decode(snapshot.encode([text_of(answer.table)], 0)).tables) == [
            answer.table
        ]


def test_a_refused_command_changes_no_card_or_stake(seed):
    before, refusals = {}, 0
    for _, answer in replay(played(seed).commands):
        round_ = answer.table.round
        game = round_ and (round_.hands, round_.dealer, round_.bettors, round_.window)
        if answer.events[0]["type"] in REFUSALS and answer.events[0].get("reason") != "expired":
            refusals += 1
            assert (len(answer.events), game) == (1, before[answer.table.id])
        before[answer.table.id] = copy.deepcopy(game)
    assert refusals


def test_the_same_input_gives_the_same_bytes_in_any_order_of_keys(seed):
    def backwards(value):
        is_object = isinstance(value, dict)
        return {key: backwards(value[key]) for key in reversed(value)} if is_object else value

    commands = [backwards(command) for command in played(seed).commands]
    assert [line for _, answer in replay(commands) for line in answer.lines] == played(seed).lines


def test_events_are_canonical_and_exactly_the_contracts_models(seed):
    check_canonical(played(seed).lines)
    for line in played(seed).lines:
        event = parse_event(line)
        assert not isinstance(event, UnknownEvent)
        assert event.model_dump(exclude_unset=True) == json.loads(line)


def test_a_refusal_is_always_its_commands_first_event(seed):
    """Released clients and wallets look for it nowhere else."""
    assert all("command" in event for event in played(seed).events if event["type"] in REFUSALS)


def test_each_command_is_accepted_with_an_event_that_its_model_names(seed):
    for event in played(seed).events:
        if "command" in event and event["type"] not in REFUSALS:
            assert event["type"] in COMMAND_MODELS[event["command"]["type"]].answers
