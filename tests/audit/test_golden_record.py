"""A record from the first release, which every later one must verify and go on from."""

import hashlib
import shutil

from blackjack.audit.verify import verify
from blackjack_contracts.events import EVENT_MODELS
from tests.support.forger import GOLDEN, GOLDEN_KEYS, golden_events, golden_lines
from tests.support.tools import as_lines, blackjack, json_lines


def test_the_record_is_as_it_was_written_and_has_every_type_of_event():
    assert (
        hashlib.sha256(GOLDEN.read_bytes())
        .hexdigest()
        .startswith("df802d2c4ef87e6ffbd3faac0f60c845")
    )
    assert {event["type"] for event in golden_events()} == set(EVENT_MODELS)


def test_it_verifies():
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
