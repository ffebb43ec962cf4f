"""To a player, another's reserved table does not exist, nor do the rounds played there."""

import pytest

from blackjack.api import feeds
from tests.support.story import single_table

STAKES = {"1": 100, "2": 100}


def played_by(table, player, then=None):
    """One round. With `then`, the table is reserved for that player from the next round on."""
    table.bet(STAKES, player, id=f"{player}-{len(table.lines)}")
    if then:
        table.set_rules(player=then)
    return table.void()


def anns_table():
    return single_table("T T 9 T 7 9", player="ann")


def test_anothers_table_is_answered_exactly_as_an_unknown_one(serve):
    table = played_by(anns_table(), "ann")
    api, empty, round_id = serve(table.lines), serve(), table.of("round_ended")[0]["round_id"]
    paths = [f"/v1/rounds/{round_id}{part}?" for part in ("", "/page", "/events", "/receipt")]
    paths += ["/v1/tables?", "/v1/tables/t?", "/v1/streams/t?", "/v1/commands?table=t&id=ann-2&"]
    paths += [f"/v1/{name}?table=t&" for name in ("screen", "stream", "rounds")]
    for path in paths:
        ours, theirs = (each.ask(f"{path}player=bob") for each in (api, empty))
        assert (ours.status_code, ours.text) == (theirs.status_code, theirs.text), path
    assert api.table(player="ann")["last_round"]["round_id"] == round_id
    assert api.table()["reserved"]


def test_when_a_table_passes_on_each_player_keeps_only_their_own_rounds(serve):
    table = played_by(anns_table(), "ann", then="bob")
    api, hers = serve(table.lines), table.of("round_ended")[0]["round_id"]
    screen, (listing,) = api.table(player="bob"), api.every("tables", player="bob")
    assert (screen["last_round"], screen["results"], listing["results"]) == (None, [], [])
    assert api.ask(f"/v1/rounds/{hers}", player="bob").status_code == 404
    assert api.ask("/v1/tables/t", player="ann").status_code == 404
    assert api.get(f"/v1/rounds/{hers}", player="ann")["bet"]["payout"] == 200
    command = api.get("/v1/commands", table="t", id="ann-2", player="ann")
    assert (command["payout"], command["read_to"]["round_id"]) == (200, None)


@pytest.mark.parametrize("backlog_bytes", [feeds.BACKLOG_BYTES_MAX, 100])
def test_a_stream_leaves_out_anothers_rounds_live_and_from_any_place(
    serve, monkeypatch, backlog_bytes
):
    monkeypatch.setattr(feeds, "BACKLOG_BYTES_MAX", backlog_bytes)
    table = anns_table()
    api = serve(table.lines)
    with api.stream(after=0, player="ann") as stream:
        live = stream.up_to(2)
        for player, then in [("ann", "bob"), ("bob", None), ("bob", "ann"), ("ann", None)]:
            api.take(played_by(table, player, then).lines)
        live += stream.up_to(len(table.lines))
    assert [e["round"] for e in live if e["type"] == "round_opened"] == [1, 4, 5]
    assert [e["type"] for e in live if e.get("round") in (2, 3)] == ["rules_changed"]  # To hers.
    for after in range(len(table.lines)):
        with api.stream(after=after, player="ann") as stream:
            assert stream.up_to(len(table.lines)) == [e for e in live if e["seq"] > after]
