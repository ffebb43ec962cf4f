import pytest

from blackjack.common.errors import CannotRun
from tests.reports.reporting import (
    HOSTILE,
    HOSTILE_SHOWN,
    at,
    audit,
    audit_json,
    eventful_month,
    forged,
    play_out,
)
from tests.support.records import play_record
from tests.support.story import live_table, single_table

MARCH = ("--period", "2026-03", "--time-zone", "Europe/Rome")


def only_round(story, player="p"):
    (round_,) = audit_json("player", story.lines, "--player", player)["rounds"]
    return round_


def decisions(round_):
    return [
        (each["hand"], each["window"], each["choice"], each["by"]) for each in round_["decisions"]
    ]


def test_a_live_bettor_sees_what_the_chart_and_silence_decided():
    story = live_table("8 T T 6 8 T T 3 T T T T").bet({"1": 1000}).bet({"1": 300}, player="q")
    play_out(story.expire().act("split", "1").expire().act("surrender", "1b"))
    assert decisions(only_round(story)) == [
        ("1", "split", "split", "player"),
        ("1", None, "split", "chart"),
        ("1a", None, "hit", "chart"),
        ("1a", None, "stand", "rule"),
        ("1b", None, "stand", "chart"),
        ("1b", "surrender", "surrender", "player"),
        ("1a", "surrender", "decline", "expiry"),
    ]
    silent = only_round(story, "q")
    assert decisions(silent)[0] == ("1", "split", "decline", "expiry")
    assert all(each["by_platform"] for each in silent["decisions"])
    assert silent["hands"] == {
        "1a": {"cards": ["8S", "3S", "TS"], "total": 21},
        "dealer": {"cards": ["6S", "TS", "TS"], "total": 26},
    }


def test_a_single_player_who_runs_out_of_time_is_stood_by_the_platform():
    story = single_table("5 T A 6 9 2 9").bet({"1": 1000, "2": 1000})
    story.act("insure", "1").expire().act("double", "1").expire()
    assert decisions(only_round(story)) == [
        ("1", "insurance", "insure", "player"),
        ("2", "insurance", "decline", "expiry"),
        ("1", "turn", "double", "player"),
        ("2", None, "stand", "expiry"),
    ]
    text = " ".join(audit("player", story.lines, "--player", "p").stdout.split())
    assert "stand PLATFORM: time ran out" in text
    assert "insurance 5.00: lose, paid 0.00" in text


def test_a_cancelled_bet_and_a_refusal_are_shown_and_move_no_money():
    story = live_table().bet({"1": 5}, id="low").bet({"1": 100}, id="a").cancel("a")
    round_ = only_round(play_out(story))
    assert (round_["staked"], round_["hands"], round_["decisions"]) == (0, {}, [])
    assert round_["cancelled"] == [{"ref": "a", "amount": 100}]
    assert round_["refused"] == [
        {"ref": "low", "command": "place_bet", "reason": "stake_out_of_range"}
        | {"time": "1970-01-01T00:16:40.000+00:00", "amount": 5, "currency": "EUR"}
    ]


@pytest.mark.parametrize("player", ["roma-p1", "solo-p0"])
def test_every_wager_is_there_and_no_other_bettor(player):
    played = play_record(5, rounds=40, silence=0.1, mischief=0.1)
    statement = audit_json("player", played.lines, "--player", player)
    own = [e for e in played.events if e["type"] == "player_settled" and e["player"] == player]
    assert [each["lines"] for each in statement["rounds"] if each["lines"]] == [
        each["lines"] for each in own
    ]
    (total,) = statement["totals"]
    assert total["paid"] + total["refunded"] == sum(each["payout"] for each in own)
    for output in (
        str(statement),
        audit("player", forged(played.lines), "--player", player).stdout,
    ):
        assert "roma-p0" not in output and "roma-p2" not in output


def test_a_month_is_in_order_of_time_with_each_currency_apart():
    statement = audit_json("player", eventful_month().lines, "--player", "p", *MARCH)
    euros, yen = statement["totals"]
    assert (euros["rounds"], euros["staked"], yen["staked"]) == (9, 8 * 2000 + 200, 5000)
    assert (euros["void_rounds"], euros["refunded"], euros["in_open_rounds"]) == (2, 1000, 500)
    assert [(each["status"], each["currency"]) for each in statement["rounds"][-4:]] == [
        ("void", "EUR"),
        ("settled", "JPY"),
        ("settled", "EUR"),
        ("open", "EUR"),
    ]


@pytest.mark.parametrize(("player", "times"), [(HOSTILE, 1), ("p", 1)])
def test_other_peoples_text_stays_text(player, times):
    done = audit("player", eventful_month().lines, "--player", player)
    assert (done.exit_code, done.stdout.count(HOSTILE_SHOWN)) == (0, times)
    assert "\x1b" not in done.stdout


def test_a_record_that_fails_says_so_first_and_last():
    done = audit("player", forged(eventful_month().lines), "--player", "p")
    lines = done.stdout.splitlines()
    assert done.exit_code == 1
    assert lines[1].startswith("NOT VERIFIED") and lines[-1].startswith("NOT VERIFIED")


def test_a_misspelt_player_is_not_taken_for_an_idle_one():
    lines = eventful_month().lines
    with pytest.raises(CannotRun, match="The record has no player P"):
        audit("player", lines, "--player", "P")
    assert "Nothing was staked" in audit("player", lines, "--player=p", "--period=2025-01").stdout


def refused(round_):
    return [(each["ref"], each["reason"], each["amount"]) for each in round_["refused"]]


def with_late_commands():
    story = at(single_table(), "2026-03-31T21:40Z").bet({"1": 2000, "2": 2000}, id="bet")
    first = {"round_id": story.of("bet_placed")[0]["round_id"]}
    at(play_out(story), "2026-03-31T22:00:01Z")
    story.bet({"1": 2000, "2": 2000}, id="bet", **first)  # A copy of the one that was accepted.
    for _ in range(2):
        story.act("double", "2", id="late", amount=2000, **first)
    return story.bet({"1": 75_000, "2": 75_000}, player="q", id="too-late", **first)


def test_a_late_command_is_shown_once_under_the_round_that_it_named():
    story = with_late_commands()
    played, missed = only_round(story), only_round(story, "q")
    assert (played["round"], played["staked"]) == (1, 4000)
    assert refused(played) == [("late", "round_over", 2000)]
    assert (missed["round"], missed["staked"], missed["hands"]) == (1, 0, {})
    assert refused(missed) == [("too-late", "round_over", 150_000)]
    line = "Too late: place_bet of 1,500.00 EUR at 2026-03-31 22:00:01 (round_over), id too-late"
    assert line in audit("player", story.lines, "--player", "q").stdout


def test_a_late_command_is_in_the_period_in_which_it_came():
    lines = with_late_commands().lines
    april = ("--player", "p", "--period", "2026-04", "--time-zone", "Europe/Rome")
    assert audit_json("player", lines, "--player", "p", *MARCH)["rounds"][0]["refused"] == []
    statement = audit_json("player", lines, *april)
    (round_,) = statement["rounds"]
    assert (round_["round"], refused(round_)) == (1, [("late", "round_over", 2000)])
    assert statement["totals"] == []
    assert "round 1  of another period" in audit("player", lines, *april).stdout


def test_a_command_for_no_known_round_is_shown_at_a_closed_table_too():
    story = live_table().close().bet({"1": 700}, id=HOSTILE, round_id="0" * 32)
    statement = audit_json("player", story.lines, "--player", "p")
    (unknown,) = statement["unknown_rounds"]
    assert (unknown["round_id"], refused(unknown)) == ("0" * 32, [(HOSTILE, "round_over", 700)])
    assert (statement["rounds"], statement["is_in_record"]) == ([], True)
    assert HOSTILE_SHOWN in audit("player", story.lines, "--player", "p").stdout


def test_an_operators_own_words_are_withheld():
    secret = "bruno staked 500"
    story = live_table().bet({"1": 100}).void(reason=secret, by=secret)
    story.bet({"1": 100}, id="a").close(reason=secret).cancel("a")
    assert [each["reason"] for each in story.of("round_ended")] == [secret, secret]
    statement = audit_json("player", story.lines, "--player", "p")
    reasons = [each["void_reason"] for each in statement["rounds"]]
    assert reasons == ["voided by an operator", "the table closed"]
    for lines in (story.lines, story.lines[-4:]):
        for form in ([], ["--json"]):
            assert "bruno" not in audit("player", lines, "--player", "p", *form).stdout


def test_the_hour_that_comes_twice_has_its_offset():
    story = live_table()
    for time in ("2026-10-25T00:30Z", "2026-10-25T01:30Z"):
        at(story, time).bet({"1": 100}).void()
    for command in (["player", "--player", "p"], ["report"]):
        text = audit(command[0], story.lines, *command[1:], "--tz", "Europe/Rome").stdout
        assert "2026-10-25 02:30:00+02:00" in text and "2026-10-25 02:30:00+01:00" in text
