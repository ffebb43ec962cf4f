"""Records as a later release might write them: each is a true one, with one thing added."""

from tests.support.forger import first, golden_events, rechained


def a_format(events):
    for event in events[events.index(first(events, "bet_placed", round=3)) :]:
        event["v"] = 2


def a_rule(events):
    events[0]["rules"]["side_bets"] = True
    events[0]["command"]["rules"] = {"side_bets": True}


def an_edition_of_the_defaults(events):
    events[0]["defaults"] = 3


def a_command(events):
    first(events, "command_rejected")["command"]["type"] = "tip"


def a_field(events):
    bet = first(events, "bet_placed", round=3)
    bet["bonus"] = bet["command"]["bonus"] = 5


def a_field_of_a_line(events):
    first(events, "player_settled")["lines"][0]["bonus"] = 5


def a_reason(events):
    first(events, "command_rejected")["reason"] = "wrong_planet"


def a_kind_of_window(events):
    first(events, "window_opened", window=2)["kind"] = "side_bet"


def an_event_before_a_rejection(events):
    rejected = first(events, "command_rejected")
    new = rejected | {"type": "shoe_tapped", "end": False}
    del rejected["command"]
    events.insert(events.index(rejected), new)


ADDITIONS = (
    a_format,
    a_rule,
    an_edition_of_the_defaults,
    a_command,
    a_field,
    a_field_of_a_line,
    a_reason,
    a_kind_of_window,
    an_event_before_a_rejection,
)


def later_lines(addition):
    """The table roma's."""
    addition(events := golden_events("roma"))
    return rechained(events, renumber=True)
