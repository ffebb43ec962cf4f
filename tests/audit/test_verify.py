import hashlib
import json
import re
import tracemalloc
from random import Random

import pytest

from blackjack.audit.compare import differences
from blackjack.audit.verdict import Head
from blackjack.audit.verify import FINDINGS_KEPT_MAX, Auditor, verify
from tests.support.forger import canonical, first, golden_events, golden_lines, rechained
from tests.support.records import play_record
from tests.support.story import live_table

OWN_RULES = {
    "live": {"decks": 4, "bet_ms": 4000, "max_players": 3, "surrender_margin": 50},
    "single": {"decks": 7, "min_stake": 50, "decision_ms": 9000},
}


def findings(events, **options):
    return verify(rechained(events, **options)).findings


def head_of(lines, table="roma"):
    return Head(table, len(lines), hashlib.sha256(lines[-1]).hexdigest())


@pytest.mark.parametrize("seed", range(3))
def test_true_play_passes_whatever_the_players_get_up_to(seed):
    played = play_record(seed, rounds=12, silence=0.2, mischief=0.3)
    verdict = verify(played.lines)
    ended = sum(event["type"] == "round_ended" for event in played.events)
    assert (verdict.result, verdict.findings) == ("pass", [])
    assert verdict.counts.settled + verdict.counts.void == ended
    assert verdict.counts.replayed == len(played.lines)


def test_a_changed_card_is_named_with_the_one_that_was_due():
    events = golden_events("roma")
    first(events, "card_dealt", seq=19)["card"] = "7H"
    [finding] = findings(events)
    assert (finding.kind, finding.table, finding.round, finding.seq) == ("card", "roma", 1, 19)
    assert (finding.expected, finding.found) == ("7D", "7H")


def test_a_raised_payout_that_adds_up_is_caught():
    events = golden_events("roma")
    settled = first(events, "player_settled", player="anna")
    settled["payout"] = settled["lines"][0]["payout"] = 5000
    assert [(f.seq, f.expected, f.found) for f in findings(events)] == [(26, 4000, 5000)] * 2


def test_a_client_seed_changed_in_its_command_too_is_caught_by_the_shuffle():
    events = golden_events("roma")
    bet = first(events, "bet_placed")
    bet["client_seed"] = bet["command"]["client_seed"] = "other"
    assert [finding.kind for finding in findings(events)] == ["card"]


def test_a_seed_changed_with_its_commitment_is_caught_by_the_shuffle():
    events = golden_events("roma")
    first(events, "round_ended")["seed"] = "ab" * 32
    first(events, "round_opened")["commitment"] = hashlib.sha256(b"\xab" * 32).hexdigest()
    assert [finding.kind for finding in findings(events)] == ["card"]


def test_an_expiry_before_its_deadline_is_caught():
    events = golden_events("roma")
    expiry = first(events, "window_closed", window=2)
    deadline = expiry["time"]
    for event in events:
        if event["cause"] == expiry["cause"]:
            event["time"] -= 1
    finding = findings(events)[0]
    assert "before its deadline" in finding.detail
    assert (finding.seq, finding.expected, finding.found) == (17, deadline, deadline - 1)


@pytest.mark.parametrize("renumber", [True, False])
def test_any_dropped_event_of_play_is_caught(renumber):
    events = golden_events("milano")
    for place, event in enumerate(events[1:-1], 1):
        # With its whole command gone, a refusal leaves no trace, and a decline reads as silence.
        is_idle = event["type"].startswith(("command_", "table_shown"))
        if not (renumber and event.get("end") and (is_idle or event.get("action") == "decline")):
            assert findings(events[:place] + events[place + 1 :], renumber=renumber), event


def test_a_missing_round_is_caught_even_when_the_join_is_neat():
    events = golden_events("napoli")
    second, third = (first(events, "round_opened", round=number) for number in (2, 3))
    third |= {"cause": second["cause"], "time": second["time"]}
    finding = findings([event for event in events if event.get("round") != 2], renumber=True)[0]
    assert (finding.expected, finding.found) == (2, 3)


def test_a_seed_may_be_withheld_only_at_a_halted_table():
    for outcome in ("settled", "void"):
        events = golden_events("roma")
        del first(events, "round_ended", outcome=outcome)["seed"]
        assert [finding.kind for finding in findings(events)] == ["seed"]


def test_the_refund_of_a_seedless_void_is_still_checked():
    events = golden_events("solo")
    first(events, "player_settled", round=2)["lines"][0]["payout"] = 0
    assert [(finding.round, finding.expected) for finding in findings(events)] == [(2, 500)]


def test_the_play_of_an_open_round_is_still_checked():
    events = golden_events("solo")
    first(events, "window_opened", round=5)["deadline"] -= 1
    assert [finding.round for finding in findings(events)] == [5]


def test_forgeries_in_several_rounds_and_tables_are_all_listed():
    lines, forged = [], set()
    for table in ("milano", "napoli"):
        events = golden_events(table)
        events.remove(first(events, "hand_moved", round=1))
        for number in (2, 4):
            first(events, "player_settled", round=number)["player"] = "thief"
        lines += rechained(events, renumber=True)
        forged |= {(table, number) for number in (1, 2, 4)}
    verdict = verify(lines)
    assert {(finding.table, finding.round) for finding in verdict.findings} == forged
    assert (verdict.counts.faulty, verdict.counts.settled + verdict.counts.void) == (6, 2)


def test_wording_is_not_a_fact():
    reworded = golden_events("roma")
    first(reworded, "command_rejected")["detail"] = "Other words."
    first(reworded, "table_halted")["reason"] = "Other words."
    assert findings(reworded) == []


def test_a_field_that_the_engine_gains_is_compared_with_no_list_to_keep():
    expected = first(golden_events("roma"), "player_settled") | {"bonus": {"spins": 1}}
    forged = expected | {"bonus": {"spins": 9}, "detail": "Other words."}
    assert list(differences(expected, forged, None)) == [("bonus.spins", 1, 9)]


def test_a_field_that_earlier_releases_lacked_is_compared_where_it_stands():
    events = golden_events("roma")
    first(events, "table_shown")["closing"] = True
    assert [(each.expected, each.found) for each in findings(events)] == [(None, True)]


def test_a_repeated_key_is_caught():
    lines = golden_lines("roma")
    lines[-1] = b'{"deadline":1,' + lines[-1][1:]
    assert [finding.kind for finding in verify(lines).findings] == ["form", "cut"]


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        (lambda lines: [], "empty"),
        (lambda lines: lines[7:9], "cut"),
        (lambda lines: lines[21:22], "empty"),
        (lambda lines: lines[:9], "cut"),
        (lambda lines: lines[:9] + lines[10:], "sequence"),
        (lambda lines: [*lines[:8], lines[9], lines[8], *lines[10:]], "sequence"),
        (lambda lines: [*lines[:21], lines[21].replace(b"not open", b"no"), *lines[22:]], "chain"),
        (lambda lines: [*lines, b"{}"], "form"),
    ],
)
def test_a_damaged_record_is_a_finding(damage, kind):
    verdict = verify(damage(golden_lines("roma")))
    assert (verdict.result, verdict.findings[0].kind) == ("fail", kind)


@pytest.mark.parametrize("junk", [b"hello", b"\xff", b"[]", b"[" * 60_000, b'"' + b"x" * 70_000])
def test_a_line_that_is_no_json_object_proves_no_fault(junk):
    verdict = verify([*golden_lines("roma"), junk])
    assert (verdict.result, verdict.exit_status, verdict.findings) == ("unreadable", 2, [])


def test_no_event_is_called_missing_if_its_line_is_only_unreadable():
    true = golden_lines("roma")
    heads = verify(true).heads
    for index, line in enumerate(true):
        verdict = verify([*true[:index], line[:40], *true[index + 1 :]], heads)
        assert (verdict.result, verdict.unreadable.line) == ("unreadable", index + 1)


def test_a_value_nested_too_deeply_to_quote_is_a_finding():
    lines = golden_lines("roma")
    lines[0] = lines[0].replace(b'"decks":6', b'"decks":' + b"[" * 500 + b"]" * 500)
    assert verify(lines).findings[0].kind == "form"


def test_random_damage_never_passes():
    random, true = Random(1), golden_lines("solo")
    for _ in range(400):
        lines, place = list(true), random.randrange(len(true) - 1)
        changed = bytearray(lines[place])
        changed[random.randrange(len(changed))] ^= 1 << random.randrange(7)
        lines[place] = bytes(changed)
        is_later_format = re.search(rb'"v":[2-9]', lines[place])
        try:
            json.loads(lines[place])
            due = ("fail", is_later_format and "upgrade")
        except ValueError:
            due = ("unreadable",)
        assert verify(lines).result in due, lines[place]


def test_a_kept_head_shows_a_cut_or_rewritten_tail():
    lines = golden_lines("roma")
    head = head_of(lines)
    assert verify(lines, [head, head_of(lines[:9])]).counts.heads_confirmed == 2
    assert verify(lines).heads == [head]

    rewritten = golden_events("roma")
    first(rewritten, "command_rejected")["queued"] += 1
    for other in (lines[:29], rechained(rewritten), golden_lines("solo")):
        assert verify(other).passed
        assert [finding.kind for finding in verify(other, [head]).findings] == ["head"]


@pytest.mark.parametrize("rules", [{}, OWN_RULES], ids=["default rules", "own rules"])
@pytest.mark.parametrize("mode", ["live", "single"])
def test_a_true_extract_may_begin_anywhere(mode, rules):
    played = play_record(5, {"t": mode}, rounds=6, silence=0.2, mischief=0.3, rules=rules)
    for start in range(1, len(played.lines) // 2):
        verdict = verify(played.lines[start:])
        assert (verdict.result, verdict.findings) == ("partial", []), start


def test_extracts_with_halts_and_old_retries_have_no_findings():
    for table in ("roma", "solo"):
        lines = golden_lines(table)
        for start in range(1, len(lines) - 10):
            assert verify(lines[start:]).findings == [], (table, start)


def test_an_extract_may_hold_a_round_replaced_after_a_flood():
    table = live_table(max_players=2)
    while not table.of("round_ended"):
        table.bet({"1": 1})
    table.bet({"1": 100})
    assert (verify(table.lines).result, verify(table.lines[1:]).result) == ("pass", "partial")


def test_an_extract_without_its_rules_counts_no_round_as_verified_yet_checks_its_sums():
    events = golden_events("milano")[1:]
    counts = verify(rechained(events)).counts
    assert (counts.settled, counts.void, counts.unreplayed) == (0, 0, 4)
    settled = first(events, "player_settled")
    settled["payout"] += 1
    assert [finding.seq for finding in findings(events)] == [settled["seq"]]


def test_a_round_without_its_start_is_not_verified_but_its_sums_are_checked():
    events = golden_events("roma")[5:]
    counts = verify(rechained(events)).counts
    assert (counts.unreplayed, counts.settled + counts.void) == (1, 2)
    first(events, "player_settled")["lines"][0]["payout"] += 1
    assert findings(events)[0].expected == 4000


def test_a_mark_that_leaves_nothing_out_does_not_stop_the_checking():
    events = golden_events("roma")
    first(events, "card_dealt", seq=24)["card"] = "9S"
    lines = rechained(events)
    lines.insert(22, canonical({"v": 1, "type": "extract", "table": "roma", "from_seq": 23}))
    assert [finding.kind for finding in verify(lines).findings] == ["card"]


def test_findings_are_all_counted_but_not_all_kept():
    verdict = verify([*golden_lines("solo"), *[b"{}"] * 500])
    assert (verdict.counts.findings, len(verdict.findings)) == (500, FINDINGS_KEPT_MAX)


def test_memory_does_not_grow_with_the_record():
    def held_after(lines):
        tracemalloc.start()
        auditor = Auditor()
        for numbered in enumerate(lines):
            auditor.take([numbered, (0, b"junk")])
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return held

    lines = play_record(rounds=30).lines
    held_after(lines)  # Fills the caches.
    assert held_after(lines) < held_after(lines[: len(lines) // 10]) + 60_000
