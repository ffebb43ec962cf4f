"""What each report says of the moves that the house made for a silent player, and of pacing."""

import json

import pytest

from blackjack.audit.cli.verify_receipt import receipt_lines
from blackjack_contracts.receipts import check_receipt
from tests.notary.signing import KEY, signed
from tests.reports.reporting import audit, audit_json, play_out
from tests.reports.rounds import SILENCES, silent_round, story_of, text_of
from tests.support.story import single_table

FOR_THE_PLAYER = "The house made this move for the player."


def eleven_and_eights(**rules):
    return play_out(single_table("6 8 7 5 8 9 2 T", **rules).bet({"1": 1000, "2": 1000}))


def words(done):
    return " ".join(done.stdout.split())


def test_the_narration_says_that_the_chart_finished_the_round():
    steps = story_of(eleven_and_eights().lines, player="p").steps
    assert [step.text for step in steps if step.by == "expiry"] == [
        "Time is up. No answer came for hand 1, so the house finishes the round by the chart, "
        "and adds no money.",
        *(
            f"Hand {move}, by the chart, since a turn expired. {FOR_THE_PLAYER}"
            for move in ("1 hits on 11", "1 stands on 20", "2 hits on 16", "2 stands on 18")
        ),
    ]


@pytest.mark.parametrize("rules", [{"on_silence": "stand"}, {"defaults": 1}])
def test_where_silence_stands_no_text_speaks_of_the_chart(rules):
    lines = eleven_and_eights(**rules).lines
    told = text_of(story_of(lines, player="p"))
    assert f"Hand 1 stands on 11, since no answer came in time. {FOR_THE_PLAYER}" in told
    assert "the chart" not in told
    assert "chart played" not in audit("player", lines, "--player", "p").stdout
    assert audit_json("player", lines, "--player", "p")["rounds"][0]["on_silence"] == "stand"


def test_the_statement_tells_the_charts_moves_from_an_insurance_that_was_only_declined():
    story = play_out(single_table("6 T A 5 T 9 8").bet({"1": 1000, "2": 1000}))
    (round_,) = audit_json("player", story.lines, "--player", "p")["rounds"]
    assert round_["on_silence"] == "chart"
    assert [(each["hand"], each["choice"], each["by"]) for each in round_["decisions"]] == [
        ("1", "decline", "expiry"),
        ("2", "decline", "expiry"),
        ("1", "hit", "expiry"),
        ("1", "stand", "expiry"),
        ("2", "stand", "expiry"),
    ]
    assert (
        "decline insurance PLATFORM: time ran out 00:26:40 "
        "hit PLATFORM: time ran out, so the chart played 00:26:40 "
        "stand PLATFORM: time ran out, so the chart played"
    ) in words(audit("player", story.lines, "--player", "p"))


@pytest.mark.parametrize(
    ("silence", "why"),
    [
        ("chart", "Once a turn expires, it finishes the round by the chart, and adds no money."),
        ("stand", "When a turn expires, it stands that hand."),
        ("no rule", "When a turn expires, it stands that hand."),
    ],
)
def test_the_receipt_marks_each_move_that_the_house_made(tmp_path, silence, why):
    story, number = silent_round(silence)
    receipt = signed(tmp_path, story.lines).receipt("t", number, "p")
    text = "\n".join(receipt_lines(check_receipt(receipt, KEY)))
    made = [e for e in story.of("hand_moved") if (e["round"], e["by"]) == (number, "expiry")]
    assert text.count("(time ran out)") == len(made) > 1
    assert f"The house made each move marked “time ran out” for the player.\n{why}" in text


@pytest.mark.parametrize("silence", SILENCES)
def test_only_a_chart_tables_entry_has_version_2(tmp_path, silence):
    story = play_out(single_table(min_round_ms=1, **SILENCES[silence]).bet({"1": 100, "2": 100}))
    entry = json.loads(signed(tmp_path, story.lines).entries()[0])
    signed_as = {name: entry[name] for name in ("v", "rules") if name in entry}
    is_chart = silence == "chart"
    assert signed_as == ({"v": 2, "rules": {"on_silence": "chart"}} if is_chart else {"v": 1})


def test_a_bet_that_came_too_soon_is_explained_and_due_back(tmp_path):
    story = play_out(single_table(min_round_ms=5000, decision_ms=1).bet({"1": 100, "2": 100}))
    story.time += 1200
    story.bet({"1": 100, "2": 200}, id="hasty").void()
    told = text_of(story_of(story.lines, number="2", player="p"))
    assert "It takes no bet that is received before 00:16:45.000." in told
    assert (
        "with 3.00 EUR (command hasty) is refused: it came sooner after the table's last bet than "
        "the rules allow. Money taken for it is due back."
    ) in told
    statement = audit("player", story.lines, "--player", "p").stdout
    assert "Refused: place_bet of 3.00 EUR at 1970-01-01 00:16:41 (too_soon), id hasty" in statement
    receipt = check_receipt(signed(tmp_path, story.lines).receipt("t", 2, "p"), KEY)
    assert "  refused: place_bet hasty (too soon)" in receipt_lines(receipt)


def test_the_report_lists_the_new_rules_as_they_are_set_and_taken_away():
    story = single_table(defaults=1).set_rules(on_silence="chart", min_round_ms=5000)
    play_out(story.bet({"1": 100, "2": 100})).unset("min_round_ms")
    text = words(audit("report", story.lines))
    for said in ("on_silence none → chart", "min_round_ms 5000 → none", "on_silence chart"):
        assert said in text
    (in_use,) = audit_json("report", story.lines)["rules"].values()
    assert (in_use["rules"]["on_silence"], in_use["rules"]["min_round_ms"]) == ("chart", 5000)
