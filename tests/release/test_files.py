"""A release and this checkout give the same bytes, and each goes on from the other's files."""

import json
from pathlib import Path

import pytest

from tests.support.forger import GOLDEN, saved
from tests.support.records import play_record
from tests.support.story import write_key_file
from tests.support.tools import DATA, as_lines

pytestmark = pytest.mark.long

# command_stale has gained a reason, and the next round's id and seed follow from its bytes.
OWN_RULES = {"live": {"decks": 8, "max_players": 2, "surrender_margin": 0}, "single": {"decks": 4}}
PLAYED = play_record(3, rounds=8, silence=0.1, mischief=0.2, without_stale=True, defaults=1)


@pytest.fixture
def pipe(tmp_path):
    return ["pipe", "--clock", "commands", "--key-file", write_key_file(tmp_path / "keys.json")]


def opened_by(release, played, pipe, folder):
    """A journal with both tables, since a single table that this checkout opens is too new."""
    journal = folder / "events.jsonl"
    release.blackjack(*pipe, "--journal", journal, stdin=as_lines(played.commands[:2]))
    return journal


def test_every_released_name_argument_and_flag_is_still_there(release, main):
    script = Path(__file__).with_name("surface.py")
    released, ours = (set(each.run(script).splitlines()) for each in (release, main))
    assert len(released) > 1000
    undocumented = {b"blackjack.embedded.in_process.InProcess(:vault=None)"}  # It is now `seeds`.
    assert released - ours == undocumented


@pytest.mark.parametrize("rules", [{}, OWN_RULES], ids=["default rules", "own rules"])
def test_tables_that_use_nothing_new_get_the_same_bytes(release, pipe, rules):
    played = play_record(
        11, rounds=150, silence=0.15, mischief=0.2, rules=rules, without_stale=True, defaults=1
    )
    assert release.blackjack(*pipe, stdin=as_lines(played.commands)).splitlines() == played.lines


def test_its_auditor_takes_stale_commands_and_what_java_sends(release, main, pipe, tmp_path):
    played = play_record(11, rounds=20, silence=0.15, mischief=0.3, defaults=1)
    assert any(event["type"] == "command_stale" for event in played.events)
    opening = {"type": "open_table", "id": "j", "table": "java", "mode": "live", "currency": "EUR"}
    opening |= {"v": None, "meta": None, "time": "2026-01-31T20:01Z", "rules": {"player": None}}
    journal = opened_by(release, played, pipe, tmp_path)
    main.blackjack(*pipe, "--journal", journal, stdin=as_lines([opening, *played.commands[2:]]))
    assert b"PASS" in release.blackjack("audit", "verify", journal)


def test_its_golden_records_are_unchanged_and_it_verifies_ours(release):
    theirs = list(release.source.glob("tests/data/golden-*"))
    assert theirs
    assert all((DATA / each.name).read_bytes() == each.read_bytes() for each in theirs)
    lines = (DATA / "golden-0.2.0.jsonl").read_bytes().splitlines()
    nothing_new = [line for line in lines if json.loads(line)["table"] not in ("genova", "dora")]
    assert b"PASS" in release.blackjack("audit", "verify", "-", stdin=b"\n".join(nothing_new))


def test_a_journal_is_handed_over_in_mid_round(versions, release, pipe, tmp_path):
    journal, commands = opened_by(release, PLAYED, pipe, tmp_path), PLAYED.commands[2:]
    asked = next(each for each in PLAYED.events if each.get("kind") == "surrender")
    cut = [command["id"] for command in commands].index(asked["cause"]) + 1
    for version, share in zip(versions, (commands[:cut], commands[cut:]), strict=True):
        version.blackjack(*pipe, "--journal", journal, stdin=as_lines(share))
    assert journal.read_bytes().splitlines() == PLAYED.lines


def test_key_files_heads_and_exports_pass_between_them(versions, tmp_path):
    first, second = versions
    keys, record = tmp_path / "keys.json", saved(tmp_path / "events.jsonl", PLAYED.lines)
    first.blackjack("keys", "new", keys)
    second.blackjack("keys", "add", keys)
    first.blackjack("keys", "activate", keys)
    for form in ([], ["--json"]):
        (tmp_path / "heads").write_bytes(first.blackjack("audit", "verify", record, *form))
        verdict = second.blackjack("audit", "verify", record, "--heads", tmp_path / "heads")
        assert b"Earlier heads confirmed: 2" in verdict
    extract = first.blackjack("audit", "export", record, "--from", "2026-03-01T12:01")
    assert b"PARTIAL" in second.blackjack("audit", "verify", "-", stdin=extract)


@pytest.mark.parametrize(
    "arguments",
    [
        "verify --json",
        pytest.param("report --json", marks=pytest.mark.long),
        "player --player anna --json",
        "player --player carla --json",
        "export --csv",
        "export --player anna",
        "export --from 2026-03-01T20:02",
    ],
)
def test_the_auditors_output_for_machines_is_the_same(release, main, arguments):
    released, ours = (
        each.blackjack("audit", *arguments.split(), GOLDEN) for each in (release, main)
    )
    assert len(released) > 500
    if "--json" in arguments:
        released, ours = json.loads(released), json.loads(ours)
        released = corrected(released)
        ours = less_additions(corrected(ours), released)
    assert ours == released


def less_additions(ours, released):
    if isinstance(ours, dict) and isinstance(released, dict):
        return {name: less_additions(ours[name], released[name]) for name in released}
    if isinstance(ours, list) and isinstance(released, list):
        return [less_additions(*pair) for pair in zip(ours, released, strict=True)]
    return ours


def corrected(output):
    """Less what 0.1.0 had wrong: empty voids, expiries as choices, and an operator's words."""
    if isinstance(output, list):
        return [corrected(each) for each in output]
    if not isinstance(output, dict):
        return output
    output = {name: corrected(value) for name, value in output.items() if name != "void_reason"}
    if gains := output.get("theoretical_gain_by_cause"):
        moved = ("declined_doubles", "declined_splits", "other_moves", "expiries")
        total = sum(gains.pop(cause, 0) for cause in moved)
        gains["choices"] = total
    if voids := output.get("voids"):
        output["voids"] = [void for void in voids["listed"] if void["bettors"]]
    return output
