"""Each search gives what a plain reading of the events gives."""

from collections import Counter
from datetime import timedelta
from random import Random

from blackjack.api import searches
from blackjack.api.searches import RoundFilter
from blackjack.record.period import Period
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.story import live_table

# About five days of play, which release 0.2.0 can read too.
PLAYED = play_record(
    2, rounds=12, kind=ModernCrowd, mischief=0.2, step=timedelta(minutes=41), defaults=1
)
SETTLED = [event for event in PLAYED.events if event["type"] == "player_settled"]
ENDED = [event for event in PLAYED.events if event["type"] == "round_ended"]


def periods(count):
    """Bounds that are absent, on a round's very millisecond, just after it, or at midnight."""
    times = [event["time"] for event in ENDED]
    bounds = [*times, *(time + 1 for time in times), *(time - time % 86_400_000 for time in times)]
    random = Random(1)
    for _ in range(count):
        start, end = sorted(random.sample(bounds, 2))
        yield random.choice([Period(start, end)] * 3 + [Period(start, None), Period(None, end)])
    yield from (Period(), Period(0, 1), Period(max(times) + 1, None))


def newest_first(events, *names):
    keys = [tuple(event[name] for name in ("time", "table", "round", *names)) for event in events]
    return sorted(keys, reverse=True)


def test_a_period_combines_with_a_player_a_table_and_meta(serve):
    api, found = serve(PLAYED.lines), Counter()
    branded = [each for each in SETTLED if each.get("meta", {}).get("brand") == "a"]
    kinds = [
        ({}, ENDED, ()),
        ({"player": "roma-p1"}, [e for e in SETTLED if e["player"] == "roma-p1"], ("payout",)),
        ({"meta": "brand:a"}, branded, ("player", "payout")),
    ]
    for period in periods(10):
        bounds = {"from": period.start, "to": period.end}
        asked = {name: period.iso(time) for name, time in bounds.items() if time is not None}
        for number, (named, events, more) in enumerate(kinds):
            for table in (None, "roma"):
                due = [e for e in events if e["time"] in period and table in (None, e["table"])]
                rounds = api.every("rounds", limit=4, table=table, **named, **asked)
                keys = [newest_first([each], *more)[0] for each in rounds]
                assert keys == newest_first(due, *more), (period, named, table)
                found[number, table] += len(due) > 4
    assert len(+found) == 6  # Each search has had more than a page.


def test_a_day_is_included_whole(serve):
    rounds = serve(PLAYED.lines).every("rounds", **{"from": "2026-03-03", "to": "2026-03-04"})
    due = [e for e in ENDED if Period().show(e["time"])[:10] in ("2026-03-03", "2026-03-04")]
    assert newest_first(rounds) == newest_first(due) != []


def test_totals_are_those_of_the_periods_settlements(serve):
    database = serve(PLAYED.lines).database
    voids = {each["round_id"] for each in ENDED if each["outcome"] == "void"}
    for period in periods(40):
        own = [e for e in SETTLED if e["player"] == "roma-p1" and e["time"] in period]
        due = []
        for currency in sorted({each["currency"] for each in own}):
            some = [each for each in own if each["currency"] == currency]
            played = [each for each in some if each["round_id"] not in voids]
            refunds = [each["payout"] for each in some if each["round_id"] in voids]
            sums = (sum(each[name] for each in played) for name in ("staked", "payout"))
            due.append((currency, len(played), *sums, len(refunds), sum(refunds)))
        with database.snapshot() as connection:
            assert searches.totals_of(connection, "roma-p1", period) == due


def test_a_value_of_meta_is_matched_whole_and_may_hold_anything(serve):
    table, values = live_table(), ["a", "a:b", "A", "%", "", "é' --"]
    for value in values:
        table.bet({"1": 100}, f"of {value}", meta={"ticket": value})
    api = serve(table.lines)
    with api.database.snapshot() as connection:
        for value in values:
            wanted = RoundFilter(pair=f"ticket:{value}")
            assert len(searches.bets_in_play(connection, wanted, 9).rows) == 1
    api.take(table.void().lines)
    for value in values:
        rounds = api.every("rounds", meta=f"ticket:{value}")
        assert [each["player"] for each in rounds] == [f"of {value}"]


def test_a_ticket_is_found_in_play_and_then_cancelled_though_the_cancel_lacks_it(serve):
    table, wanted = live_table(), RoundFilter(pair="ticket:7")
    seq = table.bet({"1": 100}, id="bet", meta={"ticket": "7"}).last[0]["seq"]

    def found(api):
        with api.database.snapshot() as connection:
            in_play = searches.bets_in_play(connection, wanted, 9)
            unplayed = searches.unplayed_commands(connection, wanted, None, 9)
        return [[row.seq for row in page.rows] for page in (in_play, unplayed)]

    assert found(api := serve(table.lines)) == [[seq], []]
    table.cancel("bet")
    assert found(api.take(table.lines)) == found(serve(table.lines)) == [[], [seq]]


def tables_with_one_id(players):
    """The first bet at each table has the id `same`."""
    story, lines = live_table(), []
    for name, player in players.items():
        opened = story.open(table=name).last
        story.bet({"1": 100}, player, id="same", table=name, round_id=opened[-1]["round_id"])
        lines += story.lines[-len(opened) - len(story.last) :]
    return lines


def test_a_command_is_found_by_its_id_alone(serve):
    api = serve(live_table().bet({"1": 100}, id="bet").void().lines)
    assert api.get("/v1/commands", id="bet") == api.command("bet")
    nothing = api.get("/v1/commands", id="other")
    assert (nothing["state"], nothing["commands"]) == ("unknown", [])


def test_an_id_of_several_tables_lists_them_and_a_player_gets_only_their_own(serve):
    api = serve(tables_with_one_id({"a": "ann", "b": "bob", "c": "ann"}))
    assert api.get("/v1/commands", id="same")["state"] == "several"
    assert api.every("commands", id="same", limit=2) == [api.command("same", t) for t in "abc"]
    hers = api.every("commands", id="same", player="ann", limit=1)
    assert [each["table"] for each in hers] == ["a", "c"]
    assert api.get("/v1/commands", id="same", player="bob")["table"] == "b"
    strangers, never = (api.get("/v1/commands", id=id_, player="eve") for id_ in ("same", "never"))
    assert strangers == never | {"id": "same"}
