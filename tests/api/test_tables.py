"""The lobby, and what a screen gets after a reconnect."""

import json

from blackjack.record.commands import read_commands
from blackjack_contracts.client.view import TableView
from blackjack_contracts.events import event_from
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.story import live_table, single_table
from tests.support.tools import DATA


def test_the_lobby_is_filtered_and_paged(serve):
    modes = {"a": "live", "b": "single", "c": "single", "d": "live", "e": "single"}
    played = play_record(modes=modes, rounds=1, rules={"single": {"player": "b-p0"}})
    closed = single_table().close()
    api = serve(played.lines + closed.lines)

    def listed(**wanted):
        return "".join(each["table"] for each in api.every("tables", limit=2, **wanted))

    assert listed() == "abcdet"
    assert listed(mode="single") == "bcet"
    assert listed(status="closed") == "t"
    assert listed(mode="single", status="open") == listed(reserved=True) == "bce"
    assert listed(player="b-p0") == "abcdet"
    assert listed(player="b-p0", reserved=True) == "bce"
    assert listed(player="nobody") == listed(player="b-p0", reserved=False) == "adt"
    assert listed(player="b-p0", mode="live") == listed(player="nobody", status="open") == "ad"
    assert listed(player="nobody", mode="single") == "t"
    assert listed(player="nobody", reserved=True) == listed(mode="live", reserved=True) == ""


def test_the_largest_page_is_served(serve):
    played = play_record(modes={f"t{number}": "single" for number in range(501)}, rounds=0)
    page = serve(played.lines).get("/v1/tables", limit=500)
    assert len({each["round_id"] for each in page["tables"]}) == 500 and page["next"]


def test_a_listing_has_limits_bettors_and_the_latest_results(serve):
    table = live_table("T T T 9 T T T 8", min_stake=200, max_round_stake=9000)
    for _ in range(7):
        table.bet({"1": 200}).expire().expire()
    table.bet({"1": 200}, "ann").bet({"2": 200}, "bob").bet({"2": 200}, "cy")
    table.cancel(table.sent["id"], "cy")
    (listing,) = serve(table.lines).every("tables")
    results = listing.pop("results")
    assert listing == {
        "table": "t",
        "status": "open",
        "mode": "live",
        "currency": "EUR",
        "min_stake": 200,
        "max_stake": 500_000,
        "max_round_stake": 9000,
        "max_players": 5000,
        "currencies": {},
        "reserved": False,
        "round_id": table.round_id,
        "bettors": 2,
    }
    assert [(each["round"], each["bettors"], each["dealer_total"]) for each in results] == [
        (number, 1, 17) for number in (7, 6, 5, 4, 3)
    ]


def test_a_player_who_reconnects_in_mid_round_finds_their_split_and_their_turn(serve):
    table = single_table("8 T 9 8 T 2 3").bet({"1": 500, "2": 300}, meta={"ticket": "T1"})
    table.act("split", "1")
    screen = serve(table.lines).table(player="p")
    round_, bet = screen["round"], screen["round"]["bet"]
    assert (screen["seq"], screen["last_round"], round_["shuffle"]) == (
        len(table.lines),
        None,
        None,
    )
    assert list(round_["hands"]) == ["1a", "1b", "2"]
    assert round_["hands"]["1a"] == {"cards": ["8S", "2S"], "total": 10, "soft": False}
    assert list(round_["window"]["hands"]) == ["1a"]
    assert [(each["kind"], each["hand"]) for each in bet["wagers"]] == [
        ("bet", "1a"),
        ("bet", "2"),
        ("split", "1b"),
    ]
    assert (bet["staked"], bet["payout"], bet["meta"]) == (1300, None, {"ticket": "T1"})


def test_a_player_who_reconnects_after_the_round_finds_how_it_ended(serve):
    table = single_table("T T 9 T 7 9").bet({"1": 500, "2": 300}).act("stand", "1")
    screen = serve(table.act("stand", "2").lines).table(player="p")
    assert (screen["round"]["round_id"], screen["round"]["bet"]) == (table.round_id, None)
    assert screen["last_round"]["dealer"]["total"] == 18
    assert screen["last_round"]["bet"]["payout"] == 1000


def test_after_every_command_the_screen_agrees_with_the_clients_own_view(serve):
    lines = (DATA / "golden-0.2.0.jsonl").read_bytes().splitlines()
    lines += halted_in_every_state()
    lines += play_record(3, {"m": "live"}, rounds=4, kind=ModernCrowd, mischief=0.3).lines
    api, views, statuses = serve(), {}, set()
    for command in read_commands((json.loads(line), line) for line in lines):
        for event in map(event_from, command.events):
            if event.table in views:
                views[event.table].apply(event)
            else:
                views[event.table] = TableView.starting_at(event)
        view, screen = views[event.table], api.take(command.lines).table(event.table)
        statuses.add(view.status)
        assert (screen["status"], screen["seq"]) == (view.status, view.seq)
        assert screen["rules"] == rules_of(view.rules)
        assert screen["next_rules"] == (view.next_rules and rules_of(view.next_rules))
        assert screen["reserved"] == bool(view.rules.player)
        assert screen["round_id"] == (view.round and view.round.id)
        assert screen["bettors"] == len(view.round.wagers if view.round else ())
    assert statuses == {"open", "closing", "closed", "halted"}


def rules_of(rules):
    return rules.model_dump(exclude_none=True, exclude={"player"})


def halted_in_every_state():
    """A shoe that runs out is a fault, which halts the table."""
    table = live_table("T").bet({"1": 100}).expire().open().expire().void()
    table.bet({"1": 100}).close().expire().open().expire().void().reopen()
    assert len(table.of("table_halted")) == 4
    return table.lines


def test_a_player_sees_the_pace_and_what_silence_does_on_the_screen_and_the_stream(serve):
    table = single_table("A A 7 T T T", min_round_ms=5000, player="p").bet({"1": 500, "2": 500})
    api, not_before = serve(table.lines), table.time + 5000
    screen = api.table(player="p")
    assert (screen["round"]["not_before"], screen["last_round"]["not_before"]) == (not_before, None)
    with api.stream("t", 0, player="p") as stream:
        opened, *_, next_round = stream.up_to(screen["seq"])
    assert next_round["not_before"] == not_before
    for rules in (screen["rules"], opened["rules"]):
        assert (rules["min_round_ms"], rules["on_silence"]) == (5000, "chart")
