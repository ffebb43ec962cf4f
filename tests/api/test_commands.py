"""Did my debit become a bet?"""

from tests.support.story import live_table, single_table


def state(api, id_, *more):
    answer = api.command(id_)
    return tuple(answer[name] for name in ("state", *more))


def test_a_bet_is_unknown_then_in_play_then_settled(serve):
    table = single_table("5 T 9 6 7 T 9")
    api = serve(table.lines)
    read_to = {"seq": 2, "time": table.time, "round_id": table.round_id}
    assert state(api, "bet", "read_to") == ("unknown", read_to)
    api.take(table.bet({"1": 500, "2": 300}, id="bet").act("double", "1", id="more").lines)
    assert state(api, "bet") == state(api, "more") == ("in_play",)
    api.take(table.act("stand", "2", id="stand").lines)
    assert state(api, "bet", "staked", "payout", "currency") == ("settled", 800, 1000, "EUR")
    assert state(api, "more", "staked", "payout") == ("settled", 500, 1000)
    assert state(api, "stand", "payout") == state(api, "c1", "payout") == ("done", None)


def test_a_table_that_was_never_read_has_only_unknown_commands(serve):
    assert state(serve(), "bet", "read_to") == (
        "unknown",
        {"seq": 0, "time": None, "round_id": None},
    )


def test_a_bet_that_is_taken_back_is_cancelled_and_a_void_one_is_settled(serve):
    table = live_table().bet({"1": 100}, id="first").cancel("first", id="cancel")
    table.bet({"1": 200}, id="second").withdraw("second").withdraw("lost", id="doubt")
    api = serve(table.bet({"1": 300}, id="third").void().lines)
    assert state(api, "first") == state(api, "second") == ("cancelled",)
    assert state(api, "third", "payout") == ("settled", 300)
    assert state(api, "cancel") == ("done",)
    assert (state(api, "doubt", "answer"), state(api, "lost")) == (
        ("done", "bet_withdrawn"),
        ("unknown",),
    )


def test_a_stale_or_repeated_copy_never_overrides_the_answer(serve):
    table = live_table()
    bet, small = table.bet({"1": 100}, id="bet").sent, table.bet({"1": 1}, "q", id="small").sent
    api = serve(table.send(bet).send(small).lines)
    assert state(api, "bet", "answer") == ("in_play", "bet_placed")
    api.take(table.void().send(bet).send(small).send(bet | {"id": "late"}).show(id="small").lines)
    assert state(api, "bet", "payout") == ("settled", 100)
    assert state(api, "small", "reason") == ("refused", "stake_out_of_range")
    assert state(api, "late", "reason") == ("refused", "round_over")


def test_an_id_that_was_refused_and_is_later_accepted_holds_money(serve):
    table = live_table().bet({"1": 100}, id="stale", round_id="gone").bet({"1": 1}, id="small")
    table.void().bet({"1": 100}, id="stale").bet({"1": 100}, "q", id="small")
    api = serve(table.lines)
    assert state(api, "stale") == state(api, "small") == ("in_play",)


def test_a_flood_between_a_bet_and_its_end_hides_nothing(serve):
    table = live_table().bet({"1": 100}, id="bet")
    for number in range(3500):  # More pieces than one query reads.
        table.bet({"1": 100}, id=f"flood-{number}", round_id="gone")
    round_id = table.round_id
    api = serve(table.void().lines)
    assert state(api, "bet", "payout") == ("settled", 100)
    assert state(api, "flood-1700", "seq") == ("refused", 1705)
    assert api.get(f"/v1/rounds/{round_id}", player="p")["bet"]["payout"] == 100
    assert api.ask(f"/v1/rounds/{round_id}/events").content.splitlines()[1:] == table.lines[1:]


def test_to_a_player_anothers_command_is_like_one_that_never_came(serve):
    table = live_table().bet({"1": 100}, "ann", id="hers").bet({"1": 1}, "ann", id="small")
    api = serve(table.void(id="operators").lines)

    def asked(id_, player):
        return api.get("/v1/commands", table="t", id=id_, player=player) | {"id": None}

    for id_ in ("hers", "small", "operators"):
        assert asked(id_, "bob") == asked("never", "bob")
    assert (asked("hers", "ann")["payout"], asked("small", "ann")["state"]) == (100, "refused")
