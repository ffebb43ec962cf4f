"""No bettor sees anything of another: canaries are planted, and every route is searched."""

import json
import re
from collections import defaultdict

import pytest

from blackjack.api import privacy
from blackjack.api.evidence import LogAddress
from blackjack.api.routes import router
from blackjack_contracts.events import EVENT_MODELS
from blackjack_contracts.receipts.receipt import Receipt
from tests.api.serving import Stream, last_public_seqs
from tests.notary.signing import signed
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record

OPERATOR = "an operator"


class CanaryCrowd(ModernCrowd):
    def _command(self, table, kind, **fields):
        if kind in ("void_round", "close_table"):
            fields |= {"reason": f"suspect {table}-p0 and {table}-p1", "by": "marked-operator"}
        return super()._command(table, kind, **fields) | {"meta": {"tag": self._canary()}}

    def _bet(self, event, player):
        bet = super()._bet(event, player)
        stakes = {box: self.random.randrange(100_001, 499_999, 2) for box in bet["stakes"]}
        return bet | {
            "stakes": stakes,
            "client_seed": self._canary(),
            "meta": {"tag": self._canary()},
        }

    def _on_bet_placed(self, event):
        if event["round"] == 2:
            return [self._in_round(event, "void_round")]
        return super()._on_bet_placed(event)

    def _odd(self, event, commands):
        is_void = commands[0]["type"] == "void_round"  # It has no player to make mischief as.
        return commands[0] if is_void else super()._odd(event, commands)

    def _canary(self):
        return f"mark{self.random.getrandbits(48):012x}"


def canaries_by_owner(events):
    """What a player has sent is theirs, even if it is another's too."""
    canaries = defaultdict(set)
    for event in events:
        canaries[OPERATOR] |= {event["prev"], "marked-operator", "suspect"}
        if command := event.get("command"):
            own = canaries[command.get("player", OPERATOR)]
            own |= {command.get(name) for name in ("id", "player", "client_seed", "ref")} - {None}
            own |= set(command.get("meta", {}).values())
            money = [*command.get("stakes", {}).values(), command.get("amount", 0)]
        else:
            own, money = (
                canaries[event.get("player")],
                [event.get("staked", 0), event.get("payout", 0)],
            )
        own |= {form for n in money if n > 50_000 for form in (str(n), f"{n:,}", f"{n / 100:,.2f}")}
    return canaries


def all_shown_to(api, viewer, events):
    """The text of every route. Without a player, two of them are not for players."""
    shown, named = defaultdict(str), {"player": viewer} if viewer else {}

    def ask(route, path=None, **parameters):
        response = api.ask(path or route, player=viewer, **parameters)
        assert response.status_code < 500
        shown[route] += response.text
        return response

    ask("/v1/tables")
    ask("/v1/rounds")
    for table, seq in last_public_seqs(events).items():
        ask("/v1/tables/{table}", f"/v1/tables/{table}")
        ask("/v1/rounds", table=table)
        if ask("/v1/screen", table=table).status_code == 404:  # It is another's.
            continue
        with api.stream(table, 0, player=viewer) as stream:
            shown["/v1/streams/{table}"] += json.dumps(stream.up_to(seq))
        with api.http.stream("GET", "/v1/stream", params={"table": table, "after": 0} | named) as r:
            shown["/v1/stream"] += json.dumps(Stream(r).up_to(seq))
    for event in (event for event in events if viewer and event.get("command")):
        answer = api.get("/v1/commands", table=event["table"], id=event["cause"], player=viewer)
        shown["/v1/commands"] += json.dumps(answer | {"id": None})  # That only repeats the request.
    for opened in (event for event in events if event["type"] == "round_opened"):
        for part in ("", "/page", "/events", "/receipt") if viewer else ("", "/page", "/receipt"):
            route = "/v1/rounds/{round_id}" + part
            response = ask(route, route.format(**opened))
        if response.is_success:
            receipt = Receipt.parse(response.content)
            shown[route] += (receipt.entry + receipt.slip).decode()
    assert not viewer or shown.keys() == {route.path_format for route in router.routes}
    return shown


def found_in(text, canaries):
    words = set(re.findall(r"[\w-]+", text)) | set(
        re.findall(r"\b\d{1,3}(?:,\d{3})*(?:\.\d\d)?", text)
    )
    return canaries & words


@pytest.mark.parametrize("seed", [3, pytest.param(2, marks=pytest.mark.long)])
def test_no_route_shows_a_viewer_anothers_canary(serve, tmp_path, seed):
    played = play_record(seed, rounds=4, kind=CanaryCrowd, mischief=0.25, silence=0.1)
    bets = [e for e in played.events if e["type"] == "bet_placed" and e["player"] == "roma-p1"]
    cut = played.events.index(bets[-1]) + (1 if bets[-1].get("end") else 2)  # Its round is open.
    lines, events = played.lines[:cut], played.events[:cut]
    assert any("suspect" in e.get("reason", "") for e in events if e["type"] == "round_ended")
    assert {e["table"] for e in events if e["type"] == "player_settled"} == {"roma", "solo"}
    log = signed(tmp_path, lines)
    api, canaries = serve(lines, log=LogAddress(str(log.log), log.key)), canaries_by_owner(events)
    for viewer in (None, "roma-p1", "solo-p0", "stranger"):
        own = canaries.get(viewer, set())
        others = set().union(*canaries.values()) - own
        for route, text in all_shown_to(api, viewer, events).items():
            assert found_in(text, others) == set(), (viewer, route)
            assert not re.search(r'"(prev|cause|command)":', text) or "receipt" in route, route
            if viewer == "roma-p1" and route not in ("/v1/tables", "/v1/rounds/{round_id}/events"):
                assert found_in(text, own), route  # So the search can find a canary.


def test_every_allowed_field_exists_and_only_two_types_are_shown_to_nobody():
    allowed = privacy.FOR_ALL | privacy.FOR_ITS_PLAYER
    for kind, names in allowed.items():
        assert {*names, *privacy.ENVELOPE} <= EVENT_MODELS[kind].model_fields.keys()
    assert EVENT_MODELS.keys() - allowed.keys() == {"table_shown", "command_repeated"}
