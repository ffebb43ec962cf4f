"""A projection gets each event once, in whole commands, and nothing after a gap or a fork."""

import json
from datetime import timedelta
from random import Random

import pytest

from blackjack.common.errors import CannotRun
from blackjack.record.continuity import Fork, Gap
from blackjack.record.follower.intake import Intake
from blackjack.record.follower.projection import Projection
from blackjack.record.gate import TooNew
from tests.support.archives import commands_end, feed
from tests.support.records import play_record

LINES = play_record().lines
HALF = commands_end(LINES, len(LINES) // 2)


class Kept(Projection):
    def __init__(self):
        self.lines, self.known = [], {}

    def heads(self, tables):
        return self.known

    def bookmarks(self):
        return {}

    def take(self, batch):
        assert all(command[-1][0]["end"] for command in batch.commands)
        self.lines += [line for command in batch.commands for _, line in command]
        self.known |= batch.heads


@pytest.mark.parametrize("seed", range(20))
def test_a_mirrors_repeats_are_skipped_however_the_batches_fall(seed):
    chance, mirrored = Random(seed), []
    for place, line in enumerate(LINES):
        mirrored += LINES[max(0, place - chance.randint(1, 9)) : place] * (chance.random() < 0.1)
        mirrored.append(line)
    intake = Intake(kept := Kept())
    while mirrored:
        count = chance.randint(1, 30)
        intake.take(enumerate(mirrored[:count]))
        del mirrored[:count]
    assert sorted(kept.lines) == sorted(LINES)


def test_an_unfinished_command_is_held_back():
    cut = next(n for n in range(HALF, len(LINES)) if b'"end":true' not in LINES[n])
    assert feed(Kept(), LINES[: cut + 1]).lines == LINES[:cut]


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"seq": 10_000}, Gap, "seq 10000 comes where"),
        ({"prev": "0" * 64}, Fork, "does not follow"),
        ({"jackpot": 1}, TooNew, "upgrade"),
        ({"time": "noon"}, CannotRun, f"Line {HALF + 1} of the record is not an event"),
    ],
)
def test_all_before_a_fault_is_kept_and_nothing_after(change, error, words):
    changed = json.dumps(json.loads(LINES[HALF]) | change | {"end": True}).encode()
    with pytest.raises(error, match=words):
        feed(kept := Kept(), [*LINES[:HALF], changed, *LINES[HALF + 1 :]])
    assert kept.lines == LINES[:HALF]


def test_a_record_in_another_form_is_named():
    with pytest.raises(CannotRun, match="The record is one JSON array"):
        feed(Kept(), [b"[%b]" % b",".join(LINES[:2])])


def test_a_known_event_with_other_bytes_is_a_fork_wherever_it_stands():
    kept = feed(Kept(), LINES)
    for place in range(0, len(LINES), 7):
        changed = json.dumps(json.loads(LINES[place]) | {"cause": "other"}).encode()
        with pytest.raises(Fork):
            feed(kept, [*LINES[:place], changed, *LINES[place + 1 :]])


def test_play_after_a_lossy_restore_is_a_fork_before_it_reaches_the_known_head():
    later = play_record(step=timedelta(hours=1)).lines
    with pytest.raises(Fork):
        feed(feed(Kept(), LINES), later[: commands_end(later, 1)])
