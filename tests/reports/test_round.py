import json
from hashlib import sha256
from typing import get_args
from zoneinfo import ZoneInfo

import pytest

from blackjack.audit.cli import verify_receipt
from blackjack.common.errors import CannotRun
from blackjack.reports.cli import player_output
from blackjack.reports.explain.page import round_page
from blackjack.reports.explain.proof import NO_CLIENT_SEED
from blackjack_contracts.fields import Mover, Outcome
from tests.reports.reporting import at, audit, audit_json, play_out
from tests.reports.rounds import HOSTILE, SPELT_OUT, hostile_events, page_of, story_of, text_of
from tests.support.forger import GOLDEN, first, golden_events, golden_lines, rechained, saved
from tests.support.story import live_table, single_table
from tests.support.tools import blackjack


def test_a_dispute_is_told_with_who_decided_what_and_when():
    done = blackjack("audit", "round", GOLDEN, "--table", "roma", "--round", "1")
    text = done.stdout.decode()
    assert done.returncode == 0
    for words in (
        "20:01:43.600  expiry    Time is up. No answer came for anna on hand 2, so no second stake",
        "chart     Hand 2 doubles on 9",
        "with 20.00 EUR (command r7) is refused: the time to answer was over.",
        "(received at 20:01:44.016)",
        "20.00 × 2 = 40.00",
        "VERIFIED",
    ):
        assert words in text


def test_every_golden_round_is_told_as_what_it_is():
    unproved = set()
    for opened in (event for event in golden_events() if event["type"] == "round_opened"):
        story = story_of(golden_lines(opened["table"]), number=opened["round_id"])
        assert "BUT THE RECORD" not in text_of(story)
        if story.standing != "verified":
            unproved.add((opened["table"], opened["round"], story.standing))
    open_or_seedless = {("solo", 2), ("solo", 5), ("roma", 4), ("milano", 5), ("napoli", 5)}
    assert unproved == {(*each, "unproved") for each in open_or_seedless}


def test_rounding_and_insurance_are_worked_out():
    table = single_table("A 9 A K 9 7").bet({"1": 125, "2": 100}).act("insure", "1")
    text = text_of(story_of(play_out(table).lines))
    assert "1.25 × 2.5 = 3.12, rounded down" in text
    assert "insurance pays 2:1 on blackjack, and the dealer has soft 18" in text


@pytest.mark.parametrize("move", ["stand", "hit"])
def test_the_move_after_silence_is_told_as_the_events_have_it(move):
    table = single_table("5 9 7 4 9 K", on_silence="stand")
    events = table.bet({"1": 100, "2": 100}).expire().void().events
    first(events, "hand_moved")["move"] = move
    lines = rechained(events)
    told = [step.text for step in story_of(lines, player="p").steps if step.by == "expiry"]
    assert told == [
        "Time is up. No answer came for hand 1.",
        f"Hand 1 {move}s on 9, since no answer came in time. "
        "The house made this move for the player.",
    ]
    [round_] = audit_json("player", lines, "--player", "p")["rounds"]
    assert [(each["choice"], each["by"]) for each in round_["decisions"]] == [(move, "expiry")]


@pytest.mark.parametrize(
    ("wording", "words"),
    [
        (verify_receipt._MOVERS, Mover),
        (verify_receipt._OUTCOMES, Outcome),
        ([*player_output._PLATFORM, "player"], Mover),
    ],
)
def test_every_mover_and_outcome_has_its_wording(wording, words):
    assert set(wording) == set(get_args(words))


def test_late_commands_are_told_under_the_round_that_they_named():
    table = single_table().bet({"1": 100, "2": 100}, id="won")
    named = {"round_id": table.round_id}
    play_out(table).act("double", "1", id="slow", amount=123_456, **named)
    table.bet({"1": 100, "2": 100}, id="won", **named).bet({"1": 5, "2": 7}, "q", id="new", **named)
    double, copy, bet = text_of(story_of(table.lines)).split("\n\n")[1].splitlines()[-3:]
    owed = "came after the round had ended. Money taken for it is due back."
    assert double.endswith(f"p's “double” for hand 1 with 1,234.56 EUR (command slow) {owed}")
    assert copy.endswith("(command won) changes nothing: that id had its answer already.")
    assert bet.endswith(f"q's “place bet” with 0.12 EUR (command new) {owed}")
    assert "command" not in text_of(story_of(table.lines, number="2"))


def test_a_player_is_offered_money():
    table = play_out(live_table("T T T A 6 8 9 5 K").bet({"2": 1001}).bet({"3": 777}, "q"))
    text = text_of(story_of(table.lines, player="p"))
    price = table.window["hands"]["2"]["price"]
    assert "Insurance is offered on hand 2 for 5.00 EUR, until" in text
    assert f"buy back hand 2 for {1001 * price // 10_000 / 100:.2f} EUR, until" in text


@pytest.mark.parametrize("seed", ["", "mine"])
def test_a_round_that_no_bettor_stirred_says_so(seed):
    table = live_table().bet({"1": 100}, "gone", id="b", client_seed="x").cancel("b", "gone")
    play_out(table.bet({"1": 100}).bet({"1": 100}, "q", **({"client_seed": seed} if seed else {})))
    assert (NO_CLIENT_SEED in text_of(story_of(table.lines, player="p"))) == (not seed)


def test_the_hour_that_comes_twice_has_its_offset():
    table = play_out(at(live_table(), "2026-10-25T01:30Z").bet({"1": 100}))
    text = text_of(story_of(table.lines, zone=ZoneInfo("Europe/Rome")))
    assert "02:30:00.000+01:00  player" in text


def test_a_players_findings_name_the_card_and_the_amount():
    events = golden_events("roma")
    first(events, "card_dealt", seq=19)["card"] = "7H"
    first(events, "player_settled")["lines"][0] |= {"outcome": "lose", "payout": 0}
    assert list(map(str, story_of(rechained(events), player="anna").findings)) == [
        "Hand 2 got 7♥, but the shuffle gives 7♦.",
        "The bet on hand 2 is paid 0.00 EUR, but the rules pay 40.00 EUR.",
        "A total is 40.00 EUR, but its parts add up to 0.00 EUR.",
    ]


def test_a_round_fails_with_a_record_that_is_not_the_one_of_the_head():
    lines = golden_lines("roma")
    head = f"roma:{len(lines)}:{sha256(lines[-1]).hexdigest()}"
    assert audit("round", lines, "--head", head).exit_code == 0
    done = audit("round", lines, "--head", head[:-64] + "0" * 64, "--player", "anna")
    assert (done.exit_code, "VERIFIED" in done.stdout) == (1, False)
    early = audit("round", lines, "--head", f"roma:1:{sha256(lines[0]).hexdigest()}")
    assert "heads do not prove that it is unaltered" in early.stderr


def test_a_forged_round_is_told_with_its_fault(tmp_path):
    events = golden_events("roma")
    first(events, "player_settled")["lines"][0]["payout"] = 1
    done = blackjack("audit", "round", saved(tmp_path / "r", rechained(events)), "--round", "1")
    assert (done.returncode, b"BUT THE RECORD PAYS 0.01" in done.stdout) == (1, True)


def test_the_page_is_written_again_but_never_over_a_record(tmp_path):
    record, page = saved(tmp_path / "record", golden_lines("roma")), tmp_path / "page"
    for _ in range(2):
        assert blackjack("audit", "round", record, "--html", page).returncode == 0
    assert page.read_bytes().startswith(b"<!doctype html>")
    assert blackjack("audit", "round", GOLDEN, "--html", record).returncode == 2
    assert record.read_bytes().splitlines() == golden_lines("roma")


def test_a_table_that_the_record_lacks_is_told_from_a_round_that_it_lacks():
    with pytest.raises(CannotRun, match=r"no table rome\. .* 'blackjack audit player' shows"):
        story_of(golden_lines(), "rome")
    with pytest.raises(CannotRun, match=r"^The record has no round 99 at table roma\.$"):
        story_of(golden_lines(), "roma", "99")


def test_a_round_must_be_named_clearly():
    with pytest.raises(CannotRun, match="Choose one with --table"):
        story_of(golden_lines())
    with pytest.raises(CannotRun, match="no round 1 at table roma of player carla"):
        story_of(golden_lines(), "roma", player="carla")
    assert story_of(golden_lines(), "roma", None).round.number == 3


def secretive_table():
    table = live_table().bet({"1": 100}, "me", client_seed="my own")
    table.bet({"1": 47_711}, "SECRET-A", id="SECRET-1", client_seed="SECRET", meta={"a": "SECRET"})
    table.bet({"1": 100}, "SECRET-B", id="SECRET-2").cancel("SECRET-2", "SECRET-B", id="SECRET-3")
    table.bet({"9": 100}, "SECRET-C", id="SECRET-4").show(player="SECRET-A", id="SECRET-5")
    table.withdraw("SECRET-6", "SECRET-D", id="SECRET-7").expire()
    table.close(id="SECRET-8", by="SECRET", reason="SECRET")
    return table.void(id="SECRET-9", by="SECRET", reason="SECRET-E staked 477.11 elsewhere")


def leaks_in(text, events):
    secrets = ["SECRET", "47711", "477.11", *(event["prev"] for event in events)]
    return [secret for secret in secrets if secret in text]


def test_a_players_copy_has_nothing_of_another_bettors_and_no_free_text():
    table = secretive_table()
    events = table.events
    first(events, "player_settled", player="SECRET-A")["player"] = "SECRET-THIEF"
    first(events, "player_settled", player="me")["payout"] = 1
    for lines in (table.lines, rechained(events)):
        assert {"SECRET", "477.11"} <= set(leaks_in(text_of(story_of(lines)), events))
        story = story_of(lines, player="me")
        assert leaks_in(text_of(story) + round_page(story), events) == []


@pytest.mark.parametrize("player", ["me", "a stranger", None])
def test_the_page_of_stored_lines_is_fit_for_its_reader(player):
    table = secretive_table()
    page = page_of(table.lines[1:], table.events[0], player)
    assert leaks_in(page, table.events) == []
    assert '"standing": "verified"' in page
    for bettors_only in ("my own", sha256(b"SECRET").hexdigest()):
        assert (bettors_only in page) == (player == "me")


def test_the_public_page_does_not_name_a_tables_one_player():
    table = play_out(single_table(player="SECRET").bet({"1": 47_711, "2": 100}, "SECRET"))
    assert leaks_in(page_of(table.lines[1:], table.events[0]), table.events) == []


def test_escapes_are_spelt_out_in_the_terminal():
    events = hostile_events()
    first(events, "player_settled")["player"] = HOSTILE + "x"
    record = b"\n".join(rechained(events))
    for command in ("round", "verify"):
        text = blackjack("audit", command, "-", stdin=record).stdout.decode()
        assert SPELT_OUT in text
        assert text.replace("\n", "").isprintable(), json.dumps(text)
