"""What a committed batch puts in the log and the metrics."""

import json

import pytest
from aiokafka.errors import ProducerFenced
from prometheus_client import Histogram

from blackjack.common import logs
from blackjack.common.logs import KINDS_MAX
from blackjack.serve.metrics import CURRENCIES_MAX, LATENCY_BOUNDS, BatchHistogram
from blackjack.serve.runtime.partition import Batch
from blackjack.serve.telemetry import FLOOD_LINES_MAX
from tests.support.desk import Desk, logged  # noqa: F401
from tests.support.manual import samples, total


def finish_the_round(desk):
    while not any(event["type"] == "round_ended" for event in desk.expire()):
        pass


def story_of(id_, lines):
    return [line["event"] for line in lines if id_ in (line.get("cause"), *line.get("refs", ()))]


def test_one_filter_on_an_id_tells_a_commands_story(logged):
    desk = Desk().open()
    kept, taken_back = desk.bet("kept"), desk.bet("back")
    cancel = desk.in_round("cancel_bet", "cancel", player="player-back", bet="back")
    misspelt = json.dumps(desk.bet("typo", amonut=1)).encode()
    desk.send(kept, kept, taken_back, cancel, desk.bet("dollars", currency="USD"), misspelt)
    finish_the_round(desk)
    desk.send(kept)
    lines = logged()
    assert story_of("kept", lines) == [
        "command_accepted",
        "command_repeated",
        "player_settled",
        "command_stale",
    ]
    assert story_of("back", lines) == ["command_accepted", "command_accepted"]
    assert story_of("dollars", lines) == ["command_rejected"]
    assert story_of("typo", lines) == ["dead_letter"]
    in_round = [line for line in lines if (line.get("table"), line.get("round")) == ("roma", 1)]
    assert (in_round[0]["cause"], in_round[-1]["event"]) == ("kept", "round_ended")


def test_no_seed_and_no_dead_letters_bytes_are_logged(logged):
    desk = Desk().open()
    desk.send(desk.bet("c1"), b"password=hunter2")
    finish_the_round(desk)
    [seed] = [event["seed"] for event in desk.events if "seed" in event]
    text = json.dumps(logged())
    assert seed not in text
    assert "hunter2" not in text


def test_without_play_the_log_keeps_orders_refusals_and_rounds(logged):
    desk = Desk(log_play=False).open()
    desk.send(desk.bet("c1"), desk.bet("c2", currency="USD"))
    finish_the_round(desk)
    events = [line["event"] for line in logged()]
    assert events == ["command_accepted", "table_opened", "command_rejected", "round_ended"]


def test_a_flood_is_summarised_with_its_count_and_hides_no_other_table(logged):
    desk = Desk().open().open("milano")
    logged()
    desk.send(*[desk.bet(f"c{number}", currency="USD") for number in range(1000)])
    desk.send(desk.bet("quiet", "milano", currency="USD"))
    logs.rate_limit.summarise()
    *lines, summary = logged()
    assert [line["table"] for line in lines] == ["roma"] * FLOOD_LINES_MAX + ["milano"]
    assert (
        summary.items()
        >= {
            "event": "flood_summarised",
            "of": "command_rejected",
            "table": "roma",
            "reason": "wrong_currency",
            "count": 1000 - FLOOD_LINES_MAX,
            "last_cause": "c999",
        }.items()
    )
    assert total(desk.metrics(), "rejections_total", reason="wrong_currency") == 1001


def test_a_flood_over_many_tables_is_counted_whole_in_bounded_memory(logged):
    desk, tables = Desk(), [f"t{number}" for number in range(2 * KINDS_MAX)]
    for table in tables:
        desk.open(table)
    logged()
    desk.send(*[desk.bet("c1", table, round_id="gone") for table in tables])
    assert len(logs.rate_limit._tallies) == KINDS_MAX + 1
    logs.rate_limit.summarise()
    *lines, summary = logged()
    assert len(lines) + summary["count"] == len(tables)


def test_a_halt_is_an_error_that_names_the_table_and_is_told_again(logged):
    desk = Desk().open()
    desk.lose_the_key()
    [halt] = [line for line in logged() if line["event"] == "table_halted"]
    assert (halt["level"], halt["table"], halt["round"]) == ("error", "roma", 1)
    assert "key is missing" in halt["reason"]
    desk.health.remind()
    assert [(line["event"], line["round_id"]) for line in logged()] == [
        ("table_still_halted", halt["round_id"])
    ]
    assert total(desk.metrics(), "halted_tables") == 1


def test_a_forward_is_logged_under_its_id(logged):
    desk = Desk(partitions=1000)
    desk.send({"type": "show_table", "id": "c1", "table": "roma"})
    assert story_of("c1", logged()) == ["command_forwarded"]
    assert total(desk.metrics(), "commands_total", outcome="forwarded") == 1


def test_a_fault_in_the_telemetry_does_not_reach_the_worker(logged):
    telemetry = Desk().telemetry
    report = telemetry.new_report(0)
    report.add(None)
    telemetry.committed(Batch(dead_letters=[None]), report)
    assert [line["event"] for line in logged()] == ["error_ignored"] * 2


def test_a_batch_that_never_commits_is_neither_logged_nor_counted(logged):
    desk = Desk().open()
    logged()
    desk.commit = lambda *_: None
    desk.send(desk.bet("c1"), *[desk.bet("c1")] * 2 * FLOOD_LINES_MAX)
    logs.rate_limit.summarise()
    assert logged() == []
    assert total(desk.metrics(), "commands_total", type="place_bet") == 0


def test_latencies_that_are_observed_together_fall_in_the_same_buckets_as_singly():
    amounts = [31, 0, 0.005, 0.0051, 0.25, 30, 0.25]
    singly, together = (
        kind("wait", "", buckets=LATENCY_BOUNDS, registry=None)
        for kind in (Histogram, BatchHistogram)
    )
    for amount in amounts:
        singly.observe(amount)
    together.observe_all(amounts)
    expected, found = (
        [s.value for s in each.collect()[0].samples if s.name != "wait_created"]
        for each in (singly, together)
    )
    assert found == pytest.approx(expected)


def test_only_a_surprising_failure_gets_a_traceback(logged):
    desk = Desk()
    desk.telemetry.aborted(0)
    desk.telemetry.failed(0, ProducerFenced())
    desk.telemetry.failed(0, KeyError("odd"))
    assert ["trace" in line for line in logged()] == [False, True]
    assert total(desk.metrics(), "transactions_total", outcome="aborted") == 1
    assert total(desk.metrics(), "partition_failures_total") == 2


def test_the_money_metrics_equal_the_events_and_keep_refunds_apart():
    desk = Desk().open()
    desk.send(desk.bet("c1"), desk.bet("c2", stakes={"2": 300, "3": 200}))
    finish_the_round(desk)
    paid = sum(event.get("payout", 0) for event in desk.events)
    desk.send(desk.bet("c3", stakes={"1": 700}))
    desk.send(desk.in_round("void_round", "c4"))
    desk.send(desk.in_round("void_round", "c5"))
    metrics = desk.metrics()
    assert total(metrics, "stakes_total", currency="EUR", outcome="settled") == 1000
    assert total(metrics, "payouts_total", currency="EUR", outcome="settled") == paid
    assert total(metrics, "payouts_total", currency="EUR", outcome="void") == 700
    assert [total(metrics, "rounds_total", outcome=each) for each in ("settled", "void")] == [1, 2]
    assert total(metrics, "commands_total", type="place_bet", outcome="accepted") == 3


def test_currencies_past_the_limit_share_one_label():
    desk = Desk()
    for number in range(CURRENCIES_MAX + 5):
        table, currency = f"t{number}", f"C{number:03}"
        desk.open(table, currency=currency).send(desk.bet("c1", table, currency=currency))
        desk.send(desk.in_round("void_round", "c2", table))
    stakes = [each for each in samples(desk.metrics()) if each.name == "blackjack_stakes_total"]
    assert len(stakes) == CURRENCIES_MAX + 1
    assert total(desk.metrics(), "stakes_total", currency="other") == 5 * 500


def test_latency_runs_from_the_brokers_stamp_and_is_never_negative():
    desk = Desk().open()
    before = desk.metrics()
    desk.send(desk.bet("slow"), waited_ms=100_000)
    desk.send(desk.bet("from-a-fast-clock"), waited_ms=-100_000)

    def added(name, **labels):
        name = f"command_latency_seconds_{name}"
        return total(desk.metrics(), name, **labels) - total(before, name, **labels)

    assert (added("bucket", le="0.005"), added("bucket", le="30.0"), added("count")) == (1, 1, 2)
    assert added("sum") >= 99.999
