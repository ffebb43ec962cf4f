"""A record from each release, which every later one must verify and go on from."""

import shutil
from importlib.metadata import version

import pytest

from blackjack.audit.verify import verify
from blackjack_contracts.commands import COMMAND_MODELS
from blackjack_contracts.events import EVENT_MODELS
from tests.support.forger import GOLDEN, GOLDEN_KEYS, golden_events, golden_lines
from tests.support.tools import DATA, as_lines, blackjack, json_lines

RECORDS = sorted(DATA.glob("golden-*.jsonl"))  # tests/release holds each to its release's bytes.


def test_this_release_has_one_and_together_they_have_every_message():
    assert DATA / f"golden-{version('blackjack')}.jsonl" in RECORDS
    events = [event for record in RECORDS for event in json_lines(record.read_bytes())]
    assert {event["type"] for event in events} == EVENT_MODELS.keys()
    assert {
        each["command"]["type"] for each in events if "command" in each
    } == COMMAND_MODELS.keys()


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.stem)
def test_each_verifies_and_opens_as_a_journal(record, tmp_path):
    assert verify(record.read_bytes().splitlines()).result == "pass"
    journal = shutil.copy(record, tmp_path / "journal.jsonl")
    done = blackjack("pipe", "--journal", journal, "--key-file", GOLDEN_KEYS, "--clock", "commands")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_first_has_the_rounds_that_it_had():
    verdict = verify(golden_lines())
    counts = verdict.counts
    assert (verdict.result, verdict.findings) == ("pass", [])
    assert (counts.settled, counts.void, counts.seedless, counts.open) == (11, 3, 1, 4)


def test_the_pipe_goes_on_from_it_and_finishes_its_open_rounds(tmp_path):
    journal = shutil.copy(GOLDEN, tmp_path / "journal.jsonl")
    open_rounds = [golden_events(table)[-1] for table in ("roma", "solo")]
    expiries = [
        {"type": "expire", "id": f"x{n}", "table": last["table"], "round_id": last["round_id"]}
        | {"window": n}
        for last in open_rounds
        for n in range(1, 9)
    ]
    flags = ("--journal", journal, "--key-file", GOLDEN_KEYS, "--clock", "commands")
    done = blackjack("pipe", *flags, stdin=as_lines(expiries))

    settled = [event for event in json_lines(done.stdout) if event["type"] == "player_settled"]
    assert [(each["player"], each["staked"]) for each in settled] == [
        ("anna", 1400),
        ("carla", 400),
    ]
    verdict = verify(journal.read_bytes().splitlines(), verify(golden_lines()).heads)
    assert (verdict.result, verdict.counts.settled, verdict.counts.heads_confirmed) == (
        "pass",
        13,
        4,
    )
