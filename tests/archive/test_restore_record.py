"""What a restore takes from a record, and what it refuses."""

import json
from types import SimpleNamespace

import pytest

from blackjack.archive.restore.record import LeftOut, Survey, whole_commands
from blackjack.archive.restore.run import Target, _write_events
from blackjack.common.errors import CannotRun
from blackjack.serve.runtime.partition import PartitionConfig
from blackjack_contracts import Topics
from tests.support.records import play_record

LINES = play_record(rounds=2).lines


def taken(lines):
    left_out = LeftOut()
    commands = list(whole_commands(lambda: enumerate(lines, 1), left_out))
    return [line for command in commands for line in command.lines], left_out


async def written(first_reading, second_reading):
    """The events that a restore writes to empty topics."""
    lines, config = [], PartitionConfig.for_reading(Topics(), 1)

    async def commit(records):
        lines.extend(record.value for record in records)
        return {}

    survey = Survey(lambda: enumerate(first_reading, 1), config, {})
    writer, target = SimpleNamespace(commit=commit), Target(Topics(), 1)
    await _write_events(writer, target, survey, lambda: enumerate(second_reading, 1))
    return lines


async def test_the_second_reading_writes_just_what_the_first_has_checked():
    respaced = [json.dumps(json.loads(line)).encode() for line in LINES]
    for record in (LINES[:50] + LINES[21:], LINES[:9] + respaced[9:], [*LINES[:-1], b'{"ca']):
        assert await written(record, record) == taken(record)[0]
    assert await written(LINES[:50], LINES) == taken(LINES[:50])[0]


@pytest.mark.parametrize("at", [0, 30, len(LINES) - 1])
async def test_a_record_that_changes_between_the_readings_is_refused(at):
    for instead in ([], [b"{}"], [LINES[at].replace(b'"v":1', b'"v":2')]):
        with pytest.raises(CannotRun, match=r"changed during the restore|There is a fork"):
            await written(LINES, [*LINES[:at], *instead, *LINES[at + 1 :]])


def test_a_copy_that_is_cut_anywhere_gives_the_commands_that_it_has_whole():
    whole = 0
    for count, line in enumerate(LINES[:80], 1):
        whole = count if json.loads(line).get("end") else whole
        kept, left_out = taken([*LINES[:count], LINES[count][:-1]])
        assert (kept, left_out.torn_line) == (LINES[:whole], count + 1)
        assert [each for cut in left_out.unfinished for each in cut.lines] == LINES[whole:count]


def test_what_a_sink_has_reordered_or_wrapped_gets_its_stored_bytes_back():
    reordered = [json.dumps(dict(reversed(json.loads(line).items()))).encode() for line in LINES]
    wrapped = [json.dumps({"offset": 1, "payload": line.decode()}).encode() for line in LINES]
    kept, left_out = taken(reordered + wrapped)
    assert (kept, left_out.repeats) == (LINES, len(LINES))


def test_a_shorter_fork_is_no_repeat_however_long_ago_it_parted(monkeypatch):
    monkeypatch.setattr("blackjack.record.continuity.RECENT_EVENTS", 2)
    assert taken([*LINES, LINES[0]])[0] == LINES
    with pytest.raises(CannotRun, match="a fork in the table"):
        taken([*LINES, LINES[0].replace(b"lobby", b"other")])


@pytest.mark.parametrize(
    ("lines", "sentence"),
    [
        (LINES[:30] + LINES[31:], "a gap in the table"),
        (LINES[1:], "a gap in the table"),
        ([*LINES, LINES[0].replace(b"lobby", b"other")], "a fork in the table"),
        ([*LINES[:30], LINES[30][:40], *LINES[30:]], "Line 31 of the record is not an event"),
        ([*LINES, b"Processed a total of 90 messages"], "is not an event"),
        ([*LINES[:-1], LINES[-1] + b","], "is not an event"),
        ([b"roma:" + LINES[0]], "has a key, a time or an offset before"),
        ([b'{"from_seq":9,"table":"roma","type":"extract","v":1}'], "is an extract"),
        ([*LINES[:-1], LINES[-1].replace(b'"v":1', b'"v":2')], "upgrade blackjack"),
    ],
)
def test_anything_but_one_whole_history_is_refused(lines, sentence):
    with pytest.raises(CannotRun, match=sentence):
        taken(lines)
